// A matrix and its transpose, each applied to a vector: p += A u and q += A' v.
// Usage: mvt [N]
#include <stdio.h>
#include <stdlib.h>

void both_ways(int n, const double *a, const double *u, const double *v, double *p, double *q) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      p[i] += a[i * n + j] * u[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      q[i] += a[j * n + i] * v[j];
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
  int n = argc > 1 ? atoi(argv[1]) : 2000;
  if (n < 1) return 2;
  double *a = filled((size_t)n * n, 1);
  double *u = filled((size_t)n, 2);
  double *v = filled((size_t)n, 3);
  double *p = filled((size_t)n, 4);
  double *q = filled((size_t)n, 5);
  both_ways(n, a, u, v, p, q);
  printf("%.17g\n", checksum(p, (size_t)n) + checksum(q, (size_t)n));
  free(a); free(u); free(v); free(p); free(q);
  return 0;
}
