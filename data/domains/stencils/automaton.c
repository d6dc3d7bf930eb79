// A majority-vote cellular automaton.
#define SIZE 60
#include "../domain.h"

KERNEL void step(int n, int in[n][n], int out[n][n]) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int votes = in[y - 1][x - 1] + in[y - 1][x] + in[y - 1][x + 1] + in[y][x - 1] +
                        in[y][x] + in[y][x + 1] + in[y + 1][x - 1] + in[y + 1][x] + in[y + 1][x + 1];
            out[y][x] = votes > 4;
        }
}

static void program(int n) {
    int *cells[2] = {integers(n * n, 2), zeros(n * n)};
    for (int t = 0; t < n / 3; t++)
        step(n, (void *)cells[t % 2], (void *)cells[1 - t % 2]);
    printf("%d\n", cells[0][n * n / 2 + style]);
}
