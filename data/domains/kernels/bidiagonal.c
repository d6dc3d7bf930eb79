// The two products of a Golub-Kahan step, with A and its transpose, in one sweep.
#define SIZE 250
#include "../domain.h"

KERNEL void both(int m, int n, double a[m][n], const double *v, const double *u, double *av,
                 double *atu) {
    for (int i = 0; i < m; i++) {
        double dot = 0, weight = u[i];
        for (int j = 0; j < n; j++) {
            dot += a[i][j] * v[j];
            atu[j] += a[i][j] * weight;
        }
        av[i] = dot;
    }
}

static void program(int n) {
    double *av = zeros(n + 20), *atu = zeros(n);
    both(n + 20, n, matrix(n + 20, n), vector(n), vector(n + 20), av, atu);
    report(n, av);
    report(n, atu);
}
