// Arguments: how, then the five sides of a chain of three matrix products.
#include <stdio.h>
#include <stdlib.h>

static double a[200 * 200], b[200 * 200], out[3][200 * 200];

__attribute__((noinline)) static void multiply(int n, int m, int p, const double *x, double *z) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < p; j++) {
            double sum = 0;
            for (int k = 0; k < m; k++)
                sum += x[i * m + k] * b[k * p + j];
            z[i * p + j] = sum;
        }
}

__attribute__((noinline)) static void triangle(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            for (int k = 0; k < j; k++)
                a[i * n + j] -= a[i * n + k] * b[j * n + k];
}

int main(int argc, char **argv) {
    int d[5], how = argv[1][0];
    for (int i = 0; i < 5; i++)
        d[i] = atoi(argv[2 + i]), a[d[i]] = b[d[i]] = argc;
    if (how == 'c') { // three calls
        multiply(d[0], d[1], d[2], a, out[0]);
        multiply(d[0], d[2], d[3], out[0], out[1]);
        multiply(d[0], d[3], d[4], out[1], out[2]);
    }
    for (int i = 0; how == 'l' && i < argc - 4; i++) // one call in a loop
        multiply(d[0], d[i + 1], d[i + 2], i ? out[i - 1] : a, out[i]);
    for (int round = 0; how == 'r' && round < d[1]; round++) { // two calls take turns
        multiply(d[0], d[0], d[0], a, out[0]);
        multiply(d[0], d[0], d[0], out[0], out[1]);
    }
    if (how == 't')
        triangle(d[0]);
    printf("%g\n", out[0][0] + out[1][0] + out[2][0] + a[7]);
}
