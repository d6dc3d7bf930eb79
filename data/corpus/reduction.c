// Many elements fold into one, in an order that does not matter.
#define CLASS "Reduction"
#include "corpus.h"

KERNEL T sum(int n, const T *a) {
    T total = 0;
    FOR(i, n)
        total += a[i];
    return total;
}

KERNEL void through_a_pointer(const T *a, const T *end, T *total) {
    while (a != end)
        *total += *a++;
}

KERNEL F product(int n, const F *x) {
    F total = 1;
    while (n--)
        total *= x[n];
    return total;
}

KERNEL T largest(int n, const T *a) {
    T best = a[0];
    for (int i = 1; i < n; i++)
        if (a[i] > best)
            best = a[i];
    return best;
}

KERNEL void range(const Vector *v, T *low, T *high) {
    for (size_t i = 0; i < v->size; i++) {
        T x = get(v, i);
        if (x < *low)
            *low = x;
        if (x > *high)
            *high = x;
    }
}

KERNEL int where_largest(int n, const F *x, int step) {
    F best = 0;
    int at = 0;
    FOR(i, n)
        if (fabs(x[i * step]) > best)
            best = fabs(x[i * step]), at = i;
    return at;
}

KERNEL int where_least(int n, const T *a) {
    int at = 0;
    FOR(i, n)
        if (a[i] < a[at])
            at = i;
    return at;
}

KERNEL T dot(int n, const T *a, const T *b) {
    T total = 0;
    FOR(i, n)
        total += a[i] * b[i];
    return total;
}

KERNEL T strided_dot(int n, const T *a, int da, const T *b, int db) {
    T total = 0;
    for (; n > 0; n--, a += da, b += db)
        total += *a * *b;
    return total;
}

KERNEL Pair complex_dot(int n, const Pair *a, const Pair *b) {
    Pair total = {0, 0};
    FOR(i, n)
        total = plus(total, times(a[i], b[i]));
    return total;
}

KERNEL F norm(int n, const F *x) {
    F total = 0;
    FOR(i, n)
        total += x[i] * x[i];
    return sqrt(total);
}

KERNEL F distance(int n, const F *x, const F *y) {
    F total = 0;
    FOR(i, n)
        total += (x[i] - y[i]) * (x[i] - y[i]);
    return total;
}

KERNEL int absolute_differences(int n, const unsigned char *a, const unsigned char *b) {
    int total = 0;
    FOR(y, n)
        FOR(x, n)
            total += abs(a[y * 64 + x] - b[y * 64 + x]);
    return total;
}

KERNEL F compensated(int n, const F *x) {
    F total = 0, lost = 0;
    FOR(i, n) {
        F term = x[i] - lost, next = total + term;
        lost = next - total - term, total = next;
    }
    return total;
}

KERNEL F variance(int n, const F *x, F mean) {
    F total = 0;
    FOR(i, n)
        total += (x[i] - mean) * (x[i] - mean);
    return total / n;
}

KERNEL F moments(int n, const F *x) {
    F first = 0, second = 0;
    FOR(i, n)
        first += x[i], second += x[i] * x[i];
    return second / n - first * first / n / n;
}

KERNEL F welford(int n, const F *x) {
    F mean = 0, spread = 0;
    FOR(i, n) {
        F delta = x[i] - mean;
        mean += delta / (i + 1);
        spread += delta * (x[i] - mean);
    }
    return spread;
}

KERNEL T four_ways(int n, const T *a) {
    T p = 0, q = 0, r = 0, s = 0;
    for (int i = 0; i < n; i += 4)
        p += a[i], q += a[i + 1], r += a[i + 2], s += a[i + 3];
    return p + q + r + s;
}

KERNEL T unrolled_dot(int n, const T *a, const T *b) {
    T total = 0;
    for (int i = 0; i < n; i += 4)
        total += a[i] * b[i] + a[i + 1] * b[i + 1] + a[i + 2] * b[i + 2] + a[i + 3] * b[i + 3];
    return total;
}

KERNEL F in_lanes(int n, const Lanes *x, const Lanes *y) {
    Lanes total = {0};
    FOR(i, n / 4)
        total += x[i] * y[i];
    return total[0] + total[1] + total[2] + total[3];
}

static F pairwise(int n, const F *x) {
    if (n > 16)
        return pairwise(n / 2, x) + pairwise(n - n / 2, x + n / 2);
    F total = 0;
    FOR(i, n)
        total += x[i];
    return total;
}

KERNEL void tree(int n, T *a) {
    for (int half = n / 2; half; half /= 2)
        FOR(i, half)
            a[i] += a[i + half];
}

KERNEL int count(int n, const T *a, T limit) {
    int found = 0;
    FOR(i, n)
        if (a[i] > limit)
            found++;
    return found;
}

KERNEL F positive_part(int n, const F *x) {
    F total = 0;
    FOR(i, n)
        if (x[i] > 0)
            total += x[i];
    return total;
}

KERNEL int bits(int n, const int *a) {
    int parity = 0, any = 0;
    FOR(i, n)
        parity ^= a[i], any |= a[i];
    return parity + any;
}

KERNEL void row_sums(int n, T **a, T *out) {
    FOR(i, n) {
        out[i] = 0;
        FOR(j, n)
            out[i] += a[i][j];
    }
}

KERNEL void column_sums(int n, int m, const T *a, T *out) {
    FOR(i, n)
        FOR(j, m)
            out[j] += a[i * m + j];
}

KERNEL void column_peaks(int n, int m, const F *a, F *out) {
    FOR(j, m) {
        F peak = 0;
        FOR(i, n)
            peak = fmax(peak, a[i * m + j]);
        out[j] = peak;
    }
}

KERNEL F log_sum(int n, const F *x, F peak) {
    F total = 0;
    FOR(i, n)
        total += exp(x[i] - peak);
    return log(total);
}

KERNEL F worst_error(int n, const F *x, const F *y) {
    F worst = 0;
    FOR(i, n) {
        F error = fabs(x[i] - y[i]);
        worst = error > worst ? error : worst;
    }
    return worst;
}

int main(void) {
    prepare();
    int n = LENGTH;
    CASE("sum", sink = sum(n, A));
    CASE("sum/through a pointer", through_a_pointer(A, A + n, C));
    CASE("product", sink = product(n, Z));
    CASE("largest", sink = largest(n, A));
    CASE("range", range(VECTOR(A), C, D));
    CASE("where largest", sink = where_largest(n, X, STEP));
    CASE("where least", sink = where_least(n, A));
    CASE("dot", sink = dot(n, A, B));
    CASE("dot/strided", sink = strided_dot(n, A, STEP, B, STEP));
    CASE("complex dot", Pair total = complex_dot(n, PAIRS(X), PAIRS(Y));
         sink = total.re + total.im);
    CASE("norm", sink = norm(n, X));
    CASE("distance", sink = distance(n, X, Y));
    CASE("absolute differences", sink = absolute_differences(SIDE, TEXT, BYTES));
    CASE("compensated", sink = compensated(n, X));
    CASE("variance", sink = variance(n, X, Y[0]));
    CASE("moments", sink = moments(n, X));
    CASE("Welford", sink = welford(n, X));
    CASE("four ways", sink = four_ways(n, A));
    CASE("unrolled dot", sink = unrolled_dot(n, A, B));
    CASE("lanes", sink = in_lanes(n, (Lanes *)X, (Lanes *)Y));
    CASE("pairwise", sink = pairwise(n, X));
    CASE("tree", tree(n, A));
    CASE("count", sink = count(n, A, D[0]));
    CASE("positive part", sink = positive_part(n, X));
    CASE("bits", sink = bits(n, P));
    CASE("row sums", row_sums(SIDE, RA, C));
    CASE("column sums", column_sums(SIDE, WIDTH, A, C));
    CASE("column peaks", column_peaks(SIDE, WIDTH, X, Z));
    CASE("log sum", sink = log_sum(n, X, Z[0]));
    CASE("worst error", sink = worst_error(n, X, Y));
}
