// Infinite impulse response filters: each output feeds later ones.
#define CLASS "IIR"
#include "corpus.h"

KERNEL void one_pole(int n, F a, const F *x, F *y) {
    for (int i = 1; i < n; i++)
        y[i] = a * y[i - 1] + (1 - a) * x[i];
}

KERNEL void smoothing(int n, F rate, F *x) {
    F level = 0;
    for (F *end = x + n; x < end; x++)
        *x = level += rate * (*x - level);
}

KERNEL void leaky_integer(int n, const short *x, short *y) {
    int level = 0;
    FOR(i, n) {
        level += x[i] - (level >> 4);
        y[i] = level >> 4;
    }
}

KERNEL void dc_blocker(int n, const F *x, F *y) {
    F in = 0, out = 0;
    FOR(i, n) {
        out = x[i] - in + .995f * out;
        in = x[i], y[i] = out;
    }
}

KERNEL void biquad_arrays(int n, const F *b, const F *a, const F *x, F *y) {
    for (int i = 2; i < n; i++)
        y[i] = b[0] * x[i] + b[1] * x[i - 1] + b[2] * x[i - 2] - a[1] * y[i - 1] - a[2] * y[i - 2];
}

KERNEL void biquad_registers(int n, const F *x, F *y) {
    F x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    FOR(i, n) {
        F out = .2 * x[i] + .4 * x1 + .2 * x2 + .37 * y1 - .19 * y2;
        x2 = x1, x1 = x[i], y2 = y1, y[i] = y1 = out;
    }
}

typedef struct {
    F b0, b1, b2, a1, a2, s1, s2;
} Section;

KERNEL F canonical(Section *s, F in) {
    F w = in - s->a1 * s->s1 - s->a2 * s->s2, out = s->b0 * w + s->b1 * s->s1 + s->b2 * s->s2;
    s->s2 = s->s1, s->s1 = w;
    return out;
}

static inline F transposed(Section *s, F in) {
    F out = s->b0 * in + s->s1;
    s->s1 = s->b1 * in - s->a1 * out + s->s2;
    s->s2 = s->b2 * in - s->a2 * out;
    return out;
}

KERNEL void cascade(int n, int count, Section *sections, F *x) {
    FOR(i, n) {
        F v = x[i];
        FOR(s, count)
            v = transposed(sections + s, v);
        x[i] = v;
    }
}

KERNEL void section_by_section(int n, int count, Section *sections, F *x) {
    FOR(s, count)
        FOR(i, n)
            x[i] = transposed(sections + s, x[i]);
}

KERNEL void linked_cascade(int n, int count, Section **sections, const F *x, F *y) {
    FOR(i, n) {
        y[i] = x[i];
        FOR(s, count)
            y[i] = canonical(sections[s], y[i]);
    }
}

KERNEL void parallel(int n, int count, const F *pole, const F *gain, F *state, const F *x, F *y) {
    FOR(i, n) {
        F sum = 0;
        FOR(k, count)
            sum += state[k] = pole[k] * state[k] + gain[k] * x[i];
        y[i] = sum;
    }
}

KERNEL void difference_equation(int n, int order, const F *b, const F *a, const F *x, F *y) {
    FOR(i, n) {
        F sum = 0;
        for (int k = 0; k <= order && k <= i; k++)
            sum += b[k] * x[i - k];
        for (int k = 1; k <= order && k <= i; k++)
            sum -= a[k] * y[i - k];
        y[i] = sum;
    }
}

KERNEL void one_inner_loop(int n, int order, const F *b, const F *a, const F *x, F *y) {
    for (int i = order; i < n; i++) {
        y[i] = b[0] * x[i];
        for (int k = 1; k <= order; k++)
            y[i] += b[k] * x[i - k] - a[k] * y[i - k];
    }
}

KERNEL void all_pole(int n, int order, const short *a, short *x) {
    for (int i = order; i < n; i++) {
        int sum = x[i] * 4096;
        FOR(k, order)
            sum -= a[k] * x[i - 1 - k];
        x[i] = sum >> 12;
    }
}

KERNEL F weighted(int n, const F *a, const F *b) {
    F sum = 0;
    FOR(i, n)
        sum += a[i] * b[i];
    return sum;
}

KERNEL void shared_line(int n, int order, const F *b, const F *a, F *line, F *x) {
    FOR(i, n) {
        F w = x[i] - weighted(order, a, line);
        x[i] = b[order] * w + weighted(order, b, line);
        for (int k = order - 1; k; k--)
            line[k] = line[k - 1];
        line[0] = w;
    }
}

KERNEL void two_lines(int n, int order, const F *b, const F *a, F *ins, F *outs, F *x) {
    FOR(i, n) {
        FOR(k, order - 1)
            ins[k] = ins[k + 1], outs[k] = outs[k + 1];
        ins[order - 1] = x[i];
        F sum = 0;
        FOR(k, order)
            sum += b[k] * ins[k];
        FOR(k, order - 1)
            sum -= a[k] * outs[k];
        x[i] = outs[order - 1] = sum;
    }
}

KERNEL void transposed_any_order(int n, int order, const F *b, const F *a, F *z, F *x) {
    FOR(i, n) {
        F in = x[i], out = b[0] * in + z[0];
        for (int k = 1; k <= order; k++)
            z[k - 1] = z[k] + b[k] * in - a[k] * out;
        x[i] = out;
    }
}

KERNEL void ring(int n, int order, const F *a, F *line, F *x) {
    unsigned at = 0;
    FOR(i, n) {
        F sum = x[i];
        FOR(k, order)
            sum -= a[k] * line[(at - k) & 15];
        x[i] = line[++at & 15] = sum;
    }
}

KERNEL void lattice(int n, int order, const F *reflection, F *back, F *x) {
    FOR(i, n) {
        F f = x[i];
        for (int k = order - 1; k >= 0; k--) {
            f -= reflection[k] * back[k];
            back[k + 1] = back[k] + reflection[k] * f;
        }
        x[i] = back[0] = f;
    }
}

KERNEL void state_variable(int n, F f, F damping, const F *x, F *y) {
    F low = 0, band = 0;
    FOR(i, n) {
        low += f * band;
        band += f * (x[i] - low - damping * band);
        y[i] = low;
    }
}

KERNEL void fixed_biquad(int n, const short *c, int *state, const short *x, short *y) {
    FOR(i, n) {
        int w = x[i] - ((c[3] * state[0] + c[4] * state[1]) >> 14),
            out = (c[0] * w + c[1] * state[0] + c[2] * state[1]) >> 14;
        state[1] = state[0], state[0] = w;
        y[i] = out > 32767 ? 32767 : out < -32768 ? -32768 : out;
    }
}

KERNEL void complex_pole(int n, Pair pole, const Pair *x, Pair *y) {
    Pair state = {0, 0};
    FOR(i, n)
        y[i] = state = plus(times(pole, state), x[i]);
}

KERNEL void complex_sections(int n, int count, const F *c, Pair *state, Pair *x) {
    FOR(i, n) {
        Pair v = x[i];
        FOR(s, count) {
            Pair *z = state + 2 * s, w = {v.re - c[4 * s] * z[0].re - c[4 * s + 1] * z[1].re,
                                          v.im - c[4 * s] * z[0].im - c[4 * s + 1] * z[1].im};
            v.re = w.re + c[4 * s + 2] * z[0].re + c[4 * s + 3] * z[1].re;
            v.im = w.im + c[4 * s + 2] * z[0].im + c[4 * s + 3] * z[1].im;
            z[1] = z[0], z[0] = w;
        }
        x[i] = v;
    }
}

KERNEL void channels(int n, Lanes pole, Lanes *x) {
    Lanes s1 = {0}, s2 = {0};
    FOR(i, n) {
        Lanes out = x[i] + pole * s1 - pole * pole * s2;
        s2 = s1, x[i] = s1 = out;
    }
}

KERNEL void there_and_back(int side, F a, F *image) {
    FOR(row, side) {
        F *p = image + row * side;
        for (int i = 1; i < side; i++)
            p[i] += a * (p[i - 1] - p[i]);
        for (int i = side - 2; i >= 0; i--)
            p[i] += a * (p[i + 1] - p[i]);
    }
}

KERNEL void down_columns(int side, const F *c, const F *in, F *out) {
    FOR(column, side) {
        F last = 0, before = 0;
        FOR(row, side) {
            F v = c[0] * in[row * side + column] + c[1] * last + c[2] * before;
            before = last, out[row * side + column] = last = v;
        }
    }
}

KERNEL void comb(int n, F gain, const F *x, F *y) {
    for (int i = 12; i < n; i++)
        y[i] = x[i] + gain * y[i - 12];
}

KERNEL F goertzel(int n, F c, const F *x) {
    F s1 = 0, s2 = 0;
    FOR(i, n) {
        F s = x[i] + c * s1 - s2;
        s2 = s1, s1 = s;
    }
    return s1 * s1 + s2 * s2 - c * s1 * s2;
}

int main(void) {
    prepare();
    int n = LENGTH, order = TAPS / 2;
    Section *s = (Section *)Y, *linked[16];
    FOR(i, 16)
        linked[i] = s + i;
    CASE("one pole", one_pole(n, Y[0], X, Z));
    CASE("smoothing", smoothing(n, Y[0], X));
    CASE("leaky integer", leaky_integer(n, (short *)P, (short *)R));
    CASE("DC blocker", dc_blocker(n, X, Z));
    CASE("biquad arrays", biquad_arrays(n, W, Y, X, Z));
    CASE("biquad registers", biquad_registers(n, X, Z));
    CASE("canonical", FOR(i, n) Z[i] = canonical(s, X[i]));
    CASE("cascade", cascade(n, order, s, X));
    CASE("cascade/by section", section_by_section(n, order, s, X));
    CASE("canonical/linked", linked_cascade(n, order, linked, X, Z));
    CASE("parallel", parallel(n, order, Y, Y + 99, W, X, Z));
    CASE("difference equation", difference_equation(n, order, W, Y, X, Z));
    CASE("difference equation/one loop", one_inner_loop(n, order, W, Y, X, Z));
    CASE("all pole", all_pole(n, order, (short *)Q, (short *)P));
    CASE("shared line", shared_line(n, order, W, Y, Z, X));
    CASE("two lines", two_lines(n, order, Y + 99, Y, Z, W, X));
    CASE("transposed", transposed_any_order(n, order, W, Y, Z, X));
    CASE("ring", ring(n, order, Y, Z, X));
    CASE("lattice", lattice(n, order, Y, Z, X));
    CASE("state variable", state_variable(n, Y[0], Z[0], X, W));
    CASE("fixed biquad", fixed_biquad(n, (short *)Q, R + 4096, (short *)P, (short *)R));
    CASE("complex pole", complex_pole(n, *PAIRS(Y), PAIRS(X), PAIRS(Z)));
    CASE("complex sections", complex_sections(n, order, Y, PAIRS(Z), PAIRS(X)));
    CASE("channels", channels(n, *(Lanes *)Y, (Lanes *)X));
    CASE("there and back", there_and_back(SIDE, Y[0], X));
    CASE("down columns", down_columns(SIDE, Y, X, Z));
    CASE("comb", comb(n, Y[0], X, Z));
    CASE("Goertzel", sink = goertzel(n, Z[0], X));
}
