// Each column's mean and deviation, and each row's distance from them.
#define SIZE 200
#include "../domain.h"

KERNEL void score(int n, int d, double x[n][d], double *far) {
    for (int f = 0; f < d; f++) {
        double mean = 0, variance = 0;
        for (int s = 0; s < n; s++)
            mean += x[s][f];
        mean /= n;
        for (int s = 0; s < n; s++)
            variance += (x[s][f] - mean) * (x[s][f] - mean);
        double deviation = sqrt(variance / (n - 1)) + 1e-9;
        for (int s = 0; s < n; s++)
            far[s] += fabs(x[s][f] - mean) / deviation;
    }
}

static void program(int n) {
    double *far = zeros(2 * n);
    score(2 * n, n / 2, matrix(2 * n, n / 2), far);
    report(2 * n, far);
}
