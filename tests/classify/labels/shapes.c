// Loops whose indices look like a filter's or a stencil's, and a sort that only moves bytes.
#include <atlaslab.h>
#include <stdlib.h>

#define MARKED(name, call) (KernelStart(name), call, KernelStop(name))
#define KERNEL __attribute__((noinline)) void
enum { N = 48 };
double a[N][N], b[N][N], c[N][N];
int keys[2 * N];
volatile int size = sizeof(int);

KERNEL triangle(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = i; k < N; k++)
                c[i][j] += a[i][k] * b[k][j];
}

KERNEL band(int n, int width, const double *diagonals, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < width; k++)
            y[i] += *(diagonals + i * width + k) * x[i + k];
}

KERNEL cheapest_split(void) {
    for (int span = 2; span < N; span++)
        for (int i = 0; i + span < N; i++)
            for (int k = i + 1; k < i + span; k++)
                if (a[i][k] + a[k][i + span] < a[i][i + span])
                    a[i][i + span] = a[i][k] + a[k][i + span];
}

KERNEL divide_series(int n, const double *divisor, double *quotient) {
    for (int i = 1; i < n; i++)
        for (int k = 0; k < i; k++)
            quotient[i] -= quotient[k] * divisor[i - k];
}

static int after(const void *one, const void *other) { return *(int *)one > *(int *)other; }

KERNEL sink(char *items, int n, int width, int (*later)(const void *, const void *)) {
    for (int i = 1; i < n; i++)
        for (char *p = items + i * width; p > items && later(p - width, p); p -= width)
            for (int at = 0; at < width; at++) {
                char held = p[at];
                p[at] = p[at - width], p[at - width] = held;
            }
}

int main(void) {
    for (int i = 0; i < N * N; i++)
        a[i / N][i % N] = keys[i % (2 * N)] = rand() % 999, b[i / N][i % N] = 0.01;
    MARKED("MatrixMultiply/triangle", triangle());
    MARKED("MatrixMultiply/band", band(50 * size, 2 * size + 1, *a, *b, *c));
    MARKED("Unknown/splits", cheapest_split());
    MARKED("Unknown/series", divide_series(20 * size, *b, *c));
    MARKED("Sort/bytes", sink((char *)keys, 2 * N, size, after));
}
