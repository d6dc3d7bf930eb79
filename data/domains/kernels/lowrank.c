// A factored matrix times a vector: U times (V transposed times x).
#define SIZE 250
#include "../domain.h"

KERNEL void apply(int n, int rank, double u[n][rank], double v[n][rank], const double *x,
                  double *inner, double *y) {
    for (int r = 0; r < rank; r++)
        for (int i = 0; i < n; i++)
            inner[r] += v[i][r] * x[i];
    for (int i = 0; i < n; i++)
        for (int r = 0; r < rank; r++)
            y[i] += u[i][r] * inner[r];
}

static void program(int n) {
    double *y = zeros(n);
    apply(n, n / 2, matrix(n, n / 2), matrix(n, n / 2), vector(n), zeros(n), y);
    report(n, y);
}
