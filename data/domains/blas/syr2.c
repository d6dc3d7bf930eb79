// SYR2, a symmetric rank-two update of a packed triangle.
#define SIZE 250
#include "../domain.h"

KERNEL void spr2(int n, double alpha, const double *x, const double *y, double *packed) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            *packed++ += alpha * (x[i] * y[j] + y[i] * x[j]);
}

static void program(int n) {
    double *packed = vector(n * (n + 1) / 2);
    spr2(n, given_alpha, vector(n), vector(n), packed);
    report(n * n / 2, packed);
}
