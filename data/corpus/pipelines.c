// Kernels of several classes under one loop, so that none is known by the company that it keeps.
#include "corpus.h"
#define STAGE(name, ...)                                                                           \
    do {                                                                                           \
        KernelStart(name);                                                                         \
        __VA_ARGS__;                                                                               \
        KernelStop(name);                                                                          \
    } while (0)

KERNEL void transform(int n, Pair *x, const Pair *w) {
    for (int half = n / 2; half; half /= 2)
        FOR(k, half)
            for (int i = k; i < n; i += 2 * half) {
                Pair a = x[i], b = x[i + half];
                x[i] = plus(a, b), x[i + half] = times(minus(a, b), w[k * n / half]);
            }
}

KERNEL void spectrogram(int frames, int n, const F *signal, Pair *frame, F *power) {
    FOR(f, frames) {
        STAGE("ZIP/in a spectrogram", FOR(i, n) frame[i] = (Pair){signal[f * n + i] * Y[i], 0});
        STAGE("FFT/in frequency/in a spectrogram", transform(n, frame, PAIRS(W)));
        STAGE("ZIP/in a spectrogram/power",
              FOR(i, n) power[f * n + i] = frame[i].re * frame[i].re + frame[i].im * frame[i].im);
        STAGE("Reduction/in a spectrogram", F total = 0; FOR(i, n) total += power[f * n + i];
              sink = total);
    }
}

KERNEL void conjugate_gradients(int n, const F *a, F *p, F *q, F *x) {
    FOR(round, 6) {
        F curve = 1;
        STAGE(
            "SpMV/rows/in a solver", FOR(i, n) {
                q[i] = 0;
                for (int k = R[i]; k < R[i + 1]; k++)
                    q[i] += a[k] * p[P[k]];
            });
        STAGE("Reduction/dot/in a solver", FOR(i, n) curve += p[i] * q[i]);
        STAGE("ZIP/in a solver", FOR(i, n) x[i] += p[i] / curve);
        STAGE("ZIP/in a solver/direction", FOR(i, n) p[i] = q[i] + p[i] / curve);
    }
}

KERNEL void network(int batch, int n, const F *weights, const F *in, F *out) {
    FOR(s, batch) {
        F *y = out + s * n, peak = -99, total = 0;
        STAGE(
            "MatrixMultiply/layer/in a network", FOR(i, n) {
                y[i] = 0;
                FOR(k, n)
                    y[i] += weights[i * n + k] * in[s * n + k];
            });
        STAGE("Reduction/in a network", FOR(i, n) peak = y[i] > peak ? y[i] : peak);
        STAGE("Reduction/in a network/total", FOR(i, n) total += exp(y[i] - peak));
        STAGE("ZIP/in a network", FOR(i, n) y[i] = exp(y[i] - peak) / total);
    }
}

KERNEL void receiver(int blocks, int n, int taps, F *in, F *out) {
    static unsigned seed = 1;
    FOR(b, blocks) {
        F *x = in + b * n, *y = out + b * n, level = 0;
        STAGE("RandInit/congruential/in a receiver",
              FOR(i, n) x[i] = ((seed = seed * 214013 + 2531011) >> 16) / 65536.);
        STAGE(
            "FIR/forward/in a receiver", FOR(i, n) {
                F sum = 0;
                FOR(k, taps)
                    sum += Y[k] * x[i + k];
                y[i] = sum;
            });
        STAGE("IIR/smoothing/in a receiver", FOR(i, n) y[i] = level = .9 * level + .1 * y[i]);
        STAGE(
            "Correlator/lags/in a receiver", FOR(lag, taps) {
                F sum = 0;
                FOR(i, n)
                    sum += y[i] * x[i + lag];
                W[b * taps + lag] = sum;
            });
        STAGE("Unknown/copy/in a receiver", FOR(i, n) x[i] = y[i]);
    }
}

KERNEL void trials(int count, int n, T *a, T *b) {
    FOR(t, count) {
        T *x = a + t * n;
        STAGE("RandInit/library/in trials", FOR(i, n) x[i] = rand() % 1000);
        STAGE("Sort/insertion/in trials",
              for (int i = 1; i < n; i++) for (int j = i; j && x[j] < x[j - 1]; j--)
                  SWAP(x[j], x[j - 1]));
        STAGE("Unknown/ordered/in trials",
              for (int i = 1; i < n; i++) if (x[i] < x[i - 1]) abort());
        STAGE("Reduction/sum/in trials", T total = 0; FOR(i, n) total += x[i]; b[t] = total);
    }
}

KERNEL void slices(int count, int n, F *volume, F *spare) {
    FOR(s, count) {
        F *a = volume + s * n * n;
        STAGE("Stencil/three points/in slices",
              FOR(y, n) for (int x = 1; x < n - 1; x++) spare[y * n + x] =
                  a[y * n + x - 1] + 2 * a[y * n + x] + a[y * n + x + 1]);
        STAGE("Transpose/by rows/in slices", FOR(y, n) FOR(x, n) a[x * n + y] = spare[y * n + x]);
        STAGE("Unknown/fill/in slices", FOR(i, n * n) spare[i] = 0);
    }
}

int main(void) {
    prepare();
    arrays = fresh;
    FOR(i, LENGTH)
        R[i + 1] = R[i] + 2 + Q[i] % 8;
    spectrogram(8, LENGTH / 4, X, PAIRS(Z), Z + 4096);
    conjugate_gradients(LENGTH, Y, X, Z, W);
    network(8, SIDE, X, Y, Z);
    receiver(4, LENGTH, TAPS, X, Z);
    trials(8, SIDE, A, B);
    slices(4, SIDE, X, Z);
}
