// Fast Fourier transform: bit reversal, then butterflies whose loops change shape.
// Arguments: [size [seed]]. The size is how many signals are transformed; the seed picks the input.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { N = 1024 };
static double re[N], im[N], cosine[N / 2], sine[N / 2];

static void reverse_bits(void) {
    for (int i = 1, j = 0; i < N; i++) {
        int bit = N / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j ^= bit;
        if (i < j) {
            double r = re[i], m = im[i];
            re[i] = re[j], im[i] = im[j];
            re[j] = r, im[j] = m;
        }
    }
}

static void butterflies(void) {
    for (int half = 1; half < N; half *= 2) {
        int stride = N / (2 * half);
        for (int start = 0; start < N; start += 2 * half) {
            for (int k = 0; k < half; k++) {
                int a = start + k, b = a + half;
                double c = cosine[k * stride], s = sine[k * stride];
                double r = re[b] * c + im[b] * s, m = im[b] * c - re[b] * s;
                re[b] = re[a] - r, im[b] = im[a] - m;
                re[a] += r, im[a] += m;
            }
        }
    }
}

static int loudest_frequency(void) {
    int loudest = 1;
    double most = 0;
    for (int i = 1; i < N / 2; i++) {
        double power = re[i] * re[i] + im[i] * im[i];
        if (power > most)
            most = power, loudest = i;
    }
    return loudest;
}

int main(int argc, char **argv) {
    int signals = argc > 1 ? atoi(argv[1]) : 1200;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (signals < 1 || signals > 1000000) {
        fputs("fft: the size must be from 1 to 1000000\n", stderr);
        return 2;
    }

    for (int i = 0; i < N / 2; i++) {
        double angle = 6.283185307179586 * i / N;
        cosine[i] = cos(angle), sine[i] = sin(angle);
    }

    uint32_t checksum = 0;
    for (int signal = 0; signal < signals; signal++) {
        for (int i = 0; i < N; i++)
            re[i] = next_random() % 256, im[i] = 0;
        reverse_bits();
        butterflies();
        checksum = checksum * 31 + (uint32_t)loudest_frequency();
    }
    printf("checksum %u\n", checksum);
    return 0;
}
