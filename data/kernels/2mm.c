// Two matrix products in a row: D = alpha (A B) C + beta D.
// Usage: 2mm [ROWS] [MIDDLE] [DEPTH] [COLS]
#include <stdio.h>
#include <stdlib.h>

void two_products(int rows, int middle, int depth, int cols, double alpha, double beta,
                  double a[rows][depth], double b[depth][middle], double ab[rows][middle],
                  double c[middle][cols], double d[rows][cols]) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < middle; j++) {
      ab[i][j] = 0;
      for (int k = 0; k < depth; k++)
        ab[i][j] += alpha * a[i][k] * b[k][j];
    }
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++) {
      d[i][j] *= beta;
      for (int k = 0; k < middle; k++)
        d[i][j] += ab[i][k] * c[k][j];
    }
}

static double *filled(size_t count, unsigned state) {
  double *values = malloc(count * sizeof *values);
  if (!values) exit(1);
  for (size_t i = 0; i < count; i++) {
    state = state * 1664525u + 1013904223u;
    values[i] = (state >> 8) / 16777216.0;
  }
  return values;
}

static double checksum(const double *values, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += values[i] * (double)(i % 7 + 1);
  return sum;
}

int main(int argc, char **argv) {
  int rows = argc > 1 ? atoi(argv[1]) : 800;
  int middle = argc > 2 ? atoi(argv[2]) : argc > 1 ? rows : 900;
  int depth = argc > 3 ? atoi(argv[3]) : argc > 1 ? rows : 1100;
  int cols = argc > 4 ? atoi(argv[4]) : argc > 1 ? rows : 1200;
  if (rows < 1 || middle < 1 || depth < 1 || cols < 1) return 2;
  double *a = filled((size_t)rows * depth, 1);
  double *b = filled((size_t)depth * middle, 2);
  double *ab = filled((size_t)rows * middle, 3);
  double *c = filled((size_t)middle * cols, 4);
  double *d = filled((size_t)rows * cols, 5);
  two_products(rows, middle, depth, cols, 1.25, 0.75, (void *)a, (void *)b, (void *)ab, (void *)c,
               (void *)d);
  printf("%.17g\n", checksum(d, (size_t)rows * cols));
  free(a); free(b); free(ab); free(c); free(d);
  return 0;
}
