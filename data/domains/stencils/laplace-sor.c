// Successive over-relaxation, in place.
#define SIZE 60
#include "../domain.h"

KERNEL void relax(int n, int steps, double omega, double *u) {
    for (int t = 0; t < steps; t++)
        for (int y = 1; y < n - 1; y++)
            for (double *p = u + y * n + 1; p < u + y * n + n - 1; p++)
                *p += omega * ((p[-n] + p[n] + p[-1] + p[1]) / 4 - *p);
}

static void program(int n) {
    double *u = matrix(n, n);
    relax(n, n / 2, given_beta, u);
    report(n * n, u);
}
