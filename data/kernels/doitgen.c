// A change of basis along the last axis of a tensor, in place, through one line of scratch.
// Usage: doitgen [PLANES] [LINES] [N]
#include <stdio.h>
#include <stdlib.h>

void change_basis(int planes, int lines, int n, double tensor[planes][lines][n], double basis[n][n],
                  double *scratch) {
  for (int z = 0; z < planes; z++)
    for (int y = 0; y < lines; y++) {
      for (int x = 0; x < n; x++) {
        scratch[x] = 0;
        for (int k = 0; k < n; k++)
          scratch[x] += tensor[z][y][k] * basis[k][x];
      }
      for (int x = 0; x < n; x++)
        tensor[z][y][x] = scratch[x];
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
  int planes = argc > 1 ? atoi(argv[1]) : 150;
  int lines = argc > 2 ? atoi(argv[2]) : argc > 1 ? planes : 140;
  int n = argc > 3 ? atoi(argv[3]) : argc > 1 ? planes : 160;
  if (planes < 1 || lines < 1 || n < 1) return 2;
  double *tensor = filled((size_t)planes * lines * n, 1);
  double *basis = filled((size_t)n * n, 2);
  double *scratch = filled((size_t)n, 3);
  change_basis(planes, lines, n, (void *)tensor, (void *)basis, scratch);
  printf("%.17g\n", checksum(tensor, (size_t)planes * lines * n));
  free(tensor); free(basis); free(scratch);
  return 0;
}
