// For each frame: a serial source, a product that is worth a GPU, a cheap map, and a serial sum.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void source(int n, unsigned seed, float *a) {
  for (int i = 0; i < n * n; i++) a[i] = (seed = seed * 1664525u + 1013904223u) >> 24;
}

__attribute__((noinline)) void square(int n, const float *a, float *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * a[k * n + j];
      b[i * n + j] = sum;
    }
}

__attribute__((noinline)) void halve(int n, const float *b, float *c) {
  for (int i = 0; i < n * n; i++) c[i] = b[i] / 2 + b[i] * b[i] / 3;
}

__attribute__((noinline)) unsigned digest(int n, const float *c) {
  unsigned sum = 0;
  for (int i = 0; i < n * n; i++) sum = sum * 31 + (c[i] > 1e9f);
  return sum;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 32, frames = argc > 2 ? atoi(argv[2]) : 5;
  float *a = malloc(4 * n * n), *b = malloc(4 * n * n), *c = malloc(4 * n * n);
  for (int frame = 0; frame < frames; frame++) {
    source(n, frame, a);
    square(n, a, b);
    halve(n, b, c);
    printf("%u\n", digest(n, c));
  }
}
