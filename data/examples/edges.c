// Edge detection in stages: a pipeline of kernels that pass images to one another.
// Arguments: [size [seed]]. The size is the image's side; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

static void draw_squares(int side, uint8_t *image) {
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++)
            image[y * side + x] = (uint8_t)((x / 40 + y / 40) % 2 * 160 + next_random() % 64);
    }
}

static void smooth(int side, const uint8_t *in, uint8_t *out) {
    for (int i = side; i < side * (side - 1); i++)
        out[i] = (uint8_t)((in[i - side] + in[i - 1] + 4 * in[i] + in[i + 1] + in[i + side]) / 8);
}

static void gradient(int side, const uint8_t *in, uint8_t *out) {
    for (int i = side; i < side * (side - 1); i++)
        out[i] = (uint8_t)((abs(in[i + 1] - in[i - 1]) + abs(in[i + side] - in[i - side])) / 2);
}

static void histogram(int pixels, const uint8_t *image, int *counts) {
    for (int i = 0; i < pixels; i++)
        counts[image[i]]++;
}

static int level_of_top_tenth(int pixels, const int *counts) {
    int level = 255;
    for (int above = 0; level > 0 && above < pixels / 10; level--)
        above += counts[level];
    return level;
}

static void highlight(int pixels, const uint8_t *strength, int level, uint8_t *image) {
    for (int i = 0; i < pixels; i++)
        image[i] = strength[i] > level ? 255 : image[i] / 2;
}

int main(int argc, char **argv) {
    int side = argc > 1 ? atoi(argv[1]) : 1400;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (side < 3 || side > 30000) {
        fputs("edges: the size must be from 3 to 30000\n", stderr);
        return 2;
    }

    int pixels = side * side, counts[256] = {0};
    uint8_t *image = malloc(pixels), *smoothed = calloc(pixels, 1), *strength = calloc(pixels, 1);
    if (!image || !smoothed || !strength)
        return 1;
    draw_squares(side, image);
    smooth(side, image, smoothed);
    gradient(side, smoothed, strength);
    histogram(pixels, strength, counts);
    highlight(pixels, strength, level_of_top_tenth(pixels, counts), image);

    uint32_t checksum = 0;
    for (int i = 0; i < pixels; i++)
        checksum = checksum * 31 + image[i];
    printf("checksum %u\n", checksum);
    free(image);
    free(smoothed);
    free(strength);
    return 0;
}
