from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab import AtlasError
from atlaslab.tune.tree import Exact, Example, Split, Tree, fit


def learn(rows, prices=None):
    return Tree(fit([Example(features, seconds, prices or {}) for features, seconds in rows]))


def test_the_threshold_lies_between_the_sizes_and_the_ends_reach_beyond_them():
    tree = learn(
        [
            ({"n": 10}, {"original": 1, "tiled": 2}),
            ({"n": 1000}, {"original": 9, "tiled": 1}),
        ]
    )
    assert [tree.choose({"n": n}) for n in (0, 95, 105, 10**9)] == [
        *["original"] * 2,
        *["tiled"] * 2,
    ]


def test_a_near_winner_everywhere_saves_the_splits():
    rows = [({"n": n}, {"original": 3, "a": 1, "b": 1 + 0.015 * (-1) ** n}) for n in range(1, 9)]
    assert isinstance(learn(rows).root, str)


def test_the_original_keeps_a_tie():
    assert learn([({"n": 5}, {"original": 1, "a": 0.99})]).root == "original"


def test_a_variant_that_wins_only_in_the_middle():
    times = [2, 2, 2, 0.5, 2, 2, 2]
    tree = learn([({"n": 2**n}, {"original": 1, "a": t}) for n, t in enumerate(times)])
    assert [tree.choose({"n": 2**n}) == "a" for n in range(7)] == [t < 1 for t in times]


def test_a_slow_feature_is_asked_only_where_it_pays():
    def row(n, sparse):
        a, b = (n, 4 * n) if sparse else (4 * n, n)
        return {"sparse": sparse, "n": n}, {"original": 3 * n, "a": a, "b": b}

    tree = learn([row(n, sparse) for n in (1, 2, 1000, 2000) for sparse in (0, 1)], {"sparse": 20})
    assert tree.root.feature == "n"
    assert tree.choose({"n": 1}) in ("a", "b", "original")
    assert [tree.choose({"n": 5000, "sparse": sparse}) for sparse in (0, 1)] == ["b", "a"]
    with pytest.raises(AtlasError, match="sparse"):
        tree.choose({"n": 5000})


TIMES = st.fixed_dictionaries(
    {"original": st.floats(1, 9)}, optional={"a": st.floats(1, 9), "b": st.floats(1, 9)}
)


@given(st.dictionaries(st.tuples(st.integers(0, 999), st.floats(-9, 9)), TIMES, min_size=1))
def test_no_call_gets_a_variant_that_failed_on_it(table):
    rows = [({"n": n, "x": x}, seconds) for (n, x), seconds in table.items()]
    tree = learn(rows)
    assert all(tree.choose(features) in seconds for features, seconds in rows)


@given(st.lists(st.sampled_from(["original", "a", "b"]), min_size=1, max_size=4), st.integers(1, 5))
def test_clear_winners_over_ranges_are_all_found(winners, width):
    wanted = [name for name in winners for _ in range(width)]
    slow = {"original": 2, "a": 3, "b": 3}
    tree = learn([({"n": n + 1}, slow | {name: 1}) for n, name in enumerate(wanted)])
    assert [tree.choose({"n": n + 1}) for n in range(len(wanted))] == wanted
    assert sum(bool(leaf) for _, _, leaf in tree.rules()) == len(list(groupby(wanted)))


def test_exact_sizes_come_first():
    tree = Tree(Split("n", 50, "original", "big"), (Exact({"n": 8}, "eight"),))
    assert [tree.choose({"n": n}) for n in (7, 8, 50)] == ["original", "eight", "big"]
    assert repr(tree) == "n = 8: eight\nn < 50: original\nn ≥ 50: big"
