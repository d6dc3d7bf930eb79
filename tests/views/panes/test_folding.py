import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.views.panes.folding import MODEST, SMALL, fold, reverse_postorder


@st.composite
def graphs(draw):
    count = draw(st.integers(1, 120))
    item = st.integers(0, count - 1)
    weights = draw(st.lists(st.integers(0, 10**12), min_size=count, max_size=count))
    return np.array(weights, float), draw(st.lists(st.tuples(item, item), max_size=3 * count))


@given(graphs())
def test_folding_keeps_the_hottest_item_and_always_divides(graph):
    weights, edges = graph
    groups = fold(weights, edges, [0])
    sizes = np.bincount(groups)
    assert sizes.min() >= 1
    assert sizes[groups[weights.argmax()]] == 1
    assert len(sizes) == len(weights) or len(weights) > SMALL
    assert sizes.max() <= max(MODEST, len(weights) // 4 + 1)


@pytest.mark.parametrize("shape", ["chain", "switch"])
def test_twenty_thousand_equal_items_fold_to_a_few(shape):
    count = 20_000
    if shape == "chain":
        edges = [(item, item + 1) for item in range(count - 1)]
    else:
        edges = [edge for case in range(1, count - 1) for edge in [(0, case), (case, count - 1)]]
    assert len(set(fold(np.ones(count), edges, [0]))) < 25


def test_cold_code_before_and_after_a_hot_item_folds_apart():
    weights = np.ones(21)
    weights[10] = 1e6
    groups = fold(weights, [(item, item + 1) for item in range(20)], [0])
    assert [len(set(part)) for part in (groups[:10], groups[11:], groups)] == [1, 1, 3]


@given(graphs())
def test_only_edges_on_cycles_go_backwards(graph):
    weights, edges = graph
    order = reverse_postorder(len(weights), edges, [0])
    assert sorted(order) == list(range(len(weights)))
    reference = nx.DiGraph(edges)
    for source, target in edges:
        if order.index(target) <= order.index(source):
            assert nx.has_path(reference, target, source)
