"""NumPy's and Python's meaning, in the corners. The plain function is the reference."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import atlaslab as al
from tests.arrays.checking import check, compiled, define

SPECIAL = np.array([0.0, -0.0, 1.0, -1.0, 0.1, -7.5, 3.0, 1e300, np.inf, -np.inf, np.nan])
X = np.arange(12.0).reshape(3, 4) - 5


def test_special_floats_go_through_every_operation():
    text = """def f(a, b):
        a = a[:, None]
        return (a // b, a % b, np.maximum(a, b), np.fmin(a, b), np.sign(a), a ** b, a ** -1.5,
            a ** 0.5, np.exp(a), np.log(a), np.tanh(a), np.arctan2(a, b), np.clip(a, -1, b),
            abs(a + 1j * b), (a * b).max(axis=0), (a + b).argmin(axis=1), (a * b)[:7, :9].sum())"""
    compiled(text, SPECIAL, SPECIAL)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8"])
def test_integers_wrap_and_divide_as_in_numpy(dtype):
    limits = np.iinfo(dtype)
    values = np.array([limits.min, limits.max, -1, 0, 1, 2, 7, -7, 64]).astype(dtype)
    text = """def f(a, b):
        a = a[:, None]
        return a // b, a % b, a // 4, a % 3, a * b, a << b, a >> b, a / b, a ** 3, a < -1000"""
    compiled(text, values, values)


def test_python_numbers_are_weak_and_numpy_ones_are_not():
    text = "def f(x, s): return x * s + 1, (x > 0) + s, x[0] * s, np.where(x > 0, x, s)"
    fast = al.optimize(function := define(text)["f"])
    for number in (0.1, np.float64(0.1), 3):
        check(function, np.linspace(-1, 1, 5, dtype=np.float32), number, fast=fast)
    with pytest.raises(OverflowError):
        fast(np.ones(3, np.uint8), 300)


def test_a_variable_has_the_class_that_its_path_gave_it():
    text = """def f(x):
        total, best = 0, None
        for value in x:
            total += value
            if best is None or value > best:
                best = value
        return total, best, max(total, 0)"""
    fast = compiled(text, np.array([1.5, -4, 2], np.float32))
    check(fast.function, np.zeros(0, np.float32), fast=fast)


def test_a_sum_of_nothing_is_still_pythons_zero():
    text = (
        "def f(x):\n    total = 0.0\n    for v in x: total += v\n    return total / (len(x) // 2)"
    )
    check(compiled(text, np.ones(1)).function, np.ones(0))


def test_overlapping_updates_see_the_old_values():
    text = """def f(a, b, order):
        a[1:] += a[:-1]
        a[:] = a[::-1] * 2 + b
        c = b * 2
        a[0] = 100
        a[order] = a[:3] + 1
        a[order] += 1
        np.add.at(a, order, 1)
        return c + 1"""
    fast = compiled(text, np.arange(6.0), np.ones(6), np.array([2, -4, 0]))

    def overlapping():
        memory = np.arange(8.0)
        return memory[:6], memory[2:], np.array([1, 1, 0])

    check(fast.function, make=overlapping, fast=fast)


def test_hoisting_minds_writes_aliases_and_loops_that_never_run():
    text = """def f(out, a, b, n):
        for i in range(n):
            out += np.exp(a / 9) @ b
            fresh = np.sqrt(abs(a))
            fresh[0] += i
            out[0] += fresh[0]
        return out"""
    fast = compiled(text, np.zeros(3), np.ones(3), np.eye(3), 3)
    assert "h1 = " in fast.explain()["hoist"].after
    check(fast.function, np.zeros(3), np.ones(3), np.eye(4), 0, fast=fast)
    check(fast.function, np.zeros(3), np.ones(3), np.eye(4), 1, fast=fast)
    check(fast.function, make=lambda: (a := np.ones(3), a, np.eye(3), 3), fast=fast)


def test_a_result_that_is_kept_is_never_written_over():
    text = """def f(x, n):
        history, old = [], x
        for i in range(n):
            older, old = old, x
            x = x * 2 + 1
            history.append(x[1:])
            history.append(np.exp(older * 0))
        return history, older, old, x"""
    fast = compiled(text, np.arange(4.0), 5)
    first = fast(np.arange(4.0), 5)[-1]
    fast(np.ones(4), 5)
    assert first.tolist() == [31, 63, 95, 127]


def test_views_stay_views_and_an_argument_stays_itself():
    fast = compiled("def f(x):\n    x *= 2\n    return x, x.T[1:], x.reshape(-1), x[[0]], +x", X)
    x = X.copy()
    assert fast(x)[0] is x
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fast(x)


@pytest.mark.parametrize("layout", [np.asfortranarray, lambda x: np.repeat(x, 2, 1)[::-1, ::2]])
def test_any_layout_will_do(layout):
    text = "def f(x): return x * x + 1, x.sum(axis=0), x.argmax(axis=1), x @ x.T, x[x > 0]"
    fast = compiled(text, X)
    check(fast.function, make=lambda: (layout(X),), fast=fast)


def test_errors_are_of_numpys_classes_and_name_their_line():
    text = """def f(x, y, i, picks):
        x[0] = 1
        z = x + y
        x[picks] = 5
        return z[i] + y[1:].max() + 1 / i"""
    x, picks = np.zeros(3), np.array([0, -3])
    fast = compiled(text, x, x + 1, -3, picks)
    for args, error, line in [
        ((x, np.ones(4), 1, picks), ValueError, 7),
        ((x, x + 1, 1, np.array([1, 3])), IndexError, 8),
        ((x, x + 1, -4, picks), IndexError, 9),
        ((x, np.ones(1), 1, picks), ValueError, 9),
        ((x, x + 1, 0, picks), ZeroDivisionError, 9),
    ]:
        check(fast.function, *args, fast=fast)
        with pytest.raises(error, match=f"line {line}:") as caught:
            fast(*args)
        assert isinstance(caught.value, al.AtlasError)


def test_a_loop_stops_at_the_index_that_is_out_of_range():
    text = """def f(x, n, shift):
        for i in range(n):
            x[i + shift] = x[i] + 1
        return i"""
    fast = compiled(text, np.zeros(40), 39, 1)
    for n, shift in [(40, 1), (40, -3), (0, 0)]:
        check(fast.function, np.zeros(40), n, shift, fast=fast)


def test_pythons_integers_do_not_wrap():
    text = """def f(n, out):
        product = 1
        for i in range(1, n):
            product *= i
        return product"""
    assert compiled(text, 10, None)(31, None) == math.factorial(30)
    fast = al.optimize(define(text.replace("return", "out[0] = 1; return"))["f"])
    with pytest.raises(al.AtlasError, match="line 8: a Python integer outgrew"):
        fast(31, np.zeros(1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_are_as_accurate_as_numpys(dtype):
    fast = al.optimize(define("def f(x): return (x + 0).sum()")["f"])
    for x in (np.full(1_000_003, 0.1, dtype), np.random.default_rng(0).random(10**6, dtype)):
        exact = math.fsum(x.tolist())
        allowed = max(abs(float(x.sum()) - exact), 3 * np.finfo(dtype).eps * exact)
        assert abs(float(fast(x)) - exact) <= allowed


def test_long_axes_are_reduced_across_their_blocks():
    x = np.random.default_rng(0).integers(0, 900, (3, 5000)) * 1.0
    x[1, [1500, 4000]] = np.nan
    text = """def f(x):
        y = np.roll(x, 700, axis=1)
        return (y + 0).argmax(axis=1), x.argmin(axis=1), y.min(axis=1), y.var(axis=1)"""
    compiled(text, x)


def test_equal_elements_give_equal_results_wherever_they_lie():
    fast = al.optimize(define("def f(x): return np.exp(x * 1.1)")["f"])
    assert all(len(set(fast(np.full(11, x)))) == 1 for x in np.linspace(-3, 3, 200))


def test_a_vast_array_of_zeros_is_zero_even_in_a_reused_buffer():
    text = """def f(n):
        total = 0.0
        for i in range(3):
            z = np.zeros(n)
            z[i::1000] += 1
            z[-1] += 1
            total += z.sum()
        return total"""
    compiled(text, 4_300_001)


@pytest.mark.parametrize("cls", [sp.csr_array, sp.csc_matrix, sp.coo_array])
def test_sparse_products_give_what_scipy_gives(cls):
    """Also where the dense side is inf or NaN, and where zeros or repeats are stored."""
    matrix = cls(([1.0, 0.0, 2.0, 3.0, 4.0], ([0, 1, 2, 2, 5], [1, 3, 0, 0, 6])), shape=(6, 7))
    u, v = np.arange(12.0).reshape(6, 2), np.arange(14.0).reshape(2, 7)
    u[0], u[4] = 0, np.nan
    spoilt = np.where(v == 3, np.inf, v)
    text = """def f(s, u, v):
        product = u @ v
        ratio = s.multiply(1 / product)
        x = ratio @ v.T
        return x, v[0] @ (s / (u @ v + 1)).T, s.T.multiply(u[:, 0]), s.multiply(u @ v).sum()"""
    fast = compiled(text, matrix, u, v)
    assert "sampled(u @" in fast.explain()["sparse"].after
    check(fast.function, matrix, u, spoilt, fast=fast)
    check(fast.function, matrix, u[:5], v, fast=fast)


def test_random_numbers_are_those_of_the_same_seed():
    text = """def f(n):
        np.random.seed(3)
        rng, out = np.random.default_rng(5), np.zeros((n, 4))
        for i in range(n):
            out[i, 0] = np.random.rand() + np.random.randint(i + 1) + np.random.uniform(-1, i)
            out[i, 1] = rng.random() + rng.normal(1, 2) + rng.integers(-5, 10**i)
            out[i, 2:] = rng.normal(size=2) + np.random.randn()
        return out, rng.random(), np.random.randint(0, 9)"""
    assert "for i in" in check(define(text)["f"], 14).explain()["fuse"].after


def test_shortcuts_for_small_arrays_leave_hard_cases_to_numpy():
    text = """def f(rows):
        out = np.zeros((len(rows), 4, 4))
        for i in range(len(rows)):
            x = rows[i]
            out[i, 0] = np.sort(x) + 10 * np.argsort(x)
            out[i, 1] = np.median(x), np.median(x[1:]), np.searchsorted(np.sort(x), x[0]), 0
            out[i, 2, :2] = np.linalg.solve(x.reshape(2, 2), x[:2])
        return out"""
    rows = np.random.default_rng(0).normal(size=(30, 4))
    rows[1], rows[2, 1] = (1, 1, 0, 1), np.nan
    fast = compiled(text, rows)
    with pytest.raises(np.linalg.LinAlgError):
        fast(np.ones((1, 4)))


def test_functions_that_are_put_together_from_others():
    text = """def f(m, v):
        return (np.hstack([v, [1]]), np.vstack((v, m)), np.column_stack([m.T, v]), np.append(v, 2),
            np.diag(v), np.triu(m, 1), np.tril(m), np.isclose(m[0], v, atol=5), np.allclose(v, v),
            np.flip(m, 1), np.swapaxes(m, 0, -1), np.nansum(v), m[m > 0].mean(), (2 * m) @ v,
            np.trace(m), max(m[0]), [0.0] * len(v))"""
    compiled(text, X, np.array([-1, np.inf, np.nan, 7], np.float32))
    compiled(text, X.astype(int)[:, :2], np.array([-5.0, 7]))


def test_lists_and_sets_of_numbers():
    text = """def f(links, start):
        seen, frontier, order = {start}, [start], []
        while frontier:
            following = []
            for node in frontier:
                order.append((node, len(order) / 2))
                for other in links[node]:
                    if other not in seen:
                        seen.add(other)
                        following.append(other)
            frontier = following
        return order, np.array([a * b for a, b in order if a]), order.pop(1), order[-1]"""
    compiled(text, np.random.default_rng(0).integers(0, 20, (20, 2)).astype(np.int32), 3)
