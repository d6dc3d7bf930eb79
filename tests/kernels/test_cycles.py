from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.kernels.cycles import decompose
from atlaslab.kernels.forest import Forest
from atlaslab.trace.graph import Graph
from tests.trace.oracles import write


@st.composite
def walks(draw):
    """A run through a random graph: nodes in the order that they ran, numbered as they appear."""
    size = draw(st.integers(1, 12))
    successors = [
        draw(st.lists(st.integers(0, size - 1), min_size=1, max_size=3)) for _ in range(size)
    ]
    random, node, walk = draw(st.randoms(use_true_random=True)), 0, []
    for _ in range(draw(st.integers(1, 300))):
        walk.append(node)
        node = successors[node][min(int(random.expovariate(1.5)), len(successors[node]) - 1)]
    numbers = {node: n for n, node in enumerate(dict.fromkeys(walk))}
    return [numbers[node] for node in walk]


def found_in(walk, hot, recur):
    count, edges = np.bincount(walk), sorted(Counter(pairwise(walk)).items())
    src, dst, weight = np.array([(*e, n) for e, n in edges], np.int64).reshape(-1, 3).T.copy()
    nodes = np.arange(len(count))
    graph = Graph(
        None, None, nodes, 0 * nodes, count, 1 * (nodes == 0), src, dst, weight, 0 * src, dst
    )
    owner, parent, header, entries = decompose(graph, hot, recur)
    forest = Forest.ordered(owner, parent, header, entries, header)
    return forest, [frozenset(np.flatnonzero(forest.members(k))) for k in range(len(parent))]


def reference(walk, recur):
    """The outermost kernels, by dropping one block at a time."""
    graph = nx.MultiDiGraph(pairwise(walk))
    total, waiting, kernels = dict(graph.out_degree), [set(graph)], set()
    while waiting:
        for component in nx.strongly_connected_components(graph.subgraph(waiting.pop())):
            stays = dict(graph.subgraph(component).out_degree)
            weak = [n for n in component if not stays[n] or stays[n] / total[n] < recur]
            if weak:
                waiting.append(component - {weak[0]})
            else:
                kernels.add(frozenset(component))
    return kernels


@given(walks(), st.sampled_from([0, 0.3, 0.5, 0.9, 1]))
def test_every_kernel_satisfies_the_four_constraints(walk, recur):
    forest, kernels = found_in(walk, 1, recur)
    graph = nx.MultiDiGraph(pairwise(walk))
    assert {k for k, parent in zip(kernels, forest.parent, strict=True) if parent < 0} == reference(
        walk, recur
    )
    for index, kernel in enumerate(kernels):
        inside = graph.subgraph(kernel)
        assert nx.is_strongly_connected(inside)
        assert all(kernel < k or k < kernel or not k & kernel for k in kernels[:index])
        assert all(stay / graph.out_degree(node) >= recur for node, stay in inside.out_degree)
        entered = [b for a, b in pairwise([-1, *walk]) if b in kernel and a not in kernel]
        assert forest.header[index] in entered
        assert not any(forest.header[index] in k for k in kernels if k < kernel)
        if walk[0] not in kernel:
            assert forest.entries[index] == len(entered)


@given(walks(), st.integers(0, 60), st.integers(0, 60))
def test_raising_hot_never_adds_a_kernel(walk, hot, more):
    assert set(found_in(walk, hot + more, 0.5)[1]) <= set(found_in(walk, hot, 0.5)[1])


def tree(tmp_path, text, opt=0, **thresholds):
    run = al.load(write(tmp_path, "volatile int sum;\n" + text), opt=opt).run()
    kernels = al.find_kernels(run, **thresholds)
    return [(k.depth, k.function, k.line, k.kind, k.entries, k.iterations) for k in kernels]


@pytest.mark.parametrize("opt", [0, 1, 2, 3])
def test_a_helpers_loop_is_a_kernel_under_each_caller(opt, tmp_path):
    text = """static void helper(int n) {
            for (int i = 0; i < n; i++) sum++;
        }
        int main(void) {
            for (int i = 0; i < 30; i++) helper(100);
            for (int i = 0; i < 20; i++) helper(50);
        }"""
    test = opt == 0  # An unoptimised loop's header is its test, which runs once more.
    assert tree(tmp_path, text, opt) == [
        (0, "main", 6, "loop", 1, 30 + test),
        (1, "helper", 3, "loop", 30, 30 * (100 + test)),
        (0, "main", 7, "loop", 1, 20 + test),
        (1, "helper", 3, "loop", 20, 20 * (50 + test)),
    ]


def test_recursion_is_one_kernel_at_the_functions_line(tmp_path):
    text = """int fib(int n) {
            return n < 2 ? n : fib(n - 1) + fib(n - 2);
        }
        int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
        int main(void) { sum = fib(15) + depth(999); }"""
    assert tree(tmp_path, text) == [
        (0, "fib", 2, "recursion", 1, 1973),
        (0, "depth", 5, "recursion", 1, 1000),
    ]


def test_a_loop_that_mostly_leaves_is_no_kernel_and_its_children_move_up(tmp_path):
    text = """int main(void) {
        for (int i = 0; i < 40; i++) {
            int again = i % 4 == 0;
            do {
                for (int j = 0; j < 99; j++) sum++;
            } while (again--);
        } }"""
    outer, inner = (0, "main", 3, "loop", 1, 41), ("main", 6, "loop", 50, 5000)
    assert tree(tmp_path, text) == [outer, (1, *inner)]
    assert tree(tmp_path, text, recur=0.2) == [outer, (1, "main", 5, "loop", 40, 50), (2, *inner)]


def test_a_rare_branch_belongs_to_its_loop(tmp_path):
    text = "volatile int s; int main(void) { for (int i = 0; i < 999; i++)\nif (i == 500)\ns++; }"
    run = al.load(write(tmp_path, text), opt=0).run()
    [kernel] = al.find_kernels(run)
    assert 3 in {run.cfg.nodes[node]["line"] for node in kernel.blocks}


def test_an_irreducible_loop_is_one_kernel(tmp_path):
    text = """int main(void) {
        for (int i = 0; i < 10; i++) {
            int n = 0;
            if (i % 2) goto second;
            first: n++;
            second: sum++;
            if (n < 99) goto first;
        } }"""
    assert [(k[0], k[4]) for k in tree(tmp_path, text)] == [(0, 1), (1, 10)]


def test_a_librarys_loop_shows_as_its_callback(tmp_path):
    text = """#include <stdlib.h>
        int order(const void *a, const void *b) { sum++; return *(int *)a - *(int *)b; }
        int main(void) { static int v[400]; qsort(v, 400, 4, order); }"""
    assert [k[:5] for k in tree(tmp_path, text)] == [(0, "order", 3, "callback", 1)]


@pytest.mark.parametrize("name", al.examples.names())
def test_optimised_loops_are_found_where_they_are_written(name):
    """Even where the optimiser has dropped a loop's metadata."""
    source = al.examples.path(name)

    def places(opt):
        blocks = al.load(source, opt=opt).code.blocks
        loops = (b.loop for b in blocks if b.loop and b.loop.kind == "loop" and b.loop.column)
        return {(loop.function, loop.line) for loop in loops}

    assert places(2) == places(0)


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ({"hot": -1}, "hot is -1. Give a whole number of 0 or more"),
        ({"hot": 2.5}, "whole number"),
        ({"hot": "9"}, "hot is '9'"),
        ({"recur": 1.5}, "from 0 to 1"),
        ({"affinity": float("nan")}, "affinity is nan"),
        ({"radius": 0}, "radius is 0"),
        ({"method": "cycle"}, "Did you mean 'cycles'"),
    ],
)
def test_a_threshold_out_of_range(thresholds, message):
    with pytest.raises(al.AtlasError, match=message):
        al.find_kernels(al.load(al.examples.path("sieve")).run(100), **thresholds)


def test_a_program_is_not_a_run():
    with pytest.raises(al.AtlasError, match=r"\.run\(\)"):
        al.find_kernels(al.load(al.examples.path("sieve")))
