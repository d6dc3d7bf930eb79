// Finite impulse response filters: a short table of weights slides along a signal.
#define CLASS "FIR"
#include "corpus.h"

KERNEL void direct(int n, int taps, const T *x, const T *h, T *y) {
    for (int i = taps - 1; i < n; i++) {
        T sum = 0;
        FOR(k, taps)
            sum += h[k] * x[i - k];
        y[i] = sum;
    }
}

KERNEL void guarded(int n, int taps, const T *x, const T *h, T *y) {
    FOR(i, n) {
        y[i] = 0;
        FOR(k, taps)
            if (i - k >= 0)
                y[i] += h[k] * x[i - k];
    }
}

KERNEL void forward(int n, int taps, const T *x, const T *h, T *y) {
    while (n--) {
        const T *in = x++;
        T sum = 0;
        for (const T *w = h; w != h + taps;)
            sum += *w++ * *in++;
        *y++ = sum;
    }
}

KERNEL void full(int n, int taps, const T *x, const T *h, T *y) {
    FOR(i, n + taps - 1) {
        int first = i >= taps ? i - taps + 1 : 0, last = least(i, n - 1);
        T sum = 0;
        for (int j = first; j <= last; j++)
            sum += x[j] * h[i - j];
        y[i] = sum;
    }
}

KERNEL void scattered(int n, int taps, const T *x, const T *h, T *y) {
    FOR(i, n)
        FOR(k, taps)
            y[i + k] += x[i] * h[k];
}

KERNEL void tap_by_tap(int n, int taps, const T *x, const T *h, T *y) {
    FOR(k, taps)
        for (int i = k; i < n; i++)
            y[i] += h[k] * x[i - k];
}

KERNEL void shifted(int n, int taps, const T *x, const T *h, T *line, T *y) {
    FOR(i, n) {
        for (int k = taps - 1; k > 0; k--)
            line[k] = line[k - 1];
        line[0] = x[i];
        T sum = 0;
        FOR(k, taps)
            sum += line[k] * h[k];
        y[i] = sum;
    }
}

KERNEL void shifted_on_the_way(int n, int taps, const T *x, const T *h, T *line, T *y) {
    FOR(i, n) {
        T sum = 0;
        for (int k = taps - 1; k > 0; k--) {
            line[k] = line[k - 1];
            sum += line[k] * h[k];
        }
        line[0] = x[i];
        y[i] = sum + x[i] * h[0];
    }
}

KERNEL void moved(int n, int taps, const T *x, const T *h, T *line, T *y) {
    FOR(i, n) {
        memmove(line + 1, line, (taps - 1) * sizeof *line);
        line[0] = x[i];
        T sum = 0;
        FOR(k, taps)
            sum += line[k] * h[k];
        y[i] = sum;
    }
}

KERNEL void transposed(int n, int taps, const T *x, const T *h, T *partial, T *y) {
    FOR(i, n) {
        y[i] = partial[0] + h[0] * x[i];
        for (int k = 1; k < taps; k++)
            partial[k - 1] = partial[k] + h[k] * x[i];
    }
}

typedef struct {
    T *line;
    const T *weights;
    int taps, at;
} Filter;

KERNEL T ring_modulo(Filter *f, T in) {
    T sum = 0;
    f->line[f->at] = in;
    FOR(k, f->taps)
        sum += f->weights[k] * f->line[(f->at + f->taps - k) % f->taps];
    f->at = (f->at + 1) % f->taps;
    return sum;
}

KERNEL T ring_tested(Filter *f, T in) {
    T sum = 0;
    int at = f->at;
    f->line[at] = in;
    FOR(k, f->taps) {
        sum += f->weights[k] * f->line[at];
        at = at ? at - 1 : f->taps - 1;
    }
    if (++f->at == f->taps)
        f->at = 0;
    return sum;
}

KERNEL T ring_in_two_runs(Filter *f, T in) {
    const T *w = f->weights;
    T sum = 0;
    f->line[f->at] = in;
    for (int j = f->at; j >= 0; j--)
        sum += *w++ * f->line[j];
    for (int j = f->taps - 1; j > f->at; j--)
        sum += *w++ * f->line[j];
    if (++f->at >= f->taps)
        f->at = 0;
    return sum;
}

KERNEL T dot(int n, const T *a, const T *b) {
    T even = 0, odd = 0;
    for (int i = 0; i < n; i += 2)
        even += a[i] * b[i], odd += a[i + 1] * b[i + 1];
    return even + odd;
}

KERNEL T ring_doubled(Filter *f, T in) {
    f->at = (f->at + 1) & (f->taps - 1);
    f->line[f->at] = f->line[f->at + f->taps] = in;
    return dot(f->taps, f->line + f->at + 1, f->weights);
}

KERNEL void symmetric(int n, int taps, const T *x, const T *h, T *y) {
    FOR(i, n) {
        T sum = 0;
        FOR(k, taps / 2)
            sum += h[k] * (x[i + k] + x[i + taps - 1 - k]);
        y[i] = sum;
    }
}

KERNEL void decimating(int n, int taps, int factor, const T *x, const T *h, T *y) {
    FOR(i, n / factor)
        y[i] = dot(taps, x + i * factor, h);
}

KERNEL void interpolating(int n, int taps, const T *x, const T *h, T *y) {
    for (int i = taps; i < n; i++)
        FOR(phase, 4) {
            T sum = 0;
            FOR(k, taps)
                sum += h[4 * k + phase] * x[i - k];
            *y++ = sum;
        }
}

KERNEL void polyphase(int n, int taps, const T *x, T *const *bank, T *y) {
    FOR(i, n)
        FOR(phase, 3)
            y[3 * i + phase] = dot(taps, bank[phase], x + i);
}

KERNEL void saturating(int n, int taps, const short *x, const short *h, short *y) {
    for (int i = taps; i < n; i++) {
        int64_t sum = 1 << 14;
        FOR(k, taps)
            sum += x[i - k] * h[k];
        sum >>= 15;
        y[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
    }
}

KERNEL void complex_signal(int n, int taps, const Pair *x, const F *h, Pair *y) {
    FOR(i, n) {
        Pair sum = {0, 0};
        FOR(k, taps)
            sum.re += h[k] * x[i + k].re, sum.im += h[k] * x[i + k].im;
        y[i] = sum;
    }
}

KERNEL void complex_taps(int n, int taps, const Pair *x, const Pair *h, Pair *y) {
    for (int i = taps; i < n; i++) {
        Pair sum = {0, 0};
        FOR(k, taps)
            sum = plus(sum, times(h[k], x[i - k]));
        y[i] = sum;
    }
}

KERNEL void complex_ring(int n, unsigned taps, const Pair *x, const Pair *h, Pair *line, Pair *y) {
    FOR(i, n) {
        Pair sum = {0, 0}, *window = line + i % taps;
        window[0] = window[taps] = x[i];
        for (unsigned k = 0; k < taps; k++)
            sum = plus(sum, times(h[k], window[k + 1]));
        y[i] = sum;
    }
}

KERNEL void two_outputs(int n, int taps, const T *x, const T *h, T *y) {
    for (int i = 0; i < n; i += 2) {
        T first = 0, second = 0;
        for (int k = 0; k < taps; k += 2) {
            first += h[k] * x[i + k] + h[k + 1] * x[i + k + 1];
            second += h[k] * x[i + k + 1] + h[k + 1] * x[i + k + 2];
        }
        y[i] = first, y[i + 1] = second;
    }
}

KERNEL void in_lanes(int n, int taps, const F *x, const F *h, F *y) {
    FOR(i, n) {
        Lanes sum = {0};
        for (int k = 0; k < taps; k += 4)
            sum += *(Lanes *)(x + i + k) * *(Lanes *)(h + k);
        y[i] = sum[0] + sum[1] + sum[2] + sum[3];
    }
}

KERNEL void stereo(int n, int taps, const T *x, const T *h, T *y) {
    FOR(channel, 2)
        for (int i = taps; i < n; i++) {
            T sum = 0;
            FOR(k, taps)
                sum += h[k] * x[2 * (i - k) + channel];
            y[2 * i + channel] = sum;
        }
}

KERNEL void strided(const Vector *x, int taps, const T *h, Vector *y) {
    for (size_t i = taps; i < x->size; i++) {
        T sum = 0;
        FOR(k, taps)
            sum += h[k] * get(x, i - k);
        put(y, i, sum);
    }
}

KERNEL void written_out(int n, const T *x, const T *h, T *y) {
    for (int i = 5; i < n; i++)
        y[i] = h[0] * x[i] + h[1] * x[i - 1] + h[2] * x[i - 2] + h[3] * x[i - 3] + h[4] * x[i - 4] +
               h[5] * x[i - 5];
}

KERNEL void in_registers(int n, const F *x, const F *h, F *y) {
    F a = 0, b = 0, c = 0;
    FOR(i, n) {
        F in = x[i];
        y[i] = h[0] * in + h[1] * a + h[2] * b + h[3] * c;
        c = b, b = a, a = in;
    }
}

#define EACH_SAMPLE(step)                                                                          \
    Filter f = {D, B, TAPS, 0};                                                                    \
    FOR(i, n)                                                                                      \
    C[i] = step(&f, A[i])

int main(void) {
    prepare();
    int n = LENGTH, taps = TAPS;
    CASE("direct", direct(n, taps, A, B, C));
    CASE("direct/long", direct(n, n / 4, A, B, C));
    CASE("direct/guarded", guarded(n, taps, A, B, C));
    CASE("forward", forward(n, taps, A, B, C));
    CASE("forward/long", forward(n, n / 8, A, B, C));
    CASE("full", full(n, taps, A, B, C));
    CASE("full/long", full(n / 4, n / 4, A, B, C));
    CASE("scattered", scattered(n, taps, A, B, C));
    CASE("tap by tap", tap_by_tap(n, taps, A, B, C));
    CASE("shifted", shifted(n, taps, A, B, D, C));
    CASE("shifted on the way", shifted_on_the_way(n, taps, A, B, D, C));
    CASE("shifted/moved", moved(n, taps, A, B, D, C));
    CASE("transposed", transposed(n, taps, A, B, D, C));
    CASE("ring modulo", EACH_SAMPLE(ring_modulo));
    CASE("ring tested", EACH_SAMPLE(ring_tested));
    CASE("ring in two runs", EACH_SAMPLE(ring_in_two_runs));
    CASE("ring doubled", EACH_SAMPLE(ring_doubled));
    CASE("symmetric", symmetric(n, taps, A, B, C));
    CASE("decimating", decimating(2 * n, 2 * taps, 4, A, B, C));
    CASE("decimating/any factor", decimating(2 * n, 2 * taps, 3 * STEP, A, B, C));
    CASE("interpolating", interpolating(n, taps, A, B, C));
    CASE("polyphase", polyphase(n, taps, A, RB, C));
    CASE("direct/saturating", saturating(n, taps, (short *)P, (short *)Q, (short *)R));
    CASE("complex signal", complex_signal(n, taps, PAIRS(X), Y, PAIRS(Z)));
    CASE("complex taps", complex_taps(n, taps, PAIRS(X), PAIRS(Y), PAIRS(Z)));
    CASE("ring doubled/complex", complex_ring(n, taps, PAIRS(X), PAIRS(Y), PAIRS(W), PAIRS(Z)));
    CASE("two outputs", two_outputs(n, taps, A, B, C));
    CASE("lanes", in_lanes(n, 2 * taps, X, Y, Z));
    CASE("direct/stereo", stereo(n, taps, A, B, C));
    CASE("direct/strided", strided(VECTOR(A), taps, B, VECTOR(C)));
    CASE("written out", written_out(n, A, B, C));
    CASE("registers", in_registers(n, X, Y, Z));
}
