// Red-black Gauss-Seidel for Poisson's equation, until it changes little.
#define SIZE 60
#include "../domain.h"

KERNEL void relax(int n, double u[n][n], double source[n][n]) {
    double change = 1;
    for (int t = 0; t < n && change > 1e-9; t++) {
        change = 0;
        for (int y = 1; y < n - 1; y++)
            for (int x = 1 + (y + t) % 2; x < n - 1; x += 2) {
                double around = u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1];
                double value = 0.25 * (around - source[y][x]);
                change = fmax(change, fabs(value - u[y][x]));
                u[y][x] = value;
            }
    }
}

static void program(int n) {
    double *u = zeros(n * n);
    relax(n, (void *)u, matrix(n, n));
    report(n * n, u);
}
