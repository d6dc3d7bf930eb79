// Loops whose dependences, or whose reasons for having no graph, are plain from the source.
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))
enum { N = 600 };
int a[2 * N], b[N + 8], grid[30][40];
float f[N];
_Atomic int shared;

KERNEL void separate(void) { for (int i = 0; i < N; i++) a[i] = b[i] + i; }
KERNEL void three_back(void) { for (int i = 3; i < N; i++) a[i] = a[i - 3] ^ i; }
KERNEL void interleaved(int *p) { for (int i = 0; i < N; i++) p[2 * i + 1] = p[2 * i] + 1; }
KERNEL void scattered(void) { for (int i = 0; i < N; i++) a[b[i] & 7] += i; }
KERNEL void unknown(int *to, int *from) { for (int i = 0; i < N; i++) to[i] = from[i] * 3 % 1001; }
KERNEL void restricted(int *restrict to, int *restrict from) { for (int i = 0; i < N; i++) to[i] = from[i] + 1; }
KERNEL void always_apart(int *to, int *from) { for (int i = 0; i < N; i++) to[i] = from[i] + 2; }
KERNEL void typed(float *to, int *from) { for (int i = 0; i < N; i++) to[i] = from[i]; }

KERNEL void nest(void) {
  for (int r = 1; r < 30; r++)
    for (int c = 0; c < 40; c++)
      grid[r][c] = grid[r - 1][c] + c;
}

KERNEL void prints(void) {
  for (int i = 0; i < N; i++)
    if (i % 200 == 0)
      printf("%d\n", a[i]);
}

KERNEL void atomic(void) {
  for (int i = 0; i < N; i++)
    shared += a[i];
}

KERNEL double wide(void) {
  long double sum = 0;
  for (int i = 0; i < N; i++) sum += a[i];
  return sum;
}

KERNEL int fib(int n) { return n < 2 ? n : fib(n - 1) ^ 3 * fib(n - 2); }

int *volatile hidden[] = {a, b};
float *volatile hidden_f = f;

int main(int argc, char **argv) {
  separate(), three_back(), scattered(), nest(), prints(), atomic();
  interleaved(hidden[0]);
  // With an argument, these overlap.
  unknown(hidden[0] + 1, hidden[argc == 1]);
  restricted(hidden[0], hidden[1]);
  int *fresh = calloc(N + argc, sizeof *fresh);
  always_apart(fresh, a);
  typed(hidden_f, hidden[0]);
  printf("%g %d %d\n", wide(), fib(15 + argc), fresh[argc]);
}
