// Jacobi's iteration for Laplace's equation, with a copy back.
#define SIZE 60
#include "../domain.h"

KERNEL void relax(int n, int steps, double u[n][n], double next[n][n]) {
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                next[y][x] = (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]) * 0.25;
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                u[y][x] = next[y][x];
    }
}

static void program(int n) {
    double *u = matrix(n, n);
    relax(n, n / 2, (void *)u, zeros(n * n));
    report(n * n, u);
}
