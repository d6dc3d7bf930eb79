/* A small pipeline: make readings, smooth them, calibrate them with a matrix, and bin them. */
#include <stdio.h>
#include <stdlib.h>

enum { CHANNELS = 96, TAPS = 8, BINS = 32 };

static void smooth(int n, const double *raw, double *out) {
    for (int i = 0; i < n - TAPS; i++) {
        double sum = 0;
        for (int k = 0; k < TAPS; k++) sum += raw[i + k];
        out[i] = sum / TAPS;
    }
}

static void calibrate(int rows, int n, const double *in, const double *gains, double *out) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += in[i * n + k] * gains[k * n + j];
            out[i * n + j] = sum;
        }
}

int main(int argc, char **argv) {
    int rows = argc > 1 ? atoi(argv[1]) : 200, n = rows * CHANNELS;
    double *raw = calloc(n, sizeof *raw), *even = calloc(n, sizeof *even);
    double *gains = calloc(CHANNELS * CHANNELS, sizeof *gains), *out = calloc(n, sizeof *out);
    unsigned state = 1, bins[BINS] = {0};
    for (int i = 0; i < n; i++) raw[i] = ((state = state * 1664525 + 1013904223) >> 20) / 4096.0;
    for (int i = 0; i < CHANNELS * CHANNELS; i++) gains[i] = (i % 7) / (3.0 * CHANNELS);
    smooth(n, raw, even);
    calibrate(rows, CHANNELS, even, gains, out);
    for (int i = 0; i < n; i++)
        if (out[i] > 0.45) bins[(int)(out[i] * 200) % BINS]++;
    for (int i = 0; i < BINS; i++) printf("%u ", bins[i]);
    puts("");
}
