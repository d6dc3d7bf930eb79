import gc
import pickle
import runpy
import subprocess
import sys
import weakref

import cloudpickle
import numpy as np
import pytest

import atlaslab as al
from tests.arrays.checking import check, define, left_to_python

X = np.arange(5.0)


@al.optimize
def decorated(x, /, scale=2, *more, shift=1.0):
    """Its own words."""
    return x * scale + shift + len(more)


def test_it_is_called_as_the_function_is():
    assert decorated.__doc__ == "Its own words."
    assert decorated(X).tolist() == [1, 3, 5, 7, 9]
    assert decorated(X, 3, "a", "b", shift=0.0).tolist() == [2, 5, 8, 11, 14]
    assert decorated(4, scale=5) == 21
    with pytest.raises(TypeError, match=r"decorated\(\) missing"):
        decorated()


def test_it_travels_to_another_process_with_its_source():
    fast = al.optimize(define("def f(x): return x * x")["f"])
    assert pickle.loads(cloudpickle.dumps(fast))(X).tolist() == [0, 1, 4, 9, 16]


def test_globals_closures_and_helpers_are_read_on_every_call():
    scope = define("""
        RATE, TABLE, OPTIONS = 2.0, np.ones(5), {"sign": 1}
        def helper(x, power=2): return x ** power * RATE
        def make():
            shift = 1
            def f(x): return helper(x) * TABLE + shift * OPTIONS["sign"] + abs(-1)
            def move(by):
                nonlocal shift
                shift += by
            return f, move""")
    function, move = scope["make"]()
    fast = check(function, X)
    assert left_to_python(fast) == []
    for change in (
        lambda: scope.update(RATE=3.0),
        lambda: scope["TABLE"].fill(4),
        lambda: scope["OPTIONS"].update(sign=-1),
        lambda: move(0.5),
        lambda: setattr(scope["helper"], "__defaults__", (3,)),
        lambda: scope.update(helper=lambda x: -x),
        lambda: scope.update(abs=float),
    ):
        before = fast(X)
        change()
        assert not np.array_equal(check(function, X, fast=fast)(X), before)


def test_methods_and_their_attributes():
    scope = define("""
        class Model:
            def __init__(self): self.weights = np.arange(5.0)
            def scaled(self, x): return x * self.weights
            def step(self, x):
                self.weights = self.weights + self.scaled(x) * 2
                return self.weights.sum()
            quick = al.optimize(step)""")
    first, second = scope["Model"](), scope["Model"]()
    assert [first.quick(X) for _ in range(3)] == [second.step(X) for _ in range(3)]


def test_what_cannot_be_compiled_is_left_to_python_and_the_rest_is_compiled():
    scope = define("""
        def odd(x, notes):
            notes[len(notes)] = float(x[0])
            x[0] += 1
            return np.exp(-x) * 2
        def f(x, notes, n):
            for i in range(n):
                y = (x * 2 + 1) * odd(x, notes) + x * x
                if y[0] > 5:
                    break
                if i == 1:
                    continue
                x = y / 3
            return x, y""")
    fast = check(scope["f"], X, {}, 6)
    assert [line for line, _, _ in fast.explain().left] == [12]
    assert "fused(x * 2 + 1)" in fast.explain()["fuse"].after
    for n in (0, 1, 2):
        check(scope["f"], X, {}, n, fast=fast)
    with pytest.raises(al.AtlasError, match=r"line 12: .*strict"):
        al.optimize(strict=True)(scope["f"])(X, {}, 1)


def test_other_kinds_of_array_keep_their_own_meaning():
    fast = al.optimize(function := define("def f(x): return (x * x + x).sum()")["f"])
    masked = np.ma.masked_greater(X, 2)
    for x in (X, masked, X.astype(np.float16), X.astype(">f8"), np.array(3.0), X.astype(object)):
        check(function, x, fast=fast)


def test_inner_functions_see_the_latest_values():
    text = """def f(x):
        scale = 1.0
        def scaled(y): return y * scale
        for i in range(3):
            scale += x.sum()
            x = scaled(x) / 50 + 1
        return x, sorted(x, key=lambda v: -v * scale)"""
    check(define(text)["f"], X)


def test_print_raise_and_assert_work_inside_compiled_loops(capsys):
    text = """def f(x):
        for i in range(3):
            assert i < x[0], "too far"
            print(f"step {i}: {x.sum():.1f}", x[:1], end="!")
            if x[1] < 0:
                raise KeyError(i)"""
    fast = al.optimize(define(text)["f"], strict=True)
    with pytest.raises(AssertionError, match="too far"):
        fast(np.ones(2))
    assert capsys.readouterr().out == "step 0: 2.0 [1.]!"
    with pytest.raises(KeyError):
        fast(np.array([1.0, -1.0]))


@pytest.mark.parametrize(
    "line", ["yield x", "try: pass\n    finally: pass", "with open(x): pass", "global g", "eval(x)"]
)
def test_code_outside_the_subset_is_refused_at_its_line(line):
    with pytest.raises(al.AtlasError, match=r"line 7: .* outside the subset"):
        al.optimize(define(f"def f(x):\n    x = x + 1\n    {line}")["f"])


def test_mistakes_are_named():
    scope = {}
    exec("def f(x): return x", scope)
    for mistake, words in [
        (lambda: al.optimize(np.sum), "written in Python"),
        (lambda: al.optimize(scope["f"]), "source of f"),
        (lambda: decorated.using(fusion=False), "hoist, fuse"),
        (lambda: al.optimize(lambda x: x).explain(), "Call it first"),
    ]:
        with pytest.raises(al.AtlasError, match=words):
            mistake()


def test_a_file_that_has_changed_is_not_taken_for_the_functions_source(tmp_path):
    file = tmp_path / "café module.py"
    file.write_bytes(b"# coding: latin-1\r\n# \xe9\r\ndef f(x):\r\n    return x * 2\r\n")
    function = runpy.run_path(str(file))["f"]
    assert al.optimize(function)(X).tolist() == [0, 2, 4, 6, 8]
    file.write_text("\n\ndef f(x):\n    return x * 30\n")
    assert al.optimize(runpy.run_path(str(file))["f"])(X)[1] == 30
    with pytest.raises(al.AtlasError, match="has changed"):
        al.optimize(function)


def test_postponed_annotations_are_not_evaluated(tmp_path):
    text = "def f(x):\n    def g(y: Missing): return y * 2\n    return g(x)"
    (tmp_path / "later.py").write_text(f"from __future__ import annotations\n{text}")
    assert al.optimize(runpy.run_path(str(tmp_path / "later.py"))["f"])(X)[4] == 8


def test_annotations_compile_before_the_first_call():
    text = """
        Vector = np.ndarray[tuple[int], np.dtype[np.float64]]
        def f(x: Vector, n: int): return (x * n).sum()"""
    fast = al.optimize(define(text)["f"])
    assert "fused(" in fast.explain()["fuse"].after
    assert (fast(X, 2), fast(np.ones((2, 2), np.int32), 0.5)) == (20, 2)


def test_arguments_are_not_kept_alive_nor_leaked():
    fast = al.optimize(define("def f(x, i): return np.sort(x * 2)[i] + x, x[1:]")["f"])
    x = X.copy()
    fast(x, 0)
    with pytest.raises(IndexError):
        fast(x, 9)
    watched = weakref.ref(x)
    del x
    gc.collect()
    assert watched() is None


def test_machine_code_is_cached_on_disk_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.setenv("ATLASLAB_CACHE", str(tmp_path / "cache"))
    file = tmp_path / "program.py"
    text = (
        "import numpy as np\ndef helper(x): return np.exp(x * {})\ndef f(x): return helper(x) + 1"
    )
    file.write_text(text.format(0.125))
    assert al.optimize(runpy.run_path(str(file))["f"])(np.zeros(9))[8] == 2
    script = f"""
import runpy, numpy as np, atlaslab as al
from atlaslab.arrays.native import kernel
file, generate, compiles = {str(file)!r}, kernel.Statements, []
kernel.Statements = lambda *args: compiles.append(1) or generate(*args)
for text in {[text.format(0.125), text.format(-0.125)]!r}:
    open(file, "w").write(text)
    print(round(al.optimize(runpy.run_path(file)["f"])(np.full(9, 8.0))[0], 3), len(compiles))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["3.718", "0", "1.368", "1"]
