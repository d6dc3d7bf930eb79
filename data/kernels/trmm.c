// A product with a unit triangular matrix, in place: B = alpha L' B.
// Usage: trmm [ROWS] [COLS]
#include <stdio.h>
#include <stdlib.h>

void trmm(int rows, int cols, double alpha, const double *lower, double *b) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++) {
      for (int k = i + 1; k < rows; k++)
        b[i * cols + j] += lower[k * rows + i] * b[k * cols + j];
      b[i * cols + j] *= alpha;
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
  int rows = argc > 1 ? atoi(argv[1]) : 1000;
  int cols = argc > 2 ? atoi(argv[2]) : argc > 1 ? rows : 1200;
  if (rows < 1 || cols < 1) return 2;
  double *lower = filled((size_t)rows * rows, 1);
  double *b = filled((size_t)rows * cols, 2);
  trmm(rows, cols, 1.25, lower, b);
  printf("%.17g\n", checksum(b, (size_t)rows * cols));
  free(lower); free(b);
  return 0;
}
