// Kernels as signal-processing libraries write them: state and arrays as members of one struct,
// fixed point, short blocks, ramps at the ends, and several results at once.
#include "corpus.h"

typedef struct {
    int at, taps;
    T weights[FIXED], line[FIXED], out[1024];
} Channel;
typedef struct {
    T left[FIXED * FIXED], right[FIXED * FIXED], result[FIXED * FIXED];
} Frame;
typedef struct {
    F value[4096], in[256], out[256];
    int column[4096];
} Packed;

static inline int32_t upper(int32_t sum, int32_t a, int32_t b) {
    return (int32_t)((((int64_t)sum << 32) + (int64_t)a * b + (1u << 31)) >> 32);
}
static inline int16_t narrow(int64_t v) { return v > 32767 ? 32767 : v < -32768 ? -32768 : v; }

KERNEL void member_ring(Channel *c, int n, const T *x) {
    FOR(i, n) {
        T sum = 0;
        c->line[c->at = (c->at + 1) & (FIXED - 1)] = x[i];
        FOR(k, FIXED)
            sum += c->weights[k] * c->line[(c->at - k) & (FIXED - 1)];
        c->out[i] = sum;
    }
}

KERNEL void queued(int n, int taps, int factor, const T *x, const T *h, T *queue, T *y) {
    T *back = queue + taps - 1;
    FOR(i, n / factor) {
        FOR(k, factor)
            *back++ = *x++;
        T sum = 0;
        FOR(k, taps)
            sum += queue[k] * h[k];
        queue += factor, *y++ = sum;
    }
}

KERNEL void short_block(int n, int taps, const T *x, const T *h, T *y) {
    FOR(i, n) {
        T sum = 0;
        FOR(k, taps)
            sum += x[i + k] * h[k];
        y[i] = sum / 4;
    }
}

KERNEL void four_sums(int n, int length, int direction, const T *x, const T *h, T *y) {
    for (int i = 0; i + 3 < n; i += 4) {
        T s0 = 0, s1 = 0, s2 = 0, s3 = 0, a = x[i], b = x[i + 1], c = x[i + 2];
        FOR(k, length) {
            T d = x[i + k + 3], w = direction > 0 ? h[k] : h[length - 1 - k];
            s0 += a * w, s1 += b * w, s2 += c * w, s3 += d * w;
            a = b, b = c, c = d;
        }
        y[i] = s0, y[i + 1] = s1, y[i + 2] = s2, y[i + 3] = s3;
    }
}

KERNEL void ramps(int n, const int32_t *x, const int32_t *other, int32_t *y) {
    for (int length = 4; length <= n; length++) {
        const int32_t *p = x, *q = other + n - length;
        int32_t sum = 0;
        for (int left = length / 4; left; left--, p += 4, q += 4)
            FOR(lane, 4)
                sum = upper(sum, p[lane], q[lane]);
        *y++ = sum * 2;
    }
}

KERNEL void rounded_taps(int n, int taps, const int32_t *x, const int32_t *h, int32_t *y) {
    FOR(i, n) {
        int32_t sum = 0;
        FOR(k, taps)
            sum = upper(sum, x[i + taps - k], h[k]);
        y[i] = sum;
    }
}

KERNEL void rounded_biquad(int n, const int32_t *c, const int32_t *x, int32_t *y) {
    int32_t b0 = c[0], b1 = c[1], a1 = c[2], a2 = c[3], x1 = 0, y1 = 0, y2 = 0;
    FOR(i, n) {
        int32_t sum = upper(upper(upper(upper(0, b0, x[i]), b1, x1), a1, y1), a2, y2);
        x1 = x[i], y2 = y1, y[i] = y1 = sum << 1;
    }
}

KERNEL void wide_biquad(int n, const int32_t *c, int32_t *state, const int16_t *x, int16_t *y) {
    FOR(i, n) {
        int32_t out = state[0] + (int32_t)((int64_t)c[0] * x[i] >> 16);
        state[0] = state[1] + (int32_t)(((int64_t)c[1] * x[i] - (int64_t)c[3] * out) >> 32);
        state[1] = (int32_t)(((int64_t)c[2] * x[i] - (int64_t)c[4] * out) >> 32);
        y[i] = narrow(out);
    }
}

KERNEL void saturated_pole(int n, int16_t pole, const int16_t *x, int16_t *y) {
    int16_t last = 0;
    FOR(i, n)
        y[i] = last = narrow(x[i] + ((pole * last + 16384) >> 15));
}

KERNEL void member_product(Frame *f) {
    FOR(i, FIXED)
        FOR(j, FIXED) {
            T sum = 0;
            FOR(k, FIXED)
                sum += f->left[i * FIXED + k] * f->right[k * FIXED + j];
            f->result[i * FIXED + j] = sum;
        }
}

KERNEL void member_tiles(Frame *f) {
    for (int top = 0; top < FIXED; top += 16)
        for (int first = 0; first < FIXED; first += 16)
            FOR(i, FIXED)
                for (int k = top; k < top + 16; k++)
                    for (int j = first; j < first + 16; j++)
                        f->result[i * FIXED + j] +=
                            f->left[i * FIXED + k] * f->right[k * FIXED + j];
}

KERNEL void member_rows(Packed *m, int n, int width) {
    FOR(i, n) {
        F sum = 0;
        FOR(k, width)
            sum += m->value[i * width + k] * m->in[m->column[i * width + k] & 255];
        m->out[i] = sum;
    }
}

KERNEL void clamped_band(int n, int half, const T *band, const T *x, int step, T *y) {
    FOR(i, n) {
        int first = i > half ? i - half : 0, at = first * step;
        T sum = 0;
        for (int j = first; j < least(n, i + half + 1); j++, at += step)
            sum += band[i * (2 * half + 1) + half + j - i] * x[at];
        y[i] += sum;
    }
}

KERNEL void scaled_stages(int n, int32_t *x, const int32_t *w) {
    for (int half = 1; half < n; half *= 2) {
        for (int start = 0; start < n; start += 2 * half)
            FOR(k, half) {
                int32_t *a = x + 2 * (start + k), *b = a + 2 * half;
                int32_t c = w[k * n / half], s = w[k * n / half + 1];
                int32_t re = (b[0] * c - b[1] * s) >> 14, im = (b[0] * s + b[1] * c) >> 14;
                b[0] = a[0] - re, b[1] = a[1] - im, a[0] += re, a[1] += im;
            }
        FOR(i, 2 * n)
            x[i] = (x[i] + 1) >> 1;
    }
}

KERNEL void listed_swaps(int pairs, const int *table, Pair *x) {
    FOR(i, pairs)
        SWAP(x[table[2 * i]], x[table[2 * i + 1]]);
}

KERNEL void limit(int n, T low, T high, const T *x, T *y) {
    FOR(i, n) {
        if (x[i] < low)
            y[i] = low;
        else if (x[i] > high)
            y[i] = high;
        else
            y[i] = x[i];
    }
}

KERNEL void masked(int n, const F *mask, const F *x, F *y) {
    FOR(i, n)
        if (mask[i] > 0)
            y[i] += x[i] * mask[i];
}

KERNEL void either(int n, const F *x, const F *z, F *y, F *w) {
    FOR(i, n) {
        if (x[i] < z[i] - 1)
            y[i] = x[i] * z[i];
        else
            w[i] = w[i] / 2 - x[i];
    }
}

KERNEL void halves(int n, const T *x, T *y) {
    FOR(i, n)
        y[i] = 3 * x[i] - x[n + i];
}

KERNEL void trailing(int n, const T *x, T *y) {
    for (int i = 0, before = n - 1; i < n; before = i++)
        y[i] = (x[before] + x[i]) / 2;
}

KERNEL void arms(int n, int reach, const F *c, const F *a, F *b) {
    for (int at = reach * n, y = reach; y < n - reach; y++, at += n)
        for (int x = reach; x < n - reach; x++) {
            F across = 0, down = 0;
            FOR(k, 2 * reach + 1)
                across += c[k] * a[at + x + k - reach];
            FOR(k, 2 * reach + 1)
                down += c[k] * a[at + x + (k - reach) * n];
            b[at + x] = across + down;
        }
}

KERNEL F rescaled_norm(int n, const F *x) {
    F unit = 1e-9, squares = 0;
    FOR(i, n) {
        F size = fabs(x[i]), ratio = size > unit ? unit / size : size / unit;
        squares = size > unit ? squares * ratio * ratio + 1 : squares + ratio * ratio;
        unit = size > unit ? size : unit;
    }
    return unit * sqrt(squares);
}

KERNEL F third_moment(int n, F mean, F spread, const F *x) {
    F sum = 0;
    FOR(i, n) {
        F score = (x[i] - mean) / spread;
        sum += score * score * score;
    }
    return sum / n;
}

typedef struct {
    F lags[17], carry;
    int near, far;
} Lagged;

static inline F subtract(Lagged *g) {
    F next = g->lags[g->far] - g->lags[g->near];
    g->lags[g->far] = next += next < 0;
    g->near = g->near ? g->near - 1 : 16, g->far = g->far ? g->far - 1 : 16;
    return next;
}

KERNEL void drawn_in_batches(int n, uint32_t *pool, F *y) {
    for (int i = 0, used = 64; i < n; i++) {
        if (used == 64)
            for (int k = used = 0; k < 64; k++)
                pool[k] = pool[(k + 23) % 64] ^ (pool[k] >> 1) ^ (pool[k] & 1 ? 0x9a3c51e7u : 0);
        uint32_t bits = pool[used++];
        y[i] = (bits ^ (bits >> 13)) / 4294967296.;
    }
}

int main(void) {
    prepare();
    int n = LENGTH, taps = TAPS, one = STEP;
    Frame *frame = (Frame *)A;
#define CLASS "FIR"
    CASE("ring modulo/members", member_ring((Channel *)memset(C, 0, 8), n, A));
    CASE("queued", queued(2 * n, taps, 3 * one, A, B, C, D));
    CASE("forward/short block", short_block(2 * taps, taps + 16, A, B, C));
    CASE("forward/square block", short_block(40 * one, 40 * one, A, B, C));
    CASE("four outputs/short block", four_sums(64 * one, 48 * one, 1, A, B, C));
    CASE("four outputs", four_sums(n, taps, 1, A, B, C));
    CASE("four outputs/mirrored", four_sums(n, taps, -1, A, B, C));
    CASE("direct/rounded", rounded_taps(n, taps, P, Q, R));
#undef CLASS
#define CLASS "Correlator"
    CASE("four lags", four_sums(n / 2, n / 2 + 64, 1, A, B, C));
    CASE("ramps", ramps(n, P, Q, R));
#undef CLASS
#define CLASS "IIR"
    CASE("rounded biquad", rounded_biquad(n, P, Q, R));
    CASE("wide biquad", wide_biquad(n, P, R, (int16_t *)TEXT, (int16_t *)BYTES));
    CASE("saturated pole", saturated_pole(n, 30000 * one, (int16_t *)TEXT, (int16_t *)BYTES));
#undef CLASS
#define CLASS "MatrixMultiply"
    CASE("inner products/members", member_product(frame));
    CASE("tiled/members", member_tiles(frame));
    CASE("band/clamped", clamped_band(n, taps / 2, A, B, one, C));
#undef CLASS
#define CLASS "SpMV"
    CASE("ELLPACK/members", member_rows((Packed *)X, 256, 12 * one));
#undef CLASS
#define CLASS "FFT"
    CASE("scaled stages", scaled_stages(n, P, Q));
    CASE("table/pairs", listed_swaps(n, P, PAIRS(X)));
#undef CLASS
#define CLASS "ZIP"
    CASE("add/members", FOR(i, FIXED * FIXED) frame->result[i] = frame->left[i] + frame->right[i]);
    CASE("limit", limit(n, 200 * one, 800 * one, A, C));
    CASE("masked", masked(n, X, Y, Z));
    CASE("either", either(n, X, Z, Y, W));
    CASE("halves", halves(n, A, C));
#undef CLASS
#define CLASS "Stencil"
    CASE("star/arm by arm", arms(SIDE + 8, 2 + SCALE * one, Y, X, Z));
    CASE("periodic/trailing", trailing(n, A, C));
#undef CLASS
#define CLASS "Reduction"
    CASE("dot/members", T sum = 0; FOR(i, FIXED * FIXED) sum += frame->left[i] * frame->right[i];
         sink = sum);
    CASE("rescaled norm", sink = rescaled_norm(n, X));
    CASE("third moment", sink = third_moment(n, Y[0], Z[0], X));
#undef CLASS
#define CLASS "RandInit"
    static Lagged lagged = {{.3, .7, .1, .9, .45, .2, .85}, 0, 4, 16};
    CASE("lagged/reals", FOR(i, n) X[i] = subtract(hidden(&lagged)));
    CASE("batches", drawn_in_batches(n, (uint32_t *)P, X));
}
