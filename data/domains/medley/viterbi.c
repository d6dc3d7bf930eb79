// The likeliest path through a hidden Markov model, in logarithms.
#define SIZE 30
#include "../domain.h"

KERNEL void decode(int steps, int n, double move[n][n], double emit[n][8], const int *seen,
                   double best[steps][n]) {
    for (int t = 1; t < steps; t++)
        for (int to = 0; to < n; to++) {
            double top = -INFINITY;
            for (int from = 0; from < n; from++)
                if (best[t - 1][from] + move[from][to] > top)
                    top = best[t - 1][from] + move[from][to];
            best[t][to] = top + emit[to][seen[t]];
        }
}

static void program(int n) {
    double *best = zeros(6 * n * n);
    decode(6 * n, n, matrix(n, n), matrix(n, 8), integers(6 * n, 8), (void *)best);
    report(6 * n * n, best);
}
