import os

import psutil
import pytest

import atlaslab as al
from atlaslab.synth.oracle import Oracle, OracleError
from atlaslab.synth.signature import parse_signature
from benchmarks.synthesis.problems import EACH
from tests.synth.boxes import AMPLE_SECONDS, library

SIGNATURE = "double box(int n, double *x, double *y)"
SIZES = {"x": "n", "y": "n"}


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("return *(volatile double *)8;", "crashed with SIGSEGV"),
        (f"{EACH} if (x[i] < -500) abort(); return 0;", "crashed with SIGABRT"),
        ("return x[n];", "overran x, which has 3 elements"),
        ("return y[-1];", "overran y"),
        ("y[n] = 1; return 0;", "overran y"),
        ("if (n > 30) y[n] = 1; return 0;", "overran y"),
        ('puts("no licence"); exit(3);', 'exit with status 3, saying "no licence"'),
        ("return rand();", "not deterministic"),
        ("static int calls; return n && x[0] > 100 ? calls++ : 0;", "not deterministic"),
        (f"{EACH} x[i] = 0; return 0;", "writes to x"),
    ],
)
def test_a_function_that_misbehaves_is_a_clear_error(body, told):
    before = psutil.Process().children()
    with pytest.raises(OracleError, match=told):
        al.synthesize(library(SIGNATURE, body), SIGNATURE, SIZES, ["y"], AMPLE_SECONDS)
    assert set(psutil.Process().children()) <= set(before)


def test_a_hang_costs_one_call():
    box = library("int box(int x)", "while (*(volatile int *)&x) {} return 7;")
    with Oracle(box, parse_signature("int box(int x)"), patience=0.3) as oracle:
        with pytest.raises(OracleError, match="hung"):
            oracle.call({"x": 1})
        oracle.patience = AMPLE_SECONDS
        assert oracle.call({"x": 0}) == {"return": 7}


@pytest.mark.parametrize(
    ("function", "told"),
    [
        (lambda n, x, y: x[n], "raised IndexError"),
        (lambda n, x, y: x + y, "returned ndarray"),
        (lambda n: 0, "raised TypeError"),
        (lambda n, x, y: os._exit(5), "exit with status 5"),
    ],
)
def test_so_is_python_that_does(function, told):
    with pytest.raises(OracleError, match=told):
        al.synthesize(function, SIGNATURE, SIZES, [], AMPLE_SECONDS)


def test_a_missing_library_or_symbol_is_named(tmp_path):
    with pytest.raises(al.AtlasError, match="cannot be loaded"):
        al.synthesize(tmp_path / "libnone.so", SIGNATURE)
    with pytest.raises(al.AtlasError, match="other is not in"):
        al.synthesize(library(SIGNATURE, "return 0;"), "int other(int x)")
