// Covariance in one pass over the samples, by Welford's update.
#define SIZE 40
#include "../domain.h"

KERNEL void covariance(int rows, int d, double *x, double *mean, double *step, double *c) {
    for (int r = 0; r < rows; r++, x += d) {
        for (int f = 0; f < d; f++) {
            step[f] = x[f] - mean[f];
            mean[f] += step[f] / (r + 1);
        }
        for (int f = 0; f < d; f++)
            for (int g = f; g < d; g++)
                c[f * d + g] += step[f] * (x[g] - mean[g]);
    }
    for (int i = 0; i < d * d; i++)
        c[i] /= rows - 1;
}

static void program(int n) {
    double *c = zeros(n * n);
    covariance(5 * n, n, matrix(5 * n, n), zeros(n), zeros(n), c);
    report(n * n, c);
}
