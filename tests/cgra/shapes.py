"""Dataflow graphs and arrays for the mapper's tests."""

from hypothesis import strategies as st

from atlaslab.cgra import Cgra, Dfg, Edge, Node


def graph(ops, *edges, once=False):
    """Operations as words, and edges as (src, dst), (src, dst, distance) and so on."""
    nodes = tuple(map(Node, ops.split()))
    return Dfg("test", nodes, tuple(Edge(*edge) for edge in edges), once)


def dot_product(times=1):
    """`sum += a[i] * b[i]`, unrolled. The additions form a recurrence of `times` cycles."""
    ops, edges = "add icmp br", [(0, 0, 1), (0, 1), (1, 2), (2, 2, 1, "control")]
    for copy in range(times):
        at = 3 + 6 * copy
        ops += " getelementptr load getelementptr load mul add"
        edges += [(0, at), (at, at + 1), (0, at + 2), (at + 2, at + 3)]
        edges += [(at + 1, at + 4), (at + 3, at + 4), (at + 4, at + 5)]
        edges.append((at - 1, at + 5) if copy else (2 + 6 * times, at + 5, 1))
    return graph(ops, *edges)


@st.composite
def graphs(draw, most=12, once=None):
    once = draw(st.booleans()) if once is None else once
    count = draw(st.integers(1, most))
    op = st.sampled_from(["add", "mul", "load", "store"])
    edges = []
    for dst in range(count):
        for src in draw(st.lists(st.integers(0, count - 1), max_size=2)):
            kind = draw(st.sampled_from(["data", "data", "control", "order"]))
            if src < dst or not once:
                edges.append((src, dst, 0 if src < dst else draw(st.integers(1, 2)), kind))
    return graph(" ".join(draw(op) for _ in range(count)), *edges, once=once)


@st.composite
def arrays(draw):
    return Cgra(
        rows=draw(st.integers(2, 5)),
        cols=draw(st.integers(3, 5)),
        links=draw(st.sampled_from(["mesh", "torus", "diagonal"])),
        memory=draw(st.sampled_from(["left", "top", "edges", "all"])),
        operations=draw(st.sampled_from([{}, {"mul": "checkerboard"}, {"multiply": [(1, 1)]}])),
        latencies=draw(st.dictionaries(st.sampled_from(["load", "mul"]), st.integers(1, 4))),
        registers=draw(st.integers(4, 8)),
        disabled=draw(st.sampled_from([[], [(0, 0)], [(1, 2)]])),
    )
