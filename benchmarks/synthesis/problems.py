"""The functions to learn. The list was fixed before the search was written: never drop one."""

from dataclasses import dataclass, field

ROW_MAJOR, COLUMN_MAJOR, PLAIN, TRANSPOSED, UPPER, LOWER, NON_UNIT = (
    101,
    102,
    111,
    112,
    121,
    122,
    131,
)


@dataclass(frozen=True)
class Problem:
    """A black box. The search is told its signature, `sizes` and `fixed`, and nothing else."""

    group: str
    signature: str
    sizes: dict[str, str]
    body: str | None  # None for a function of OpenBLAS
    fixed: dict[str, int] = field(default_factory=dict)
    # For the benchmark's own check: Python that makes an argument valid, in the order given.
    valid: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0].split()[-1]


def _sizes(text: str) -> dict[str, str]:
    """Reads "x,y:n a:m*n"."""
    entries = (entry.split(":") for entry in text.split())
    return {name: size for names, size in entries for name in names.split(",")}


def written(group: str, signature: str, sizes: str, body: str, **valid: str) -> Problem:
    return Problem(group, signature, _sizes(sizes), body, valid=valid)


def blas(level: int, signature: str, sizes: str, **given: int | str) -> Problem:
    fixed = {name: value for name, value in given.items() if isinstance(value, int)}
    valid = {name: f"max(1, {rule}) + spare()" for name, rule in given.items() if name not in fixed}
    return Problem(f"BLAS {level}", signature, _sizes(sizes), None, fixed, valid)


EACH = "for (int i = 0; i < n; i++)"
ROWS = "for (int i = 0; i < m; i++)"
COLUMNS = "for (int j = 0; j < n; j++)"

# Table 6.1 of the thesis. It prints five of them; the rest follow its names, loops and depths.
# fmt: off
THESIS = [
    written("thesis", "int identity(int x)", "", "return x;"),
    written("thesis", "int addition(int x, int y)", "", "return x + y;"),
    written("thesis", "double dot_2d(double a, double b, double c, double d)", "",
            "return a * c + b * d;"),
    written("thesis", "void vector_copy(int n, double *x, double *y)", "x,y:n",
            f"{EACH} y[i] = x[i];"),
    written("thesis", "void vector_add(int n, double *x, double *y, double *o)", "x,y,o:n",
            f"{EACH} o[i] = x[i] + y[i];"),
    written("thesis", "double dot_product(int n, double *x, double *y)", "x,y:n",
            f"double s = 0; {EACH} s += x[i] * y[i]; return s;"),
    written("thesis", "double nested(int m, int n, double *x, double *y)", "x:m y:n",
            f"double s = 0; {ROWS} {COLUMNS} s += x[i] * y[j]; return s;"),
    written("thesis", "void gemv(int m, int n, double *a, double *x, double *y)", "a:m*n x:n y:m",
            f"{ROWS} {{ double s = 0; {COLUMNS} s += a[i * n + j] * x[j]; y[i] = s; }}"),
    written("thesis", "void gemv_bias(int m, int n, double *a, double *x, double *b, double *y)",
            "a:m*n x:n b,y:m",
            f"{ROWS} {{ double s = 0; {COLUMNS} s += a[i * n + j] * x[j]; y[i] = s + b[i]; }}"),
    written("thesis", "void spmv(int m, double *a, int *ia, int *ja, double *x, double *y)",
            "a,ja:ia[m] ia:m+1 x,y:m",
            f"{ROWS} {{ double s = 0; for (int j = ia[i]; j < ia[i + 1]; j++)"
            " s += a[j] * x[ja[j]]; y[i] = s; }",
            ia="offsets(m + 1)", ja="below(m, ia[m])"),
]

_X, _Y = "double *x, int incx", "double *y, int incy"
_A, _B, _C = "double *a, int lda", "double *b, int ldb", "double *c, int ldc"
_ONE, _TWO = "x:n*incx", "x:n*incx y:n*incy"
_STEPS = {"incx": "1", "incy": "1"}

FURTHER = [
    blas(1, f"double cblas_ddot(int n, {_X}, {_Y})", _TWO, **_STEPS),
    blas(1, f"void cblas_daxpy(int n, double alpha, {_X}, {_Y})", _TWO, **_STEPS),
    blas(1, "void cblas_sscal(int n, float alpha, float *x, int incx)", _ONE, incx="1"),
    blas(1, f"void cblas_dcopy(int n, {_X}, {_Y})", _TWO, **_STEPS),
    blas(1, f"void cblas_dswap(int n, {_X}, {_Y})", _TWO, **_STEPS),
    blas(1, f"double cblas_dnrm2(int n, {_X})", _ONE, incx="1"),
    blas(1, "float cblas_sasum(int n, float *x, int incx)", _ONE, incx="1"),
    blas(1, f"size_t cblas_idamax(int n, {_X})", _ONE, incx="1"),
    blas(1, f"void cblas_drot(int n, {_X}, {_Y}, double c, double s)", _TWO, **_STEPS),
    blas(2, f"void cblas_dgemv(int order, int trans, int m, int n, double alpha, {_A}, {_X},"
            f" double beta, {_Y})", "a:m*lda x:n*incx y:m*incy",
         order=ROW_MAJOR, trans=PLAIN, lda="n", **_STEPS),
    blas(2, "void cblas_sgemv(int order, int trans, int m, int n, float alpha, float *a, int lda,"
            " float *x, int incx, float beta, float *y, int incy)", "a:m*lda x:m*incx y:n*incy",
         order=ROW_MAJOR, trans=TRANSPOSED, lda="n", **_STEPS),
    blas(2, f"void cblas_dger(int order, int m, int n, double alpha, {_X}, {_Y}, {_A})",
         "x:m*incx y:n*incy a:m*lda", order=ROW_MAJOR, lda="n", **_STEPS),
    blas(2, f"void cblas_dsymv(int order, int uplo, int n, double alpha, {_A}, {_X}, double beta,"
            f" {_Y})", f"a:n*lda {_TWO}", order=ROW_MAJOR, uplo=UPPER, lda="n", **_STEPS),
    blas(2, f"void cblas_dtrmv(int order, int uplo, int trans, int diag, int n, {_A}, {_X})",
         f"a:n*lda {_ONE}",
         order=ROW_MAJOR, uplo=LOWER, trans=PLAIN, diag=NON_UNIT, lda="n", incx="1"),
    blas(2, f"void cblas_dtrsv(int order, int uplo, int trans, int diag, int n, {_A}, {_X})",
         f"a:n*lda {_ONE}",
         order=ROW_MAJOR, uplo=LOWER, trans=PLAIN, diag=NON_UNIT, lda="n", incx="1"),
    blas(2, f"void cblas_dsyr(int order, int uplo, int n, double alpha, {_X}, {_A})",
         f"a:n*lda {_ONE}", order=ROW_MAJOR, uplo=UPPER, lda="n", incx="1"),
    blas(3, f"void cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha, {_A},"
            f" {_B}, double beta, {_C})", "a:m*lda b:k*ldb c:m*ldc",
         order=ROW_MAJOR, ta=PLAIN, tb=PLAIN, lda="k", ldb="n", ldc="n"),
    blas(3, "void cblas_sgemm(int order, int ta, int tb, int m, int n, int k, float alpha,"
            " float *a, int lda, float *b, int ldb, float beta, float *c, int ldc)",
         "a:m*lda b:n*ldb c:n*ldc",
         order=COLUMN_MAJOR, ta=TRANSPOSED, tb=PLAIN, lda="k", ldb="k", ldc="m"),
    blas(3, f"void cblas_dsyrk(int order, int uplo, int trans, int n, int k, double alpha, {_A},"
            f" double beta, {_C})", "a:n*lda c:n*ldc",
         order=ROW_MAJOR, uplo=LOWER, trans=PLAIN, lda="k", ldc="n"),
    blas(3, "void cblas_dtrmm(int order, int side, int uplo, int trans, int diag, int m, int n,"
            f" double alpha, {_A}, {_B})", "a:m*lda b:m*ldb",
         order=ROW_MAJOR, side=141, uplo=UPPER, trans=PLAIN, diag=NON_UNIT, lda="m", ldb="n"),

    written("DSP", "void fir(int n, int m, float *h, float *x, float *y)", "h:m x,y:n",
            f"{EACH} {{ float s = 0; for (int k = 0; k < m && k <= i; k++) s += h[k] * x[i - k];"
            " y[i] = s; }"),
    written("DSP", "void convolve(int n, int m, double *x, double *h, double *y)",
            "x:n h:m y:n+m-1",
            f"for (int i = 0; i < n + m - 1; i++) y[i] = 0; {EACH} for (int k = 0; k < m; k++)"
            " y[i + k] += x[i] * h[k];"),
    written("DSP", "void moving_average(int n, int w, double *x, double *y)", "x:n+w-1 y:n",
            f"{EACH} {{ double s = 0; for (int k = 0; k < w; k++) s += x[i + k]; y[i] = s / w; }}"),
    written("DSP", "void autocorrelate(int n, double *x, double *r)", "x,r:n",
            f"{EACH} {{ r[i] = 0; for (int k = i; k < n; k++) r[i] += x[k] * x[k - i]; }}"),
    written("DSP", "void smooth(int n, float a, float *x, float *y)", "x,y:n",
            f"float s = 0; {EACH} y[i] = s = a * x[i] + (1 - a) * s;"),
    written("DSP", "void biquad(int n, double *x, double *y)", "x,y:n",
            f"double s = 0, t = 0; {EACH} {{ double o = 0.2929 * x[i] + s;"
            " s = 0.5858 * x[i] + 0.35 * o + t; t = 0.2929 * x[i] - 0.1716 * o; y[i] = o; }"),
    written("DSP", "void preemphasis(int n, float *x)", "x:n",
            "for (int i = n - 1; i > 0; i--) x[i] -= 0.97f * x[i - 1];"),
    written("DSP", "void complex_multiply(int n, float *a, float *b, float *c)", "a,b,c:2*n",
            f"{EACH} {{ c[2*i] = a[2*i] * b[2*i] - a[2*i+1] * b[2*i+1];"
            " c[2*i+1] = a[2*i] * b[2*i+1] + a[2*i+1] * b[2*i]; }"),
    written("DSP", "double rms(int n, double *x)", "x:n",
            f"double s = 0; {EACH} s += x[i] * x[i]; return n ? sqrt(s / n) : 0;"),
    written("DSP", "void laplacian(int m, int n, double *a, double *b)", "a,b:m*n",
            "for (int i = 1; i < m - 1; i++) for (int j = 1; j < n - 1; j++) b[i*n+j] ="
            " a[i*n+j-1] + a[i*n+j+1] + a[(i-1)*n+j] + a[(i+1)*n+j] - 4 * a[i*n+j];"),

    written("arrays", "void reverse(int n, int *x)", "x:n",
            "for (int i = 0; i < n / 2; i++) { int t = x[i]; x[i] = x[n-1-i]; x[n-1-i] = t; }"),
    written("arrays", "void transpose(int m, int n, float *a, float *b)", "a,b:m*n",
            f"{ROWS} {COLUMNS} b[j * m + i] = a[i * n + j];"),
    written("arrays", "void prefix_sum(int n, long *x)", "x:n",
            "for (int i = 1; i < n; i++) x[i] += x[i - 1];"),
    written("arrays", "void gather(int n, int m, int *at, double *x, double *y)", "at,y:n x:m",
            f"{EACH} y[i] = x[at[i]];", m="m + 1", at="below(m, n)"),
    written("arrays", "void scatter_add(int n, int m, int *at, double *x, double *y)", "at,x:n y:m",
            f"{EACH} y[at[i]] += x[i];", m="m + 1", at="below(m, n)"),
    written("arrays", "void histogram(int n, int m, int *x, int *h)", "x:n h:m",
            f"{ROWS} h[i] = 0; {EACH} h[x[i]]++;", m="m + 1", x="below(m, n)"),
    written("arrays", "double horner(int n, double *c, double x)", "c:n",
            "double s = 0; for (int i = n - 1; i >= 0; i--) s = s * x + c[i]; return s;"),
    written("arrays", "double variance(int n, double *x)", "x:n",
            f"double u = 0, s = 0; {EACH} u += x[i]; u /= n; {EACH} s += (x[i] - u) * (x[i] - u);"
            " return s / n;"),
    written("arrays", "void softmax(int n, double *x, double *y)", "x,y:n",
            f"double u = -INFINITY, s = 0; {EACH} u = fmax(u, x[i]);"
            f" {EACH} s += y[i] = exp(x[i] - u); {EACH} y[i] /= s;"),
    written("arrays", "void sort(int n, int *x)", "x:n",
            f"{EACH} for (int j = i; j > 0 && x[j] < x[j - 1]; j--)"
            " { int t = x[j]; x[j] = x[j - 1]; x[j - 1] = t; }"),

    written("conditionals", "void leaky_relu(int n, float *x, float *y)", "x,y:n",
            f"{EACH} y[i] = x[i] > 0 ? x[i] : 0.01f * x[i];"),
    written("conditionals", "void saturate(int n, int *x, int *y, int *z)", "x,y,z:n",
            f"{EACH} {{ int s = x[i] + y[i]; z[i] = s > 255 ? 255 : s < 0 ? 0 : s; }}"),
    written("conditionals", "void soft_threshold(int n, double t, double *x)", "x:n",
            f"{EACH} x[i] = x[i] > t ? x[i] - t : x[i] < -t ? x[i] + t : 0;"),
    written("conditionals", "int count_above(int n, double *x)", "x:n",
            f"int c = 0; {EACH} if (x[i] > 37.5) c++; return c;"),
    written("conditionals", "double masked_sum(int n, int *mask, double *x)", "mask,x:n",
            f"double s = 0; {EACH} if (mask[i]) s += x[i]; return s;"),
    written("conditionals", "int find_first(int n, int *x, int key)", "x:n",
            f"{EACH} if (x[i] == key) return i; return -1;"),
    written("conditionals", "double huber(int n, double *x, double *y)", "x,y:n",
            f"double s = 0; {EACH} {{ double d = fabs(x[i] - y[i]);"
            " s += d <= 1 ? 0.5 * d * d : d - 0.5; } return s;"),
    written("conditionals", "void running_max(int n, int *x, int *y)", "x,y:n",
            f"{EACH} y[i] = i && y[i - 1] > x[i] ? y[i - 1] : x[i];"),
    written("conditionals", "int zero_crossings(int n, float *x)", "x:n",
            "int c = 0; for (int i = 1; i < n; i++) c += (x[i] < 0) != (x[i - 1] < 0); return c;"),
    written("conditionals", "int keep_positive(int n, double *x, double *y)", "x,y:n",
            f"int c = 0; {EACH} if (x[i] > 0) y[c++] = x[i]; return c;"),
]
# fmt: on
