// A finite impulse response filter: the multiply-and-add loop of signal processing.
// Arguments: [size [seed]]. The size is the signal's length; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { TAPS = 64 };

static void filter(int samples, const int *in, const int *taps, int *restrict out) {
    for (int i = 0; i < samples; i++) {
        int sum = 0;
        for (int tap = 0; tap < TAPS; tap++)
            sum += taps[tap] * in[i + tap];
        out[i] = sum;
    }
}

int main(int argc, char **argv) {
    int samples = argc > 1 ? atoi(argv[1]) : 600000;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (samples < 1 || samples > 500000000) {
        fputs("fir: the size must be from 1 to 500000000\n", stderr);
        return 2;
    }

    int taps[TAPS];
    int *in = malloc(sizeof(int) * (samples + TAPS)), *out = malloc(sizeof(int) * samples);
    if (!in || !out)
        return 1;
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = (tap + 1) * (TAPS - tap);
    for (int i = 0; i < samples + TAPS; i++)
        in[i] = (int)(next_random() % 2048) - 1024;
    filter(samples, in, taps, out);

    uint32_t checksum = 0;
    for (int i = 0; i < samples; i++)
        checksum = checksum * 31 + (uint32_t)out[i];
    printf("checksum %u\n", checksum);
    free(in);
    free(out);
    return 0;
}
