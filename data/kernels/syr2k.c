// A symmetric rank-2k update of a lower triangle: C = alpha (A B' + B A') + beta C.
// Usage: syr2k [N] [RANK]
#include <stdio.h>
#include <stdlib.h>

void syr2k(int n, int rank, double alpha, double beta, double a[n][rank], double b[n][rank],
           double c[n][n]) {
  for (int row = 0; row < n; row++) {
    for (int col = 0; col <= row; col++)
      c[row][col] *= beta;
    for (int k = 0; k < rank; k++)
      for (int col = 0; col <= row; col++)
        c[row][col] += alpha * a[row][k] * b[col][k] + alpha * b[row][k] * a[col][k];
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
  int n = argc > 1 ? atoi(argv[1]) : 1200;
  int rank = argc > 2 ? atoi(argv[2]) : argc > 1 ? n : 1000;
  if (n < 1 || rank < 1) return 2;
  double *a = filled((size_t)n * rank, 1);
  double *b = filled((size_t)n * rank, 2);
  double *c = filled((size_t)n * n, 3);
  syr2k(n, rank, 1.25, 0.75, (void *)a, (void *)b, (void *)c);
  printf("%.17g\n", checksum(c, (size_t)n * n));
  free(a); free(b); free(c);
  return 0;
}
