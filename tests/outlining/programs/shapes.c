// Loops as people write them. Each is found by the comment on its first line.
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 24
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define AT(m, i, j) (m)->data[(i) * (m)->cols + (j)]
#define SCALE_ALL(x, n) do { double by = x[0] + 2; FOR(q, n) x[q] *= by; } while (0)
#define DEFINE_SUM(T) static T sum_##T(const T *x, int n) { T s = 0; FOR(i, n) s += x[i]; return s; }
#define KEEP __attribute__((noinline))

typedef float real;
typedef struct { int rows, cols; double *data; } Matrix;
typedef struct node { struct node *next; long value; } Node;
struct body { double x, v; int hits; };
enum { TAPS = 3 };

static double A[N][N], B[N][N];
static const int weights[TAPS] = {1, 2, 1};
static uint32_t seed = 7;
static const int LENGTH = 40;
int total;

static uint32_t next_random(void) { return seed = seed * 1664525u + 1013904223u; }
static inline int weigh(int k, int x) { return weights[k] * x; }
static int smooth(const int *x) { return weigh(0, x[0]) + weigh(1, x[1]) + weigh(2, x[2]); }
DEFINE_SUM(double) // made_by_macro

KEEP static void variable_length(int n, int m, real a[n][m], real *out) {
  int i, j;
  for (i = 0; i < n; i++) // variable_length
    for (j = 0; j < m; j++) // inner
      out[i] += sqrtf(a[i][j]);
}

KEEP static void fields(Matrix *c, const Matrix *a) {
  FOR(i, a->rows) FOR(j, a->cols) AT(c, j, i) = AT(a, i, j); // fields
}

KEEP static void rows(double **m, int n) {
  for (int i = 1; i < n; i++) // rows
    for (int j = 0; j < n; j++) m[i][j] += m[i - 1][j] * 0.3;
}

KEEP static int find(const int *x, int n, int wanted) {
  for (int i = 0; i < n; i++) { // returns
    if (x[i] == wanted) return i;
    if (x[i] < 0) goto bad;
  }
  return -1;
bad:
  return -2;
}

KEEP static void shift(double *to, const double *from, int n) {
  while (n--) *to++ = *from++ + 1; // overlapping
}

KEEP static long walk(const Node *node) {
  long sum = 0;
  for (; node; node = node->next) sum += node->value; // list
  return sum;
}

KEEP static int aliased(int *x, int n) {
  int count = 0, *p = n > 3 ? &count : x;
  for (int i = 0; i < n; i++) *p += 1, x[i] += count; // aliased
  return count;
}

KEEP static long fibonacci(int n) { // recursion
  return n < 2 ? n : fibonacci(n - 1) + 3 * fibonacci(n - 2) % 1000;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 20, i, j, x[64];
  for (i = 0; i < N; i++) // globals
    for (j = 0; j < N; j++) A[i][j] = (i * j % 7) / 3.0, B[j][i] = A[i][j] + 1;
  for (size_t k = 0; k < sizeof x / sizeof *x; k++) x[k] = next_random() >> 24; // shared_state
  for (i = 0; i + TAPS <= LENGTH + n; i++) total += smooth(x + i); // helpers
  printf("%g %u %d\n", B[5][4], seed, total);

  double sum = 0;
  for (i = 0; i < n * N; i++) { // live_after
    if (sum > 300) break;
    sum += B[i / N][i % N];
  }
  printf("%d %.17g\n", i, sum);

  real a[n][n + 1], out[n];
  FOR(r, n) { out[r] = 0; FOR(c, n + 1) a[r][c] = r + c; } // two_on_a_line
  variable_length(n, n + 1, a, out);
  printf("%.9g\n", out[n - 1]);

  Matrix from = {n, N, &A[0][0]}, to = {N, n, calloc(n * N, sizeof(double))};
  fields(&to, &from);
  SCALE_ALL(to.data, n * N); // inside_macro
  shift(to.data + 1, to.data, n * N - 1);
  printf("%.17g\n", sum_double(to.data, n * N));

  double **m = malloc(n * sizeof *m);
  FOR(r, n) m[r] = memcpy(malloc(sizeof B[r]), B[r], sizeof B[r]); // allocates
  rows(m, n);
  printf("%.17g %d %d\n", m[n - 1][3], find(x, 64, x[50]), find(x, 64, 999));
  x[60] = -1;
  printf("%d ", find(x, 64, 999));
  printf("%d\n", aliased(x, n));

  Node *list = NULL;
  FOR(k, n) { Node *node = malloc(sizeof *node); *node = (Node){list, k * k}; list = node; }
  printf("%ld %ld\n", walk(list), fibonacci(n / 2));

  struct body bodies[32] = {{1, 2, 0}};
  typedef struct { double mass; int count; } Totals;
  Totals totals = {0, 0};
  i = 1;
  do { // structs
    bodies[i].x = bodies[i - 1].x * 1.1 + totals.mass * 0.1;
    bodies[i].hits = i;
    totals.mass += bodies[i].x, totals.count++;
  } while (++i < n);
  printf("%.17g %d\n", totals.mass, totals.count);

  int letters = 0, last = -1;
  for (const char *c = argc > 2 ? argv[2] : "Some Text of 30 letters or so"; *c; c++) { // text
    assert(*c != '\t');
    if (isupper(*c)) letters++;
  }
  for (int round = 0; round < 3; round++) {
#pragma GCC unroll 2
    for (j = 0; j < n; j++) { // carried_around
#ifdef UNSET
      last = 0;
#else
      if (last > 0) x[j] += last;
#endif
      last = x[j] % 11;
    }
    printf("%d ", x[0]);
  }
  for (i = 0; i < n; i++) printf("%d ", x[i]); // prints
  printf("%d line %d\n", letters, __LINE__);
}
