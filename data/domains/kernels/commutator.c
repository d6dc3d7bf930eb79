// AB less BA.
#define SIZE 50
#include "../domain.h"

KERNEL void commutator(int n, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double ab = 0, ba = 0;
            for (int k = 0; k < n; k++)
                ab += a[i * n + k] * b[k * n + j];
            for (int k = 0; k < n; k++)
                ba += b[i * n + k] * a[k * n + j];
            c[i * n + j] = ab - ba;
        }
}

static void program(int n) {
    double *c = zeros(n * n);
    commutator(n, matrix(n, n), matrix(n, n), c);
    report(n * n, c);
}
