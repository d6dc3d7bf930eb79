// Histogram equalisation of an image.
#define SIZE 200
#include "../domain.h"

KERNEL void equalise(int count, int *pixel) {
    int below[256] = {0};
    for (int i = 0; i < count; i++)
        below[pixel[i]]++;
    for (int level = 1; level < 256; level++)
        below[level] += below[level - 1];
    for (int i = 0; i < count; i++)
        pixel[i] = 255L * below[pixel[i]] / count;
}

static void program(int n) {
    int *image = integers(n * n, 180);
    equalise(n * n, image);
    printf("%d\n", image[style]);
}
