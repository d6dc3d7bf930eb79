// Crout's factorisation, by inner products, into two matrices.
#define SIZE 70
#include "../domain.h"

KERNEL void factor(int n, const double *a, double *l, double *u) {
    for (int j = 0; j < n; j++) {
        for (int i = j; i < n; i++) {
            double rest = a[i * n + j];
            for (int k = 0; k < j; k++)
                rest -= l[i * n + k] * u[k * n + j];
            l[i * n + j] = rest;
        }
        for (int i = j; i < n; i++) {
            double rest = a[j * n + i];
            for (int k = 0; k < j; k++)
                rest -= l[j * n + k] * u[k * n + i];
            u[j * n + i] = rest / l[j * n + j];
        }
    }
}

static void program(int n) {
    double *u = zeros(n * n);
    factor(n, definite(n), zeros(n * n), u);
    report(n * n, u);
}
