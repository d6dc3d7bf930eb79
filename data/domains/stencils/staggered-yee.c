// Maxwell's equations along a line, on Yee's grid.
#define SIZE 500
#include "../domain.h"

KERNEL void propagate(int n, int steps, const double *material, double *e, double *h) {
    for (int t = 0; t < steps; t++) {
        e[n / 2] += sin(0.1 * t);
        for (int i = 0; i < n - 1; i++)
            h[i] += 0.5 * (e[i + 1] - e[i]);
        for (int i = 1; i < n; i++)
            e[i] += material[i] * (h[i] - h[i - 1]);
    }
}

static void program(int n) {
    double *e = zeros(n);
    propagate(n, n / 4, vector(n), e, zeros(n));
    report(n, e);
}
