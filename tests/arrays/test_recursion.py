import math
import sys

import numpy as np
import pytest

import atlaslab as al
from tests.arrays.checking import check, compiled, define, left_to_python


def test_a_result_has_the_class_that_python_gives_it():
    text = """def f(n, x):
        return 1 if n < 1 else x * f(n - 1, x) + f(n - 2, x=x)"""
    fast = compiled(text, 9, np.float32(0.5))
    check(fast.function, 0, np.float32(0.5), fast=fast)


def test_a_decorated_function_calls_itself_and_outgrows_64_bits():
    fast = define("@al.optimize\ndef f(n): return n * f(n - 1) if n else 1")["f"]
    assert (fast(10), left_to_python(fast)) == (math.factorial(10), [])
    assert fast(30) == math.factorial(30)


def test_arrays_go_in_and_come_out():
    text = """
        WEIGHTS = np.array([1.0, 0.5])
        def halves(x, depth=0):
            if len(x) < 2:
                return x, None
            (low, _), (high, _) = halves(x[::2], depth + 1), halves(x[1::2] * 2, depth + 1)
            return np.concatenate([low + high * WEIGHTS[1], low - high]), depth
        def f(x):
            return [halves(x + i)[0].sum() for i in range(3)], halves(x), halves(x[:1])"""
    compiled(text, np.arange(16.0))


def test_what_a_call_writes_is_seen_in_order():
    text = """
        def even(a, n, seen):
            seen.append(n)
            a[n % 3] += odd(a, n - 1, seen) if n else 1
            return a[0]
        def odd(a, n, seen):
            doubled = a * 2
            return a[1] + even(a, n, seen) + doubled.sum()
        def f(a, n):
            seen, total = [], 0
            for i in range(n):
                total += np.exp(-a / 1e9).sum() + even(a, i, seen)
            return total, seen"""
    compiled(text, np.ones(3), 5)


def test_errors_come_up_through_the_calls():
    text = """def f(links, at):
        return 0 if at == 0 else 1 + f(links, links[at])"""
    fast = compiled(text, np.array([0, 0, 1]), 2)
    with pytest.raises(IndexError, match="line 6"):
        fast(np.array([0, 7, 1]), 2)
    with pytest.raises(RecursionError):
        fast(np.array([0, 2, 1]), 2)
    with pytest.raises(RecursionError):
        al.optimize(define("def f(n): return f(n + 1)")["f"])(0)


def test_python_takes_over_where_the_stack_would_run_out():
    scope = define("""
        def depth(n): return 0 if n == 0 else 1 + depth(n - 1)
        def mark(x, n):
            if n: mark(x, n - 1)
            x[0] += 1""")
    marking = check(scope["mark"], np.zeros(1), 5)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10**6)
    try:
        assert al.optimize(scope["depth"])(400_000) == 400_000
        check(scope["mark"], np.zeros(1), 200_000, fast=marking)
    finally:
        sys.setrecursionlimit(limit)


def test_a_pfor_may_call_a_routine_that_shares_nothing_written():
    scope = define("""
        SEEN = np.zeros(1)
        def ways(n): return 1 if n < 2 else ways(n - 1) + ways(n - 2)
        def noted(n):
            SEEN[0] += 1
            return n and noted(n - 1)
        def f(out, count):
            for i in al.pfor(len(out)):
                out[i] = count(i)""")
    for name, outcome in (("ways", "ran on"), ("noted", "ran in order")):
        fast = check(scope["f"], np.zeros(20), scope[name])
        assert outcome in fast.explain()["parallel"].after
