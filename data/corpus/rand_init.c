// Arrays filled with pseudo-random numbers.
#define CLASS "RandInit"
#include "corpus.h"

static uint32_t state = 1;
static uint64_t wide[4] = {1, 2, 3, 4};

static inline uint32_t congruential(void) { return state = state * 69069u + 1; }

KERNEL void local_seed(int n, unsigned seed, T *out) {
    while (n--) {
        seed = seed * 1103515245 + 12345;
        *out++ = seed >> 16 & 0x7fff;
    }
}

KERNEL int lehmer(void) { return state = (uint64_t)state * 48271 % 2147483647; }

KERNEL void small_modulus(int n, int seed, int *out) {
    FOR(i, n)
        out[i] = seed = (seed * 133 + 81) % 8095;
}

KERNEL F schrage(long *seed) {
    long high = *seed / 127773;
    *seed = 16807 * (*seed - high * 127773) - 2836 * high;
    if (*seed < 0)
        *seed += 2147483647;
    return *seed / 2147483647.;
}

static inline uint32_t xorshift(uint32_t *s) {
    *s ^= *s << 13, *s ^= *s >> 17;
    return *s ^= *s << 5;
}

static inline uint64_t rotated(uint64_t v, int by) { return v << by | v >> (64 - by); }

KERNEL uint64_t four_words(uint64_t *s) {
    uint64_t out = rotated(s[1] * 5, 7) * 9, t = s[1] << 17;
    s[2] ^= s[0], s[3] ^= s[1], s[1] ^= s[2], s[0] ^= s[3], s[2] ^= t;
    s[3] = rotated(s[3], 45);
    return out;
}

static inline uint64_t mixed(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

KERNEL uint32_t permuted(uint64_t *s) {
    uint64_t old = *s;
    *s = old * 6364136223846793005 + 1442695040888963407;
    uint32_t bits = (old >> 18 ^ old) >> 27, by = old >> 59;
    return bits >> by | bits << (-by & 31);
}

typedef struct {
    uint32_t words[97];
    int used;
} Twister;

KERNEL uint32_t twisted(Twister *t) {
    if (t->used >= 97) {
        FOR(i, 97) {
            uint32_t y = (t->words[i] & 0x80000000) | (t->words[(i + 1) % 97] & 0x7fffffff);
            t->words[i] = t->words[(i + 33) % 97] ^ y >> 1 ^ (y & 1 ? 0x9908b0df : 0);
        }
        t->used = 0;
    }
    uint32_t y = t->words[t->used++];
    y ^= y >> 11, y ^= y << 7 & 0x9d2c5680, y ^= y << 15 & 0xefc60000;
    return y ^ y >> 18;
}

KERNEL void twisted_block(int n, uint32_t *w) {
    FOR(i, n) {
        uint32_t y = (w[i] & 0xffff0000) | (w[i + 1] & 0xffff);
        w[i] = w[i + 61] ^ y >> 1 ^ (-(y & 1) & 0xa1b2c3d5);
    }
}

KERNEL void seed_table(int n, uint32_t *w) {
    for (int i = 1; i < n; i++)
        w[i] = 1812433253u * (w[i - 1] ^ w[i - 1] >> 30) + i;
}

KERNEL void lagged(int n, uint32_t *table, F *out) {
    int near = 23, far = 54;
    FOR(i, n) {
        out[i] = (table[far] += table[near]) / 4294967296.;
        if (--near < 0)
            near = 54;
        if (--far < 0)
            far = 54;
    }
}

KERNEL void with_carry(int n, uint32_t z, uint32_t w, T *out) {
    FOR(i, n) {
        z = 36969 * (z & 65535) + (z >> 16), w = 18000 * (w & 65535) + (w >> 16);
        out[i] = ((z << 16) + w) % 1000;
    }
}

KERNEL void shift_register(int n, unsigned bits, unsigned char *out) {
    FOR(i, n) {
        bits = bits >> 1 | ((bits ^ bits >> 2 ^ bits >> 3 ^ bits >> 5) & 1) << 15;
        out[i] = bits & 1;
    }
}

KERNEL void three_moduli(int n, int a, int b, int c, F *out) {
    FOR(i, n) {
        a = 171 * a % 30269, b = 172 * b % 30307, c = 170 * c % 30323;
        F sum = a / 30269. + b / 30307. + c / 30323.;
        out[i] = sum - (int)sum;
    }
}

KERNEL void box_muller(int n, F *out) {
    for (int i = 0; i < n; i += 2) {
        F radius = sqrt(-2 * log((rand() + 1.) / RAND_MAX)), angle = 6.283 * rand() / RAND_MAX;
        out[i] = radius * cos(angle), out[i + 1] = radius * sin(angle);
    }
}

KERNEL void polar(int n, F *out) {
    FOR(i, n) {
        F u, v, s;
        do {
            u = xorshift(&state) / 2147483648. - 1, v = xorshift(&state) / 2147483648. - 1;
            s = u * u + v * v;
        } while (s >= 1);
        out[i] = u * sqrt(-2 * log(s) / s);
    }
}

KERNEL void sum_of_twelve(int n, F *out) {
    FOR(i, n) {
        F sum = -6;
        FOR(k, 12)
            sum += congruential() / 4294967296.;
        out[i] = sum;
    }
}

typedef struct {
    F (*draw)(long *);
    long seed;
} Source;

KERNEL void through_pointer(int n, Source *source, F low, F high, F *out) {
    FOR(i, n)
        out[i] = low + (high - low) * source->draw(&source->seed);
}

KERNEL void in_lanes(int n, uint32_t *out) {
    typedef uint32_t Words __attribute__((vector_size(16), aligned(4)));
    Words s = {1, 2, 3, 4};
    for (int i = 0; i < n; i += 4) {
        s ^= s << 13, s ^= s >> 17, s ^= s << 5;
        *(Words *)(out + i) = s;
    }
}

int main(void) {
    prepare();
    int n = LENGTH;
    long seed = 5;
    unsigned own = 1;
    static Twister twister = {{1, 2, 3}, 97};
    static Source source = {0, 9};
    source.draw = STEP ? schrage : 0;
    CASE("library", FOR(i, n) A[i] = rand() % 100);
    CASE("library/scaled", FOR(i, n) X[i] = (F)rand() / RAND_MAX - .5);
    CASE("library/plain", FOR(i, n) P[i] = rand());
    CASE("library matrices", FOR(i, SIDE) FOR(j, SIDE) RA[i][j] = 9 * drand48(),
         RB[i][j] = 9 * drand48());
    CASE("library complex", FOR(i, n) PAIRS(X)[i] = (Pair){random() & 1 ? 1 : -1, 0});
    CASE("library with a seed", FOR(i, n) TEXT[i] = 'a' + rand_r(&own) % 26);
    CASE("congruential", FOR(i, n) X[i] = (congruential() >> 8) / 16777216.f);
    CASE("congruential/matrix",
         FOR(i, SIDE) FOR(j, WIDTH) A[i * WIDTH + j] = (congruential() >> 16) % 10);
    CASE("congruential/local", local_seed(n, P[0], A));
    CASE("Lehmer", FOR(i, n) P[i] = lehmer() % n);
    CASE("small modulus", small_modulus(n, P[0], R));
    CASE("Schrage", FOR(i, n) X[i] = schrage(&seed));
    CASE("xorshift", FOR(i, n) P[i] = xorshift(&state));
    CASE("xorshift/bytes", FOR(i, n) BYTES[i] = xorshift(&state) >> 24);
    CASE("four words", FOR(i, n) X[i] = (four_words(wide) >> 11) * 0x1p-53);
    CASE("mixed counter", FOR(i, n) P[i] = mixed(wide[0] += 0x9e3779b97f4a7c15));
    CASE("mixed counter/index", FOR(i, n) X[i] = mixed(i + seed) * 0x1p-64);
    CASE("permuted", FOR(i, n) A[i] = permuted(wide) % 1000);
    CASE("twister", FOR(i, n) X[i] = twisted(&twister) / 4294967296.);
    CASE("twister/block", twisted_block(n, (uint32_t *)P));
    CASE("seed table", seed_table(n, (uint32_t *)P));
    CASE("lagged", lagged(n, (uint32_t *)P, X));
    CASE("with carry", with_carry(n, P[0] + 1, P[1] + 1, A));
    CASE("shift register", shift_register(n, P[0] + 1, BYTES));
    CASE("three moduli", three_moduli(n, P[0] + 1, 2, 3, X));
    CASE("Box-Muller", box_muller(n, X));
    CASE("polar", polar(n, X));
    CASE("sum of twelve", sum_of_twelve(n, X));
    CASE("Schrage/through a pointer", through_pointer(n, &source, Y[0], Z[0], X));
    CASE("xorshift/lanes", in_lanes(n, (uint32_t *)P));
}
