// One function for each class, named after it. None is in the corpus.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define KERNEL __attribute__((noinline)) void
enum { N = 1024, SIDE = 32 };
float a[2 * N], b[2 * N], c[2 * N], grid[SIDE][SIDE], other[SIDE][SIDE];
int start[N], column[8 * N], keys[N];
volatile float sink;

KERNEL RandInit(float *v, int n) {
    static unsigned long long s = 42;
    for (int i = 0; i < n; i++) {
        s = s * 2862933555777941757ULL + 3037000493ULL;
        v[i] = (s >> 40) / 16777216.0f;
    }
}
KERNEL Correlator(const float *x, const float *y, float *r, int n, int lags) {
    for (int d = -lags; d < lags; d++) {
        double s = 0;
        for (int t = lags; t < n - lags; t++)
            s += x[t] * y[t + d];
        r[d + lags] = s / n;
    }
}
KERNEL FFT(float *re, float *im, int n) {
    for (int size = n; size >= 2; size /= 2)
        for (int j = 0; j < size / 2; j++) {
            float wr = cosf(6.28f * j / size), wi = -sinf(6.28f * j / size);
            for (int p = j; p < n; p += size) {
                int q = p + size / 2;
                float dr = re[p] - re[q], di = im[p] - im[q];
                re[p] += re[q];
                im[p] += im[q];
                re[q] = dr * wr - di * wi;
                im[q] = dr * wi + di * wr;
            }
        }
}
KERNEL FIR(const float *x, const float *h, float *y, int n, int taps) {
    for (int i = 0; i < n; i++) {
        float s = 0;
        for (int k = 0; k < taps && k <= i; k++)
            s += x[i - k] * h[k];
        y[i] = s;
    }
}
KERNEL IIR(const float *x, float *y, int n) {
    float z1 = 0, z2 = 0;
    for (int i = 0; i < n; i++) {
        y[i] = 0.1f * x[i] + z1;
        z1 = 0.2f * x[i] + 0.9f * y[i] + z2;
        z2 = 0.1f * x[i] - 0.4f * y[i];
    }
}
KERNEL MatrixMultiply(const float *x, const float *y, float *z, int n) {
    for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
            for (int i = 0; i < n; i++)
                z[i * n + j] += x[i * n + k] * y[k * n + j];
}
KERNEL Transpose(const float *x, float *y, int rows, int columns) {
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++)
            *y++ = x[i * columns + j];
}
KERNEL ZIP(const float *x, const float *y, float *z, int n) {
    for (int i = 0; i < n; i++)
        z[i] = (x[i] - y[i]) / 2;
}
KERNEL Stencil(void) {
    for (int i = 1; i < SIDE - 1; i++)
        for (int j = 1; j < SIDE - 1; j++)
            other[i][j] = grid[i - 1][j - 1] + grid[i - 1][j + 1] + grid[i + 1][j - 1] +
                          grid[i + 1][j + 1] - 4 * grid[i][j];
}
KERNEL Reduction(const float *x, int n) {
    float s = 0;
    for (int i = 0; i < n; i++)
        s += fabsf(x[i]);
    sink = s;
}
KERNEL Sort(float *x, int n) {
    for (int end = n; end > 1; end--) {
        int top = 0;
        for (int i = 1; i < end; i++)
            if (x[i] > x[top])
                top = i;
        float t = x[top];
        x[top] = x[end - 1];
        x[end - 1] = t;
    }
}
KERNEL SpMV(const float *value, const float *x, float *y, int n) {
    for (int r = 0, k = 0; r < n; r++)
        for (y[r] = 0; k < start[r + 1]; k++)
            y[r] += value[k] * x[column[k]];
}
KERNEL Unknown(int n) {
    for (int i = 0; i < n; i++) {
        unsigned h = column[i] * 40503u % N;
        while (keys[h] && keys[h] != column[i])
            h = (h + 7) % N;
        keys[h] = column[i];
    }
}

KERNEL repeated(int n) {
    for (int round = 0; round < 5; round++)
        Transpose(a, c, n, n);
}
KERNEL mixed(int n) {
    for (int round = 0; round < 3; round++) {
        RandInit(c, n);
        ZIP(a, b, c, n);
        Reduction(c, n);
        IIR(a, c, n / 2);
    }
}

int main(int argc, char **argv) {
    int n = N * argc, side = SIDE * argc;
    for (int i = 0; i < N; i++)
        start[i] = 6 * i, column[i] = i * i % 509;
    RandInit(a, 2 * n);
    RandInit(b, 2 * n);
    Correlator(a, b, c, n, side / 2);
    FIR(a, b, c, n, side - 9);
    IIR(a, c, n);
    MatrixMultiply(a, b, c, side);
    Transpose(a, c, side, side + 4);
    ZIP(a, b, c, n);
    Stencil();
    Reduction(a, n);
    Sort(b, 2 * side);
    SpMV(a, b, c, n / 6);
    FFT(a, b, n);
    Unknown(n);
    repeated(side);
    mixed(n);
}
