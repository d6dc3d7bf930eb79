// TRMM: B becomes alpha times B times an upper triangle.
#define SIZE 70
#include "../domain.h"

KERNEL void trmm(int m, int n, double alpha, double u[n][n], double b[m][n]) {
    for (int j = n - 1; j >= 0; j--)
        for (int i = 0; i < m; i++) {
            double dot = 0;
            for (int k = 0; k <= j; k++)
                dot += b[i][k] * u[k][j];
            b[i][j] = alpha * dot;
        }
}

static void program(int n) {
    double *b = matrix(n + 6, n);
    trmm(n + 6, n, given_alpha, matrix(n, n), (void *)b);
    report(n * n, b);
}
