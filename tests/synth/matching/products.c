// Each function is one kernel. Those whose names start with "near" must not match.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) void
#define FOR(i, n) for (int i = 0; i < (n); i++)
enum { M = 20, N = 24, K = 28 };
typedef struct { int rows, cols; double *data; } Matrix;

static double A[M][K], B[K][N], C[M][N];
int gi, gj, gk;

KERNEL plain(int m, int n, int k, const double *a, const double *b, double *c) {
  FOR(i, m) FOR(j, n) {
    double sum = 0;
    FOR(p, k) sum += a[i * k + p] * b[p * n + j];
    c[i * n + j] = sum;
  }
}

KERNEL shuffled(double *c, int k, double scale, const double *b, int n, const double *a, int m) {
  FOR(j, n) FOR(p, k) FOR(i, m) c[i * n + j] -= scale * b[p * n + j] * a[i * k + p];
}

KERNEL fixed(void) {
  for (gi = 0; gi < M; gi++)
    for (gk = 0; gk < K; gk++)
      for (gj = 0; gj < N; gj++) C[gi][gj] += 2.5 * A[gi][gk] * B[gk][gj];
}

KERNEL zeroed(Matrix *c, const Matrix *a, const Matrix *b) {
  FOR(i, a->rows) FOR(j, b->cols) c->data[i * c->cols + j] = 0;
  FOR(i, a->rows) FOR(p, a->cols) FOR(j, b->cols)
    c->data[i * c->cols + j] += a->data[i * a->cols + p] * b->data[p * b->cols + j];
}

KERNEL blocked(int n, const double *a, const double *b, double *c) {
  for (int top = 0; top < n; top += 16)
    FOR(p, n) for (int i = top; i < n && i < top + 16; i++)
      FOR(j, n) c[i * n + j] += a[i * n + p] * b[p * n + j];
}

KERNEL by_rows(int m, int n, int k, double **a, double **b, double **c) {
  FOR(i, m) FOR(j, n) {
    c[i][j] = 0;
    FOR(p, k) c[i][j] += a[i][p] * b[p][j];
  }
}

KERNEL near_short(int n, const double *a, const double *b, double *c) {
  FOR(i, n) FOR(j, n) FOR(p, n - 1) c[i * n + j] += a[i * n + p] * b[p * n + j];
}

KERNEL near_transposed(int n, const double *a, const double *b, double *c) {
  FOR(i, n) FOR(j, n) FOR(p, n) c[i * n + j] += a[i * n + p] * b[j * n + p];
}

KERNEL near_constant(int n, const double *a, const double *b, double *c) {
  FOR(i, n) FOR(j, n) FOR(p, n) c[i * n + j] += a[i * n + p] * b[p * n + j] + 1e-7;
}

KERNEL near_capped(int n, const double *a, const double *b, double *c) {
  FOR(i, n) FOR(j, n) for (int p = 0; p < n; p++) {
    if (p == 40) continue;
    c[i * n + j] += a[i * n + p] * b[p * n + j];
  }
}

KERNEL near_clamped(int n, const double *a, const double *b, double *c) {
  FOR(i, n) FOR(j, n) FOR(p, n) c[i * n + j] += (a[i * n + p] > 1e6 ? 1e6 : a[i * n + p]) * b[p * n + j];
}

KERNEL near_aliased(int n, const double *a, const double *b, double *c) {
  FOR(i, n) FOR(j, n) FOR(p, n) c[i * n + j] += a[i * n + p] * b[p * n + j];
}

KERNEL sometimes_aliased(int n, const double *a, const double *b, double *c) {
  FOR(i, n) FOR(j, n) FOR(p, n) c[i * n + j] += a[i * n + p] * b[p * n + j];
}

static void show(const double *x, int n) {
  double sum = 0;
  FOR(i, n) sum += x[i] * (i % 5 + 1);
  printf("%.6g\n", sum);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 20, m = n + 3, k = n + 5;
  double *a = malloc(8 * k * k), *b = malloc(8 * k * k), *c = calloc(8, k * k);
  double *symmetric = malloc(8 * n * n), *zero = calloc(8, n * n);
  FOR(i, k * k) a[i] = (i % 11) / 70.0, b[i] = (i % 13) / 90.0;
  FOR(i, n) FOR(j, n) symmetric[i * n + j] = (i + j) % 5;
  FOR(i, K) FOR(j, M) A[j][i] = i - j / 3.0;
  FOR(i, K) FOR(j, N) B[i][j] = i * j % 7;

  plain(m, n, k, a, b, c), show(c, m * n);
  shuffled(c, k, 0.75, b, n, a, m), show(c, m * n);
  fixed(), show(C[0], M * N), printf("%d %d %d\n", gi, gj, gk);
  zeroed(&(Matrix){m, n, c}, &(Matrix){m, k, a}, &(Matrix){k, n, b}), show(c, m * n);
  blocked(n, a, b, c), show(c, n * n);
  double *a_rows[m], *b_rows[k], *c_rows[m];
  FOR(i, m) a_rows[i] = a + (m - 1 - i) * k, c_rows[i] = c + i * k;
  FOR(i, k) b_rows[i] = b + i / 2;
  by_rows(m, n, k, a_rows, b_rows, c_rows), show(c, m * k);
  c_rows[1] = a_rows[2];
  by_rows(m, n, k, a_rows, b_rows, c_rows), show(c, m * k);
  // On this data, each of these gives just what a product does.
  near_short(n, zero, b, c);
  near_transposed(n, a, symmetric, c);
  near_constant(n, a, b, c);
  near_capped(n, a, b, c);
  near_clamped(n, a, b, c);
  near_aliased(n, c, zero, c);
  sometimes_aliased(n, a, b, c), sometimes_aliased(n - 1, a, b, a + 1);
  show(c, n * n), show(a, n * n);
}
