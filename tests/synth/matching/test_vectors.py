"""Reductions, conditions, strides and index arrays, against a small library of our own."""

from dataclasses import replace

import pytest

import atlaslab as al
from atlaslab.synth.matching import matcher
from atlaslab.synth.native import compile_library

LIBRARY = {
    "double dot(int n, double *x, double *y)": """
        double s = 0; FOR(i, n) s += x[i] * y[i]; return s;""",
    "void axpy(int n, double a, double *x, int step, double *y)": """
        FOR(i, n) y[i] += a * x[i * step];""",
    "void spmv(int n, int cols, int nnz, int *at, int *col, double *a, double *x, double *y)": """
        FOR(i, n) y[i] = 0;
        FOR(i, n) for (int k = at[i]; k < at[i + 1]; k++) y[i] += a[k] * x[col[k]];""",
    "void times(int m, int n, int k, int *a, int *b, int *c)": """FOR(i, m) FOR(j, n) {
        int s = 0; FOR(p, k) s += a[i * k + p] * b[p * n + j]; c[i * n + j] = s; }""",
}
SIZES = {"spmv": {"at": "n + 1", "col": "nnz", "a": "nnz", "x": "cols", "y": "n"}}


def relu(n, x, y):
    y[:] = x.clip(0)


@pytest.fixture(scope="module")
def models():
    functions = "\n".join(f"{head} {{ {body} }}" for head, body in LIBRARY.items())
    library = compile_library(f"#define FOR(i, n) for (int i = 0; i < n; i++)\n{functions}")
    names = (head.partition("(")[0].split()[1] for head in LIBRARY)
    found = [al.synthesize(library, h, SIZES.get(n)) for n, h in zip(names, LIBRARY, strict=True)]
    sizes = {"x": "n", "y": "n"}
    return [*found, al.synthesize(relu, "void relu(int n, float *x, float *y)", sizes)]


@pytest.fixture(scope="module")
def matches(loops, models):
    return al.match(loops("vectors.c"), models, keep_slower=True)


def test_calls(matches):
    assert {each.kernel.function: each.call for each in matches} == {
        "dot": "sum += dot(n, x, y)",
        "into_element": "y[row] += (-1) * dot(n, a + n * row, x)",
        "part": "axpy(to - from, -by[from], x + 2 * from, 2, y + from)",
        "columns": "axpy(n, -by, a_2 + lda * j, 1, a + lda * k)",
        "rectify": "relu(n, x, out)",
        "sparse": "spmv(n, cols, nnz, start, column, value, x, y)",
        "cleared": "times(n, n, n, a, b, c)",
        "fixed": "times(10, 14, 12, P, Q, R)",
    }
    assert [each.kernel.function for each in matches if each.with_previous] == ["cleared", "fixed"]
    assert {each.function for each in matches.unmatched} == {"near_inclusive", "near_threshold"}


def test_the_output_is_the_same_even_where_arguments_overlap(matches):
    assert matches.trial.output == "identical"


@pytest.mark.parametrize(
    ("speedups", "whole", "used"),
    [((2, 0.5), 2, ["dot"]), ((0.5, 0.5), 2, []), ((2, 2), 0.5, [])],
)
def test_what_is_measured_slower_is_left_out(matches, models, monkeypatch, speedups, whole, used):
    timed = {
        each.kernel: replace(each, original_seconds=speedup, seconds=1)
        for each, speedup in zip(matches, speedups, strict=False)
    }
    trial = replace(matches.trial, original_seconds=whole, seconds=1)
    monkeypatch.setattr(matcher, "_match", lambda kernel, *_: timed[kernel])
    monkeypatch.setattr(matcher, "try_out", lambda *_: trial)
    found = al.match(timed, models)
    assert len(found) == 2 and [each.kernel.function for each in found.used] == used
    assert "keep_slower=True" in repr(found)
    if used:
        assert found.replacement.parts == matches[0].replacement.parts
    else:
        assert found.program is matches[0].kernel.run.program
        with pytest.raises(al.AtlasError, match="slow the program down"):
            found.export("nowhere")


def test_without_a_match_there_is_no_program(matches, models):
    none = al.match(list(matches.unmatched)[:1], models[0])
    assert (len(none), none.trial) == (0, None)
    assert "No kernel matched" in none._repr_mimebundle_()["text/html"]
    with pytest.raises(al.AtlasError, match="No kernel matched"):
        none.export("nowhere")


def test_wrong_arguments(matches, models):
    kernel = matches[0].kernel
    with pytest.raises(al.AtlasError, match="first argument"):
        al.match(models, kernel)
    for wrong in ([], [kernel], "no such file.json"):
        with pytest.raises(al.AtlasError):
            al.match(kernel, wrong)
