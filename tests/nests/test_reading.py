"""C as people write it is either modelled truly or refused with its reason."""

import pytest

from atlaslab.nests import NotAffine, Space, read_nest
from tests.nests.running import CLANG, GCC, outcomes

HEAD = """
typedef unsigned long size_t;
typedef float real;
typedef struct { double re, im; } pair;
enum { TAPS = 5 };
double sqrt(double), fabs(double), other(double);
static const double weights[3] = {0.25, 0.5, 0.25};
static const int WIDE = 4 * TAPS;
static int calls;
static int least(int a, int b) { return a < b ? a : b; }
static int at(int row, int column, int length) { return row * length + column; }
static double squared(double x) { double y = fabs(x); return y * y; }
static double counted(double x) { return squared(x) + calls++; }
"""
MATRICES = "int n, int m, double *a, double *b, double *c"

AFFINE = {
    "a scalar sum": (
        MATRICES,
        """for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
             double sum = 0;
             for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * m + j];
             c[i * m + j] = 2 * sum + c[i * m + j]; }""",
    ),
    "column-major with leading dimensions": (
        "size_t n, size_t m, long lda, const real *a, const real *b, real *c",
        """for (size_t j = 0; j < m; ++j) for (size_t i = 0; i < n; ++i)
             for (size_t k = 0; k < m; ++k) c[i + j * lda] -= a[i + k * lda] * b[k + j * lda];""",
    ),
    "tables of rows": (
        "unsigned n, unsigned m, double **a, double **b, double **c",
        """unsigned i, j, k;
           for (i = 0; i < n; i++) for (j = 0; j <= i; j++) for (k = 0; k < m; k++)
             c[i][j] += a[i][k] * b[j][k];""",
    ),
    "row pointers and index variables": (
        MATRICES,
        """for (int i = 1; i != n; i++) {
             double *row = c + i * m; const double *above = &a[(i - 1) * m];
             for (int j = 0; j < m; j++) { int at = i * m + j;
               *(row + j) = above[j] - b[at]; } }""",
    ),
    "a halo, mirrored": (
        MATRICES,
        """for (int i = 1; i <= n; i++) for (int j = 0; j < m; j++)
             c[i * (m + 2) + m - j] = a[(i + 1) * (m + 2) + j] + c[(i - 1) * (m + 2) + j];""",
    ),
    "three linearised dimensions": (
        MATRICES,
        """for (int z = 1; z < 4; z++) for (int y = 0; y < n; y++) for (int x = 0; x < m; x++)
             c[(z * n + y) * m + x] = c[(z - 1) * n * m + y * m + x] * a[x * n + y];""",
    ),
    "channels of bytes": (
        "int n, int m, const unsigned char *in, unsigned char *out",
        """for (int y = 0; y < n; y++) for (int x = 1; x < m; x++) for (int ch = 0; ch < 3; ch++)
             out[(y * m + x) * 3 + ch] =
               (in[(y * m + x) * 3 + ch] + in[(y * m + x - 1) * 3]) >> 1;""",
    ),
    "a constant row length": (
        MATRICES,
        "for (int j = 0; j < m; j++) for (int i = 1; i < n; i++) c[i * 64 + j] += c[j];",
    ),
    "downward and strided": (
        "size_t n, int m, double (*a)[64], double *b",
        """for (size_t i = n; i-- > 0;) for (int j = m - 1; j >= 1; j -= 2)
             a[i][j] = a[i + 1][j - 1] * 0.5 + b[j / 2] + i;""",
    ),
    "tiled by hand": (
        MATRICES,
        """for (int ii = 0; ii < n; ii += 8) for (int j = 0; j < m; j++)
             for (int i = ii; i < (ii + 8 < n ? ii + 8 : n); i++) c[j * n + i] = a[i * m + j];""",
    ),
    "a filter with borders": (
        "int n, int m, const real *a, real *c",
        """for (int y = 0; y < n; y++) for (int x = 0; x < m; x++) {
             real sum = 0;
             for (int d = -1; d <= 1; d++) { int at = x + d;
               if (at < 0 || at >= m) continue;
               sum += weights[d + 1] * a[y * m + at]; }
             c[y * m + x] = y > 0 ? sum + c[(y - 1) * m + x] : sum; }""",
    ),
    "branches on data": (
        MATRICES,
        """for (int i = 0; i < n; i++) { double best = 0, sign;
             for (int j = 0; j < m; j++) {
               if (a[i * m + j] > 5) sign = 1; else sign = -1;
               if (fabs(a[i * m + j]) > best) { best = a[i * m + j]; b[i] = sign * j; } }
             c[i] = sqrt(best); }""",
    ),
    "members and an enum": (
        "int n, int m, const pair *x, const pair *h, pair *y",
        """for (int i = 0; i < n * m; i++) for (int k = 0; k < TAPS; k++) {
             y[i].re += x[i + k].re * h[k].re - x[i + k].im * h[k].im;
             (y + i)->im += x[i + k].re * h[k].im; }""",
    ),
    "a local array and a reused scalar": (
        MATRICES,
        """const double third = 1.0 / 3; double t;
           for (int i = 0; i < n; i++) { double line[m];
             for (int j = 0; j < m; j++) { t = a[i * m + j]; line[j] = t * t + third * 7; }
             for (int j = 1; j < m; j++) { t = line[j - 1]; c[i * m + j] = t + line[j]; } }""",
    ),
    "advanced by hand": (
        MATRICES,
        """int k = 2; const double *p = b + 1;
           for (int i = n; i > 0; i--, c += m + 1) {
             for (int j = 0; j < m; j++) c[j] = a[k++] * *--p;
             p += 2 * m; }
           for (int i = 0; i < n; i += 2) { *c++ = a[k]; k -= 3; }""",
    ),
    "helpers and named constants": (
        MATRICES,
        """for (int i = 0; i < least(n, m); i++) for (int j = 0; j < WIDE; j++)
             c[at(i, j, WIDE)] = squared(a[at(j % TAPS, i, m)]) + least(i, 3);""",
    ),
    "a counter that hides a size": (
        MATRICES,
        """for (int m = 0; m < n; m++) c[m] = '\\xff' * a[m];
           for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) b[i * m + j] = c[i];""",
    ),
    "integers, and a counter that outlives its loop": (
        "int n, int m, const short *a, const short *b, int *c, int *last",
        """int i;
           for (i = 0; i < n; i++) for (int k = 0; k < m; k++) for (int j = 0; j < m; j++)
             c[i * m + j] += a[i * m + k] * b[k * m + j] + (i ^ j);
           *last = i;""",
    ),
}

NOT_AFFINE = {
    "for (int i = 0; i < n; i++) a[i] = b[p[i]];": "`p[i]`, which is read from memory",
    "for (int i = 0; i < n; i++) for (int j = p[i]; j < n; j++) a[j] = 0;": "`p[i]`, which is read",
    "for (int i = 0; i < n; i++) a[i * i] = 1;": "`a[i * i]`",
    "for (int i = 1; i < n; i *= 2) a[i] = 1;": "constant step",
    "for (int i = 0; i < n; i++) a[(i + 1) % n] = 1;": "divides by a variable",
    "for (int i = 0; i < n; i++) a[i] = other(b[i]);": "`other(b[i])` calls a function",
    "for (int i = 0; i < n; i++) { if (b[i] < 0) break; a[i] = 1; }": "leaves a loop early",
    "int i = 0; while (i < n) a[i++] = 1;": "while loop",
    "int k = 0; for (int i = 0; i < n; i++) { a[k] = 1; k += i; }": "`k`, which changes",
    "int k = 1; for (int i = 0; i < n; i++) { a[k] = 1; k += k; }": "`k`, which changes",
    "for (int i = 0; i < n; i++) if (b[i] > 0) *a++ = 1;": "`a` changes as the loops run",
    "for (int i = 0; i < n; i++) a[i] = counted(b[i]);": "`counted(b[i])` calls a function",
    "for (int i = 0; i < n; i++) { a[i] = 1; i += p[0]; }": "changes its counter",
    "for (int i = 0; i < n; i++) { a[i] = 1; n--; }": "`n`, which the loop changes",
    "for (int i = 0; i < p[0]; i++) p[i] = 1;": "`p[0]`, which may change",
    "for (int i = 0; i > n; i++) a[i] = 1;": "does not move towards",
    "for (unsigned i = 9; i >= 0; i--) a[i] = 1;": "wraps around",
    "for (int i = 0; i < n; i++) ((char *)a)[i] = 1;": "not an array plus an affine offset",
    "for (int i = 0; i < n; i++) ((volatile double *)a)[i] = 1;": "volatile",
    "a[0] = 1;": "no statement in a for loop",
}


@pytest.mark.parametrize("name", AFFINE)
def test_the_best_guess_equals_the_original(name):
    parameters, body = AFFINE[name]
    nest = read_nest(f"{HEAD}void f({parameters}) {{ {body} }}")
    variants = [nest.apply(""), nest.apply(Space(nest).recipe())]
    sizes = [{"n": 21, "m": 27, "lda": 30}, {"n": 5, "m": 4, "lda": 5}]
    compiler = CLANG if len(name) % 2 else GCC
    assert outcomes(nest, variants, sizes, compiler) == ["same"] * 4


@pytest.mark.parametrize("body", NOT_AFFINE)
def test_a_refusal_says_why(body):
    with pytest.raises(NotAffine) as refused:
        read_nest(f"{HEAD}void f(int n, int *p, double *a, double *b) {{ {body} }}")
    assert NOT_AFFINE[body] in str(refused.value)


def test_work_and_footprint_of_a_triangle():
    nest = read_nest(
        f"{HEAD}void f({AFFINE['tables of rows'][0]}) {{ {AFFINE['tables of rows'][1]} }}"
    )
    assert nest.sizes == ("n", "m")
    assert nest.complexity == "m*n*n"
    assert nest.operations({"n": 100, "m": 7}) == 2 * 7 * (100 * 101 // 2)
    assert nest.footprint({"n": 100, "m": 7}) == {"a": 5600, "b": 5600, "c": 8 * 5050}
