// Each function is one kernel. Those whose names start with "near" must not match.
#include <math.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
#define FOR(i, n) for (int i = 0; i < (n); i++)

// It has the name of the library's function.
KERNEL double dot(const double *x, const double *y, size_t n) {
  double sum = 0;
  while (n--) sum += *x++ * *y++;
  return sum;
}

KERNEL void into_element(int n, int row, const double *a, const double *x, double *y) {
  for (int j = n - 1; j >= 0; j--) y[row] -= a[row * n + j] * x[j];
}

KERNEL void part(double *y, const double *x, const double *by, int from, int to) {
  for (int i = from; i < to; i++) y[i] -= by[from] * x[2 * i];
}

KERNEL void near_inclusive(double *y, const double *x, int n) {
  for (int i = 0; i <= n; i++) y[i] += 2 * x[i];
}

KERNEL void rectify(float *out, const float *x, int n) {
  FOR(i, n) if (x[i] > 0) out[i] = x[i]; else out[i] = 0;
}

KERNEL void near_threshold(float *out, const float *x, int n) {
  FOR(i, n) out[i] = x[i] > 1e-5f ? x[i] : 0;
}

KERNEL void sparse(int n, const double *value, const int *column, const int *start, const double *x, double *y) {
  FOR(r, n) {
    y[r] = 0;
    for (int k = start[r]; k < start[r + 1]; k++) y[r] += value[k] * x[column[k]];
  }
}

KERNEL void cleared(int n, const int *a, const int *b, int *c) {
  memset(c, 0, n * n * sizeof *c);
  FOR(k, n) FOR(i, n) FOR(j, n) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static int P[10][12], Q[12][14], R[10][14];

KERNEL void fixed(void) {
  memset(R, 0, sizeof R);
  FOR(i, 10) FOR(k, 12) FOR(j, 14) R[i][j] += P[i][k] * Q[k][j];
}

KERNEL void columns(double *a, int n, int lda, int j, int k, double by) {
  FOR(i, n) a[i + k * lda] -= by * a[i + j * lda];
}

int main(int argc, char **argv) {
  int n = 299 + argc, column[900], start[301], whole[200], product[100];
  double x[1000], y[1000];
  float f[300], g[300];
  FOR(i, 1000) x[i] = i % 9 - 3, y[i] = i % 7;
  FOR(i, 300) f[i] = cos(i);
  FOR(i, 900) column[i] = i * 17 % 1000;
  FOR(i, 301) start[i] = 3 * i;
  FOR(i, 200) whole[i] = i % 11;
  printf("%g\n", dot(x, y, n));
  into_element(n, argc, x, x + 1, y);
  into_element(n, argc + 1, x, y, y); // The sum changes one of its own terms.
  part(y, x, x + 5, argc + 2, n);
  near_inclusive(y, x, n);
  columns(y, n, n, argc + 1, argc - 1, argc);
  columns(y, n, argc, argc - 1, argc, -argc); // These overlap.
  printf("%g %g %g\n", y[1], y[2], y[77]);
  rectify(g, f, n), near_threshold(f, g, n);
  sparse(n, x, column, start, x, y);
  cleared(n / 30, whole, whole + 100, product);
  memcpy(P, whole, sizeof P), memcpy(Q, whole + 1, sizeof Q), fixed();
  printf("%g %g %d %d\n", f[6], y[5], product[33], R[4][5]);
}
