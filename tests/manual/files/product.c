#include <stdio.h>
#include <stdlib.h>

static void multiply(int n, const double *a, const double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 50, times = argc > 2 ? atoi(argv[2]) : 1;
    double *a = calloc(n * n, 8), *b = calloc(n * n, 8), *c = calloc(n * n, 8), sum = 0;
    for (int i = 0; i < n * n; i++)
        a[i] = 1.0 / (1 + i % 13), b[i] = 0.1 * (i % 7);
    while (times--)
        multiply(n, a, b, c);
    for (int i = 0; i < n * n; i++)
        sum += c[i];
    printf("%.17g\n", sum);
}
