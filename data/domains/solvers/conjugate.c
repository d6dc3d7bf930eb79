// Conjugate gradients.
#define SIZE 90
#include "../domain.h"

KERNEL void solve(int n, double a[n][n], double *r, double *p, double *ap, double *x) {
    double before = INFINITY;
    for (int round = 0; round < 25; round++) {
        double squares = 1e-300, curvature = 1e-300;
        for (int i = 0; i < n; i++)
            squares += r[i] * r[i];
        for (int i = 0; i < n; i++)
            p[i] = r[i] + squares / before * p[i];
        for (int i = 0; i < n; i++) {
            ap[i] = 0;
            for (int j = 0; j < n; j++)
                ap[i] += a[i][j] * p[j];
            curvature += p[i] * ap[i];
        }
        for (int i = 0; i < n; i++) {
            x[i] += squares / curvature * p[i];
            r[i] -= squares / curvature * ap[i];
        }
        before = squares;
    }
}

static void program(int n) {
    double *x = zeros(n);
    solve(n, definite(n), vector(n), zeros(n), zeros(n), x);
    report(n, x);
}
