// Discrete Fourier transforms, with their reordering passes.
#define CLASS "FFT"
#include "corpus.h"
#include <complex.h>
typedef F _Complex Complex;

KERNEL void in_time(int n, F *re, F *im, const F *c, const F *s) {
    for (int half = 1; half < n; half *= 2)
        for (int at = 0; at < n; at += 2 * half)
            FOR(k, half) {
                int i = at + k, j = i + half, t = k * (n / half / 2);
                F u = c[t] * re[j] - s[t] * im[j], v = c[t] * im[j] + s[t] * re[j];
                re[j] = re[i] - u, im[j] = im[i] - v;
                re[i] += u, im[i] += v;
            }
}

KERNEL void in_frequency(int n, Pair *x, const Pair *w) {
    for (int span = n, jump = 1; span > 1; span >>= 1, jump <<= 1)
        for (Pair *lo = x; lo < x + n; lo += span)
            FOR(k, span / 2) {
                Pair a = lo[k], b = lo[k + span / 2];
                lo[k] = plus(a, b);
                lo[k + span / 2] = times(minus(a, b), w[k * jump]);
            }
}

KERNEL void twiddle_outside(int n, F *x) {
    for (int gap = 2; gap < 2 * n; gap *= 2) {
        F dr = cos(6.283 / gap), di = sin(6.283 / gap), wr = 1, wi = 0;
        for (int m = 0; m < gap; m += 2) {
            for (int i = m; i < 2 * n; i += 2 * gap) {
                F *a = x + i, *b = a + gap, u = wr * b[0] - wi * b[1], v = wr * b[1] + wi * b[0];
                b[0] = a[0] - u, b[1] = a[1] - v, a[0] += u, a[1] += v;
            }
            F old = wr;
            wr = wr * dr - wi * di, wi = old * di + wi * dr;
        }
    }
}

KERNEL void running_twiddle(int n, Complex *x) {
    for (int size = 2; size <= n; size <<= 1) {
        Complex turn = cexp(-6.283 * I / size);
        for (int at = 0; at < n; at += size) {
            Complex w = 1;
            FOR(k, size / 2) {
                Complex u = x[at + k], v = x[at + k + size / 2] * w;
                x[at + k] = u + v, x[at + k + size / 2] = u - v;
                w *= turn;
            }
        }
    }
}

KERNEL void fresh_twiddle(int n, F *re, F *im) {
    for (int stage = 1; 1 << stage <= n; stage++) {
        int m = 1 << stage;
        for (int k = 0; k < n; k += m)
            FOR(j, m / 2) {
                F c = cos(-6.283 * j / m), s = sin(-6.283 * j / m);
                int o = k + j + m / 2;
                F u = c * re[o] - s * im[o], v = s * re[o] + c * im[o];
                re[o] = re[k + j] - u, im[o] = im[k + j] - v;
                re[k + j] += u, im[k + j] += v;
            }
    }
}

static void recursive(int n, int step, const Complex *in, Complex *out) {
    if (n == 1) {
        *out = *in;
        return;
    }
    recursive(n / 2, 2 * step, in, out);
    recursive(n / 2, 2 * step, in + step, out + n / 2);
    FOR(k, n / 2) {
        Complex t = cexp(-6.283 * I * k / n) * out[k + n / 2], e = out[k];
        out[k] = e + t, out[k + n / 2] = e - t;
    }
}

static void even_and_odd(int n, Pair *x, Pair *spare) {
    if (n < 2)
        return;
    Pair *even = spare, *odd = spare + n / 2;
    FOR(i, n / 2)
        even[i] = x[2 * i], odd[i] = x[2 * i + 1];
    even_and_odd(n / 2, even, spare + n);
    even_and_odd(n / 2, odd, spare + n);
    FOR(k, n / 2) {
        Pair t = times((Pair){cos(6.283 * k / n), -sin(6.283 * k / n)}, odd[k]);
        x[k] = plus(even[k], t), x[k + n / 2] = minus(even[k], t);
    }
}

KERNEL void stockham(int n, Pair *from, Pair *to, const Pair *w) {
    for (int l = n / 2, m = 1; l; l /= 2, m *= 2) {
        FOR(j, l)
            FOR(k, m) {
                Pair a = from[k + j * m], b = from[k + (j + l) * m];
                to[k + 2 * j * m] = plus(a, b);
                to[k + (2 * j + 1) * m] = times(w[j * m], minus(a, b));
            }
        SWAP(from, to);
    }
}

KERNEL void constant_geometry(int n, Pair *from, Pair *to, const Pair *w) {
    for (int s = 0; 1 << s < n; s++) {
        FOR(i, n / 2) {
            Pair a = from[i], b = from[i + n / 2];
            to[2 * i] = plus(a, b);
            to[2 * i + 1] = times(minus(a, b), w[i >> s << s]);
        }
        SWAP(from, to);
    }
}

KERNEL void flat_stage(int n, Pair *x, const Pair *w) {
    for (int bit = 1; bit < n; bit <<= 1)
        FOR(i, n)
            if (!(i & bit)) {
                Pair t = times(x[i | bit], w[(i & (bit - 1)) * (n / bit / 2)]);
                x[i | bit] = minus(x[i], t);
                x[i] = plus(x[i], t);
            }
}

static inline void four_point(Pair *v) {
    Pair s = plus(v[0], v[2]), d = minus(v[0], v[2]), t = plus(v[1], v[3]), e = minus(v[1], v[3]),
         r = {e.im, -e.re};
    v[0] = plus(s, t), v[1] = plus(d, r), v[2] = minus(s, t), v[3] = minus(d, r);
}

KERNEL void radix_four(int n, Pair *x, const Pair *w) {
    for (int q = 1; 4 * q <= n; q *= 4)
        for (int at = 0; at < n; at += 4 * q)
            FOR(k, q) {
                Pair *p = x + at + k;
                int t = k * (n / q / 4);
                Pair v[4] = {p[0], times(p[q], w[t]), times(p[2 * q], w[2 * t]),
                             times(p[3 * q], w[3 * t])};
                four_point(v);
                p[0] = v[0], p[q] = v[1], p[2 * q] = v[2], p[3 * q] = v[3];
            }
}

KERNEL void radix_three(int groups, int run, const Pair *in, Pair *out, const Pair *w) {
    FOR(g, groups)
        FOR(i, run) {
            const Pair *p = in + g * run + i;
            Pair a = p[0], b = p[groups * run], c = p[2 * groups * run], s = plus(b, c),
                 d = minus(b, c);
            Pair mid = {a.re - s.re / 2, a.im - s.im / 2}, side = {.866f * d.im, -.866f * d.re},
                 *o = out + 3 * g * run + i;
            o[0] = plus(a, s), o[run] = times(plus(mid, side), w[g]),
            o[2 * run] = times(minus(mid, side), w[2 * g]);
        }
}

KERNEL void radix_five(int m, Pair *x, const Pair *w) {
    for (Pair *end = x + m; x != end; x++, w += 4) {
        Pair a = x[0], b = times(x[m], w[0]), c = times(x[2 * m], w[1]), d = times(x[3 * m], w[2]),
             e = times(x[4 * m], w[3]);
        Pair s = plus(b, e), t = plus(c, d), u = minus(b, e), v = minus(c, d);
        Pair near = {a.re + .309 * s.re - .809 * t.re, a.im + .309 * s.im - .809 * t.im},
             far = {a.re - .809 * s.re + .309 * t.re, a.im - .809 * s.im + .309 * t.im};
        Pair one = {.951 * u.im + .588 * v.im, -.951 * u.re - .588 * v.re},
             two = {.588 * u.im - .951 * v.im, .951 * v.re - .588 * u.re};
        x[0] = plus(a, plus(s, t)), x[m] = plus(near, one), x[4 * m] = minus(near, one),
        x[2 * m] = plus(far, two), x[3 * m] = minus(far, two);
    }
}

static void split_radix(int n, int step, const Pair *in, Pair *out, const Pair *w) {
    if (n <= 2) {
        out[0] = n == 1 ? in[0] : plus(in[0], in[step]);
        if (n == 2)
            out[1] = minus(in[0], in[step]);
        return;
    }
    int q = n / 4;
    split_radix(2 * q, 2 * step, in, out, w);
    split_radix(q, 4 * step, in + step, out + 2 * q, w);
    split_radix(q, 4 * step, in + 3 * step, out + 3 * q, w);
    FOR(k, q) {
        Pair a = times(out[k + 2 * q], w[k * step]), b = times(out[k + 3 * q], w[3 * k * step]),
             s = plus(a, b), d = {a.im - b.im, b.re - a.re};
        out[k + 2 * q] = minus(out[k], s), out[k] = plus(out[k], s);
        out[k + 3 * q] = minus(out[k + q], d), out[k + q] = plus(out[k + q], d);
    }
}

static void any_radix(int n, int step, const Pair *in, Pair *out, const Pair *w, int total) {
    int radix = 2;
    if (n == 1) {
        *out = *in;
        return;
    }
    while (n % radix)
        radix++;
    int m = n / radix;
    FOR(r, radix)
        any_radix(m, step * radix, in + r * step, out + r * m, w, total);
    FOR(k, m) {
        Pair column[16];
        FOR(r, radix)
            column[r] = out[k + r * m];
        FOR(j, radix) {
            Pair sum = {0, 0};
            FOR(r, radix)
                sum = plus(sum, times(column[r], w[r * (k + j * m) * step % total]));
            out[k + j * m] = sum;
        }
    }
}

KERNEL void fixed_point(int n, short *re, short *im, const short *sine) {
    for (int half = 1, shift = 9; half < n; half <<= 1, shift--)
        FOR(m, half) {
            int c = sine[(m << shift) + 256], s = -sine[m << shift];
            for (int i = m; i < n; i += 2 * half) {
                int j = i + half, u = (c * re[j] - s * im[j] + 16384) >> 16,
                    v = (c * im[j] + s * re[j] + 16384) >> 16, a = re[i] >> 1, b = im[i] >> 1;
                re[j] = a - u, im[j] = b - v, re[i] = a + u, im[i] = b + v;
            }
        }
}

KERNEL void in_lanes(int n, Lanes *re, Lanes *im, const Lanes *c, const Lanes *s) {
    for (int half = n / 2; half; c += half, s += half, half /= 2)
        for (int at = 0; at < n; at += 2 * half)
            FOR(k, half) {
                int i = at + k, j = i + half;
                Lanes u = re[i] - re[j], v = im[i] - im[j];
                re[i] += re[j], im[i] += im[j];
                re[j] = u * c[k] - v * s[k], im[j] = u * s[k] + v * c[k];
            }
}

KERNEL void real_halves(int n, const Pair *z, Pair *out, const Pair *w) {
    for (int k = 1; k <= n / 2; k++) {
        Pair mirror = {z[n - k].re, -z[n - k].im}, even = plus(z[k], mirror),
             odd = times(minus(z[k], mirror), w[k]);
        out[k] = (Pair){(even.re + odd.re) / 2, (even.im + odd.im) / 2};
        out[n - k] = (Pair){(even.re - odd.re) / 2, (odd.im - even.im) / 2};
    }
}

KERNEL void hartley(int n, F *x, int step, const F *c, const F *s) {
    for (int half = 4; half < n; half *= 2)
        for (int k = 1; k < half / 2; k++)
            for (int at = 0; at < n; at += 2 * half) {
                F *a = x + (at + k) * step, *b = x + (at + half - k) * step, *p = a + half * step,
                  *q = b + half * step;
                F u = *p * c[k * n / half] + *q * s[k * n / half],
                  v = *p * s[k * n / half] - *q * c[k * n / half];
                *p = *a - u, *a += u, *q = *b - v, *b += v;
            }
}

KERNEL void small_transforms(int n, const Pair *in, Pair *out) {
    FOR(i, n / 4) {
        Pair v[4] = {in[i], in[i + n / 4], in[i + n / 2], in[i + 3 * n / 4]};
        four_point(v);
        out[4 * i] = v[0], out[4 * i + 1] = v[1], out[4 * i + 2] = v[2], out[4 * i + 3] = v[3];
    }
}

KERNEL void columns(int n, Pair (*x)[FIXED], const Pair *w) {
    for (int half = n / 2; half; half /= 2)
        for (int at = 0; at < n; at += 2 * half)
            FOR(k, half)
                FOR(c, FIXED) {
                    Pair a = x[at + k][c], b = x[at + k + half][c];
                    x[at + k][c] = plus(a, b),
                           x[at + k + half][c] = times(minus(a, b), w[k * n / half]);
                }
}

KERNEL void by_definition(int n, const F *re, const F *im, Pair *out) {
    FOR(k, n) {
        Pair sum = {0, 0};
        FOR(t, n) {
            F angle = 6.283 * t * k / n;
            sum.re += re[t] * cos(angle) + im[t] * sin(angle);
            sum.im += im[t] * cos(angle) - re[t] * sin(angle);
        }
        out[k] = sum;
    }
}

KERNEL void by_table(int n, const Complex *in, Complex *out, const Complex *w) {
    FOR(k, n) {
        out[k] = 0;
        for (int t = 0, at = 0; t < n; t++) {
            out[k] += in[t] * w[at];
            if ((at += k) >= n)
                at -= n;
        }
    }
}

KERNEL void reversed_counter(int n, Pair *x) {
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n >> 1;
        for (; j & bit; bit >>= 1)
            j ^= bit;
        j ^= bit;
        if (i < j)
            SWAP(x[i], x[j]);
    }
}

KERNEL void carried_down(int n, F *re, F *im) {
    for (int i = 0, j = 0; i < n - 1; i++) {
        if (i < j) {
            SWAP(re[i], re[j]);
            SWAP(im[i], im[j]);
        }
        int k = n / 2;
        while (k <= j)
            j -= k, k /= 2;
        j += k;
    }
}

KERNEL void bit_by_bit(int n, const Pair *in, Pair *out) {
    FOR(i, n) {
        int r = 0;
        for (int b = 1, v = i; b < n; b *= 2, v >>= 1)
            r = r << 1 | (v & 1);
        out[r] = in[i];
    }
}

KERNEL void swapped_bit_by_bit(int bits, F *re, F *im) {
    FOR(i, 1 << bits) {
        int r = 0;
        FOR(b, bits)
            if (i & 1 << b)
                r |= 1 << (bits - 1 - b);
        if (r > i) {
            SWAP(re[i], re[r]);
            SWAP(im[i], im[r]);
        }
    }
}

int main(void) {
    prepare();
    int n = LENGTH / 2;
    Pair *x = PAIRS(X), *y = PAIRS(Z), *w = PAIRS(W);
    CASE("in time", in_time(n, X, Z, Y, W));
    CASE("in frequency", in_frequency(n, x, w));
    CASE("twiddle outside", twiddle_outside(n, X));
    CASE("running twiddle", running_twiddle(n, (Complex *)X));
    CASE("in time/fresh twiddle", fresh_twiddle(n, X, Z));
    CASE("recursive", recursive(n, 1, (Complex *)X, (Complex *)Z));
    CASE("even and odd", even_and_odd(n, x, y));
    CASE("Stockham", stockham(n, x, y, w));
    CASE("constant geometry", constant_geometry(n, x, y, w));
    CASE("flat stage", flat_stage(n, x, w));
    CASE("radix 4", radix_four(256, x, w));
    CASE("radix 3", radix_three(TAPS, SIDE, x, y, w));
    CASE("radix 5", radix_five(n, x, w));
    CASE("split radix", split_radix(n, 1, x, y, w));
    CASE("any radix", any_radix(TAPS * 35, 1, x, y, w, TAPS * 35));
    CASE("any radix/odd", any_radix(STEP * 539, 1, x, y, w, STEP * 539));
    CASE("fixed point", fixed_point(n, (short *)P, (short *)R, (short *)Q));
    CASE("lanes", in_lanes(n, (Lanes *)X, (Lanes *)Z, (Lanes *)Y, (Lanes *)W));
    CASE("real halves", real_halves(n, x, y, w));
    CASE("Hartley", hartley(n, X, STEP, Y, W));
    CASE("small transforms", small_transforms(4 * n, x, y));
    CASE("in frequency/columns", columns(TAPS, (void *)X, w));
    CASE("definition", by_definition(SIDE, X, Y, y));
    CASE("table", by_table(SIDE, (Complex *)X, (Complex *)Z, (Complex *)W));
    CASE("reversed counter", reversed_counter(n, x));
    CASE("carried down", carried_down(n, X, Z));
    CASE("bit by bit", bit_by_bit(n, x, y));
    CASE("bit by bit/swapped", swapped_bit_by_bit(7 + SCALE, X, Z));
}
