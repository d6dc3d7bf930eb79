/* product N [TIMES]: multiplies two matrices in the order that suits a cache least. */
#include <stdio.h>
#include <stdlib.h>

static void multiply(int n, const double *a, const double *b, double *c)
{
    for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
            for (int i = 0; i < n; i++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), times = argc > 2 ? atoi(argv[2]) : 1;
    double *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b);
    double *c = calloc(n * n, sizeof *c);
    for (int i = 0; i < n * n; i++) {
        a[i] = 1.0 / (1 + i % 13);
        b[i] = 0.1 * (i % 7) - 0.3;
    }
    for (int time = 0; time < times; time++)
        multiply(n, a, b, c);
    unsigned long hash = 0;
    for (size_t i = 0; i < n * n * sizeof *c; i++)
        hash = hash * 31 + ((unsigned char *) c)[i];
    printf("%lx\n", hash);
    return 0;
}
