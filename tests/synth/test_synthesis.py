import ctypes.util

import numpy as np
import pytest
from llvmlite import binding as llvm

import atlaslab as al
from atlaslab.synth import journal
from atlaslab.synth.native import compile_library
from atlaslab.synth.oracle import Oracle
from benchmarks.synthesis.check import difference, source
from benchmarks.synthesis.generated import generate
from benchmarks.synthesis.problems import EACH, FURTHER, THESIS, written
from tests.synth.boxes import AMPLE_SECONDS, learn, library

LISTED = {problem.name: problem for problem in (*THESIS, *FURTHER)}
ONE_OF_EACH_KIND = """cblas_drot cblas_dtrsv fir biquad preemphasis complex_multiply laplacian
reverse histogram horner variance sort keep_positive"""


def listed(name):
    if not LISTED[name].body and not ctypes.util.find_library("openblas"):
        pytest.skip("OpenBLAS is not installed")
    return LISTED[name]


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND.split())
def test_a_listed_function_is_learned(name):
    learn(listed(name))


@pytest.mark.parametrize("seed", (1000, 1004))
def test_a_generated_function_is_learned(seed):
    learn(generate(seed))


WAVE = "x[k] * {}(6.283185307179586 * i * k / n)"
DFT = f"""{EACH} {{ re[i] = im[i] = 0; for (int k = 0; k < n; k++) {{
    re[i] += {WAVE.format("cos")}; im[i] -= {WAVE.format("sin")}; }} }}"""
MEAN = f"double s = 0, c = 0; {EACH} if (x[i] > 0) s += x[i], c++; return c ? s / c : 0;"
CHECKED = f"{EACH} if (x[i] >= 0 && x[i] < m) h[x[i]]++;"


@pytest.mark.parametrize(
    ("signature", "sizes", "body"),
    [
        ("void dft(int n, double *x, double *re, double *im)", "x,re,im:n", DFT),
        ("double mean_of_positive(int n, double *x)", "x:n", MEAN),
        ("void masked(int n, int *x, int *h)", "x:n h:8", f"{EACH} h[x[i] & 7]++;"),
        ("void checked(int n, int m, int *x, int *h)", "x:n h:m", CHECKED),
    ],
    ids=["dft", "mean", "masked", "checked"],
)
def test_waves_filtered_means_and_computed_keys_are_learned_for_all_values(signature, sizes, body):
    assert not learn(written("", signature, sizes, body)).ranges


def test_the_independent_check_sees_an_off_by_one():
    right = LISTED["dot_product"]
    wrong = written("", right.signature, "x,y:n", right.body.replace("i = 0", "i = 1"))
    assert difference(right, *(compile_library(source([each])) for each in (right, wrong)))


def test_sizes_outputs_and_leading_dimensions_of_gemm_are_inferred():
    model = learn(listed("cblas_dgemm"), told=False)
    shape = {"m": 3, "n": 4, "k": 5, "lda": 7, "ldb": 6, "ldc": 9}
    assert model.lengths(shape) == {"a": 2 * 7 + 5, "b": 4 * 6 + 4, "c": 2 * 9 + 4}
    assert model.outputs == ("c",)
    bounds = {rule for rule in model.requires if not rule[-1].isdigit()}
    assert bounds == {"lda >= k", "ldb >= n", "ldc >= n"}
    assert model.accepts(shape) and not model.accepts(shape | {"lda": 4})


def test_the_thesis_s_spmv_needs_no_annotations():
    model = learn(LISTED["spmv"], told=False)
    assert model.ascending == ("ia",)
    assert model.sizes["a"] == "ia[m]" and model.sizes["x"] == "max(ja) + 1"


@pytest.mark.parametrize(
    ("kind", "body", "inputs", "outputs"),
    [
        ("double", "x > 12345.5 ? 0 : 2 * x", [12345.5, 12345.51], [24691, 0]),
        ("double", "x >= 0.375 ? 1 : x", [0.375, 0.3749], [1, 0.3749]),
        ("float", "fabsf(x) < 1e-4f ? 0 : x", [-9e-5, 2.0**-13], [0, 2.0**-13]),
        ("int", "x == 777 ? 0 : x + 1", [776, 777], [777, 0]),
    ],
)
def test_a_rare_branch_is_found_with_its_exact_threshold(kind, body, inputs, outputs):
    signature = f"{kind} rare({kind} x)"
    model = al.synthesize(library(signature, f"return {body};"), signature, seconds=AMPLE_SECONDS)
    with Oracle(compile_library(model.c), model.signature) as found:
        assert [found.call({"x": x})["return"] for x in inputs] == outputs


def test_a_branch_that_only_long_arrays_take_is_found():
    body = f"double s = 0; {EACH} s += x[i]; return n > 100 ? 0 : s;"
    model = learn(written("", "double capped(int n, double *x)", "x:n", body))
    results = [model.evaluate({"n": n, "x": np.ones(n)})["return"] for n in (100, 101)]
    assert results == [100, 0]


def test_python_that_takes_its_arrays_whole_needs_no_sizes():
    def product(m, n, a, x, y):
        y[:] = a.reshape(m, n) @ x

    signature = "void product(int m, int n, const double *a, const double *x, double *y)"
    tried = []
    model = al.synthesize(product, signature, seconds=AMPLE_SECONDS, on_trial=tried.append)
    assert tried[-1].formula == model.formula
    assert model.sizes == {"a": "m * n", "x": "n", "y": "m"}
    assert model.library is None and model.inputs == ("a", "x")
    assert "Tested, not proved" in model.c and "not proved" in repr(model)
    module = llvm.parse_assembly(model.llvm)
    module.verify()
    assert len(list(module.get_function("product").arguments)) == 5


def test_what_a_function_needs_of_its_arguments_is_stated():
    signature = "int first_over(int n, int *x, int d)"
    box = library(signature, "return x[n - 1] / d;")
    model = al.synthesize(box, signature, {"x": "n"}, [], AMPLE_SECONDS)
    assert set(model.requires) == {"n >= 1", "d != 0"}
    assert "n >= 1" in model.c


def test_a_position_is_bounded_by_the_row_that_it_is_in():
    signature = "void column(int count, int width, int value, double *a, double *y)"
    box = library(signature, "for (int i = 0; i < count; i++) y[i] = a[i * width + value];")
    model = al.synthesize(box, signature, {"a": "count*width", "y": "count"}, ["y"], AMPLE_SECONDS)
    assert "value <= width - 1" in model.requires
    assert "y[i] = a[i * width + value];" in model.c


def test_out_of_time_gives_the_nearest_miss_and_no_program(monkeypatch):
    signature = "int odd(int x)"
    box = library(signature, "return x > -15 ? x + 1 : (x * 2654435761u ^ x >> 3) % 1009;")
    # The clock stands still until the search goes deeper.
    late = property(lambda self: 1e9 if "depth 2" in self.stage else 0)
    monkeypatch.setattr(journal.Journal, "seconds", late)
    with pytest.raises(al.NotFound, match="Time ran out after 60 s") as caught:
        al.synthesize(box, signature)
    miss = caught.value.nearest
    assert "x + 1" in miss.c and "known to be wrong" in str(caught.value)
    assert 0.5 < miss.share < 1 and "x=-" in miss.counterexample
