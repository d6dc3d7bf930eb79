// GER, a rank-one update, then a scaled product with the transpose of the result.
#define SIZE 250
#include "../domain.h"

KERNEL void update(int n, double alpha, double a[n][n], const double *x, const double *y,
                   double beta, double *z) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] += alpha * x[i] * y[j];
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            z[j] += beta * a[i][j] * x[i];
}

static void program(int n) {
    double *z = vector(n);
    update(n, given_alpha, matrix(n, n), vector(n), vector(n), given_beta, z);
    report(n, z);
}
