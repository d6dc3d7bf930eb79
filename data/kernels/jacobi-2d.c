// Jacobi relaxation of a square grid with a five-point stencil, two sweeps a step.
// Usage: jacobi-2d [N] [STEPS]
#include <stdio.h>
#include <stdlib.h>

void relax(int steps, int n, double *grid, double *next) {
  for (int t = 0; t < steps; t++) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        next[y * n + x] = 0.2 * (grid[(y - 1) * n + x] + grid[y * n + x - 1] + grid[y * n + x] +
                                 grid[y * n + x + 1] + grid[(y + 1) * n + x]);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        grid[y * n + x] = 0.2 * (next[(y - 1) * n + x] + next[y * n + x - 1] + next[y * n + x] +
                                 next[y * n + x + 1] + next[(y + 1) * n + x]);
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
  int n = argc > 1 ? atoi(argv[1]) : 1300;
  int steps = argc > 2 ? atoi(argv[2]) : 500;
  if (n < 1 || steps < 1) return 2;
  double *grid = filled((size_t)n * n, 1);
  double *next = filled((size_t)n * n, 2);
  relax(steps, n, grid, next);
  printf("%.17g\n", checksum(grid, (size_t)n * n));
  free(grid); free(next);
  return 0;
}
