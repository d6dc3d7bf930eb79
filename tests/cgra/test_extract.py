import pytest

import atlaslab as al
from atlaslab.cgra.extract import graph_of, survey
from atlaslab.cgra.unmappable import Unmappable
from tests.cgra.real import innermost, kernels_of


def ordering(function, opt):
    graph = graph_of(innermost(function, "dependences.c", opt))
    ends = [(graph.nodes[e.src].op, graph.nodes[e.dst].op, e) for e in graph.edges if not e.routed]
    return [(src, dst, edge.distance, edge.note) for src, dst, edge in ends]


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("separate", []),
        ("interleaved", []),
        ("restricted", []),
        ("always_apart", []),
        ("three_back", [("store", "load", 3, "must alias")]),
        ("scattered", [("store", "load", 1, "may alias")]),
        # In this run the arrays do not overlap, but another run's could.
        ("unknown", [("store", "load", 1, "may alias")]),
    ],
)
def test_memory_dependences(function, expected, opt):
    assert ordering(function, opt) == expected


def test_types_tell_accesses_apart_only_where_the_compiler_relies_on_that():
    assert ordering("typed", 2) == []
    assert ordering("typed", 0) == [("store", "load", 1, "may alias")]


def test_a_row_is_as_far_from_the_next_as_it_is_long():
    assert ordering("nest", 2) == [("store", "load", 40, "must alias")]


@pytest.mark.parametrize("opt", [0, 2])
def test_a_dot_product_is_two_loads_and_a_recurrence(opt):
    graph = graph_of(innermost("dot", "loops.c", opt))
    ops = [node.op for node in graph.nodes]
    assert (ops.count("load"), ops.count("store"), ops.count("liveout")) == (2, 0, 1)
    total = ops.index("fmuladd")
    assert [e.distance for e in graph.edges if e.src == e.dst == total] == [1]
    node = graph.nodes[total]
    assert "sum += p[i] * q[i]" in graph.sources[node.file].splitlines()[node.line - 1]


def test_unrolling_copies_the_body_but_not_the_counters_recurrence():
    kernel = innermost("separate", "dependences.c")
    mapping = al.map_to_cgra(kernel, al.Cgra(8, 8, memory="all"), unroll=4)
    assert sum(node.op == "store" for node in mapping.graph.nodes) == 4
    assert mapping.min_ii == 1


@pytest.mark.parametrize(
    ("function", "reason", "quoted"),
    [
        ("prints", "calls printf", "printf("),
        ("atomic", "atomic", "shared += a[i]"),
        ("wide", "long double", "i < N"),
        ("fib", "recursion", "int fib"),
    ],
)
def test_what_cannot_be_mapped_is_explained_at_its_line(function, reason, quoted):
    with pytest.raises(Unmappable, match=reason) as caught:
        graph_of(innermost(function, "dependences.c"))
    assert str(caught.value).startswith(f"dependences.c:{caught.value.line}: ")
    assert quoted in caught.value.source
    assert caught.value.advice


def test_an_outer_loop_offers_its_inner_one():
    inner = innermost("nest", "dependences.c")
    with pytest.raises(al.AtlasError, match=rf"kernels\[{inner.index}\]") as caught:
        al.map_to_cgra(inner.parent)
    assert caught.value.inner == (inner,)
    assert survey(kernels_of("dependences.c", 2))[inner.parent.index].problem.inner == (inner,)


@pytest.mark.parametrize("unroll", [0, 65, 1.5, True])
def test_a_bad_unroll_is_refused(unroll):
    with pytest.raises(al.AtlasError, match="unroll"):
        graph_of(innermost("separate", "dependences.c"), unroll)


def test_an_opened_run_needs_its_program(tmp_path):
    kernel = innermost("separate", "dependences.c")
    kernel.run.save(tmp_path / "run.atlas")
    opened = al.find_kernels(al.open(tmp_path / "run.atlas"))[kernel.index]
    with pytest.raises(al.AtlasError, match="opened from a file"):
        graph_of(opened)
    with pytest.raises(al.AtlasError, match="not the program"):
        graph_of(opened, program=kernels_of("loops.c", 2).run.program)
    assert al.map_to_cgra(graph_of(opened, program=kernel.run.program)).simulate().matches_native
