// Code that compares: generic sorts, extremes, and tables of no class built from their own entries.
#include "corpus.h"

typedef int Order(const void *, const void *);

static int ascending(const void *a, const void *b) {
    return (*(const T *)a > *(const T *)b) - (*(const T *)a < *(const T *)b);
}

static inline void exchange_bytes(char *a, char *b, size_t size) {
    for (size_t at = 0; at < size; at++)
        SWAP(a[at], b[at]);
}

KERNEL void any_heap(char *items, int n, size_t size, Order *order) {
    for (int unheaped = n / 2; n > 1;) {
        if (unheaped)
            unheaped--;
        else
            exchange_bytes(items, items + --n * size, size);
        for (int at = unheaped, child; (child = 2 * at + 1) < n; at = child) {
            child += child + 1 < n && order(items + child * size, items + (child + 1) * size) < 0;
            if (order(items + at * size, items + child * size) >= 0)
                break;
            exchange_bytes(items + at * size, items + child * size, size);
        }
    }
}

KERNEL void any_shell(char *items, int n, size_t size, Order *order) {
    for (size_t gap = n / 3 * size; gap; gap = gap / size / 2 * size)
        for (char *next = items + gap; next < items + n * size; next += size)
            for (char *p = next; p >= items + gap && order(p - gap, p) > 0; p -= gap)
                exchange_bytes(p - gap, p, size);
}

static void any_quick(char *first, char *last, size_t size, Order *order) {
    while (first < last) {
        char *border = first;
        for (char *p = first; p < last; p += size)
            if (order(p, last) < 0)
                exchange_bytes(p, border, size), border += size;
        exchange_bytes(border, last, size);
        any_quick(first, border - size, size, order);
        first = border + size;
    }
}

KERNEL void any_merge(char *items, char *spare, int n, size_t size, Order *order) {
    for (int run = 1; run < n; run *= 2) {
        for (int low = 0; low < n; low += 2 * run)
            for (int out = low, i = low, j = low + run; out < low + 2 * run; out++) {
                int left = j == low + 2 * run ||
                           (i < low + run && order(items + i * size, items + j * size) <= 0);
                const char *from = items + (left ? i++ : j++) * size;
                for (size_t at = 0; at < size; at++)
                    spare[out * size + at] = from[at];
            }
        memcpy(items, spare, n * size);
    }
}

KERNEL F largest_in_two_chains(int n, const F *x) {
    F even = x[0], odd = x[1];
    for (int i = 2; i + 1 < n; i += 2)
        even = fmax(even, x[i]), odd = fmax(odd, x[i + 1]);
    return fmax(even, odd);
}

KERNEL void least_magnitude(int n, const T *a, T *value, int *place) {
    T best = a[0];
    for (const T *p = a; p < a + n; p++) {
        T magnitude = *p < 0 ? -*p : *p;
        if (magnitude < best)
            best = magnitude, *place = p - a;
    }
    *value = best;
}

KERNEL void row_minima(int n, T **a, T *out) {
    FOR(i, n) {
        out[i] = a[i][0];
        FOR(j, n)
            out[i] = a[i][j] < out[i] ? a[i][j] : out[i];
    }
}

KERNEL void bounding_box(int n, const Pair *points, Pair *low, Pair *high) {
    FOR(i, n) {
        low->re = fmin(low->re, points[i].re), high->re = fmax(high->re, points[i].re);
        low->im = fmin(low->im, points[i].im), high->im = fmax(high->im, points[i].im);
    }
}

KERNEL void best_splits(int n, int (*score)[FIXED]) {
    for (int end = 1; end < n; end++)
        for (int start = end - 1; start >= 0; start--)
            for (int cut = start; cut < end; cut++) {
                int both = score[start][cut] + score[cut + 1][end];
                score[start][end] = both > score[start][end] ? both : score[start][end];
            }
}

KERNEL void cut_rod(int n, const T *price, T *worth) {
    for (int length = 1; length < n; length++) {
        T best = 0;
        FOR(piece, length)
            if (price[piece] + worth[length - piece - 1] > best)
                best = price[piece] + worth[length - piece - 1];
        worth[length] = best;
    }
}

KERNEL void warp(int n, const F *x, const F *y, F *cost) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
            F *here = cost + i * n + j, gap = fabs(x[i] - y[j]);
            *here = fmin(here[-n - 1] + 2 * gap, fmin(here[-1] + gap, here[-n] + gap));
        }
}

KERNEL void interpolate(int n, const F *knots, F at, F *p) {
    for (int span = 1; span < n; span++)
        FOR(i, n - span)
            p[i] += (p[i + 1] - p[i]) * (at - knots[i]) / (2 + knots[i + span] - knots[i]);
}

KERNEL void differences(int n, F *d) {
    for (int order = 1; order < n; order++)
        for (int i = n - 1; i >= order; i--)
            d[i] = (d[i] - d[i - 1]) / order;
}

KERNEL void series_exponential(int n, const F *slope, F *out) {
    for (int i = 1; i < n; i++) {
        F total = 0;
        FOR(k, i)
            total += out[k] * slope[i - 1 - k];
        out[i] = total / i;
    }
}

KERNEL void Catalan(int n, unsigned *count) {
    for (int i = 1; i < n; i++)
        FOR(left, i)
            count[i] += count[left] * count[i - 1 - left];
}

int main(void) {
    prepare();
    int n = LENGTH, side = SIDE;
    size_t size = sizeof(T) * STEP;
    char *items = (char *)A;
#define CLASS "Sort"
    CASE("heap/any element", any_heap(items, n / 2, size, ascending));
    CASE("Shell/any element", any_shell(items, n / 4, size, ascending));
    CASE("Lomuto/any element", any_quick(items, items + n / 4 * size, size, ascending));
    CASE("bottom up/any element", any_merge(items, (char *)C, n / 2, size, ascending));
#undef CLASS
#define CLASS "Reduction"
    CASE("largest/two chains", sink = largest_in_two_chains(n, X));
    CASE("where least/magnitude", least_magnitude(n, A, C, R));
    CASE("row minima", row_minima(side, RA, C));
    CASE("range/box", bounding_box(n, PAIRS(X), PAIRS(Y), PAIRS(Z)));
#undef CLASS
#define CLASS "Unknown"
    CASE("chain order/best splits", best_splits(side, (void *)P));
    CASE("rod", cut_rod(2 * side, B, C));
    CASE("alignment/warp", warp(side, X, Y, Z));
    CASE("interpolate", interpolate(2 * side, W, Y[0], X));
    CASE("differences", differences(2 * side, X));
    CASE("power series", series_exponential(2 * side, Y, X));
    CASE("Catalan", Catalan(2 * side, (unsigned *)P));
}
