// QR factorisation by Householder reflections.
#define SIZE 60
#include "../domain.h"

KERNEL void reflect(int n, double a[n][n], double *v) {
    for (int k = 0; k < n - 1; k++) {
        double norm = 0;
        for (int i = k; i < n; i++)
            v[i] = a[i][k], norm += v[i] * v[i];
        norm = copysign(sqrt(norm), v[k]);
        v[k] += norm;
        for (int j = k; j < n; j++) {
            double along = 0;
            for (int i = k; i < n; i++)
                along += v[i] * a[i][j];
            along /= norm * v[k];
            for (int i = k; i < n; i++)
                a[i][j] -= along * v[i];
        }
    }
}

static void program(int n) {
    double *a = definite(n);
    reflect(n, (void *)a, zeros(n));
    report(n * n, a);
}
