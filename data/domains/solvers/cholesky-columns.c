// Cholesky factorisation, a column at a time.
#define SIZE 80
#include "../domain.h"

KERNEL void factor(int n, double a[n][n]) {
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < j; k++)
            for (int i = j; i < n; i++)
                a[i][j] -= a[i][k] * a[j][k];
        double root = sqrt(a[j][j]);
        for (int i = j; i < n; i++)
            a[i][j] /= root;
    }
}

static void program(int n) {
    double *a = definite(n);
    factor(n, (void *)a);
    report(n * n, a);
}
