// Rows become columns.
#define CLASS "Transpose"
#include "corpus.h"

KERNEL void by_rows(int n, int m, const T *a, T *b) {
    FOR(i, n)
        FOR(j, m)
            b[j * n + i] = a[i * m + j];
}

KERNEL void by_columns(T (*a)[FIXED], T (*b)[FIXED]) {
    FOR(i, FIXED)
        FOR(j, FIXED)
            b[i][j] = a[j][i];
}

KERNEL void in_place(int n, T *a) {
    FOR(i, n)
        for (int j = i + 1; j < n; j++)
            SWAP(a[i * n + j], a[j * n + i]);
}

KERNEL void row_pointers(int n, T **a, T **b) {
    FOR(i, n)
        FOR(j, n)
            b[j][i] = a[i][j];
}

KERNEL void row_pointers_in_place(int n, T **a) {
    for (int i = 1; i < n; i++)
        FOR(j, i)
            SWAP(a[i][j], a[j][i]);
}

KERNEL void walking(int n, int m, const T *a, T *b) {
    for (T *top = b; top < b + n; top++)
        for (T *p = top; p < b + n * m; p += n)
            *p = *a++;
}

KERNEL void tiled(int n, const T *a, T *b) {
    for (int i0 = 0; i0 < n; i0 += 8)
        for (int j0 = 0; j0 < n; j0 += 8)
            for (int i = i0; i < least(n, i0 + 8); i++)
                for (int j = j0; j < least(n, j0 + 8); j++)
                    b[j * n + i] = a[i * n + j];
}

KERNEL void through_a_tile(int n, const T *a, T *b) {
    T tile[8][8];
    for (int y = 0; y < n; y += 8)
        for (int x = 0; x < n; x += 8) {
            FOR(i, 8)
                FOR(j, 8)
                    tile[j][i] = a[(y + i) * n + x + j];
            FOR(i, 8)
                memcpy(b + (x + i) * n + y, tile[i], sizeof tile[i]);
        }
}

static void halving(int rows, int columns, int pitch, const T *a, T *b) {
    if (rows <= 8 && columns <= 8) {
        FOR(i, rows)
            FOR(j, columns)
                b[j * pitch + i] = a[i * pitch + j];
    } else if (rows > columns) {
        halving(rows / 2, columns, pitch, a, b);
        halving(rows - rows / 2, columns, pitch, a + rows / 2 * pitch, b + rows / 2);
    } else {
        halving(rows, columns / 2, pitch, a, b);
        halving(rows, columns - columns / 2, pitch, a + columns / 2, b + columns / 2 * pitch);
    }
}

KERNEL void flattened(int n, int m, const T *a, T *b) {
    FOR(at, n * m)
        b[at] = a[at % n * m + at / n];
}

KERNEL void flattened_scatter(const T *a, T *b) {
    for (unsigned at = 0; at < FIXED * FIXED; at++)
        b[at % FIXED * FIXED + at / FIXED] = a[at];
}

KERNEL void conjugate(int n, const Pair *a, Pair *b) {
    FOR(i, n)
        FOR(j, n)
            b[j * n + i] = (Pair){a[i * n + j].re, -a[i * n + j].im};
}

KERNEL void pairs_in_place(int n, F *a) {
    FOR(i, n)
        FOR(j, i)
            FOR(part, 2)
                SWAP(a[2 * (i * n + j) + part], a[2 * (j * n + i) + part]);
}

KERNEL void scaled(int n, int from, int to, T alpha, const T *a, T *b) {
    FOR(j, n)
        FOR(i, n)
            b[j * to + i] = alpha * a[i * from + j];
}

KERNEL void unrolled(int n, const T *a, T *b) {
    for (int i = 0; i < n; i += 4)
        FOR(j, n) {
            T *out = b + j * n + i;
            out[0] = a[i * n + j], out[1] = a[(i + 1) * n + j], out[2] = a[(i + 2) * n + j],
            out[3] = a[(i + 3) * n + j];
        }
}

KERNEL void in_lanes(int n, const F *a, F *b) {
    for (int i = 0; i < n; i += 4)
        for (int j = 0; j < n; j += 4) {
            const F *p = a + i * n + j;
            Lanes r = *(Lanes *)p, s = *(Lanes *)(p + n), t = *(Lanes *)(p + 2 * n),
                  u = *(Lanes *)(p + 3 * n);
            F *q = b + j * n + i;
            *(Lanes *)q = (Lanes){r[0], s[0], t[0], u[0]},
                    *(Lanes *)(q + n) = (Lanes){r[1], s[1], t[1], u[1]};
            *(Lanes *)(q + 2 * n) = (Lanes){r[2], s[2], t[2], u[2]},
                               *(Lanes *)(q + 3 * n) = (Lanes){r[3], s[3], t[3], u[3]};
        }
}

KERNEL void pixels(int n, int m, const unsigned char *a, unsigned char *b) {
    FOR(y, n)
        FOR(x, m)
            FOR(c, 3)
                b[(x * n + y) * 3 + c] = a[(y * m + x) * 3 + c];
}

KERNEL void axes(int n, const T *a, T *b) {
    FOR(i, 6)
        FOR(j, n)
            FOR(k, n)
                b[(k * 6 + i) * n + j] = a[(i * n + j) * n + k];
}

KERNEL void checked(const Matrix *a, Matrix *b) {
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < a->columns; j++)
            *cell(b, j, i) = *cell(a, i, j);
}

KERNEL void copy(int n, const T *from, int step, T *to) {
    FOR(i, n)
        to[i] = from[i * step];
}

KERNEL void any_element(int n, size_t size, const char *a, char *b) {
    FOR(i, n)
        FOR(j, n)
            memcpy(b + (j * n + i) * size, a + (i * n + j) * size, size);
}

int main(void) {
    prepare();
    int n = SIDE, m = WIDTH;
    CASE("by rows", by_rows(n, m, A, B));
    CASE("by columns", by_columns((void *)A, (void *)B));
    CASE("in place", in_place(n, A));
    CASE("row pointers", row_pointers(n, RA, RB));
    CASE("row pointers/in place", row_pointers_in_place(n, RA));
    CASE("walking", walking(n, m, A, B));
    CASE("tiled", tiled(n, A, B));
    CASE("through a tile", through_a_tile(n, A, B));
    CASE("halving", halving(n, n, n, A, B));
    CASE("flattened", flattened(n, m, A, B));
    CASE("flattened/scatter", flattened_scatter(A, B));
    CASE("conjugate", conjugate(n, PAIRS(X), PAIRS(Y)));
    CASE("in place/pairs", pairs_in_place(n, X));
    CASE("scaled", scaled(n, n + STEP, 2 * n, C[0], A, B));
    CASE("unrolled", unrolled(n, A, B));
    CASE("lanes", in_lanes(n, X, Y));
    CASE("pixels", pixels(n, m, TEXT, BYTES));
    CASE("axes", axes(n, A, B));
    CASE("checked", checked(MATRIX(A), MATRIX(B)));
    CASE("column helper", FOR(j, m) copy(n, A + j, m, B + j * n));
    CASE("any element", any_element(n, sizeof(T), (char *)A, (char *)B));
}
