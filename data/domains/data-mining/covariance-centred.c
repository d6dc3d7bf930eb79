// Sample covariance: centre the columns, then fill the upper triangle and mirror it.
#define SIZE 60
#include "../domain.h"

KERNEL void covariance(int rows, int d, double x[rows][d], double mean[d], double c[d][d]) {
    for (int f = 0; f < d; f++) {
        double total = 0;
        for (int r = 0; r < rows; r++)
            total += x[r][f];
        mean[f] = total / rows;
        for (int r = 0; r < rows; r++)
            x[r][f] -= mean[f];
    }
    for (int f = 0; f < d; f++)
        for (int g = 0; g <= f; g++) {
            double moment = 0;
            for (int r = 0; r < rows; r++)
                moment += x[r][f] * x[r][g];
            c[f][g] = c[g][f] = moment / (rows - 1);
        }
}

static void program(int n) {
    double *c = zeros(n * n);
    covariance(2 * n, n, matrix(2 * n, n), zeros(n), (void *)c);
    report(n * n, c);
}
