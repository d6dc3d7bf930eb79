// A sparse matrix times a dense vector, in the usual storage formats.
#define CLASS "SpMV"
#include "corpus.h"

KERNEL void rows(int n, const int *start, const int *column, const T *value, const T *x, T *y) {
    FOR(i, n) {
        T sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++)
            sum += value[k] * x[column[k]];
        y[i] = sum;
    }
}

typedef struct {
    int n;
    const int *start, *index;
    const T *value;
} Sparse;

KERNEL void rows_in_memory(const Sparse *m, T alpha, const T *x, int step, T *y) {
    FOR(i, m->n)
        for (int k = m->start[i]; k < m->start[i + 1]; k++)
            y[i * step] += alpha * m->value[k] * x[m->index[k] * step];
}

KERNEL void columns(const Sparse *m, const T *x, T *y) {
    FOR(j, m->n)
        for (int k = m->start[j]; k < m->start[j + 1]; k++)
            y[m->index[k]] += m->value[k] * x[j];
}

KERNEL void counted(int n, const int *length, const int *column, const T *value, const T *x, T *y) {
    while (n--) {
        T sum = 0;
        for (int left = *length++ % 8 + 2; left; left--)
            sum += *value++ * x[*column++];
        *y++ = sum;
    }
}

KERNEL void coordinates(int count, const int *row, const int *column, const T *value, const T *x,
                        T *y) {
    FOR(k, count)
        y[row[k]] += value[k] * x[column[k]];
}

typedef struct Entry {
    int row, column;
    T value;
    struct Entry *next;
} Entry;

KERNEL void triples(const Entry *e, const Entry *end, const T *x, T *y) {
    for (; e != end; e++)
        y[e->row] += e->value * x[e->column];
}

KERNEL void lists(int n, Entry *const *head, const T *x, T *y) {
    FOR(i, n) {
        T sum = 0;
        for (const Entry *e = head[i]; e; e = e->next)
            sum += e->value * x[e->column];
        y[i] = sum;
    }
}

KERNEL void ellpack(int n, int width, const int *column, const T *value, const T *x, T *y) {
    FOR(i, n) {
        T sum = 0;
        FOR(k, width)
            if (column[i * width + k] >= 9)
                sum += value[i * width + k] * x[column[i * width + k]];
        y[i] = sum;
    }
}

KERNEL void jagged(int n, int width, const int *column, const T *value, const T *x, T *y) {
    FOR(k, width)
        FOR(i, n - k)
            y[i] += value[k * n + i] * x[column[k * n + i]];
}

KERNEL void diagonals(int n, int count, const int *offset, const T *value, const T *x, T *y) {
    FOR(d, count)
        FOR(i, n)
            y[i] += value[d * n + i] * x[i + offset[d]];
}

KERNEL void blocks(int n, const int *start, const int *column, const T *value, const T *x, T *y) {
    FOR(i, n) {
        T top = 0, bottom = 0;
        for (int k = start[i]; k < start[i + 1]; k++) {
            const T *v = value + 4 * k, *in = x + 2 * column[k];
            top += v[0] * in[0] + v[1] * in[1], bottom += v[2] * in[0] + v[3] * in[1];
        }
        y[2 * i] = top, y[2 * i + 1] = bottom;
    }
}

KERNEL void any_blocks(int n, int size, const int *start, const int *column, const T *value,
                       const T *x, T *y) {
    FOR(i, n)
        for (int k = start[i]; k < start[i + 1]; k++)
            FOR(r, size)
                FOR(c, size)
                    y[i * size + r] += value[(k * size + r) * size + c] * x[column[k] * size + c];
}

KERNEL void symmetric(const Sparse *m, const T *x, T *y) {
    FOR(i, m->n)
        for (int k = m->start[i]; k < m->start[i + 1]; k++) {
            int j = m->index[k];
            y[i] += m->value[k] * x[j];
            if (j != i)
                y[j] += m->value[k] * x[i];
        }
}

KERNEL void unrolled(const Sparse *m, const T *x, T *y) {
    FOR(i, m->n) {
        T even = 0, odd = 0;
        int k = m->start[i], end = m->start[i + 1];
        for (; k + 1 < end; k += 2)
            even += m->value[k] * x[m->index[k]], odd += m->value[k + 1] * x[m->index[k + 1]];
        y[i] = even + odd + (k < end ? m->value[k] * x[m->index[k]] : 0);
    }
}

KERNEL void complex_rows(int n, const int *start, const int *column, const Pair *value,
                         const Pair *x, Pair *y) {
    FOR(i, n) {
        Pair sum = {0, 0};
        for (int k = start[i]; k < start[i + 1]; k++)
            sum = plus(sum, times(value[k], x[column[k]]));
        y[i] = sum;
    }
}

KERNEL void pattern(int n, const int *start, const int *column, const F *rank, F *next) {
    FOR(i, n) {
        F sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++)
            sum += rank[column[k]];
        next[i] = .15 + .85 * sum;
    }
}

KERNEL void deltas(const Sparse *m, const unsigned char *gap, const T *x, T *y) {
    FOR(i, m->n) {
        const T *in = x;
        T sum = 0;
        for (int k = m->start[i]; k < m->start[i + 1]; k++)
            sum += m->value[k] * *(in += gap[k]);
        y[i] = sum;
    }
}

KERNEL void segmented(int count, const int *row, const int *column, const T *value, const T *x,
                      T *y) {
    T sum = 0;
    FOR(k, count) {
        sum += value[k] * x[column[k]];
        if (row[k] < 40)
            *y++ = sum, sum = 0;
    }
}

KERNEL T sparse_dot(int n, const int *index, const T *value, const T *x) {
    T sum = 0;
    FOR(k, n)
        sum += value[k] * x[index[k]];
    return sum;
}

int main(void) {
    prepare();
    int n = LENGTH / 4;
    static int start[300];
    static Entry entries[2048], *head[256];
    FOR(i, n)
        start[i + 1] = start[i] + 2 + fresh.q[i] % TAPS;
    FOR(k, 2048)
        entries[k] = (Entry){k / 8, fresh.p[k], fresh.b[k], k % 8 < 7 ? entries + k + 1 : 0},
        head[k / 8] = entries + k / 8 * 8;
    Sparse m = {n, start, P, B};
    CASE("rows", rows(n, start, P, B, A, C));
    CASE("rows/in memory", rows_in_memory(&m, B[0], A, STEP, C));
    CASE("columns", columns(&m, A, C));
    CASE("counted", counted(n, Q, P, B, A, C));
    CASE("coordinates", coordinates(8 * n, Q, P, B, A, C));
    CASE("coordinates/triples", triples(entries, entries + 8 * n, A, C));
    CASE("lists", lists(n, head, A, C));
    CASE("ELLPACK", ellpack(n, TAPS, P, B, A, C));
    CASE("jagged", jagged(n, TAPS, P, B, A, C));
    CASE("diagonals", diagonals(n, TAPS, P, B, A, C));
    CASE("blocks", blocks(n, start, P, B, A, C));
    CASE("any blocks", any_blocks(n / 2, 3 * STEP, start, P, B, A, C));
    CASE("symmetric", symmetric(&m, A, C));
    CASE("unrolled", unrolled(&m, A, C));
    CASE("complex", complex_rows(n, start, P, PAIRS(Y), PAIRS(X), PAIRS(Z)));
    CASE("pattern", pattern(n, start, P, X, Z));
    CASE("deltas", deltas(&m, BYTES, A, C));
    CASE("segmented", segmented(8 * n, Q, P, B, A, C));
    CASE("rows/helper",
         FOR(i, n) C[i] = sparse_dot(start[i + 1] - start[i], P + start[i], B + start[i], A));
}
