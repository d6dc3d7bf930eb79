// The 0/1 knapsack.
#define SIZE 150
#include "../domain.h"

KERNEL int pack(int items, int room, const int *weight, const int *worth, int *best) {
    for (int i = 0; i < items; i++)
        for (int left = room; left >= weight[i]; left--)
            if (best[left - weight[i]] + worth[i] > best[left])
                best[left] = best[left - weight[i]] + worth[i];
    return best[room];
}

static void program(int n) {
    printf("%d\n", pack(n, 8 * n, integers(n, 60), integers(n, 100), zeros(8 * n + 1)));
}
