// Triangular, symmetric, banded and packed matrices: products, transposes, and solvers of no class.
#include "corpus.h"

KERNEL void upper_times_vector(int n, const T *u, const T *x, T *y) {
    FOR(row, n) {
        T total = 0;
        for (int column = row; column < n; column++)
            total += u[row * n + column] * x[column];
        y[row] = total;
    }
}

KERNEL void upper_times_upper(int n, T (*a)[FIXED], T (*b)[FIXED], T (*c)[FIXED]) {
    FOR(i, n)
        for (int k = i; k < n; k++)
            for (int j = k; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
}

KERNEL void times_lower_in_place(int n, int m, F *b, const F *l) {
    FOR(column, n)
        FOR(row, m) {
            F total = 0;
            for (int k = column; k < n; k++)
                total += b[k * m + row] * l[k * n + column];
            b[column * m + row] = total;
        }
}

KERNEL void upper_in_place(int n, F **u, F *x) {
    FOR(i, n) {
        x[i] *= u[i][i];
        for (int j = i + 1; j < n; j++)
            x[i] += u[i][j] * x[j];
    }
}

KERNEL void mirrored_half(int n, int m, const T *s, const T *b, T *c) {
    FOR(i, n)
        for (int k = i + 1; k < n; k++)
            FOR(j, m) {
                c[i * m + j] += s[i * n + k] * b[k * m + j];
                c[k * m + j] += s[i * n + k] * b[i * m + j];
            }
}

KERNEL void mirrored_columns(int n, int m, const T *s, const T *b, T *c) {
    for (const T *end = b + m; b < end; b++, c++)
        FOR(i, n)
            for (int k = n - 1; k > i; k--) {
                c[i * m] += s[i * n + k] * b[k * m];
                c[k * m] += s[i * n + k] * b[i * m];
            }
}

KERNEL void packed_symmetric(int n, const T *packed, const T *x, T *y) {
    FOR(i, n) {
        y[i] += *packed++ * x[i];
        for (int j = i + 1; j < n; j++, packed++)
            y[i] += *packed * x[j], y[j] += *packed * x[i];
    }
}

KERNEL void packed_lower(int n, const T *packed, const T *x, T *y) {
    FOR(i, n) {
        T total = 0;
        FOR(j, i + 1)
            total += packed[i * (i + 1) / 2 + j] * x[j];
        y[i] = total;
    }
}

KERNEL void band_by_rows(int n, int width, const T *band, const T *x, T *y) {
    FOR(i, n) {
        T total = 0;
        FOR(k, width)
            total += band[i * width + k] * x[i + k];
        y[i] = total;
    }
}

KERNEL void band_by_columns(int n, int half, const T *band, const T *x, T *y) {
    FOR(j, n)
        for (int i = j < half ? 0 : j - half; i < least(n, j + half + 1); i++)
            y[i] += band[j * (2 * half + 1) + half + i - j] * x[j];
}

KERNEL void upper_gram(int n, int m, const T *a, T *g) {
    FOR(k, m)
        FOR(i, n)
            for (int j = i; j < n; j++)
                g[i * n + j] += a[k * n + i] * a[k * n + j];
}

KERNEL void tiles_in_place(int n, T *a) {
    for (int top = 0; top < n; top += 8)
        for (int left = top; left < n; left += 8)
            for (int i = top; i < top + 8; i++)
                for (int j = left == top ? i + 1 : left; j < left + 8; j++)
                    SWAP(a[i * n + j], a[j * n + i]);
}

KERNEL void quads_in_place(int n, T *a) {
    for (int i = 0; i + 2 <= n; i += 2) {
        SWAP(a[i * n + i + 1], a[(i + 1) * n + i]);
        for (int j = i + 2; j + 2 <= n; j += 2) {
            T *p = a + i * n + j, *q = a + j * n + i;
            SWAP(p[0], q[0]);
            SWAP(p[1], q[n]);
            SWAP(p[n], q[1]);
            SWAP(p[n + 1], q[n + 1]);
        }
    }
}

KERNEL void walking_in_place(int n, T *a) {
    for (T *corner = a; corner < a + n * n; corner += n + 1) {
        T *across = corner + 1;
        for (T *down = corner + n; down < a + n * n; down += n, across++)
            SWAP(*across, *down);
    }
}

KERNEL void exchange(int n, T *x, int x_step, T *y, int y_step) {
    FOR(i, n)
        SWAP(x[i * x_step], y[i * y_step]);
}

KERNEL void packed_solve(int n, const F *packed, F *x) {
    FOR(i, n) {
        FOR(j, i)
            x[i] -= *packed++ * x[j];
        x[i] /= 1 + *packed++;
    }
}

KERNEL void band_solve(int n, int width, const F *band, F *x) {
    for (int i = n - 1; i >= 0; i--) {
        F rest = x[i];
        for (int k = 1; k < width; k++)
            rest -= band[i * width + k] * x[i + k];
        x[i] = rest / (1 + band[i * width]);
    }
}

KERNEL void upper_solve_many(int n, int m, const F *u, F *b) {
    FOR(j, m)
        for (int i = n - 1; i >= 0; i--) {
            F known = 0;
            for (int k = i + 1; k < n; k++)
                known += u[i * n + k] * b[k * m + j];
            b[i * m + j] = (b[i * m + j] - known) / (1 + u[i * n + i]);
        }
}

int main(void) {
    prepare();
    int n = SIDE, m = WIDTH, length = LENGTH, taps = TAPS;
    F *rows[FIXED];
    FOR(i, FIXED)
        rows[i] = Y + FIXED * i;
#define CLASS "MatrixMultiply"
    CASE("triangular/upper by vector", upper_times_vector(n, A, B, C));
    CASE("two triangles", upper_times_upper(n, (void *)A, (void *)B, (void *)C));
    CASE("triangular/from the right", times_lower_in_place(n, m, X, Y));
    CASE("triangular/vector in place", upper_in_place(n, hidden(rows), X));
    CASE("symmetric/by rows", mirrored_half(n, m, B, A, C));
    CASE("symmetric/by columns", mirrored_columns(n, m, B, A, C));
    CASE("packed/symmetric", packed_symmetric(2 * n, B, A, C));
    CASE("packed/lower", packed_lower(2 * n, B, A, C));
    CASE("band/by rows", band_by_rows(length / 2, taps, B, A, C));
    CASE("band/by columns", band_by_columns(length / 2, taps / 2, B, A, C));
    CASE("Gram/upper half", upper_gram(n, m, B, C));
#undef CLASS
#define CLASS "Transpose"
    CASE("tiled/in place", tiles_in_place(n, A));
    CASE("quads in place", quads_in_place(2 * n, A));
    CASE("walking/in place", walking_in_place(n, A));
    CASE("column helper/in place", FOR(i, n) exchange(i, A + i * n, 1, A + i, n));
#undef CLASS
#define CLASS "Unknown"
    CASE("packed solve", packed_solve(2 * n, Y, X));
    CASE("band solve", band_solve(length / 2, taps, Y, X));
    CASE("back substitute/many", upper_solve_many(n, m, Y, X));
}
