// A batch of small matrix products with one shared factor.
#define SIZE 20
#include "../domain.h"

KERNEL void batch(int count, int n, const double *in, const double *shared, double *out) {
    for (int b = 0; b < count; b++, in += n * n)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                double dot = 0;
                for (int k = 0; k < n; k++)
                    dot += in[i * n + k] * shared[k * n + j];
                *out++ = dot;
            }
}

static void program(int n) {
    double *out = zeros(2 * n * n * n);
    batch(2 * n, n, matrix(2 * n * n, n), matrix(n, n), out);
    report(2 * n * n * n, out);
}
