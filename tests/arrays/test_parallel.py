import numba
import numpy as np
import pytest

import atlaslab as al
from atlaslab.arrays import parallel
from tests.arrays.checking import check, define

X = np.random.default_rng(0).integers(0, 9, (300, 4)) * 1.0


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(numba, "get_num_threads", lambda: 3)
    monkeypatch.setattr(parallel, "QUICK_SECONDS", 0)


def outcome(fast):
    return next(line for line in fast.explain()["parallel"].after.split("\n") if "pfor" in line)


def test_it_is_a_range_outside_the_optimiser():
    assert list(al.pfor(1, 7, 2)) == [1, 3, 5]


def test_rows_reductions_and_last_values():
    text = """
        def put(out, i, row): out[i] = np.sort(row) * 2
        def f(x, n):
            out, counts, sums = np.zeros_like(x), np.zeros(9), np.zeros(4)
            total, top, last = 0, -1.0, -1
            for i in al.pfor(n):
                put(out, i, x[i])
                total += x[i].sum()
                top = max(top, x[i, 0] * i)
                counts[int(x[i, 1])] += 1
                sums -= x[i]
                if x[i, 2] == 3:
                    last = i
            return out, counts, sums, total, top, last"""
    fast = check(define(text)["f"], X, 300)
    assert outcome(fast).endswith("ran on 3 threads")
    for n in (0, 1, 2):
        check(fast.function, X, n, fast=fast)
    with pytest.raises(IndexError, match="index 300 "):
        fast(X, 900)


def test_blocks_and_every_other_element_are_seen_to_be_apart():
    text = """def f(x, y, width):
        for i in al.pfor(1, len(x) - 1, 2):
            x[i] = x[i - 1] + x[i + 1]
            low = i * width
            y[low : low + width] = i"""
    assert outcome(check(define(text)["f"], X[:, 0], np.zeros(900), 3)).endswith("3 threads")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("x[int(y[i, 0])] = i", "may reach one element of x"),
        ("x[i] = x.sum() / 1000", "may reach one element of x"),
        ("x[i] = np.random.rand() * 0", "order of its calls"),
    ],
)
def test_what_may_race_runs_in_order(line, reason):
    fast = check(define(f"def f(x, y):\n    for i in al.pfor(300): {line}")["f"], X[:, 0], X)
    assert reason in outcome(fast)


def test_arguments_that_overlap_run_in_order():
    fast = check(define("def f(a, b):\n    for i in al.pfor(len(a)): a[i] = b[i] + 1")["f"], X, -X)
    assert outcome(fast).endswith("3 threads")
    check(fast.function, make=lambda: ((x := X.copy())[1:], x[:-1]), fast=fast)
    assert "may share memory" in outcome(fast)


def test_a_body_that_python_must_run_is_run_in_order():
    text = """def f(x, notes):
        for step in range(2):
            for i in al.pfor(len(x)):
                notes[i % 7] = (x[i] * step).sum()"""
    fast = check(define(text)["f"], X, {})
    check(fast.function, X, {}, fast=fast)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("x[i] = x[i - 1] + 1", "line 7: two iterations of a pfor reach one element of x"),
        ("s = s * 2 + x[i]", "line 8: s passes between the iterations"),
        ("s += 1; x[i] = s", "line 8: s passes between the iterations"),
        ("if x[i]: break", "line 7: a pfor cannot have `break`"),
    ],
)
def test_a_certain_race_is_refused(line, words):
    text = f"def f(x):\n    s = 0\n    for i in al.pfor(1, len(x)):\n        {line}\n    return s"
    with pytest.raises(al.AtlasError, match=words):
        al.optimize(define(text)["f"])(np.zeros(50))
