// Dynamic time warping of two real series.
#define SIZE 300
#include "../domain.h"

KERNEL double warp(int n, const double *a, const double *b, double *above, double *row) {
    for (int i = 0; i < n; i++) {
        row[0] = above[0] + fabs(a[i] - b[0]);
        for (int j = 1; j < n; j++)
            row[j] = fabs(a[i] - b[j]) + fmin(above[j - 1], fmin(above[j], row[j - 1]));
        double *spare = above;
        above = row, row = spare;
    }
    return above[n - 1];
}

static void program(int n) {
    printf("%g\n", warp(n, vector(n), vector(n), zeros(n), zeros(n)));
}
