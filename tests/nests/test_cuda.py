import shutil

import pytest
from hypothesis import Phase, assume, given, settings

from atlaslab.nests import NotAffine, read_nest
from atlaslab.nests.cuda import NotForGpu, offload
from atlaslab.tune import gpu_device
from tests.nests import generated
from tests.nests.cuda_running import build, outcomes, run

GEMM = """void f(int n, int m, double alpha, double *a, double *b, double *c) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) c[i * m + j] *= alpha;
    for (int k = 0; k < n; k++)
      for (int j = 0; j < m; j++) { double t = a[i * n + k] * b[k * m + j]; c[i * m + j] += t; }
  }
}"""
# Each with the mapping that it should get.
NESTS = {
    "imperfect": (GEMM, "threads over i, j"),
    "by columns": (
        """void f(int n, int m, float (*a)[n], float (*b)[n]) {
          for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[j][i] = b[j][i] / 3;
        }""",
        "threads over j, i",
    ),
    "in time": (
        """void f(int n, int m, double (*a)[n], double (*b)[n], double *edge) {
          for (int t = 0; t < m; t++) {
            a[0][1] = edge[t];
            for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
              b[i][j] = 0.2 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
            for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) a[i][j] = b[i][j];
          }
        }""",
        "one thread for each t; threads over i, j for each t",
    ),
    "a triangle of rows": (
        """void f(int n, int m, double **a, double **c) {
          for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < m; k++) sum += a[i][k] * a[j][k];
            c[i][j] = sum;
          }
        }""",
        "threads over i, j",
    ),
    "scratch space": (
        """void f(int n, int m, double (*a)[m], double (*b)[m], double *line) {
          for (int i = 0; i < n; i++) {
            for (int j = 0; j < m; j++) {
              line[j] = 0;
              for (int k = 0; k < m; k++) line[j] += a[i][k] * b[k][j];
            }
            for (int j = 0; j < m; j++) a[i][j] = line[j];
          }
        }""",
        "threads over i, j",
    ),
    "a sum that feeds a parallel loop": (
        """#include <math.h>
        void f(int n, int m, float *x, float *norm) {
          float sum = 0;
          for (int i = 0; i < n; i++) sum += x[i] * x[i];
          for (int i = n - 1; i >= 0; i--) x[i] = x[i] / sqrt(sum) + m;
          *norm = sum;
        }""",
        "one thread; threads over i",
    ),
    "C that is not C++": (
        """static const int taps[3] = {1, 2, 1};
        enum { LEAST = 9 };
        void f(long n, unsigned m, const unsigned char *this, unsigned char *new) {
          for (long class = 1; class < n; class += 2) {
            int sum = 0;
            for (int k = 0; k < 3; k++) sum += taps[k] * this[class + k - 1];
            _Bool bright = sum > LEAST;
            if (bright) new[class] = sum >> 2 ^ m;
          }
        }""",
        "threads over class",
    ),
}
SIZES = [{"n": 37, "m": 9}, {"n": 4, "m": 45}, {"n": 50, "m": 3}]


@pytest.mark.parametrize("name", NESTS)
def test_a_variant_leaves_memory_as_the_original_does(name):
    source, mapping = NESTS[name]
    made = offload(read_nest(source))
    assert made.description.startswith(f"CUDA: {mapping}")
    assert outcomes(made, SIZES) == ["same"] * len(SIZES)


# Each example is a build, so shrinking would take minutes.
@settings(max_examples=settings().max_examples // 5, phases=[Phase.generate])
@given(generated.nests())
def test_random_nests(nodes):
    try:
        made = offload(read_nest(generated.as_c(nodes)), {"n": 20, "m": 20})
    except (NotAffine, NotForGpu):
        assume(False)
    assert outcomes(made, [{"n": 11, "m": 7}, {"n": 12, "m": 13}]) == ["same"] * 2


def test_a_temporary_stays_in_a_register_and_the_work_is_counted():
    made = offload(read_nest(GEMM))
    assert "double t = 0;" in made.cu
    scaling, product = made.work({"n": 10, "m": 4})
    assert (scaling.threads, product.threads, product.instances) == (40, 40, 2 * 10 * 10 * 4)
    assert product.scattered == 0 and product.launches == 1
    assert made.traffic({"n": 10, "m": 4}) == (8 * (100 + 40 + 40), 8 * 40)


def test_overlapping_arrays_and_empty_loops_are_left_to_the_original(tmp_path):
    calls = [{"n": 9, "m": 9, "c": "(void *)(now.a + 4100)"}, {"n": 0}, {"n": -4}]
    program = build(offload(read_nest(GEMM)), calls, tmp_path)
    assert run(program).stdout.split() == ["same"] * 3
    assert "overlap" in run(program, ATLASLAB_REQUIRE_GPU="1").stderr


def test_memory_that_the_original_would_not_touch_is_not_copied():
    source = """void f(int n, int m, float *x, float *bias) {
      for (int i = 0; i < n; i++) { x[i] *= 2; if (x[i] < 0) x[i] += bias[i]; }
    }"""
    assert outcomes(offload(read_nest(source)), [{"n": 50, "bias": "0"}], required=False) == [
        "same"
    ]


def test_any_failure_of_the_runtime_gives_the_original_result(tmp_path):
    program = build(offload(read_nest(GEMM)), SIZES[:2], tmp_path, real=False)
    noticed = 0
    for call in map(str, range(1, 7)):
        assert run(program, FAIL_AT=call).stdout.split() == ["same"] * 2
        noticed += "imitated" in run(program, FAIL_AT=call, ATLASLAB_REQUIRE_GPU="1").stderr
    assert noticed == 5  # The other only clears an earlier error.


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("name", ["in time", "C that is not C++"])
def test_nvcc_builds_it_and_it_needs_no_gpu(name, tmp_path):
    program = build(offload(read_nest(NESTS[name][0])), SIZES, tmp_path, real=True)
    assert run(program, CUDA_VISIBLE_DEVICES="-1").stdout.split() == ["same"] * len(SIZES)
    assert run(program, CUDA_VISIBLE_DEVICES="-1", ATLASLAB_REQUIRE_GPU="1").returncode


@pytest.mark.skipif(not gpu_device.available(), reason="needs a GPU")
def test_a_range_longer_than_a_grid():
    made = offload(read_nest("void f(long n, char *x) { for (long i = 0; i < n; i++) x[i] += i; }"))
    assert outcomes(made, [{"n": 6_000_000}], length=1 << 23) == ["same"]


@pytest.mark.parametrize(
    ("parameter", "statement", "why"),
    [
        ("double *x", "x[i + 1] += x[i]", "none of its loops is parallel"),
        ("long double *x", "x[i] *= 2", "long double"),
        ("struct point *x", "x[i].y *= 2", "array of structures"),
    ],
)
def test_what_is_refused(parameter, statement, why):
    source = f"void f(int n, {parameter}) {{ for (int i = 0; i < n; i++) {statement}; }}"
    with pytest.raises(NotForGpu, match=why):
        offload(read_nest("struct point { float x, y; };" + source))
