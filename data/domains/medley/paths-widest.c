// The widest path between all pairs, over real capacities.
#define SIZE 55
#include "../domain.h"

KERNEL void widen(int n, double width[n][n]) {
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            for (int to = 0; to < n; to++) {
                double first = width[from][via], second = width[via][to];
                double narrower = first < second ? first : second;
                width[from][to] = narrower > width[from][to] ? narrower : width[from][to];
            }
}

static void program(int n) {
    double *width = matrix(n, n);
    widen(n, (void *)width);
    report(n * n, width);
}
