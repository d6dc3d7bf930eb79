// SYR2K, two inner products for each element of a triangle.
#define SIZE 60
#include "../domain.h"

KERNEL void syr2k(int n, int k, double alpha, double a[n][k], double b[n][k], double beta,
                  double c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++) {
            c[i][j] *= beta;
            for (int l = 0; l < k; l++)
                c[i][j] += alpha * a[i][l] * b[j][l] + alpha * b[i][l] * a[j][l];
        }
}

static void program(int n) {
    double *c = matrix(n, n);
    syr2k(n, n + 4, given_alpha, matrix(n, n + 4), matrix(n, n + 4), given_beta, (void *)c);
    report(n * n, c);
}
