import numpy as np
import pytest
import scipy.sparse as sp

import atlaslab as al
from tests.arrays.checking import check, define

PROGRAM = """def f(s, a, x, n):
    for _ in range(n):
        weights = s.multiply(a @ a.T)
        y = weights @ x
        scaled = y * np.exp(a[:, 0])
        x = scaled + 1
    return x"""
ARGS = (sp.eye_array(20, format="csr"), np.full((20, 2), 0.5), np.ones(20), 3)


def test_each_step_shows_its_source_before_and_after():
    shown = check(define(PROGRAM)["f"], *ARGS).explain()
    assert shown["sparse"].before.split("\n") == [line[4:] for line in PROGRAM.split("\n")[1:]]
    assert "    y = stored(s) * sampled(a @ a.T) @ x" in shown["sparse"].after
    assert "h2 = np.exp(a[:, 0])  # when first needed" in shown["hoist"].after
    assert "    x = fused(y * h2 + 1)\n" in shown["fuse"].after
    assert "    x = fused(y * h2 + 1)  # reuses 1 buffer" in shown["reuse"].after
    assert [step.before for step in shown][1:] == [step.after for step in shown][:-1]
    assert shown["fuse"].saved == "1 temporary array never stored (counted)"
    assert shown.speedup is None and shown["fuse"].after in str(shown)


@pytest.mark.parametrize("name", ["sparse", "hoist", "fuse", "reuse"])
def test_each_can_be_switched_off(name):
    function = define(PROGRAM)["f"]
    shown = check(function, *ARGS, fast=al.optimize(function).using(**{name: False})).explain()
    assert [step.name for step in shown if not step.changed] == [name, "parallel"]
    assert shown[name].saved == "switched off"


def test_given_arguments_it_measures_on_copies():
    x = np.ones(50)
    shown = al.optimize(define("def f(x):\n    x += x * 2")["f"]).explain(x)
    assert x.tolist() == [1] * 50
    table = shown.to_pandas()
    assert table["speedup"].prod() == pytest.approx(shown.compiled_seconds / shown["fuse"].seconds)
    assert "(measured)" in repr(shown)
