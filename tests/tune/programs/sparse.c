/* sparse ROWS NONZEROS: a sparse matrix times a vector, with the non-zeros spread over the rows. */
#include <stdio.h>
#include <stdlib.h>

static void multiply(int rows, const int *start, const int *row, const int *column,
                     const double *value, const double *x, double *y)
{
    for (int i = 0; i < rows; i++)
        for (int k = start[i]; k < start[i + 1]; k++)
            y[row[k]] += value[k] * x[column[k]];
}

int main(int argc, char **argv)
{
    int rows = atoi(argv[1]), nonzeros = atoi(argv[2]);
    int *start = malloc((rows + 1) * sizeof *start);
    int *row = malloc(nonzeros * sizeof *row), *column = malloc(nonzeros * sizeof *column);
    double *value = malloc(nonzeros * sizeof *value);
    double *x = malloc(rows * sizeof *x), *y = calloc(rows, sizeof *y);
    for (int i = 0; i <= rows; i++)
        start[i] = (long) i * nonzeros / rows;
    for (int i = 0; i < rows; i++) {
        x[i] = 1.0 / (1 + i % 11);
        for (int k = start[i]; k < start[i + 1]; k++) {
            row[k] = i;
            column[k] = rand() % rows;
            value[k] = 0.1 * (k % 9);
        }
    }
    multiply(rows, start, row, column, value, x, y);
    double sum = 0;
    for (int i = 0; i < rows; i++)
        sum += y[i];
    printf("%.10g\n", sum);
    return 0;
}
