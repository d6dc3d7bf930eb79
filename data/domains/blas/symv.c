// SYMV, reading the lower triangle alone.
#define SIZE 300
#include "../domain.h"

KERNEL void symv(int n, double alpha, double a[n][n], const double *x, double beta, double *y) {
    for (int i = 0; i < n; i++) {
        double scaled = alpha * x[i], dot = 0;
        for (int j = 0; j < i; j++) {
            y[j] += scaled * a[i][j];
            dot += a[i][j] * x[j];
        }
        y[i] = beta * y[i] + scaled * a[i][i] + alpha * dot;
    }
}

static void program(int n) {
    double *y = vector(n);
    symv(n, given_alpha, matrix(n, n), vector(n), given_beta, y);
    report(n, y);
}
