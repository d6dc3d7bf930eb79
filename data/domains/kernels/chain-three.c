// A product of four matrices, from the left.
#define SIZE 45
#include "../domain.h"

KERNEL double *times(int rows, int inner, int columns, const double *a, const double *b) {
    double *c = malloc(sizeof(double) * rows * columns);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            double dot = 0;
            for (int k = 0; k < inner; k++)
                dot += a[i * inner + k] * b[k * columns + j];
            c[i * columns + j] = dot;
        }
    return c;
}

static void program(int n) {
    double *a = matrix(n, n + 5), *b = matrix(n + 5, n), *c = matrix(n, n + 9);
    double *d = matrix(n + 9, n);
    report(n * n, times(n, n + 9, n, times(n, n, n + 9, times(n, n + 5, n, a, b), c), d));
}
