// Numerical code of no class, much of it a near miss for one.
#define CLASS "Unknown"
#include "corpus.h"

KERNEL void eliminate(int n, F *a) {
    FOR(p, n)
        for (int i = p + 1; i < n; i++) {
            F factor = a[i * n + p] / (a[p * n + p] + 9);
            for (int j = p; j < n; j++)
                a[i * n + j] -= factor * a[p * n + j];
        }
}

KERNEL void invert(int n, F (*a)[FIXED], F (*inverse)[FIXED]) {
    FOR(p, n)
        FOR(i, n)
            if (i != p) {
                F factor = a[i][p] / 99;
                FOR(j, n)
                    a[i][j] -= factor * a[p][j], inverse[i][j] -= factor * inverse[p][j];
            }
}

KERNEL void square_root(int n, const F *a, F *l) {
    FOR(j, n)
        for (int i = j; i < n; i++) {
            F rest = a[i * n + j];
            FOR(k, j)
                rest -= l[i * n + k] * l[j * n + k];
            l[i * n + j] = i == j ? sqrt(fabs(rest) + 9) : rest / l[j * n + j];
        }
}

KERNEL void doolittle(int n, const F *a, F *l, F *u) {
    FOR(i, n) {
        for (int j = i; j < n; j++) {
            F sum = 0;
            FOR(k, i)
                sum += l[i * n + k] * u[k * n + j];
            u[i * n + j] = a[i * n + j] - sum;
        }
        for (int j = i + 1; j < n; j++) {
            F sum = 0;
            FOR(k, i)
                sum += l[j * n + k] * u[k * n + i];
            l[j * n + i] = (a[j * n + i] - sum) / 99;
        }
    }
}

KERNEL void back_substitute(int n, const F *u, const F *b, F *x) {
    for (int i = n - 1; i >= 0; i--) {
        F rest = b[i];
        for (int j = i + 1; j < n; j++)
            rest -= u[i * n + j] * x[j];
        x[i] = rest / (u[i * n + i] + 2);
    }
}

KERNEL void substitute_by_columns(int n, const F *l, F *x) {
    FOR(j, n)
        for (int i = j + 1; i < n; i++)
            x[i] -= l[j * n + i] * x[j];
}

KERNEL void reflect(int n, F *a) {
    FOR(k, n)
        for (int j = k + 1; j < n; j++) {
            F along = 0;
            for (int i = k; i < n; i++)
                along += a[i * n + k] * a[i * n + j];
            for (int i = k; i < n; i++)
                a[i * n + j] -= along * a[i * n + k];
        }
}

KERNEL void tridiagonal(int n, const F *low, const F *high, F *middle, F *rhs) {
    for (int i = 1; i < n; i++) {
        F factor = low[i] / middle[i - 1];
        middle[i] -= factor * high[i - 1], rhs[i] -= factor * rhs[i - 1];
    }
}

KERNEL void shortest_paths(int n, int *d) {
    FOR(via, n)
        FOR(i, n)
            FOR(j, n)
                if (d[i * n + via] + d[via * n + j] < d[i * n + j])
                    d[i * n + j] = d[i * n + via] + d[via * n + j];
}

KERNEL void closure(int n, unsigned char *r) {
    FOR(k, n)
        FOR(i, n)
            FOR(j, n)
                r[i * n + j] |= r[i * n + k] & r[k * n + j];
}

KERNEL void edit_distance(int n, const unsigned char *s, const unsigned char *t, int *d) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            d[i * n + j] = least(least(d[(i - 1) * n + j], d[i * n + j - 1]) + 1,
                                 d[(i - 1) * n + j - 1] + (s[i] != t[j]));
}

KERNEL void common_subsequence(int n, const unsigned char *s, const unsigned char *t, int *old,
                               int *row) {
    FOR(i, n) {
        for (int j = 1; j < n; j++)
            row[j] = s[i] == t[j] ? old[j - 1] + 1 : old[j] > row[j - 1] ? old[j] : row[j - 1];
        SWAP(old, row);
    }
}

KERNEL void knapsack(int n, int room, const int *weight, const int *worth, int *best) {
    FOR(i, n)
        for (int w = room; w >= weight[i]; w--)
            if (best[w - weight[i]] + worth[i] > best[w])
                best[w] = best[w - weight[i]] + worth[i];
}

KERNEL void coins(int n, int total, const int *coin, unsigned *ways) {
    FOR(i, n)
        for (int sum = coin[i] + 1; sum < total; sum++)
            ways[sum] += ways[sum - coin[i] - 1];
}

KERNEL void chain_order(int n, const int *size, int (*cost)[FIXED]) {
    for (int span = 1; span < n; span++)
        FOR(i, n - span) {
            int j = i + span, best = 1 << 30;
            for (int k = i; k < j; k++)
                best = least(best, cost[i][k] + cost[k + 1][j] + size[i] * size[k + 1]);
            cost[i][j] = best;
        }
}

KERNEL void rising(int n, const int *a, int *length) {
    FOR(i, n) {
        length[i] = 1;
        FOR(j, i)
            if (a[j] < a[i] && length[j] >= length[i])
                length[i] = length[j] + 1;
    }
}

KERNEL void trellis(int n, const int *cost, int *old, int *next, unsigned char *choice) {
    FOR(t, n) {
        FOR(s, 32) {
            int a = old[s / 2] + cost[t + s % 4], b = old[s / 2 + 16] - cost[t + s % 4];
            next[s] = least(a, b), choice[32 * t + s] = b < a;
        }
        SWAP(old, next);
    }
}

KERNEL void gravity(int n, const F *x, const F *y, const F *mass, Pair *pull) {
    FOR(i, n) {
        Pair sum = {0, 0};
        FOR(j, n) {
            F dx = x[j] - x[i], dy = y[j] - y[i], d = dx * dx + dy * dy + .01,
              f = mass[j] / (d * sqrt(d));
            sum.re += f * dx, sum.im += f * dy;
        }
        pull[i] = sum;
    }
}

KERNEL void collisions(int n, const Pair *at, Pair *force) {
    FOR(i, n)
        FOR(j, i) {
            Pair d = minus(at[i], at[j]);
            F r = d.re * d.re + d.im * d.im;
            if (r < 1) {
                Pair push = {d.re / r, d.im / r};
                force[i] = plus(force[i], push), force[j] = minus(force[j], push);
            }
        }
}

KERNEL void escape(int n, int *out) {
    FOR(y, n)
        FOR(x, n) {
            Pair c = {3. * x / n - 2, 2. * y / n - 1}, z = c;
            int k = 0;
            for (; k < 30 && z.re * z.re + z.im * z.im < 4; k++)
                z = plus(times(z, z), c);
            out[y * n + x] = k;
        }
}

KERNEL void newton(int n, F *x) {
    FOR(i, n) {
        F root = 1;
        while (fabs(root * root - x[i]) > 1e-4)
            root = (root + x[i] / root) / 2;
        x[i] = root;
    }
}

KERNEL void horner(int n, int degree, const F *c, F *x) {
    FOR(i, n) {
        F value = 0;
        FOR(k, degree)
            value = value * x[i] + c[k];
        x[i] = value;
    }
}

KERNEL void lorenz(int n, F x, F *path) {
    F y = 1, z = 1;
    FOR(i, n) {
        F dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 2.7 * z;
        x += .001 * dx, y += .001 * dy, z += .001 * dz;
        path[i] = x;
    }
}

KERNEL F series(int n, F x) {
    F sum = 1, term = 1;
    for (int k = 1; k < n; k++)
        sum += term *= x / k;
    return sum;
}

KERNEL int darts(int n, unsigned seed) {
    int inside = 0;
    FOR(i, n) {
        F x = (seed = seed * 1664525 + 1013904223) / 4294967296.,
          y = (seed = seed * 1664525 + 1013904223) / 4294967296.;
        inside += x * x + y * y < 1;
    }
    return inside;
}

KERNEL void sieve(int n, unsigned char *crossed) {
    memset(crossed, 0, n);
    for (int p = 2; p * p < n; p++)
        if (!crossed[p])
            for (int k = p * p; k < n; k += p)
                crossed[k] = 1;
}

KERNEL int primes(int n) {
    int found = 0;
    for (int v = 2; v < n; v++) {
        int d = 2;
        while (d * d <= v && v % d)
            d++;
        found += d * d > v;
    }
    return found;
}

KERNEL int euclid(int a, int b) {
    while (b) {
        int rest = a % b;
        a = b, b = rest;
    }
    return a;
}

KERNEL int collatz(long v) {
    int steps = 0;
    for (; v > 1; steps++)
        v = v & 1 ? 3 * v + 1 : v / 2;
    return steps;
}

KERNEL unsigned power(uint64_t base, unsigned exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base = base * base % 1000003)
        if (exponent & 1)
            result = result * base % 1000003;
    return result;
}

KERNEL void long_add(int n, const unsigned *a, unsigned *b) {
    uint64_t carry = 0;
    FOR(i, n)
        b[i] = carry += (uint64_t)a[i] + b[i], carry >>= 32;
}

KERNEL void long_multiply(int n, const unsigned *a, const unsigned *b, unsigned *c) {
    FOR(i, n) {
        uint64_t carry = 0;
        FOR(j, n)
            c[i + j] = carry += (uint64_t)a[i] * b[j] + c[i + j], carry >>= 32;
    }
}

KERNEL void long_divide(int n, int divisor, int *digits) {
    int rest = 0;
    FOR(i, n) {
        rest = rest * 10000 + digits[i];
        digits[i] = rest / divisor, rest %= divisor;
    }
}

KERNEL void factorial(int n, int *digits) {
    for (int k = 2; k < 9; k++) {
        int carry = 0;
        FOR(i, n) {
            int v = digits[i] * k + carry;
            digits[i] = v % 10, carry = v / 10;
        }
    }
}

KERNEL void nearest(int n, int centres, const Pair *point, const Pair *centre, int *owner) {
    FOR(i, n) {
        F best = 1e9;
        FOR(c, centres) {
            Pair d = minus(point[i], centre[c]);
            F far = d.re * d.re + d.im * d.im;
            if (far < best)
                best = far, owner[i] = c;
        }
    }
}

KERNEL void resample(int n, F ratio, const F *x, F *y) {
    FOR(i, n) {
        F at = i * ratio;
        int k = at;
        y[i] = x[k] + (at - k) * (x[k + 1] - x[k]);
    }
}

KERNEL void cordic(int n, const int *angle, int *out) {
    FOR(i, n) {
        int x = 607, y = 0, z = out[i];
        FOR(k, 12) {
            int dx = y >> k, dy = x >> k;
            if (z > 0)
                x -= dx, y += dy, z -= angle[k];
            else
                x += dx, y -= dy, z += angle[k];
        }
        out[i] = y;
    }
}

KERNEL void adaptive_steps(int n, const int *steps, const int *in, unsigned char *out) {
    int guess = 0, at = 0;
    FOR(i, n) {
        int error = in[i] - guess, code = least(7, abs(error) * 4 / (steps[at] + 1));
        guess += (error < 0 ? -code : code) * steps[at] / 4;
        at = least(88, abs(at + code - 3));
        out[i] = code;
    }
}

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(void) {
    prepare();
    int n = LENGTH, side = SIDE;
    CASE("eliminate", eliminate(side, Y));
    CASE("invert", invert(side, (void *)Y, (void *)X));
    CASE("square root", square_root(side, Y, W));
    CASE("Doolittle", doolittle(side, Y, X, W));
    CASE("back substitute", back_substitute(side, Y, X, Z));
    CASE("substitute by columns", substitute_by_columns(side, Y, X));
    CASE("reflect", reflect(side, Y));
    CASE("tridiagonal", tridiagonal(n, Y, W, Z, X));
    CASE("shortest paths", shortest_paths(side, P));
    CASE("closure", closure(side, BYTES));
    CASE("edit distance", edit_distance(side, TEXT, TEXT + 999, P));
    CASE("common subsequence", common_subsequence(side, TEXT, TEXT + 999, P, Q));
    CASE("knapsack", knapsack(TAPS, 300, P, Q, R));
    CASE("coins", coins(TAPS, 400, P, (unsigned *)Q));
    CASE("chain order", chain_order(side, P, (void *)R));
    CASE("rising", rising(side, P, R));
    CASE("trellis", trellis(side, P, Q, R, BYTES));
    CASE("gravity", gravity(side, X, W, Z, PAIRS(Y)));
    CASE("collisions", collisions(side, PAIRS(X), PAIRS(Y)));
    CASE("escape", escape(side, R));
    CASE("Newton", newton(n, Z));
    CASE("Horner", horner(n, TAPS, Y, X));
    CASE("Lorenz", lorenz(n, Z[0], X));
    CASE("series", sink = series(n, Z[0]));
    CASE("darts", sink = darts(n, P[0]));
    CASE("sieve", sieve(8 * n, BYTES));
    CASE("primes", sink = primes(n));
    CASE("Euclid", FOR(i, n) R[i] = euclid(P[i] + 999, Q[i]));
    CASE("Collatz", FOR(i, side) R[i] = collatz(i + 20));
    CASE("power", FOR(i, n) R[i] = power(P[i], Q[i]));
    CASE("long add", long_add(n, (unsigned *)P, (unsigned *)Q));
    CASE("long multiply", long_multiply(side, (unsigned *)P, (unsigned *)Q, (unsigned *)R));
    CASE("long divide", long_divide(n, Q[0] + 7, P));
    CASE("factorial", factorial(n, P));
    CASE("nearest", nearest(n, TAPS, PAIRS(X), PAIRS(W), R));
    CASE("resample", resample(n, Z[0], X, Y));
    CASE("CORDIC", cordic(n, Q, P));
    CASE("adaptive steps", adaptive_steps(n, Q, P, BYTES));
    CASE("Fibonacci", sink = fibonacci(side / 2));
    CASE("prefix sum", for (int i = 1; i < n; i++) A[i] += A[i - 1]);
    CASE("prefix sum/exclusive", T total = 0; FOR(i, n) C[i] = total, total += A[i]);
    CASE("Fibonacci table", for (int i = 2; i < n; i++) P[i] = (P[i - 1] + P[i - 2]) & 0xffff);
    CASE("Pascal", FOR(i, side) for (int j = i; j > 0; j--) X[j] += X[j - 1]);
    CASE("sine table", FOR(i, n) X[i] = cos(6.283 * i / n), Y[i] = sin(6.283 * i / n));
    CASE("sine table/signal", FOR(i, n) X[i] = sin(.1 * i) + .5 * sin(.37 * i));
    CASE("ramp", FOR(i, n) A[i] = i);
    CASE("ramp/scaled", FOR(i, n) X[i] = i * .5 + 1, Y[i] = n - i);
    CASE("formula", FOR(i, side) FOR(j, side) X[i * side + j] = (F)((i * j + 3) % side) / side);
    CASE("formula/vector", FOR(i, n) A[i] = i * 7 % 13 - 6);
    CASE("identity", FOR(i, side) FOR(j, side) RA[i][j] = i == j);
    CASE("outer product", FOR(i, side) FOR(j, side) C[i * side + j] = A[i] * B[j]);
    CASE("outer product/update", FOR(i, side) FOR(j, side) RC[i][j] += A[i] * B[j]);
}
