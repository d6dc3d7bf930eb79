// The first principal component: a scatter matrix, then power iteration.
#define SIZE 50
#include "../domain.h"

KERNEL void component(int rows, int d, double x[rows][d], double *mean, double s[d][d], double *v,
                      double *w) {
    for (int f = 0; f < d; f++) {
        for (int r = 0; r < rows; r++)
            mean[f] += x[r][f];
        mean[f] /= rows;
    }
    for (int f = 0; f < d; f++)
        for (int g = 0; g < d; g++) {
            for (int r = 0; r < rows; r++)
                s[f][g] += (x[r][f] - mean[f]) * (x[r][g] - mean[g]);
            s[f][g] /= rows;
        }
    for (int round = 0; round < 15; round++) {
        double norm = 0;
        for (int f = 0; f < d; f++) {
            w[f] = 0;
            for (int g = 0; g < d; g++)
                w[f] += s[f][g] * v[g];
            norm += w[f] * w[f];
        }
        for (int f = 0; f < d; f++)
            v[f] = w[f] / sqrt(norm);
    }
}

static void program(int n) {
    double *v = vector(n);
    component(3 * n, n, matrix(3 * n, n), zeros(n), zeros(n * n), v, zeros(n));
    report(n, v);
}
