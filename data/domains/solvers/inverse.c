// Gauss-Jordan inversion in place.
#define SIZE 55
#include "../domain.h"

KERNEL void invert(int n, double *a) {
    for (int k = 0; k < n; k++) {
        double *pivot = a + k * n, diagonal = pivot[k];
        pivot[k] = 1;
        for (int j = 0; j < n; j++)
            pivot[j] /= diagonal;
        for (double *row = a; row < a + n * n; row += n) {
            if (row == pivot)
                continue;
            double ratio = row[k];
            row[k] = 0;
            for (int j = 0; j < n; j++)
                row[j] -= ratio * pivot[j];
        }
    }
}

static void program(int n) {
    double *a = definite(n);
    invert(n, a);
    report(n * n, a);
}
