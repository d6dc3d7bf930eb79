// The wave equation on a membrane, by leapfrog.
#define SIZE 60
#include "../domain.h"

KERNEL void step(int n, double c, double now[n][n], double other[n][n]) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            double across = now[y][x - 1] - 2 * now[y][x] + now[y][x + 1];
            double down = now[y - 1][x] - 2 * now[y][x] + now[y + 1][x];
            other[y][x] = 2 * now[y][x] - other[y][x] + c * (across + down);
        }
}

static void program(int n) {
    double *level[2] = {matrix(n, n), matrix(n, n)};
    for (int t = 0; t < n / 2; t++)
        step(n, given_alpha / 4, (void *)level[t % 2], (void *)level[1 - t % 2]);
    report(n * n, level[0]);
}
