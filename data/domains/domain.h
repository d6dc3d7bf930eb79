// What the training programs share. Each defines SIZE and `program`.
// Arguments: [percent [style]]. The first scales the size; the second varies input and output.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Apart from its caller a kernel's arrays may overlap, which changes the code that it gets.
#ifdef APART
#define KERNEL __attribute__((noinline)) static
#else
#define KERNEL __attribute__((always_inline)) static inline
#endif
#define HELPER __attribute__((always_inline)) static inline

static int style;
static unsigned state = 1;
// Unknown to the compiler, as a caller's would be.
static volatile double given_alpha = 0.75, given_beta = 1.25;

HELPER unsigned next_random(void) { return (state = state * 1664525u + 1013904223u) >> 8; }
HELPER void *zeros(int count) { return calloc(count, sizeof(double)); }

HELPER void *matrix(int rows, int columns) {
    double *values = malloc(sizeof(double) * rows * columns);
    if (style % 3 == 0) {
        for (int i = 0; i < rows * columns; i++)
            values[i] = next_random() / 16777216.0;
    } else if (style % 3 == 1) {
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns; j++)
                values[i * columns + j] = (double)((i * i + 3 * j + i * j) % rows) / rows;
    } else {
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns; j++)
                values[i * columns + j] = (i + 2.0 * j + 1) / (rows + 2 * columns);
    }
    return values;
}

HELPER void *vector(int count) { return matrix(count, 1); }

HELPER void *integers(int count, int bound) {
    int *values = malloc(sizeof(int) * count);
    for (int i = 0; i < count; i++)
        values[i] = next_random() % bound;
    return values;
}

// Symmetric and positive definite: by a heavy diagonal, or as a matrix times its transpose.
HELPER void *definite(int n) {
    double (*root)[n] = matrix(n, n), (*a)[n] = zeros(n * n);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            if (style % 2)
                for (int k = 0; k < n; k++)
                    a[i][j] += root[i][k] * root[j][k];
            else
                a[i][j] = root[i][j] + root[j][i];
        }
        a[i][i] += 2 * n;
    }
    return a;
}

HELPER void report(int count, const void *result) {
    const double *values = result;
    if (style % 4 == 0) {
        double sum = 0;
        for (int i = 0; i < count; i++)
            sum += values[i];
        printf("%g\n", sum);
    } else if (style % 4 == 3) {
        for (int i = 0; i < count; i++)
            printf(i % 16 ? " %.2f" : "\n%.2f", values[i]);
    } else {
        printf("%g\n", values[(count / 2 + style) % count]);
    }
}

static void program(int n);

int main(int argc, char **argv) {
    style = argc > 2 ? atoi(argv[2]) : 0;
    program(SIZE * (argc > 1 ? atoi(argv[1]) : 100) / 100);
}
