// Second ways of writing what the other files have only one example of.
#include "corpus.h"
#define MARKED(name, ...)                                                                          \
    do {                                                                                           \
        arrays = fresh;                                                                            \
        KernelStart(name);                                                                         \
        __VA_ARGS__;                                                                               \
        __asm__ volatile("" ::: "memory");                                                         \
        KernelStop(name);                                                                          \
    } while (0)

typedef struct {
    Pair *cells;
    unsigned mask, at;
} Window;

static inline Pair *pushed(Window *w, Pair value) {
    w->at = (w->at + 1) & w->mask;
    w->cells[w->at] = w->cells[w->at + w->mask + 1] = value;
    return w->cells + w->at + 1;
}

KERNEL Pair paired_dot(int n, const Pair *a, const Pair *b) {
    Pair sum = {0, 0};
    for (int i = 0; i < n; i += 2)
        sum = plus(sum, plus(times(a[i], b[i]), times(a[i + 1], b[i + 1])));
    return sum;
}

KERNEL void two_windows(int n, int size, const Pair *x, Pair *r) {
    Window now = {PAIRS(W), size - 1, 0}, then = {PAIRS(Y), size - 1, 0};
    for (int i = 9; i < n; i++)
        r[i] =
            paired_dot(size, pushed(&now, x[i]), pushed(&then, (Pair){x[i - 9].re, -x[i - 9].im}));
}

KERNEL void one_window(int n, int size, int factor, const Pair *x, const Pair *h, Pair *y) {
    Window line = {PAIRS(W), size - 1, 0};
    FOR(i, n) {
        Pair *window = 0;
        FOR(k, factor)
            window = pushed(&line, *x++);
        y[i] = paired_dot(size, h, window);
    }
}

KERNEL int synchronise(int n, int size, const signed char *chips, const signed char *code) {
    int best = 0, where = 0;
    FOR(at, n) {
        int match = 0;
        FOR(k, size)
            match += chips[at + k] * code[k];
        if (abs(match) > best)
            best = abs(match), where = at;
    }
    return where;
}

KERNEL void lag_accumulators(int n, int lags, const F *x, F *r) {
    for (int i = lags; i < n; i++) {
        F now = x[i];
        FOR(lag, lags)
            r[lag] += now * x[i - lag];
    }
}

KERNEL F weighted_covariance(const Vector *a, const Vector *b, F ma, F mb) {
    F mean = 0;
    for (size_t i = 0; i < a->size; i++)
        mean += ((get(a, i) - ma) * (get(b, i) - mb) - mean) / (i + 1);
    return mean;
}

KERNEL F running_variance(const Vector *a, F ma) {
    F mean = 0;
    for (size_t i = 0; i < a->size; i++)
        mean += ((get(a, i) - ma) * (get(a, i) - ma) - mean) / (i + 1);
    return mean;
}

KERNEL void partial_sums(int n, int taps, const F *h, F *sums, F *x) {
    FOR(i, n) {
        F in = x[i];
        for (int k = taps - 1; k > 0; k--)
            sums[k] = sums[k - 1] + in * h[k];
        sums[0] = in * h[0], x[i] = sums[taps - 1];
    }
}

KERNEL void delays(int n, int order, const F *b, const F *a, F *d, const F *x, F *y) {
    FOR(i, n) {
        y[i] = d[0] + b[0] * x[i];
        for (F *p = d; p < d + order; p++)
            *p = p[1] + x[i] * b[p - d + 1] - y[i] * a[p - d + 1];
    }
}

KERNEL void separate_sums(int n, int order, const F *b, const F *a, const F *x, F *y) {
    for (int i = order; i < n; i++) {
        F forward = 0, back = 0;
        FOR(k, order)
            forward += b[k] * x[i - k];
        FOR(k, order)
            back += a[k] * y[i - 1 - k];
        y[i] = (forward - back) / 2;
    }
}

KERNEL void real_spectrum(int n, const F *x, F *re, F *im) {
    FOR(k, n / 2) {
        re[k] = im[k] = 0;
        FOR(t, n)
            re[k] += x[t] * cos(6.283 * k * t / n), im[k] -= x[t] * sin(6.283 * k * t / n);
    }
}

static inline unsigned mirrored(unsigned v, int bits) {
    unsigned r = 0;
    for (; bits--; v /= 2)
        r = 2 * r + v % 2;
    return r;
}

KERNEL void eight_points(int n, Pair *x) {
    for (; n--; x += 8) {
        Pair s0 = plus(x[0], x[4]), d0 = minus(x[0], x[4]), s1 = plus(x[2], x[6]),
             d1 = minus(x[2], x[6]), s2 = plus(x[1], x[5]), d2 = minus(x[1], x[5]),
             s3 = plus(x[3], x[7]), d3 = minus(x[3], x[7]), e = plus(s0, s1), o = plus(s2, s3),
             p = times(plus(d2, d3), (Pair){.707, -.707}),
             q = times(minus(d2, d3), (Pair){-.707, -.707});
        x[0] = plus(e, o), x[4] = minus(e, o), x[2] = plus(minus(s0, s1), minus(s2, s3)),
        x[6] = minus(minus(s0, s1), minus(s2, s3));
        x[1] = plus(plus(d0, d1), p), x[5] = minus(plus(d0, d1), p), x[3] = plus(minus(d0, d1), q),
        x[7] = minus(minus(d0, d1), q);
    }
}

KERNEL void refill(int n, uint64_t *w) {
    FOR(i, n) {
        uint64_t y = (w[i] & ~0x7fffffffull) | (w[i + 1] & 0x7fffffff);
        static const uint64_t twist[2] = {0, 0xb5026f5aa96619e9};
        w[i] = w[i + n / 2] ^ y >> 1 ^ twist[y & 1];
    }
}

KERNEL void subtractive(int n, int *ring, F *out) {
    FOR(i, n) {
        int *slot = ring + i % 55, v = *slot - ring[(i + 31) % 55];
        out[i] = (*slot = v < 0 ? v + 1000000000 : v) * 1e-9;
    }
}

KERNEL void in_a_disc(int n, Pair *out) {
    FOR(i, n) {
        Pair p;
        do
            p = (Pair){2 * drand48() - 1, 2 * drand48() - 1};
        while (p.re * p.re + p.im * p.im > 1);
        out[i] = p;
    }
}

KERNEL void double_selection(int n, T *a) {
    for (T *first = a; first < a + n; first++) {
        T *top = first;
        for (T *p = first; p < a + n; p++)
            top = *p > *top ? p : top;
        SWAP(*first, *top);
    }
}

KERNEL void counting(int n, const int *in, int *out) {
    FOR(round, STEP + 1) {
        int start[17] = {0};
        FOR(i, n)
            start[in[round * n + i] / 16 + 1]++;
        FOR(k, 16)
            start[k + 1] += start[k];
        FOR(i, n)
            out[start[in[round * n + i] / 16]++] = in[round * n + i];
    }
}

KERNEL void pairs_of_pairs(int n, F *x) {
    for (int gap = 1; gap < n; gap *= 2)
        for (int i = 0; i < n; i += 2 * gap)
            x[i] = fmax(x[i], x[i + gap]);
}

KERNEL void cross(int n, int reach, const F *a, F *b) {
    for (int y = reach; y < n - reach; y++)
        for (int x = reach; x < n - reach; x++) {
            F sum = 0;
            for (int r = -reach; r <= reach; r++)
                sum += a[(y + r) * n + x] + a[y * n + x + r];
            b[y * n + x] = sum;
        }
}

KERNEL void paths(int n, int (*d)[FIXED]) {
    FOR(k, n)
        FOR(i, n)
            FOR(j, n)
                d[i][j] = least(d[i][j], d[i][k] + d[k][j]);
}

KERNEL void alignment(int n, const int *score, int (*h)[FIXED]) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
            int best = h[i - 1][j - 1] + score[i ^ j];
            if (h[i - 1][j] - 2 > best)
                best = h[i - 1][j] - 2;
            if (h[i][j - 1] - 2 > best)
                best = h[i][j - 1] - 2;
            h[i][j] = best;
        }
}

KERNEL void potential(int n, const F *x, const F *y, const F *z, F *out) {
    FOR(i, n)
        FOR(j, n)
            if (i != j) {
                F dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
                out[i] += dx / sqrt(dx * dx + dy * dy + dz * dz);
            }
}

KERNEL void many_right_sides(int n, const F *l, F *b) {
    FOR(i, n)
        FOR(k, i)
            FOR(j, n)
                b[i * n + j] -= l[i * n + k] * b[k * n + j];
}

KERNEL void orthogonalise(int n, F (*v)[FIXED]) {
    FOR(i, n)
        FOR(k, i) {
            F along = 0;
            FOR(j, n)
                along += v[i][j] * v[k][j];
            FOR(j, n)
                v[i][j] -= along * v[k][j];
        }
}

int main(void) {
    prepare();
    int n = LENGTH, side = SIDE, taps = TAPS;
    Pair *x = PAIRS(X), *z = PAIRS(Z);
    MARKED("Correlator/two windows", two_windows(n, taps, x, z));
    MARKED("Correlator/synchronise", sink = synchronise(n, taps, (void *)BYTES, (void *)TEXT));
    MARKED("Correlator/lag accumulators", lag_accumulators(n, taps, X, Z));
    MARKED("Correlator/running mean", sink = weighted_covariance(VECTOR(A), VECTOR(B), X[0], Y[0]));
    MARKED("Reduction/running variance", sink = running_variance(VECTOR(A), X[0]));
    MARKED("FIR/one window", one_window(n, 2 * taps, 3 * STEP, x, PAIRS(Y), z));
    MARKED("FIR/partial sums", partial_sums(n, taps, Y, Z, X));
    MARKED("IIR/delays", delays(n, taps / 2, W, Y, Z, X, X + 4096));
    MARKED("IIR/separate sums", separate_sums(n, taps / 2, W, Y, X, Z));
    MARKED("FFT/real spectrum", real_spectrum(side, X, Y, Z));
    MARKED(
        "FFT/mirrored index", FOR(i, 256) {
            int j = mirrored(i, 7 + STEP);
            if (i < j)
                SWAP(x[i], x[j]);
        });
    MARKED("FFT/eight points", eight_points(n / 4, x));
    MARKED("RandInit/refill", refill(n, (uint64_t *)P));
    MARKED("RandInit/subtractive", subtractive(n, P, X));
    MARKED("RandInit/in a disc", in_a_disc(n, x));
    MARKED("Sort/selection by pointer", double_selection(n / 8, A));
    MARKED("Sort/counting", counting(n, P, R));
    MARKED("Reduction/pairs of pairs", pairs_of_pairs(n, X));
    MARKED("Reduction/deviation", F total = 0; FOR(i, n) total += fabs(X[i] - Y[0]); sink = total);
    MARKED("Stencil/cross", cross(side, 2 * STEP, X, Z));
    MARKED("Unknown/shortest paths/by minimum", paths(side, (void *)P));
    MARKED("Unknown/alignment", alignment(side, P, (void *)R));
    MARKED("Unknown/potential", potential(side, X, Y, Z, W));
    MARKED("Unknown/many right sides", many_right_sides(side, Y, X));
    MARKED("Unknown/orthogonalise", orthogonalise(side, (void *)Y));
}
