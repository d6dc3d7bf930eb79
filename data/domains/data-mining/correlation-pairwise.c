// Pearson's coefficient of each pair of series, from five running sums.
#define SIZE 40
#include "../domain.h"

KERNEL double pearson(int n, const double *x, const double *y) {
    double sx = 0, sy = 0, sxx = 0, syy = 0, sxy = 0;
    for (int i = 0; i < n; i++) {
        sx += x[i], sy += y[i];
        sxx += x[i] * x[i], syy += y[i] * y[i], sxy += x[i] * y[i];
    }
    return (n * sxy - sx * sy) / sqrt((n * sxx - sx * sx) * (n * syy - sy * sy) + 1e-9);
}

static void program(int n) {
    double (*series)[3 * n] = matrix(n, 3 * n), *r = zeros(n * n);
    for (int a = 0; a < n; a++)
        for (int b = a + 1; b < n; b++)
            r[a * n + b] = pearson(3 * n, series[a], series[b]);
    report(n * n, r);
}
