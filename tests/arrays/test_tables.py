import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from tests.arrays.checking import check, compiled, define, left_to_python

REPLAY = al.optimize(
    define("""def f(steps):
        table, members, total = {}, set(), 0
        for at, (how, key) in enumerate(steps):
            if how < 3:
                table[key] = table.get(key, 0) + at
                members.add((key, how))
            elif how == 3:
                total += table.pop(key, -1)
                members.discard((key, 0))
            elif how == 4 and key in table:
                del table[key]
            elif how == 5:
                total += table.setdefault(int(key), 2) + ((key, 0) in members)
            elif how == 6:
                for place, (other, value) in enumerate(table.items()):
                    total += place * (other % 7) + value
        return table, len(members), total, sum(table.values())""")["f"],
    strict=True,
)
KEYS = st.one_of(st.integers(-9, 9), st.integers(-9, 9).map(lambda n: n << 59))


@given(st.lists(st.tuples(st.integers(0, 6), KEYS), min_size=2), st.integers(1, 9))
def test_dicts_and_sets_behave_as_pythons(steps, times):
    steps = np.array(steps * times)[:120]
    check(REPLAY.function, steps, fast=REPLAY)


def test_a_memo_is_filled_by_recursion():
    text = """
        def paths(row, column, memo):
            if (row, column) not in memo:
                inner = row and column
                memo[row, column] = (
                    paths(row - 1, column, memo) + paths(row, column - 1, memo) if inner else 1
                )
            return memo[row, column]
        def f(n):
            return paths(n, n, {}), {i / 2: (i, -i) for i in range(n)}"""
    fast = compiled(text, 20)
    check(fast.function, 40, fast=fast)


def test_errors_and_odd_keys_are_pythons():
    text = """def f(x, wanted, grows):
        counts = {0.0: 0}
        for value in x:
            counts[value] = counts.get(value, 0) + 1
            counts[value] += 1
        for key in counts:
            if grows:
                counts[key + 0.5] = 1
        return counts[wanted], len(counts)"""
    x = np.array([1, -0.0, 1, 0])
    fast = compiled(text, x, 0.0, False)
    for args in [(x, 1.0, True), (np.array([np.nan, np.nan]), 0.0, False)]:
        check(fast.function, *args, fast=fast)
    with pytest.raises(KeyError, match=r"^7\.0$"):
        fast(x, 7.0, False)


def test_a_dict_of_anything_else_is_pythons():
    text = """def f(x):
        notes, sizes = {}, {}
        for i in range(3):
            sizes[i] = x.sum()
        notes["twice"], notes["sizes"] = x * 2, sizes
        sizes[9] = 1
        return notes"""
    assert left_to_python(check(define(text)["f"], np.ones(3)))
