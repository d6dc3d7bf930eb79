// Heat in a rod, by explicit steps between two buffers.
#define SIZE 500
#include "../domain.h"

KERNEL double *diffuse(int n, int steps, double rate, double *now, double *next) {
    while (steps--) {
        for (int i = 1; i < n - 1; i++)
            next[i] = now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
        double *spare = now;
        now = next, next = spare;
    }
    return now;
}

static void program(int n) {
    report(n, diffuse(n, n / 4, given_alpha / 3, vector(n), zeros(n)));
}
