// A recursive Gaussian blur: a third-order filter both ways along rows and columns.
#define SIZE 160
#include "../domain.h"

KERNEL void sweep(int lines, int length, int between, int along, double *start, double gain) {
    for (int line = 0; line < lines; line++) {
        double *pixel = start + line * between, p = 0, q = 0, r = 0;
        for (int i = 0; i < length; i++, pixel += along) {
            *pixel = gain * *pixel + 0.9 * p - 0.35 * q + 0.05 * r;
            r = q, q = p, p = *pixel;
        }
    }
}

static void program(int n) {
    double *image = matrix(n, n), gain = given_alpha / 2;
    sweep(n, n, n, 1, image, gain);
    sweep(n, n, n, -1, image + n - 1, gain);
    sweep(n, n, 1, n, image, gain);
    sweep(n, n, 1, -n, image + n * (n - 1), gain);
    report(n * n, image);
}
