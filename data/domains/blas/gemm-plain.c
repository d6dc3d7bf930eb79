// A matrix product with no scaling, summed in place.
#define SIZE 60
#include "../domain.h"

KERNEL void multiply(int n, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void program(int n) {
    double *c = zeros(n * n);
    multiply(n, matrix(n, n), matrix(n, n), c);
    report(n * n, c);
}
