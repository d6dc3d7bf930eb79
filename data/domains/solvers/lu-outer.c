// LU factorisation by outer products.
#define SIZE 70
#include "../domain.h"

KERNEL void factor(int n, double a[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
}

static void program(int n) {
    double *a = definite(n);
    factor(n, (void *)a);
    report(n * n, a);
}
