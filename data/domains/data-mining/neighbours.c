// Each query's nearest sample.
#define SIZE 150
#include "../domain.h"

KERNEL void nearest(int n, int d, const double *samples, const double *queries, double *found) {
    for (int q = 0; q < n; q++) {
        found[q] = INFINITY;
        for (int s = 0; s < n; s++) {
            double squares = 0;
            for (int f = 0; f < d; f++) {
                double gap = samples[s * d + f] - queries[q * d + f];
                squares += gap * gap;
            }
            if (sqrt(squares) < found[q])
                found[q] = sqrt(squares);
        }
    }
}

static void program(int n) {
    double *found = zeros(n);
    nearest(n, n / 8, matrix(n, n / 8), matrix(n, n / 8), found);
    report(n, found);
}
