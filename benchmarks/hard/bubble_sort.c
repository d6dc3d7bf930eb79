// A very short loop whose branch is hard to compress.
#include <stdio.h>
#include <stdlib.h>

enum { N = 15000 };
static int a[N];

int main(void) {
    for (int i = 0; i < N; i++)
        a[i] = rand();
    for (int pass = 0; pass < N; pass++)
        for (int j = 0; j + 1 < N - pass; j++)
            if (a[j] > a[j + 1]) {
                int larger = a[j];
                a[j] = a[j + 1];
                a[j + 1] = larger;
            }
    printf("%d\n", a[9]);
}
