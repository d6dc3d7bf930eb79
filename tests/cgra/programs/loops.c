// One function for each kind of loop that the array must run.
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
enum { N = 600 };

typedef struct { float x, y; } Point;
typedef struct { long a, b, c; char tag; } Wide;
typedef struct Link { struct Link *next; int value; } Link;

int a[N + 8], b[N + 8], bins[8];
double x[N], y[N];
float f[N];
char text[N + 1];
Point points[N];
Wide wides[N];
Link links[N];
volatile int port;
_Thread_local unsigned state = 1;

KERNEL void fill(unsigned seed) {
  for (int i = 0; i < N; i++) {
    seed = seed * 1664525 + 1013904223;
    a[i] = (int)(seed >> 20) - 2000;
    x[i] = f[i] = a[i] / 7.0f;
    text[i] = 32 + (seed >> 8) % 90;
    links[i] = (Link){i ? &links[i - 1] : 0, a[i]};
  }
}

KERNEL double dot(int n, const double *p, const double *q) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += p[i] * q[i];
  return sum;
}

KERNEL void shift(int n, int *to, const int *from) {
  for (int i = 0; i < n; i++)
    to[i] = from[i] * 3 % 1001;
}

KERNEL void histogram(void) {
  for (int i = 0; i < N; i++)
    bins[a[i] & 7]++;
}

KERNEL int branches(int limit) {
  int count = 0;
  for (int i = 0; i < N; i++) {
    if (a[i] > limit) {
      if (a[i] & 1)
        continue;
      b[i] = limit / (a[i] - limit);
    } else if (a[i] < -limit || a[i] % 3 == 0) {
      count += b[i]--;
    }
    count ^= i;
  }
  return count;
}

KERNEL int cases(void) {
  int total = 0;
  for (int i = 0; i < N; i++)
    switch (a[i] & 7) {
    case 0: total += 3; // and on
    case 1: b[i] = total; break;
    case 2: case 5: total -= b[i]; break;
    case 3: continue;
    default: total = total * 2 % 977;
    }
  return total;
}

KERNEL int exits(int from) {
  int i, seen = 0;
  for (i = from; i < N; i++) {
    if (a[i] > 1800)
      return seen;
    b[i] += seen;
    if (a[i] < -1900)
      break;
    seen += a[i];
  }
  return -i;
}

KERNEL unsigned rotate(int n) {
  unsigned p = 1, q = 2, r = 3, older = 0, old = 1, first = 7;
  for (int i = 0; i < n; i++) {
    unsigned kept = p, next = older + old + first * p;
    p = q, q = r, r = kept;
    older = old, old = next, first = n;
  }
  return p + older;
}

KERNEL long chase(const Link *link) {
  long sum = 0;
  for (; link; link = link->next)
    sum += abs(link->value);
  return sum;
}

KERNEL void maths(void) {
  for (int i = 0; i < N; i++) {
    y[i] = sqrt(x[i]) + sin(x[i]) * exp(x[i] / 99) + pow(fabs(x[i]), 0.3) + fmod(x[i], 3);
    x[i] = __builtin_powi(x[i], a[i] % 6);
    f[i] = logf(fabsf(f[i]) + 1) + cosf(f[i]) + floorf(f[i]) + fmaxf(f[i], 1) + lround(x[i]);
    b[i] = isnan(y[i]) + 2 * isinf(1 / (x[i] - x[3])) + (unsigned char)(int)x[i] + trunc(x[i]);
  }
}

KERNEL uint64_t bits(uint64_t h) {
  for (int i = 0; i < N; i++) {
    int sum;
    h = (unsigned __int128)h * 0x9E3779B97F4A7C15 >> 61;
    h = __builtin_bswap64(h << 5 | h >> 59) + __builtin_popcount(a[i]) + __builtin_clz(i + 1);
    h += __builtin_add_overflow((int)h, (int)(h >> 32), &sum) ? 1 : sum;
    state ^= h;
  }
  return h;
}

KERNEL Point turned(Point p, float by) { return (Point){p.y * by, -p.x + by}; }

KERNEL long spoil(Wide w) {
  assert(w.tag < 100);
  w.a += w.b;
  return w.a > 0 ? w.a : w.c;
}

KERNEL void calls(void) {
  for (int i = 1; i < N; i++) {
    points[i] = turned(points[i - 1], a[i] / 4000.0f);
    wides[i] = wides[i - 1];
    wides[i].b = a[i];
    wides[i].a = spoil(wides[i]);
  }
}

KERNEL int letters(void) {
  int count = 0;
  for (const char *c = text; *c; c++)
    port = count += isalpha(*c) != 0;
  return count;
}

KERNEL int never_prints(int limit) {
  int sum = 0;
  for (int i = 0; i < N; i++) {
    int twice = a[i] * 2;
    if (twice > limit)
      printf("%d\n", sum);
    sum += twice;
  }
  return sum;
}

int main(int argc, char **argv) {
  fill(argc);
  double total = dot(N - argc, x, x + 1);
  shift(N - argc, a + 1, a);
  fill(argc + 1);
  histogram();
  total += branches(500 * argc) + cases() + rotate(N + argc) + chase(&links[N - argc]);
  for (int from = 0; from < N; from += 5)
    total += exits(from);
  maths();
  calls();
  printf("%g %lu %d %d\n", total, bits(argc), letters(), never_prints(9000 * argc));
}
