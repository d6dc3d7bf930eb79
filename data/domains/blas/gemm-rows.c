// GEMM, adding multiples of B's rows.
#define SIZE 60
#include "../domain.h"

KERNEL void gemm(int m, int n, int k, double alpha, const double *a, const double *b, double beta,
                 double *c) {
    for (int i = 0; i < m; i++, a += k, c += n) {
        for (int j = 0; j < n; j++)
            c[j] = beta * c[j];
        for (int l = 0; l < k; l++)
            for (int j = 0; j < n; j++)
                c[j] += alpha * a[l] * b[l * n + j];
    }
}

static void program(int n) {
    double *c = matrix(n, n + 7);
    gemm(n, n + 7, n - 5, given_alpha, matrix(n, n), matrix(n, n + 7), given_beta, c);
    report(n * n, c);
}
