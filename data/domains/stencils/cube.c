// Diffusion in a cube, with seven points.
#define SIZE 20
#include "../domain.h"

KERNEL void step(int n, double rate, const double *in, double *out) {
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) {
                int at = (z * n + y) * n + x;
                double around = in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] +
                                in[at + n * n];
                out[at] = (1 - 6 * rate) * in[at] + rate * around;
            }
}

static void program(int n) {
    double *even = matrix(n * n, n), *odd = zeros(n * n * n);
    for (int t = 0; t < n / 2; t++) {
        step(n, given_alpha / 8, even, odd);
        step(n, given_alpha / 8, odd, even);
    }
    report(n * n * n, even);
}
