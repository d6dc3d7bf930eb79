// Maxwell's equations on a Yee grid, driven by a source along its first row.
// Usage: fdtd-2d [ROWS] [COLS] [STEPS]
#include <stdio.h>
#include <stdlib.h>

void propagate(int steps, int rows, int cols, const double *source, double ex[rows][cols],
               double ey[rows][cols], double hz[rows][cols]) {
  for (int t = 0; t < steps; t++) {
    for (int x = 0; x < cols; x++)
      ey[0][x] = source[t];
    for (int y = 1; y < rows; y++)
      for (int x = 0; x < cols; x++)
        ey[y][x] -= 0.5 * (hz[y][x] - hz[y - 1][x]);
    for (int y = 0; y < rows; y++)
      for (int x = 1; x < cols; x++)
        ex[y][x] -= 0.5 * (hz[y][x] - hz[y][x - 1]);
    for (int y = 0; y < rows - 1; y++)
      for (int x = 0; x < cols - 1; x++)
        hz[y][x] -= 0.7 * ((ex[y][x + 1] - ex[y][x]) + (ey[y + 1][x] - ey[y][x]));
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
  int cols = argc > 2 ? atoi(argv[2]) : argc > 1 ? rows : 1200;
  int steps = argc > 3 ? atoi(argv[3]) : 500;
  if (rows < 1 || cols < 1 || steps < 1) return 2;
  double *source = filled((size_t)steps, 1);
  double *ex = filled((size_t)rows * cols, 2);
  double *ey = filled((size_t)rows * cols, 3);
  double *hz = filled((size_t)rows * cols, 4);
  propagate(steps, rows, cols, source, (void *)ex, (void *)ey, (void *)hz);
  printf("%.17g\n", checksum(hz, (size_t)rows * cols));
  free(source); free(ex); free(ey); free(hz);
  return 0;
}
