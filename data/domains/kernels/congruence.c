// A change of basis: Q transposed, times A, times Q.
#define SIZE 50
#include "../domain.h"

KERNEL void transform(int n, double q[n][n], double a[n][n], double t[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            t[i][j] = 0;
            for (int k = 0; k < n; k++)
                t[i][j] += q[k][i] * a[k][j];
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            a[i][j] = 0;
            for (int k = 0; k < n; k++)
                a[i][j] += t[i][k] * q[k][j];
        }
}

static void program(int n) {
    double *a = matrix(n, n);
    transform(n, matrix(n, n), (void *)a, zeros(n * n));
    report(n * n, a);
}
