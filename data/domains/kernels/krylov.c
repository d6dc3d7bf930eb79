// A Krylov basis: x, Ax, AAx and one more.
#define SIZE 150
#include "../domain.h"

KERNEL void times(int n, double a[n][n], const double *x, double *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i] += a[i][j] * x[j];
}

static void program(int n) {
    double (*a)[n] = matrix(n, n), *x = vector(n), *basis = zeros(3 * n);
    times(n, a, x, basis);
    times(n, a, basis, basis + n);
    times(n, a, basis + n, basis + 2 * n);
    report(3 * n, basis);
}
