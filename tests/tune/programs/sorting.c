/* sorting N REACH: Shell's sort, of numbers that start at most REACH places from home. */
#include <stdio.h>
#include <stdlib.h>

static void sort(int n, unsigned *a)
{
    for (int gap = n / 2; gap > 0; gap /= 2)
        for (int i = gap; i < n; i++) {
            unsigned key = a[i];
            int j = i;
            for (; j >= gap && a[j - gap] > key; j -= gap)
                a[j] = a[j - gap];
            a[j] = key;
        }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), reach = atoi(argv[2]);
    unsigned *a = malloc(n * sizeof *a), hash = 0;
    for (int i = 0; i < n; i++)
        a[i] = i + rand() % (reach + 1);
    sort(n, a);
    for (int i = 0; i < n; i++)
        hash = hash * 31 + a[i];
    printf("%x\n", hash);
    return 0;
}
