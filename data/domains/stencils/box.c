// A 3 by 3 mean, there and back.
#define SIZE 110
#include "../domain.h"

KERNEL void blur(int n, double in[n][n], double out[n][n]) {
    for (int y = 1; y < n - 1; y++) {
        const double *above = in[y - 1], *row = in[y], *below = in[y + 1];
        for (int x = 1; x < n - 1; x++)
            out[y][x] = (above[x - 1] + above[x] + above[x + 1] + row[x - 1] + row[x] + row[x + 1] +
                         below[x - 1] + below[x] + below[x + 1]) / 9;
    }
}

static void program(int n) {
    double (*image)[n] = matrix(n, n), (*spare)[n] = zeros(n * n);
    blur(n, image, spare);
    blur(n, spare, image);
    report(n * n, image);
}
