// Matrix multiplication: three nested loops, the innermost a dot product.
// Arguments: [size [seed]]. The size is the matrices' side; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

static void fill(int n, double *matrix) {
    for (int i = 0; i < n * n; i++)
        matrix[i] = (next_random() % 64) / 8.0;
}

static void multiply(int n, const double *a, const double *b, double *restrict product) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            product[i * n + j] = sum;
        }
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 300;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (n < 1 || n > 10000) {
        fputs("matmul: the size must be from 1 to 10000\n", stderr);
        return 2;
    }

    size_t bytes = sizeof(double) * n * n;
    double *a = malloc(bytes), *b = malloc(bytes), *product = malloc(bytes);
    if (!a || !b || !product)
        return 1;
    fill(n, a);
    fill(n, b);
    multiply(n, a, b, product);

    double checksum = 0;
    for (int i = 0; i < n * n; i++)
        checksum += product[i] * (i % 7);
    printf("checksum %.3f\n", checksum);
    free(a);
    free(b);
    free(product);
    return 0;
}
