// Correlation of columns, as products of their standard scores.
#define SIZE 60
#include "../domain.h"

KERNEL void correlate(int rows, int d, double x[rows][d], double *mean, double *spread,
                      double r[d][d]) {
    for (int s = 0; s < rows; s++)
        for (int f = 0; f < d; f++)
            mean[f] += x[s][f] / rows;
    for (int s = 0; s < rows; s++)
        for (int f = 0; f < d; f++)
            spread[f] += (x[s][f] - mean[f]) * (x[s][f] - mean[f]);
    for (int f = 0; f < d; f++)
        spread[f] = spread[f] > 0 ? sqrt(spread[f]) : 1;
    for (int s = 0; s < rows; s++)
        for (int f = 0; f < d; f++)
            x[s][f] = (x[s][f] - mean[f]) / spread[f];
    for (int f = 0; f < d; f++)
        for (int g = f; g < d; g++)
            for (int s = 0; s < rows; s++)
                r[f][g] += x[s][f] * x[s][g];
}

static void program(int n) {
    double *r = zeros(n * n);
    correlate(n + 20, n, matrix(n + 20, n), zeros(n), zeros(n), (void *)r);
    report(n * n, r);
}
