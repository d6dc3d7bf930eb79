// SYRK, by columns of the upper triangle.
#define SIZE 70
#include "../domain.h"

KERNEL void syrk(int n, int k, double alpha, const double *a, double beta, double *c) {
    for (int j = 0; j < n; j++) {
        for (int i = 0; i <= j; i++)
            c[j * n + i] *= beta;
        for (int l = 0; l < k; l++) {
            double factor = alpha * a[l * n + j];
            for (int i = 0; i <= j; i++)
                c[j * n + i] += factor * a[l * n + i];
        }
    }
}

static void program(int n) {
    double *c = matrix(n, n);
    syrk(n, n - 8, given_alpha, matrix(n - 8, n), given_beta, c);
    report(n * n, c);
}
