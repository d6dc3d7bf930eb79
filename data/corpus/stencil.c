// Each point of a grid is computed from its neighbours.
#define CLASS "Stencil"
#include "corpus.h"

KERNEL void three_points(int n, const T *a, T *b) {
    for (int i = 1; i < n - 1; i++)
        b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
}

KERNEL void heat(int n, F rate, F *now, F *next) {
    FOR(t, 4) {
        for (int i = 1; i < n - 1; i++)
            next[i] = now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
        SWAP(now, next);
    }
}

KERNEL void periodic(int n, const F *a, F *b) {
    FOR(i, n)
        b[i] = .5 * a[i] + .25 * (a[(i + 1) % n] + a[(i + n - 1) % n]);
}

KERNEL void derivative(int n, F scale, const F *a, F *b) {
    for (const F *p = a + 2; p < a + n - 2; p++)
        *b++ = scale * (p[-2] - 8 * p[-1] + 8 * p[1] - p[2]);
}

KERNEL void five_points(int n, const T *a, T *b) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            b[i * n + j] =
                (a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1]) / 4;
}

KERNEL F with_residual(F (*u)[FIXED], F (*f)[FIXED], F (*next)[FIXED]) {
    F worst = 0;
    for (int j = 1; j < FIXED - 1; j++)
        for (int i = 1; i < FIXED - 1; i++) {
            next[i][j] = .25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - f[i][j]);
            worst = fmax(worst, fabs(next[i][j] - u[i][j]));
        }
    return worst;
}

KERNEL void over_relaxed(int n, F omega, F (*u)[n]) {
    FOR(sweep, 2)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i][j] +=
                    omega * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * u[i][j]);
}

KERNEL void red_black(int n, F *u) {
    FOR(colour, 2)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2) {
                F *p = u + i * n + j;
                *p = (p[-1] + p[1] + p[-n] + p[n]) / 4;
            }
}

KERNEL void row_pointers(int n, T **a, T **b) {
    for (int i = 1; i < n - 1; i++) {
        const T *up = a[i - 1], *row = a[i], *down = a[i + 1];
        for (int j = 1; j < n - 1; j++)
            b[i][j] = up[j - 1] + 2 * up[j] + up[j + 1] + 2 * row[j - 1] + 4 * row[j] +
                      2 * row[j + 1] + down[j - 1] + 2 * down[j] + down[j + 1];
    }
}

KERNEL void seven_points(int n, const F *a, F *b) {
    for (int z = 1; z < 7; z++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) {
                int at = (z * n + y) * n + x;
                b[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] +
                        a[at + n * n] - 6 * a[at];
            }
}

KERNEL void wave(int n, const F *speed, const F *now, F *old) {
    for (int at = n; at < n * n - n; at++)
        old[at] = 2 * now[at] - old[at] +
                  speed[at] * (now[at - 1] + now[at + 1] + now[at - n] + now[at + n] - 4 * now[at]);
}

KERNEL void leapfrog(int n, F *e, F *h) {
    FOR(t, 3) {
        FOR(i, n - 1)
            h[i] += .5 * (e[i + 1] - e[i]);
        for (int i = 1; i < n; i++)
            e[i] += .5 * (h[i] - h[i - 1]);
    }
}

KERNEL void upwind(int n, F c, const F *a, F *b) {
    for (int i = 1; i < n; i++)
        FOR(j, n)
            b[i * n + j] = a[i * n + j] - c * (a[i * n + j] - a[(i - 1) * n + j]);
}

KERNEL void divergence(int n, const F *u, const F *v, F *out) {
    FOR(i, n - 1)
        FOR(j, n - 1)
            out[i * n + j] = u[i * n + j + 1] - u[i * n + j] + v[(i + 1) * n + j] - v[i * n + j];
}

KERNEL void sobel(int n, const unsigned char *in, unsigned char *out) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            const unsigned char *p = in + y * n + x;
            int gx = p[1 - n] + 2 * p[1] + p[1 + n] - p[-1 - n] - 2 * p[-1] - p[n - 1],
                gy = p[n - 1] + 2 * p[n] + p[n + 1] - p[-n - 1] - 2 * p[-n] - p[1 - n];
            out[y * n + x] = least(255, abs(gx) + abs(gy));
        }
}

KERNEL void box(int n, int radius, const T *a, T *b) {
    for (int y = radius; y < n - radius; y++)
        for (int x = radius; x < n - radius; x++) {
            T sum = 0;
            for (int v = -radius; v <= radius; v++)
                for (int u = -radius; u <= radius; u++)
                    sum += a[(y + v) * n + x + u];
            b[y * n + x] = sum / 9;
        }
}

KERNEL void weights(int n, int size, const T *a, const T *w, T *b) {
    FOR(y, n - size)
        FOR(x, n - size) {
            T sum = 0;
            FOR(v, size)
                FOR(u, size)
                    sum += w[v * size + u] * a[(y + v) * n + x + u];
            b[y * n + x] = sum;
        }
}

static inline int clamp(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }

KERNEL void clamped(int n, const unsigned char *a, const int (*w)[3], unsigned char *b) {
    FOR(y, n)
        FOR(x, n) {
            int sum = 0;
            FOR(v, 3)
                FOR(u, 3)
                    sum += w[v][u] * a[clamp(y + v - 1, n) * n + clamp(x + u - 1, n)];
            b[y * n + x] = sum >> 10;
        }
}

KERNEL void guarded(int n, const F *a, F *b) {
    FOR(y, n)
        FOR(x, n) {
            F sum = 0;
            if (x > 0)
                sum += a[y * n + x - 1];
            if (x < n - 1)
                sum += a[y * n + x + 1];
            if (y > 0)
                sum += a[(y - 1) * n + x];
            if (y < n - 1)
                sum += a[(y + 1) * n + x];
            b[y * n + x] = sum / 4;
        }
}

KERNEL void life(int n, const int *now, int *next) {
    FOR(y, n)
        FOR(x, n) {
            int alive = 0;
            for (int v = -1; v <= 1; v++)
                for (int u = -1; u <= 1; u++)
                    if (u || v)
                        alive += now[(y + v + n) % n * n + (x + u + n) % n] & 1;
            next[y * n + x] = alive == 3 || (alive == 2 && now[y * n + x]);
        }
}

KERNEL void erode(int n, const int *a, int *b) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int at = y * n + x;
            b[at] = least(least(a[at - 1], a[at + 1]), least(least(a[at - n], a[at + n]), a[at]));
        }
}

KERNEL void star(int n, int radius, const F *c, const F *a, F *b) {
    for (int y = radius; y < n - radius; y++)
        for (int x = radius; x < n - radius; x++) {
            int at = y * n + x;
            F sum = c[0] * a[at];
            for (int r = 1; r <= radius; r++)
                sum += c[r] * (a[at - r] + a[at + r] + a[at - r * n] + a[at + r * n]);
            b[at] = sum;
        }
}

KERNEL void in_lanes(int n, const F *a, F *b) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 4; x += 4) {
            const F *p = a + y * n + x;
            *(Lanes *)(b + y * n + x) =
                *(Lanes *)(p - 1) + *(Lanes *)(p + 1) + *(Lanes *)(p - n) + *(Lanes *)(p + n);
        }
}

KERNEL void colours(int n, const unsigned char *a, unsigned char *b) {
    FOR(y, n)
        for (int x = 1; x < n - 1; x++)
            FOR(c, 3) {
                int at = 3 * (y * n + x) + c;
                b[at] = (a[at - 3] + 2 * a[at] + a[at + 3]) / 4;
            }
}

KERNEL void moving_sum(int n, int radius, const T *a, T *b) {
    for (int i = radius; i < n - radius; i++) {
        T sum = 0;
        for (int k = -radius; k <= radius; k++)
            sum += a[i + k];
        b[i] = sum;
    }
}

int main(void) {
    prepare();
    int n = SIDE;
    CASE("three points", three_points(LENGTH, A, B));
    CASE("heat", heat(LENGTH, Y[0], X, Z));
    CASE("periodic", periodic(LENGTH, X, Z));
    CASE("derivative", derivative(LENGTH, Y[0], X, Z));
    CASE("five points", five_points(n, A, B));
    CASE("with residual", sink = with_residual((void *)X, (void *)Y, (void *)Z));
    CASE("over-relaxed", over_relaxed(n, Y[0], (void *)X));
    CASE("red-black", red_black(n, X));
    CASE("row pointers", row_pointers(n, RA, RB));
    CASE("seven points", seven_points(n, X, Z));
    CASE("wave", wave(n, Y, X, Z));
    CASE("leapfrog", leapfrog(LENGTH, X, Z));
    CASE("upwind", upwind(n, Y[0], X, Z));
    CASE("divergence", divergence(n, X, Y, Z));
    CASE("Sobel", sobel(n, BYTES, TEXT));
    CASE("box", box(n, STEP, A, B));
    CASE("box/wide", box(n, 3, A, B));
    CASE("weights", weights(n, 3 * STEP, A, B, C));
    CASE("weights/wide", weights(n, 5, A, B, C));
    CASE("clamped", clamped(n, BYTES, (void *)P, TEXT));
    CASE("guarded", guarded(n, X, Z));
    CASE("life", life(n, P, R));
    CASE("erode", erode(n, P, R));
    CASE("star", star(n, 4, Y, X, Z));
    CASE("lanes", in_lanes(n, X, Z));
    CASE("colours", colours(n, BYTES, TEXT));
    CASE("moving sum", moving_sum(LENGTH, 2 * STEP, A, B));
}
