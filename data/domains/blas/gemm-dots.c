// GEMM, an inner product for each element.
#define SIZE 60
#include "../domain.h"

KERNEL void gemm(int n, double alpha, double a[n][n], double b[n][n], double beta, double c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double dot = 0;
            for (int k = 0; k < n; k++)
                dot += a[i][k] * b[k][j];
            c[i][j] = alpha * dot + beta * c[i][j];
        }
}

static void program(int n) {
    double *c = matrix(n, n);
    gemm(n, given_alpha, matrix(n, n), matrix(n, n), given_beta, (void *)c);
    report(n * n, c);
}
