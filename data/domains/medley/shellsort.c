// Shell sort.
#define SIZE 4000
#include "../domain.h"

KERNEL void sort(int n, int *key) {
    for (int gap = n / 2; gap; gap /= 2)
        for (int i = gap; i < n; i++) {
            int moved = key[i], at = i;
            for (; at >= gap && key[at - gap] > moved; at -= gap)
                key[at] = key[at - gap];
            key[at] = moved;
        }
}

static void program(int n) {
    int *key = integers(n, 100000);
    sort(n, key);
    printf("%d\n", key[style]);
}
