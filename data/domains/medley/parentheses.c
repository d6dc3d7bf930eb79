// The cheapest order of a chain of products, by dynamic programming over intervals.
#define SIZE 90
#include "../domain.h"

KERNEL int cheapest(int n, const int *side, int cost[n][n]) {
    for (int span = 1; span < n; span++)
        for (int i = 0, j = span; j < n; i++, j++) {
            cost[i][j] = 1 << 30;
            for (int k = i; k < j; k++) {
                int split = cost[i][k] + cost[k + 1][j] + side[i] * side[k + 1] * side[j + 1];
                cost[i][j] = split < cost[i][j] ? split : cost[i][j];
            }
        }
    return cost[0][n - 1];
}

static void program(int n) {
    printf("%d\n", cheapest(n, integers(n + 1, 30), zeros(n * n)));
}
