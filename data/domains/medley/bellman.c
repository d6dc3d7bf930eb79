// Shortest paths from one source, by Bellman and Ford.
#define SIZE 200
#include "../domain.h"

KERNEL void relax(int n, int edges, const int *from, const int *to, const int *cost, int *best) {
    for (int i = 1; i < n; i++)
        best[i] = 1 << 28;
    for (int round = 1; round < n; round++)
        for (int e = 0; e < edges; e++)
            if (best[from[e]] + cost[e] < best[to[e]])
                best[to[e]] = best[from[e]] + cost[e];
}

static void program(int n) {
    int *best = zeros(n);
    relax(n, 5 * n, integers(5 * n, n), integers(5 * n, n), integers(5 * n, 50), best);
    printf("%d\n", best[1 + style]);
}
