// Gram-Schmidt on the rows of a matrix.
#define SIZE 55
#include "../domain.h"

KERNEL void orthonormalise(int count, int n, double v[count][n]) {
    for (int i = 0; i < count; i++) {
        for (int earlier = 0; earlier < i; earlier++) {
            double along = 0;
            for (int k = 0; k < n; k++)
                along += v[i][k] * v[earlier][k];
            for (int k = 0; k < n; k++)
                v[i][k] -= along * v[earlier][k];
        }
        double squares = 1e-30;
        for (int k = 0; k < n; k++)
            squares += v[i][k] * v[i][k];
        for (int k = 0; k < n; k++)
            v[i][k] /= sqrt(squares);
    }
}

static void program(int n) {
    double *v = matrix(n, n + 10);
    orthonormalise(n, n + 10, (void *)v);
    report(n * n, v);
}
