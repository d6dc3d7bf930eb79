// Factorisations, sparse solvers and particles: made of dot products and updates, and of no class.
#define CLASS "Unknown"
#include "corpus.h"

KERNEL F dot(int n, const F *x, const F *y) {
    F sum = 0;
    FOR(i, n)
        sum += x[i] * y[i];
    return sum;
}

KERNEL void add_scaled(int n, F by, const F *x, F *y) {
    FOR(i, n)
        y[i] += by * x[i];
}

KERNEL void orthogonalise(int n, F *a, F *r) {
    FOR(k, n)
        for (int j = k + 1; j < n; j++) {
            r[k * n + j] = dot(n, a + k * n, a + j * n);
            add_scaled(n, -r[k * n + j] / n, a + k * n, a + j * n);
        }
}

KERNEL void reflect_by_rows(int n, F *a, F *v, F *w) {
    FOR(k, n - 1) {
        for (int i = k; i < n; i++)
            v[i] = a[i * n + k] / n, w[i] = 0;
        for (int i = k; i < n; i++)
            add_scaled(n - k, v[i], a + i * n + k, w + k);
        for (int i = k; i < n; i++)
            add_scaled(n - k, -v[i], w + k, a + i * n + k);
    }
}

KERNEL void accumulate_reflections(int n, F *q, F *v) {
    for (int k = n - 1; k >= 0; k--) {
        for (int i = k; i < n; i++)
            v[i] = q[k * n + i], q[k * n + i] = i == k;
        for (int j = k; j < n; j++) {
            F along = dot(n - k, q + j * n + k, v + k) / (n + v[k]);
            add_scaled(n - k, -along, v + k, q + j * n + k);
        }
    }
}

KERNEL void divided_updates(int n, F *a) {
    FOR(k, n)
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                a[i * n + j] -= a[i * n + k] * a[j * n + k] / (n + a[k * n + k]);
}

static inline void turn(F c, F s, F *a, F *b) {
    F first = c * *a + s * *b;
    *b = c * *b - s * *a, *a = first;
}

KERNEL void givens(int n, F *a) {
    FOR(k, n)
        for (int i = k + 1; i < n; i++) {
            F length = hypot(a[k * n + k], a[i * n + k]);
            F c = a[k * n + k] / length, s = a[i * n + k] / length;
            for (int j = k; j < n; j++)
                turn(c, s, a + k * n + j, a + i * n + j);
        }
}

KERNEL void absorb_row(int n, const F *cosines, const F *sines, F *upper, F *row) {
    FOR(k, n)
        for (int j = k; j < n; j++)
            turn(cosines[k], sines[k], upper++, row + j);
}

KERNEL void jacobi_sweep(int n, F *a) {
    FOR(p, n)
        for (int q = p + 1; q < n; q++) {
            F t = a[p * n + q] / (n + fabs(a[p * n + p] - a[q * n + q])), c = 1 / sqrt(1 + t * t);
            FOR(i, n)
                turn(c, t * c, a + i * n + p, a + i * n + q);
        }
}

KERNEL void sparse_by_columns(int n, const int *start, const int *row, const F *value, F *x) {
    FOR(j, n)
        for (int k = start[j]; k < start[j + 1]; k++)
            x[row[k]] -= value[k] * x[j];
}

KERNEL void sparse_relax(int n, const int *start, const int *column, const F *value, const F *b,
                         F *x) {
    for (int i = n - 1; i >= 0; i--) {
        F sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++)
            sum += value[k] * x[column[k]];
        x[i] = (b[i] - sum) / 8;
    }
}

KERNEL void incomplete(int n, const int *start, const int *column, F *value, F *row) {
    FOR(i, n) {
        for (int k = start[i]; k < start[i + 1]; k++)
            row[column[k]] = value[k];
        for (int k = start[i]; k < start[i + 1]; k++) {
            F by = value[k] = row[column[k]] / 8;
            for (int at = start[column[k]]; at < start[column[k] + 1]; at++)
                row[column[at]] -= by * value[at];
        }
    }
}

KERNEL int merge_rows(int n, const int *keys, const F *a, const F *b, F by, int *where, F *sum) {
    int i = 0, j = n, made = 0;
    while (i < n && j < 2 * n) {
        int first = keys[i] <= keys[j], second = keys[j] <= keys[i];
        where[made] = first ? keys[i] : keys[j];
        sum[made++] = (first ? a[i++] : 0) + (second ? by * b[j++] : 0);
    }
    return made;
}

KERNEL void neighbour_forces(int n, int near, const int *list, const F *x, const F *y,
                             Pair *force) {
    FOR(i, n) {
        Pair total = {0, 0};
        FOR(k, near) {
            F dx = x[i] - x[list[i * near + k]], dy = y[i] - y[list[i * near + k]];
            F inverse = 1 / (dx * dx + dy * dy + 1), pull = inverse * inverse * (inverse - 2);
            total.re += pull * dx, total.im += pull * dy;
        }
        force[i] = total;
    }
}

KERNEL void cell_forces(int cells, int each, const Pair *at, Pair *force) {
    for (int cell = 1; cell < cells; cell++)
        for (int other = cell - 1; other <= cell + 1; other++)
            FOR(p, each)
                FOR(q, each) {
                    Pair d = minus(at[cell * each + p], at[other * each + q]);
                    F push = exp(-d.re * d.re - d.im * d.im);
                    force[cell * each + p].re += push * d.re,
                        force[cell * each + p].im += push * d.im;
                }
}

KERNEL void springs(int edges, const int *from, const int *to, const F *x, F *force) {
    FOR(e, edges) {
        F stretch = x[from[e]] - x[to[e]], pull = stretch * fabs(stretch);
        force[from[e]] -= pull, force[to[e]] += pull;
    }
}

KERNEL void three_terms(int n, F x, F *p) {
    for (int k = 2; k < n; k++)
        p[k] = ((2 * k - 1) * x * p[k - 1] - (k - 1) * p[k - 2]) / k;
}

KERNEL void predictor(int n, const F *r, F *a) {
    FOR(m, n) {
        F sum = r[m + 1];
        FOR(k, m)
            sum += a[k] * r[m - k];
        F by = a[m] = -sum / n;
        FOR(k, (m + 1) / 2) {
            F low = a[k], high = a[m - 1 - k];
            a[k] = low + by * high, a[m - 1 - k] = high + by * low;
        }
    }
}

// Rows of 2 to 9 entries, whose starts are in R.
static void starts(void) {
    for (int i = 0, at = 0; i <= 256; i++)
        fresh.r[i] = at, at += 2 + fresh.q[i] % 8;
}

int main(void) {
    prepare(), starts();
    int n = LENGTH, side = SIDE + 8;
    CASE("orthogonalise", orthogonalise(side, X, W));
    CASE("reflect/by rows", reflect_by_rows(side, X, Y, W));
    CASE("reflect/accumulated", accumulate_reflections(side, X, W));
    CASE("eliminate/divided", divided_updates(side, X));
    CASE("Givens", givens(side, X));
    CASE("Givens/packed", absorb_row(2 * side, Z, Y, X, W));
    CASE("Jacobi rotations", jacobi_sweep(side, X));
    CASE("sparse substitution", sparse_by_columns(256, R, P, Y, X));
    CASE("sparse relaxation", sparse_relax(256, R, P, Y, Z, X));
    CASE("incomplete factors", incomplete(256, R, P, Y, X));
    CASE("sum of sparse rows", sink = merge_rows(n, P, X, Y, Z[0], Q, W));
    CASE("neighbour lists", neighbour_forces(n, TAPS, P, X, Z, PAIRS(W)));
    CASE("cells", cell_forces(side, TAPS, PAIRS(X), PAIRS(W)));
    CASE("springs", springs(n, P, Q, X, W));
    CASE("three terms", three_terms(n, X[0], W));
    CASE("predictor", predictor(2 * side, Y, W));
}
