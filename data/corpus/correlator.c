// How alike two signals are, at one lag or at many.
#define CLASS "Correlator"
#include "corpus.h"

KERNEL void lags(int n, int most, const T *x, const T *y, T *r) {
    FOR(lag, most) {
        T sum = 0;
        FOR(i, n)
            sum += x[i] * y[i + lag];
        r[lag] = sum;
    }
}

KERNEL void shrinking(int n, int most, const T *x, const T *y, T *r) {
    FOR(lag, most) {
        r[lag] = 0;
        FOR(i, n - lag)
            r[lag] += x[i + lag] * y[i];
    }
}

KERNEL void both_ways(int n, int most, const T *x, const T *y, T *r) {
    for (int lag = -most; lag <= most; lag++) {
        T sum = 0;
        FOR(i, n) {
            int j = i + lag;
            if (j >= 0 && j < n)
                sum += x[i] * y[j];
        }
        r[lag + most] = sum;
    }
}

KERNEL void overlap(int n, const T *x, const T *y, T *r) {
    for (int lag = 1 - n; lag < n; lag++) {
        T sum = 0;
        for (int i = lag > 0 ? lag : 0; i < least(n, n + lag); i++)
            sum += x[i] * y[i - lag];
        *r++ = sum;
    }
}

KERNEL void with_itself(int n, int most, const T *x, T *r) {
    for (int lag = most; lag--;) {
        T sum = 0;
        for (int i = lag; i < n; i++)
            sum += x[i] * x[i - lag];
        r[lag] = sum;
    }
}

KERNEL void all_lags_at_once(int n, int most, const T *x, const T *y, T *r) {
    FOR(i, n)
        FOR(lag, most)
            r[lag] += x[i] * y[i + lag];
}

KERNEL void circular(int n, const T *x, const T *y, T *r) {
    FOR(lag, n) {
        T sum = 0;
        FOR(i, n)
            sum += x[i] * y[(i + lag) % n];
        r[lag] = sum;
    }
}

KERNEL void conjugate(int n, int most, const Pair *x, const Pair *y, Pair *r) {
    FOR(lag, most) {
        Pair sum = {0, 0};
        FOR(i, n)
            sum = plus(sum, times(x[i + lag], (Pair){y[i].re, -y[i].im}));
        r[lag] = sum;
    }
}

KERNEL void preamble(int n, int size, const Pair *x, const Pair *known, F *power) {
    FOR(at, n) {
        F re = 0, im = 0;
        FOR(k, size) {
            re += x[at + k].re * known[k].re + x[at + k].im * known[k].im;
            im += x[at + k].im * known[k].re - x[at + k].re * known[k].im;
        }
        power[at] = re * re + im * im;
    }
}

KERNEL void delayed(int n, int size, int delay, const Pair *x, Pair *r) {
    FOR(at, n) {
        Pair sum = {0, 0};
        FOR(k, size)
            sum = plus(sum, times((Pair){x[at + k].re, -x[at + k].im}, x[at + k + delay]));
        r[at] = sum;
    }
}

KERNEL int best_lag(int n, int most, const T *x, const T *y) {
    int best = 0;
    T peak = 0;
    FOR(lag, most) {
        T sum = 0;
        for (const T *a = x, *b = y + lag; a < x + n;)
            sum += *a++ * *b++;
        if (sum > peak)
            peak = sum, best = lag;
    }
    return best;
}

KERNEL void normalised(int n, int size, const F *x, const F *pattern, F *r) {
    FOR(at, n) {
        F cross = 0, energy = 0;
        FOR(k, size)
            cross += x[at + k] * pattern[k], energy += x[at + k] * x[at + k];
        r[at] = cross / sqrt(energy);
    }
}

KERNEL F pearson_sums(int n, const F *x, const F *y) {
    F sx = 0, sy = 0, xx = 0, yy = 0, xy = 0;
    FOR(i, n)
        sx += x[i], sy += y[i], xx += x[i] * x[i], yy += y[i] * y[i], xy += x[i] * y[i];
    return (n * xy - sx * sy) / sqrt((n * xx - sx * sx) * (n * yy - sy * sy));
}

KERNEL F pearson_centred(int n, const F *x, F mx, const F *y, F my) {
    F xx = 0, yy = 0, xy = 0;
    FOR(i, n) {
        F a = x[i] - mx, b = y[i] - my;
        xx += a * a, yy += b * b, xy += a * b;
    }
    return xy / sqrt(xx * yy);
}

KERNEL F covariance(int n, const F *x, F mx, const F *y, F my, int step) {
    F sum = 0;
    FOR(i, n)
        sum += (x[i * step] - mx) * (y[i * step] - my);
    return sum / (n - 1);
}

KERNEL F online_covariance(int n, const F *x, const F *y) {
    F mx = 0, my = 0, moment = 0;
    FOR(i, n) {
        F dx = x[i] - mx;
        mx += dx / (i + 1), my += (y[i] - my) / (i + 1);
        moment += dx * (y[i] - my);
    }
    return moment / n;
}

KERNEL F cosine(int n, const F *x, const F *y) {
    F xx = 0, yy = 0, xy = 0;
    for (; n--; x++, y++)
        xx += *x * *x, yy += *y * *y, xy += *x * *y;
    return xy / sqrt(xx * yy);
}

KERNEL void autocovariance(int n, int most, const F *x, F mean, F *r) {
    FOR(lag, most) {
        F sum = 0;
        FOR(i, n - lag)
            sum += (x[i] - mean) * (x[i + lag] - mean);
        r[lag] = sum / n;
    }
}

KERNEL F one_lag(int n, const F *x, F mean) {
    F top = 0, bottom = 0;
    for (int i = 1; i < n; i++)
        top += (x[i] - mean) * (x[i - 1] - mean), bottom += (x[i] - mean) * (x[i] - mean);
    return top / bottom;
}

KERNEL void fixed_point(int n, int most, int shift, const short *x, int *r) {
    FOR(lag, most) {
        int sum = 0;
        FOR(i, n - lag)
            sum += x[i] * x[i + lag] >> shift;
        r[lag] = sum;
    }
}

KERNEL void unrolled(int n, int most, const T *x, const T *y, T *r) {
    for (int lag = 0; lag < most; lag += 2) {
        T first = 0, second = 0;
        for (int i = 0; i < n; i += 2) {
            first += x[i] * y[i + lag] + x[i + 1] * y[i + lag + 1];
            second += x[i] * y[i + lag + 1] + x[i + 1] * y[i + lag + 2];
        }
        r[lag] = first, r[lag + 1] = second;
    }
}

KERNEL void in_lanes(int n, int most, const F *x, const F *y, F *r) {
    FOR(lag, most) {
        Lanes sum = {0};
        for (int i = 0; i < n; i += 4)
            sum += *(Lanes *)(x + i) * *(Lanes *)(y + i + lag);
        r[lag] = sum[0] + sum[1] + sum[2] + sum[3];
    }
}

KERNEL void template_match(int side, int size, const F *image, const F *patch, F *score) {
    FOR(y, side - size)
        FOR(x, side - size) {
            F cross = 0, energy = 0;
            FOR(v, size)
                FOR(u, size) {
                    F pixel = image[(y + v) * side + x + u];
                    cross += pixel * patch[v * size + u], energy += pixel * pixel;
                }
            score[y * side + x] = cross / sqrt(energy);
        }
}

int main(void) {
    prepare();
    int n = LENGTH, most = TAPS;
    CASE("lags", lags(n, most, A, B, C));
    CASE("lags/many", lags(n / 4, n / 4, A, B, C));
    CASE("shrinking", shrinking(n, most, A, B, C));
    CASE("shrinking/all", shrinking(n / 8, n / 8, A, B, C));
    CASE("both ways", both_ways(n, most, A, B, C));
    CASE("both ways/all", both_ways(n / 8, n / 8 - 1, A, B, C));
    CASE("overlap", overlap(n / 8, A, B, C));
    CASE("with itself", with_itself(n, most, A, C));
    CASE("all lags at once", all_lags_at_once(n, most, A, B, C));
    CASE("all lags at once/itself", all_lags_at_once(n, most, A, A, C));
    CASE("circular", circular(n / 8, A, B, C));
    CASE("conjugate", conjugate(n, most, PAIRS(X), PAIRS(Y), PAIRS(Z)));
    CASE("preamble", preamble(n, most, PAIRS(X), PAIRS(Y), Z));
    CASE("delayed", delayed(n, most, SIDE, PAIRS(X), PAIRS(Z)));
    CASE("best lag", sink = best_lag(n, most, A, B));
    CASE("best lag/short pattern", sink = best_lag(most, n, B, A));
    CASE("normalised", normalised(n, most, X, Y, Z));
    CASE("Pearson sums", sink = pearson_sums(n, X, Y));
    CASE("Pearson centred", sink = pearson_centred(n, X, Z[0], Y, W[0]));
    CASE("covariance", sink = covariance(n, X, Z[0], Y, W[0], STEP));
    CASE("online covariance", sink = online_covariance(n, X, Y));
    CASE("cosine", sink = cosine(n, X, Y));
    CASE("autocovariance", autocovariance(n, most, X, W[0], Z));
    CASE("one lag", sink = one_lag(n, X, W[0]));
    CASE("with itself/fixed point", fixed_point(n, most, STEP, (short *)P, R));
    CASE("unrolled", unrolled(n, most, A, B, C));
    CASE("lanes", in_lanes(n, most, X, Y, Z));
    CASE("template", template_match(SIDE, 6, X, Y, Z));
}
