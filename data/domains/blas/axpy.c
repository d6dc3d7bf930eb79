// Level 1: AXPY, SCAL and DOT.
#define SIZE 20000
#include "../domain.h"

KERNEL double level_one(int n, double alpha, const double *x, double beta, double *y) {
    double dot = 0;
    for (int i = 0; i < n; i++)
        y[i] += alpha * x[i];
    for (int i = 0; i < n; i++)
        y[i] *= beta;
    for (int i = 0; i < n; i++)
        dot += x[i] * y[i];
    return dot;
}

static void program(int n) {
    double dot = level_one(n, given_alpha, vector(n), given_beta, vector(n));
    report(1, &dot);
}
