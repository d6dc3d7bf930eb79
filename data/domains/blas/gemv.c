// GEMV.
#define SIZE 300
#include "../domain.h"

KERNEL void gemv(int m, int n, double alpha, double a[m][n], const double *x, double beta,
                 double *y) {
    for (int i = 0; i < m; i++) {
        double dot = 0;
        for (int j = 0; j < n; j++)
            dot += a[i][j] * x[j];
        y[i] = alpha * dot + beta * y[i];
    }
}

static void program(int n) {
    double *y = vector(n);
    gemv(n, n + 11, given_alpha, matrix(n, n + 11), vector(n + 11), given_beta, y);
    report(n, y);
}
