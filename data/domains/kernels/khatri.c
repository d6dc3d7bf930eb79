// A tensor, unfolded, times the Khatri-Rao product of two matrices.
#define SIZE 20
#include "../domain.h"

KERNEL void mttkrp(int n, int rank, double t[n][n][n], double b[n][rank], double c[n][rank],
                   double out[n][rank]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                for (int r = 0; r < rank; r++)
                    out[i][r] += t[i][j][k] * b[j][r] * c[k][r];
}

static void program(int n) {
    double *out = zeros(n * n);
    mttkrp(n, n, matrix(n * n, n), matrix(n, n), matrix(n, n), (void *)out);
    report(n * n, out);
}
