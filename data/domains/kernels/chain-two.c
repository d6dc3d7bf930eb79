// A product of three matrices, scaled, through a temporary.
#define SIZE 50
#include "../domain.h"

KERNEL void chain(int n, int m, double alpha, double a[n][m], double b[m][n], double c[n][m],
                  double t[n][n], double out[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < m; k++)
                t[i][j] += a[i][k] * b[k][j];
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < m; j++)
                out[i][j] += alpha * t[i][k] * c[k][j];
}

static void program(int n) {
    int m = n + 10;
    double *out = matrix(n, m);
    chain(n, m, given_alpha, matrix(n, m), matrix(m, n), matrix(n, m), zeros(n * n), (void *)out);
    report(n * m, out);
}
