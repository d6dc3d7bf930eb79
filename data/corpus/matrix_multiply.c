// Dense products of a matrix with a matrix or a vector.
#define CLASS "MatrixMultiply"
#include "corpus.h"

KERNEL void inner_products(int n, int m, const T *a, const T *b, T *c) {
    FOR(i, n)
        FOR(j, n) {
            T sum = 0;
            FOR(k, m)
                sum += a[i * m + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

KERNEL void in_memory(T (*a)[FIXED], T (*b)[FIXED], T (*c)[FIXED]) {
    FOR(i, FIXED)
        FOR(j, FIXED) {
            c[i][j] = 0;
            FOR(k, FIXED)
                c[i][j] += a[i][k] * b[k][j];
        }
}

KERNEL void by_rows(int n, T alpha, T beta, const T *a, const T *b, T *c) {
    FOR(i, n) {
        FOR(j, n)
            c[i * n + j] *= beta;
        FOR(k, n)
            FOR(j, n)
                c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
    }
}

KERNEL void by_columns(int n, int pitch, T alpha, const T *a, const T *b, T *c) {
    FOR(j, n)
        FOR(k, n) {
            T factor = alpha * b[k + j * pitch];
            if (factor != 0)
                FOR(i, n)
                    c[i + j * pitch] += factor * a[i + k * pitch];
        }
}

KERNEL void outer_products(int n, int m, T (*a)[m], T (*b)[n], T (*c)[n]) {
    FOR(k, m)
        FOR(i, n)
            FOR(j, n)
                c[i][j] += a[i][k] * b[k][j];
}

KERNEL void row_pointers(int n, T **a, T **b, T **c) {
    FOR(i, n)
        FOR(j, n) {
            T sum = 0;
            FOR(k, n)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}

KERNEL T dot(int n, const T *x, int dx, const T *y, int dy) {
    T sum = 0;
    for (; n--; x += dx, y += dy)
        sum += *x * *y;
    return sum;
}

KERNEL void add_scaled(int n, T factor, const T *x, T *y) {
    FOR(i, n)
        y[i] += factor * x[i];
}

KERNEL void walking(int n, const T *a, const T *b, T *c) {
    for (const T *row = a; row < a + n * n; row += n) {
        const T *other = b;
        FOR(j, n) {
            T sum = 0;
            for (const T *p = row; p < row + n;)
                sum += *p++ * *other++;
            *c++ = sum;
        }
    }
}

KERNEL void tiled(int n, const T *a, const T *b, T *c) {
    for (int i0 = 0; i0 < n; i0 += 8)
        for (int k0 = 0; k0 < n; k0 += 8)
            for (int j0 = 0; j0 < n; j0 += 8)
                for (int i = i0; i < least(i0 + 8, n); i++)
                    for (int k = k0; k < least(k0 + 8, n); k++)
                        for (int j = j0; j < least(j0 + 8, n); j++)
                            c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void two_by_two(int n, const T *a, const T *b, T *c) {
    for (int i = 0; i < n; i += 2)
        for (int j = 0; j < n; j += 2) {
            T p = 0, q = 0, r = 0, s = 0;
            FOR(k, n) {
                T up = a[i * n + k], down = a[i * n + n + k], left = b[k * n + j],
                  right = b[k * n + j + 1];
                p += up * left, q += up * right, r += down * left, s += down * right;
            }
            c[i * n + j] = p, c[i * n + j + 1] = q, c[i * n + n + j] = r, c[i * n + n + j + 1] = s;
        }
}

KERNEL void panels(int n, const F *a, const F *b, F *c) {
    for (int i = 0; i < n; i += 4)
        for (int j = 0; j < n; j += 2) {
            const Lanes *p = (const Lanes *)(a + i * n);
            const F *q = b + j * n;
            Lanes left = {0}, right = {0};
            for (int k = 0; k < n; k += 2, p += 2, q += 4) {
                left += p[0] * q[0], right += p[0] * q[1];
                left += p[1] * q[2], right += p[1] * q[3];
            }
            *(Lanes *)(c + j * n + i) += left, *(Lanes *)(c + j * n + n + i) += right;
        }
}

KERNEL void unrolled(int n, const T *a, const T *b, T *c) {
    FOR(i, n)
        for (int k = 0; k < n; k += 4)
            FOR(j, n)
                c[i * n + j] +=
                    a[i * n + k] * b[k * n + j] + a[i * n + k + 1] * b[(k + 1) * n + j] +
                    a[i * n + k + 2] * b[(k + 2) * n + j] + a[i * n + k + 3] * b[(k + 3) * n + j];
}

static void quadrants(int n, int pitch, const T *a, const T *b, T *c) {
    if (n <= 8) {
        FOR(i, n)
            FOR(j, n)
                FOR(k, n)
                    c[i * pitch + j] += a[i * pitch + k] * b[k * pitch + j];
        return;
    }
    int h = n / 2;
    FOR(part, 8) {
        int i = part / 4 * h, j = part / 2 % 2 * h, k = part % 2 * h;
        quadrants(h, pitch, a + i * pitch + k, b + k * pitch + j, c + i * pitch + j);
    }
}

KERNEL void complex_product(int n, const Pair *a, const Pair *b, Pair *c) {
    FOR(i, n)
        FOR(j, n) {
            Pair sum = {0, 0};
            FOR(k, n)
                sum = plus(sum, times(a[i * n + k], b[k * n + j]));
            c[i * n + j] = sum;
        }
}

KERNEL void complex_rows(int n, const Pair *a, const Pair *b, Pair *c) {
    FOR(i, n)
        FOR(k, n)
            FOR(j, n)
                c[i * n + j] = plus(c[i * n + j], times(a[i * n + k], b[k * n + j]));
}

KERNEL void quantised(int n, int zero, const unsigned char *a, const unsigned char *b, int *c) {
    FOR(i, n)
        FOR(j, n) {
            int sum = 0;
            FOR(k, n)
                sum += (a[i * n + k] - zero) * (b[j * n + k] - zero);
            c[i * n + j] = sum >> 7;
        }
}

KERNEL void modular(int n, const int *a, const int *b, int *c) {
    FOR(i, n)
        FOR(j, n) {
            int64_t sum = 0;
            FOR(k, n)
                sum = (sum + (int64_t)a[i * n + k] * b[k * n + j]) % 1000003;
            c[i * n + j] = sum;
        }
}

KERNEL void checked(const Matrix *a, const Matrix *b, Matrix *c) {
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < b->columns; j++)
            for (size_t k = 0; k < a->columns; k++)
                *cell(c, i, j) += *cell(a, i, k) * *cell(b, k, j);
}

KERNEL void gram(int n, int m, const T *a, T *c) {
    FOR(i, n)
        FOR(j, i + 1) {
            T sum = 0;
            FOR(k, m)
                sum += a[k * n + i] * a[k * n + j];
            c[i * n + j] = c[j * n + i] = sum;
        }
}

KERNEL void lower_times(int n, const T *lower, const T *b, T *c) {
    FOR(i, n)
        FOR(k, i + 1)
            FOR(j, n)
                c[i * n + j] += lower[i * n + k] * b[k * n + j];
}

KERNEL void lower_in_place(int n, const F *lower, F *b) {
    FOR(j, n)
        for (int i = n - 1; i >= 0; i--) {
            F sum = 0;
            FOR(k, i + 1)
                sum += lower[i * n + k] * b[k * n + j];
            b[i * n + j] = sum;
        }
}

KERNEL void flattened(int n, const T *a, const T *b, T *c) {
    FOR(at, n * n) {
        T sum = 0;
        FOR(k, n)
            sum += a[at / n * n + k] * b[k * n + at % n];
        c[at] = sum;
    }
}

KERNEL void batched(int count, const T (*a)[4][4], const T (*b)[4][4], T (*c)[4][4]) {
    FOR(m, count)
        FOR(i, 4)
            FOR(j, 4) {
                T sum = 0;
                FOR(k, 4)
                    sum += a[m][i][k] * b[m][k][j];
                c[m][i][j] = sum;
            }
}

KERNEL void layer(int n, int m, const F *weights, const F *bias, const F *x, F *y) {
    FOR(i, n) {
        F sum = bias[i];
        FOR(k, m)
            sum += weights[i * m + k] * x[k];
        y[i] = sum > 0 ? sum : 0;
    }
}

KERNEL void vector_times(int n, T (*a)[FIXED], const T *x, T *y) {
    FOR(i, n)
        FOR(j, FIXED)
            y[j] += x[i] * a[i][j];
}

KERNEL void down_columns(int n, const T *a, const T *x, T *y) {
    FOR(j, n)
        FOR(i, n)
            y[j] += a[i * n + j] * x[i];
}

KERNEL void symmetric(int n, const T *a, const T *x, T *y) {
    FOR(i, n) {
        T sum = 0;
        FOR(j, i)
            sum += a[i * n + j] * x[j], y[j] += a[i * n + j] * x[i];
        y[i] += sum + a[i * n + i] * x[i];
    }
}

KERNEL void rows_together(int n, const F *a, const F *x, F *y) {
    for (int i = 0; i < n; i += 8) {
        Lanes top = {0}, bottom = {0};
        FOR(j, n)
            top += *(Lanes *)(a + j * n + i) * x[j], bottom += *(Lanes *)(a + j * n + i + 4) * x[j];
        *(Lanes *)(y + i) = top, *(Lanes *)(y + i + 4) = bottom;
    }
}

KERNEL void power_iteration(int n, const F *a, F *x, F *y) {
    FOR(round, 4) {
        FOR(i, n) {
            y[i] = 0;
            FOR(j, n)
                y[i] += a[i * n + j] * x[j];
        }
        SWAP(x, y);
    }
}

int main(void) {
    prepare();
    int n = SIDE, m = WIDTH;
    CASE("inner products", inner_products(n, m, A, B, C));
    CASE("inner products/in memory", in_memory((void *)A, (void *)B, (void *)C));
    CASE("by rows", by_rows(n, B[0], B[1], A, B, C));
    CASE("by columns", by_columns(n, n + STEP, B[0], A, B, C));
    CASE("outer products", outer_products(n, m, (void *)A, (void *)B, (void *)C));
    CASE("row pointers", row_pointers(n, RA, RB, RC));
    CASE("dot helper", FOR(i, n) FOR(j, n) C[i * n + j] = dot(n, A + i * n, STEP, B + j, n));
    CASE("row helper", FOR(i, n) FOR(k, n) add_scaled(n, A[i * n + k], RB[k], RC[i]));
    CASE("walking", walking(n, A, B, C));
    CASE("tiled", tiled(n, A, B, C));
    CASE("two by two", two_by_two(n, A, B, C));
    CASE("panels", panels(n, X, Y, Z));
    CASE("unrolled", unrolled(n, A, B, C));
    CASE("quadrants", quadrants(32 * STEP, FIXED, A, B, C));
    CASE("complex", complex_product(n, PAIRS(X), PAIRS(Y), PAIRS(Z)));
    CASE("complex/rows", complex_rows(n, PAIRS(X), PAIRS(Y), PAIRS(Z)));
    CASE("quantised", quantised(n, P[0], TEXT, BYTES, R));
    CASE("modular", modular(n, P, Q, R));
    CASE("checked", checked(MATRIX(A), MATRIX(B), MATRIX(C)));
    CASE("Gram", gram(n, m, B, C));
    CASE("triangular", lower_times(n, A, B, C));
    CASE("triangular/in place", lower_in_place(n, Y, X));
    CASE("flattened", flattened(n, A, B, C));
    CASE("batched", batched(n, (void *)A, (void *)B, (void *)C));
    CASE("layer", layer(n, m, X, Y, W, Z));
    CASE("vector times", vector_times(n, (void *)A, B, C));
    CASE("down columns", down_columns(n, A, B, C));
    CASE("dot helper/vector", FOR(i, n) C[i * STEP] += dot(n, A + i * m, 1, B, STEP));
    CASE("symmetric", symmetric(n, A, B, C));
    CASE("rows together", rows_together(n, X, Y, Z));
    CASE("layer/power iteration", power_iteration(n, Y, X, Z));
}
