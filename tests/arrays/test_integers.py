"""Checks that are dropped or made early must still find all that Python would."""

import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import atlaslab as al
from tests.arrays.checking import check, compiled, define

BIG = 2**62 - 1


def integer_loops(random):
    """Loops with sums that may overflow and indices that may be out of range."""
    pick = random.choice

    def number(depth, names):
        if not depth:
            return pick([*names, *names, "1", "3", "-2"])
        a, b = number(depth - 1, names), number(random.randrange(depth), names)
        forms = ["{} + {}", "{} - {}", "{} * {}", "{} ^ {}", "{} | {}", "{} % (n + 1)", "{} // 3"]
        return f"({pick([*forms, *forms[:3], '{} >> 1', '{} & 5', '-{}', 'abs({})']).format(a, b)})"

    def statement():
        wide, index = number(2, "ijkp"), number(random.randrange(2), "ijs")
        simple = [
            f"t += {wide}",
            f"t -= {wide}",
            f"k = {number(2, 'ijp')}",
            f"q += int(x[{index}, j])",
        ]
        simple += [f"x[i, {index}] += 1", f"k = 3 * k + {pick('1pi')}", "k //= 2", "s += 1"]
        return pick(["", "", "", f"if {pick('ijk')} % 2: ", "if j > 0: "]) + pick(simple)

    inner = pick(["for j in range(n)", "for j in range(n, 0, -1)", "for j in range(i)", "while w"])
    body = ["w -= 1"] * (inner[0] == "w") + [statement() for _ in range(random.randint(2, 4))]
    return f"""def f(n, s, k, p):
        x, t, q, j = np.arange(49).reshape(7, 7), p, 0, 1
        for i in range({pick(["n", "1, n", "-1, n, 2"])}):
            w = n
            {inner}:
                {(chr(10) + " " * 16).join(body)}
        return x, t, q, k, s"""


@settings(max_examples=settings().max_examples // 5)
@given(st.randoms(use_true_random=True))
def test_generated_loops_give_pythons_integers_and_errors(random):
    print(text := integer_loops(random))
    fast = al.optimize(function := define(text)["f"], strict=True)
    for _ in range(30):
        large = [random.randint(-(2**bits), 2**bits) for bits in (2, 30, 33, 51, 60, 61)]
        small = random.randint(0, 8), random.randint(-3, 3)
        check(function, *small, *random.choices([*large, BIG, -BIG], k=2), fast=fast)


def test_sums_of_counters_do_not_wrap():
    text = """def f(start, n, scale):
        total = other = 0
        for i in range(start, start + n):
            total += i
            other -= (i ^ 5) * scale
        return total, other, scale * 2 + 1 + n"""
    fast = compiled(text, 3, 50, 7)
    for args in [(2**61, 9, 0), (-(2**61), 9, 0), (0, 50, 2**57), (0, 1, BIG), (5, -3, 1)]:
        check(fast.function, *args, fast=fast)


def test_the_least_integer_has_no_opposite_in_64_bits():
    text = """def f(x, how, by):
        for i in range(1):
            n = int(x[i])
        return -n if how == 0 else abs(n) if how == 1 else n // by if how == 2 else n - 1"""
    fast = compiled(text, np.array([-7]), 2, 2)
    for how in range(4):
        check(fast.function, np.array([-(2**63)]), how, -1, fast=fast)


def test_a_while_leaves_its_quick_version_when_a_number_grows():
    text = """def f(n):
        steps = 0
        while abs(n) != 1:
            if n % 2 == 0:
                n //= 2
            else:
                n = 3 * n + 1
            steps += 1
            if steps == 2000:
                break
        return steps, n"""
    fast = compiled(text, 27)
    for start in (-5, 2**51 + 27, 2**55 - 1, 2**60 - 1):
        check(fast.function, start, fast=fast)


def test_a_nest_stops_at_the_index_that_is_out_of_range():
    text = """def f(out, a, n, m, shift):
        for i in range(n):
            for j in range(m - 1, -1, -1):
                k = j + shift
                out[i, j] += a[i - 1, k] + a[(i + shift) % n, j // 2] + out[0, 0]
                if j > 0:
                    out[i, j - 1] += 1"""
    a = np.arange(20).reshape(4, 5)
    fast = compiled(text, a * 0, a, 4, 5, 0)
    for bounds in [(4, 4, 1), (4, 5, 1), (5, 5, 0), (4, 5, -5), (4, 5, -6), (9, 0, 0)]:
        check(fast.function, a * 0, a, *bounds, fast=fast)
    check(fast.function, make=lambda: (b := a.copy(), b[::-1][::-1], 4, 5, 0), fast=fast)


def test_a_python_integer_must_fit_a_narrow_dtype_on_any_path():
    text = """def f(x, n, how):
        for i in range(how // 9):
            n = x[i]
        if how == 0: x[0] = n
        if how == 1: x += n
        if how == 2: x[:] = np.full(3, how * 150, np.uint8)
        if how == 3: return np.uint8(n)
        if how == 4: return x[1] * n
        return n + 300"""
    fast = compiled(text, np.ones(3, np.uint8), 5, 0)
    for how in (0, 1, 2, 3, 4, 5, 9):
        check(fast.function, np.ones(3, np.uint8), 300, how, fast=fast)


def test_an_empty_mask_picks_nothing_from_any_length():
    text = """def f(x, y, mask):
        x[mask] = x[mask] * 2 + y[mask]
        z = x + 1
        return z[mask].sum(), y[mask]"""
    fast = compiled(text, np.ones(3), np.ones(3), np.array([True, False, True]))
    for length in (0, 1, 2):
        check(fast.function, np.ones(3), np.ones(3), np.ones(length, bool), fast=fast)
    compiled(text, np.ones((99, 3)), np.ones((99, 3)), np.ones((99, 0), bool))


@pytest.mark.parametrize(
    "body",
    [
        "while x > 0: x = x * 1.0",
        "n = -int(x)\n    while n: n //= 10",
        "for i in range(int(x) * 10**15): x = x * 0.5 + 1",
        "return 0.0 if x < 0.01 else f(x * 0.95) + f(x * 0.95)",
    ],
)
def test_ctrl_c_stops_compiled_code(body):
    fast = al.optimize(define(f"def f(x):\n    {body}\n    return x")["f"], strict=True)
    fast(0.0)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            fast(1.0)
    finally:
        signal.signal(signal.SIGVTALRM, previous)


def test_asking_for_ctrl_c_spoils_no_vector():
    text = """def f(x):
        count = 0
        for _ in range(2000):
            for value in x:
                if value > 0.5:
                    count += 1
        return count"""
    assert al.optimize(define(text)["f"])(np.arange(4000) / 4000) == 2000 * 1999
