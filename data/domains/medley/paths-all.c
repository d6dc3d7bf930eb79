// Shortest paths between all pairs, by Floyd and Warshall.
#define SIZE 60
#include "../domain.h"

KERNEL void relax(int n, int *distance) {
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            for (int to = 0; to < n; to++) {
                int detour = distance[from * n + via] + distance[via * n + to];
                if (detour < distance[from * n + to])
                    distance[from * n + to] = detour;
            }
}

static void program(int n) {
    int *distance = integers(n * n, 1000);
    relax(n, distance);
    printf("%d\n", distance[n + style]);
}
