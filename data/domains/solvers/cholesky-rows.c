// Cholesky factorisation into a second matrix, a row at a time.
#define SIZE 80
#include "../domain.h"

KERNEL void factor(int n, const double *a, double *l) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double dot = 0;
            for (int k = 0; k < j; k++)
                dot += l[i * n + k] * l[j * n + k];
            double rest = a[i * n + j] - dot;
            l[i * n + j] = i == j ? sqrt(rest) : rest / l[j * n + j];
        }
}

static void program(int n) {
    double *l = zeros(n * n);
    factor(n, definite(n), l);
    report(n * n, l);
}
