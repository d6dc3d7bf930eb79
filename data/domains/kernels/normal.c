// The normal equations' operator, A transposed times A times x, without forming it.
#define SIZE 250
#include "../domain.h"

KERNEL void apply(int m, int n, const double *a, const double *x, double *ax, double *y) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            ax[i] += a[i * n + j] * x[j];
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            y[j] += a[i * n + j] * ax[i];
}

static void program(int n) {
    double *y = zeros(n);
    apply(n + 40, n, matrix(n + 40, n), vector(n), zeros(n + 40), y);
    report(n, y);
}
