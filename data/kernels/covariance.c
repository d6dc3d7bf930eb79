// The covariance matrix of a table with one sample in each row.
// Usage: covariance [FEATURES] [SAMPLES]
#include <stdio.h>
#include <stdlib.h>

void covariance(int samples, int features, double table[samples][features], double *mean,
                double result[features][features]) {
  for (int f = 0; f < features; f++) {
    double total = 0;
    for (int s = 0; s < samples; s++)
      total += table[s][f];
    mean[f] = total / samples;
  }
  for (int s = 0; s < samples; s++)
    for (int f = 0; f < features; f++)
      table[s][f] -= mean[f];
  for (int f = 0; f < features; f++)
    for (int g = f; g < features; g++) {
      double total = 0;
      for (int s = 0; s < samples; s++)
        total += table[s][f] * table[s][g];
      result[g][f] = result[f][g] = total / (samples - 1);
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
  int features = argc > 1 ? atoi(argv[1]) : 1200;
  int samples = argc > 2 ? atoi(argv[2]) : argc > 1 ? features + 1 : 1400;
  if (features < 1 || samples < 1) return 2;
  double *table = filled((size_t)samples * features, 1);
  double *mean = filled((size_t)features, 2);
  double *result = filled((size_t)features * features, 3);
  covariance(samples, features, (void *)table, mean, (void *)result);
  printf("%.17g\n", checksum(result, (size_t)features * features));
  free(table); free(mean); free(result);
  return 0;
}
