// A scaled matrix product added to a scaled matrix: C = alpha A B + beta C.
// Usage: gemm [ROWS] [COLS] [DEPTH]
#include <stdio.h>
#include <stdlib.h>

void gemm(int rows, int cols, int depth, double alpha, double beta, const double *a,
          const double *b, double *c) {
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < cols; j++)
      c[i * cols + j] *= beta;
    for (int k = 0; k < depth; k++)
      for (int j = 0; j < cols; j++)
        c[i * cols + j] += alpha * a[i * depth + k] * b[k * cols + j];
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
  int cols = argc > 2 ? atoi(argv[2]) : argc > 1 ? rows : 1100;
  int depth = argc > 3 ? atoi(argv[3]) : argc > 1 ? rows : 1200;
  if (rows < 1 || cols < 1 || depth < 1) return 2;
  double *a = filled((size_t)rows * depth, 1);
  double *b = filled((size_t)depth * cols, 2);
  double *c = filled((size_t)rows * cols, 3);
  gemm(rows, cols, depth, 1.25, 0.75, a, b, c);
  printf("%.17g\n", checksum(c, (size_t)rows * cols));
  free(a); free(b); free(c);
  return 0;
}
