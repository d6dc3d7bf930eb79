// Box blur of an image: a stencil in nested loops, repeated over two buffers.
// Arguments: [size [seed]]. The size is the image's side; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { PASSES = 16 };

static void blur(int side, const uint8_t *restrict in, uint8_t *restrict out) {
    for (long y = 1; y < side - 1; y++) {
        const uint8_t *above = in + (y - 1) * side, *row = above + side, *below = row + side;
        for (long x = 1; x < side - 1; x++) {
            int sum = above[x - 1] + above[x] + above[x + 1] + row[x - 1] + row[x] + row[x + 1] +
                      below[x - 1] + below[x] + below[x + 1];
            out[y * side + x] = (uint8_t)(sum / 9);
        }
    }
}

int main(int argc, char **argv) {
    int side = argc > 1 ? atoi(argv[1]) : 1024;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (side < 3 || side > 30000) {
        fputs("blur: the size must be from 3 to 30000\n", stderr);
        return 2;
    }

    size_t pixels = (size_t)side * side;
    uint8_t *image = malloc(pixels), *spare = calloc(pixels, 1);
    if (!image || !spare)
        return 1;
    for (size_t i = 0; i < pixels; i++)
        image[i] = (uint8_t)next_random();

    for (int pass = 0; pass < PASSES; pass++) {
        blur(side, image, spare);
        uint8_t *blurred = spare;
        spare = image;
        image = blurred;
    }

    uint32_t checksum = 0;
    for (size_t i = 0; i < pixels; i++)
        checksum = checksum * 31 + image[i];
    printf("checksum %u\n", checksum);
    free(image);
    free(spare);
    return 0;
}
