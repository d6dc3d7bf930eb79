// Sound on a staggered grid: velocities from pressure, and pressure from them.
#define SIZE 55
#include "../domain.h"

KERNEL void propagate(int n, int steps, double p[n][n], double vx[n][n], double vy[n][n]) {
    for (int t = 0; t < steps; t++) {
        for (int y = 0; y < n - 1; y++)
            for (int x = 0; x < n - 1; x++) {
                vx[y][x] -= 0.4 * (p[y][x + 1] - p[y][x]);
                vy[y][x] -= 0.4 * (p[y + 1][x] - p[y][x]);
            }
        for (int y = 1; y < n; y++)
            for (int x = 1; x < n; x++)
                p[y][x] -= 0.4 * (vx[y][x] - vx[y][x - 1] + vy[y][x] - vy[y - 1][x]);
    }
}

static void program(int n) {
    double *p = matrix(n, n);
    propagate(n, n / 2, (void *)p, zeros(n * n), zeros(n * n));
    report(n * n, p);
}
