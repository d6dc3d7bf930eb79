// A tensor times a matrix along its middle mode.
#define SIZE 22
#include "../domain.h"

KERNEL void mode_product(int n, int m, double t[n][m][n], double u[m][m], double out[n][m][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < n; k++)
                for (int l = 0; l < m; l++)
                    out[i][j][k] += t[i][l][k] * u[j][l];
}

static void program(int n) {
    int m = n + 6;
    double *out = zeros(n * m * n);
    mode_product(n, m, matrix(n * m, n), matrix(m, m), (void *)out);
    report(n * m * n, out);
}
