// The Mandelbrot set: a floating-point recurrence that ends early or late.
// Arguments: [size [seed]]. The size is the picture's side; the seed moves the view.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_STEPS = 200 };

static uint32_t steps_to_escape(double x, double y) {
    double re = 0, im = 0;
    uint32_t steps = 0;
    for (; steps < MOST_STEPS && re * re + im * im <= 4; steps++) {
        double next = re * re - im * im + x;
        im = 2 * re * im + y;
        re = next;
    }
    return steps;
}

int main(int argc, char **argv) {
    int side = argc > 1 ? atoi(argv[1]) : 400;
    uint32_t seed = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (side < 1 || side > 100000) {
        fputs("mandelbrot: the size must be from 1 to 100000\n", stderr);
        return 2;
    }

    double left = -2.25 + (seed % 16) / 32.0, pixel = 2.75 / side;
    uint32_t checksum = 0;
    for (int row = 0; row < side; row++) {
        for (int column = 0; column < side; column++)
            checksum = checksum * 31 + steps_to_escape(left + column * pixel, row * pixel - 1.375);
    }
    printf("checksum %u\n", checksum);
    return 0;
}
