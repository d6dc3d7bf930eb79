// Element-wise arithmetic: each result comes from the same place in one or more arrays.
#define CLASS "ZIP"
#include "corpus.h"

KERNEL void add(int n, const T *a, const T *b, T *c) {
    FOR(i, n)
        c[i] = a[i] + b[i];
}

KERNEL void multiply(int n, const T *a, const T *b, T *c) {
    while (n--)
        *c++ = *a++ * *b++;
}

KERNEL void add_scaled(int n, T factor, const T *x, int dx, T *y, int dy) {
    for (int i = 0, p = 0, q = 0; i < n; i++, p += dx, q += dy)
        y[q] += factor * x[p];
}

KERNEL void triad(int n, T factor, const T *a, const T *b, T *restrict c) {
    for (int i = n - 1; i >= 0; i--)
        c[i] = a[i] + factor * b[i];
}

KERNEL void scale(int n, F factor, F *x) {
    for (F *end = x + n; x != end; x++)
        *x *= factor;
}

KERNEL void unrolled(int n, const T *a, T *b) {
    for (int i = 0; i < n; i += 4)
        b[i] -= a[i], b[i + 1] -= a[i + 1], b[i + 2] -= a[i + 2], b[i + 3] -= a[i + 3];
}

KERNEL void in_lanes(int n, const Lanes *a, const Lanes *b, Lanes *c) {
    FOR(i, n / 4)
        c[i] += a[i] * b[i];
}

KERNEL void complex_product(int n, const Pair *a, const Pair *b, Pair *c) {
    FOR(i, n)
        c[i] = times(a[i], b[i]);
}

KERNEL void split_conjugate(int n, F *re, F *im, const F *c, const F *s) {
    FOR(i, n) {
        F old = re[i];
        re[i] = old * c[i] + im[i] * s[i], im[i] = im[i] * c[i] - old * s[i];
    }
}

KERNEL void magnitude(int n, const Pair *a, F *out) {
    FOR(i, n)
        out[i] = sqrt(a[i].re * a[i].re + a[i].im * a[i].im);
}

KERNEL void rotate(int n, F c, F s, F *x, F *y) {
    FOR(i, n) {
        F u = x[i], v = y[i];
        x[i] = c * u + s * v, y[i] = c * v - s * u;
    }
}

KERNEL void blend(int n, int alpha, const unsigned char *a, unsigned char *b) {
    FOR(i, n)
        b[i] = (a[i] * alpha + b[i] * (256 - alpha)) >> 8;
}

KERNEL void saturating(int n, const short *a, const short *b, short *c) {
    FOR(i, n) {
        int sum = a[i] + b[i];
        c[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
    }
}

KERNEL void larger(int n, const T *a, const T *b, T *c) {
    FOR(i, n)
        c[i] = a[i] > b[i] ? a[i] : b[i];
}

KERNEL void matrices(int n, T **a, T **b, T **c) {
    FOR(i, n)
        FOR(j, n)
            c[i][j] = a[i][j] - b[i][j];
}

KERNEL void down_columns(int n, int m, const T *a, T *b) {
    FOR(j, m)
        FOR(i, n)
            b[i * m + j] *= a[i * m + j];
}

KERNEL void checked(Vector *a, const Vector *b) {
    for (size_t i = 0; i < a->size; i++)
        put(a, i, get(a, i) / get(b, i));
}

KERNEL void checked_matrices(Matrix *a, const Matrix *b) {
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < a->columns; j++)
            *cell(a, i, j) += *cell(b, i, j);
}

static T difference(T a, T b) { return a > b ? a - b : b - a; }
static T (*volatile chosen)(T, T) = difference;

KERNEL void zip_with(int n, T (*f)(T, T), const T *a, const T *b, T *c) {
    FOR(i, n)
        c[i] = f(a[i], b[i]);
}

typedef struct {
    F x, y, vx, vy, mass;
} Particle;

KERNEL void advance(int n, F dt, Particle *p) {
    FOR(i, n)
        p[i].x += dt * p[i].vx, p[i].y += dt * p[i].vy;
}

KERNEL void standardise(int n, int m, const F *mean, const F *spread, F *x) {
    FOR(i, n)
        FOR(j, m)
            x[i * m + j] = (x[i * m + j] - mean[j]) / spread[j];
}

KERNEL void windowed_frames(int frames, int size, const F *x, const F *window, F *out) {
    FOR(f, frames)
        FOR(i, size)
            out[f * size + i] = x[f * size + i] * window[i];
}

int main(void) {
    prepare();
    int n = LENGTH;
    CASE("add", add(n, A, B, C));
    CASE("multiply", multiply(n, A, B, C));
    CASE("multiply/in place", multiply(n, A, B, A));
    CASE("add scaled", add_scaled(n, B[0], A, STEP, C, STEP));
    CASE("triad", triad(n, B[0], A, B, C));
    CASE("scale", scale(n, Z[0], X));
    CASE("unrolled", unrolled(n, A, B));
    CASE("lanes", in_lanes(n, (Lanes *)X, (Lanes *)Y, (Lanes *)Z));
    CASE("complex", complex_product(n, PAIRS(X), PAIRS(Y), PAIRS(Z)));
    CASE("complex/split", split_conjugate(n, X, Y, Z, W));
    CASE("magnitude", magnitude(n, PAIRS(X), Y));
    CASE("rotate", rotate(n, Z[0], W[0], X, Y));
    CASE("blend", blend(n, P[0], TEXT, BYTES));
    CASE("saturating", saturating(n, (short *)P, (short *)Q, (short *)R));
    CASE("larger", larger(n, A, D, C));
    CASE("matrices", matrices(SIDE, RA, RB, RC));
    CASE("down columns", down_columns(SIDE, WIDTH, B, A));
    CASE("checked", checked(VECTOR(A), VECTOR(B)));
    CASE("checked/matrices", checked_matrices(MATRIX(A), MATRIX(B)));
    CASE("through a pointer", zip_with(n, chosen, A, D, C));
    CASE("particles", advance(n, Y[0], (Particle *)X));
    CASE("standardise", standardise(SIDE, WIDTH, Y, Z, X));
    CASE("windowed frames", windowed_frames(SIDE, WIDTH, X, Y, Z));
    CASE("logistic", FOR(i, n) Y[i] = 1 / (1 + exp(-X[i])));
    CASE("rectify", FOR(i, n) Y[i] = X[i] > 0 ? X[i] : 0);
    CASE("bitwise", FOR(i, n) R[i] = P[i] & ~Q[i]);
    CASE("bitwise/exclusive", FOR(i, n) BYTES[i] ^= TEXT[i]);
    CASE("affine", FOR(i, n) X[i] = P[i] * .25 + 3);
    CASE("four inputs", FOR(i, n) W[i] = (X[i] - Y[i]) * Z[i] + W[i] * W[i]);
    CASE("scale/complex", FOR(i, n) PAIRS(X)[i].re /= n, PAIRS(X)[i].im /= n);
}
