// SYMM with the symmetric matrix on the right, stored in its upper triangle.
#define SIZE 60
#include "../domain.h"

KERNEL void symm(int m, int n, double alpha, double s[n][n], double b[m][n], double beta,
                 double c[m][n]) {
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < m; i++)
            c[i][j] = beta * c[i][j] + alpha * s[j][j] * b[i][j];
        for (int k = 0; k < j; k++)
            for (int i = 0; i < m; i++) {
                c[i][j] += alpha * s[k][j] * b[i][k];
                c[i][k] += alpha * s[k][j] * b[i][j];
            }
    }
}

static void program(int n) {
    double *c = matrix(n + 9, n);
    symm(n + 9, n, given_alpha, matrix(n, n), matrix(n + 9, n), given_beta, (void *)c);
    report(n * n, c);
}
