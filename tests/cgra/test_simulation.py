from dataclasses import replace
from functools import cache

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.cgra import Dfg, Node, Place
from atlaslab.cgra.extract import graph_of, survey
from tests.cgra.real import ROOMY, innermost, kernels_of


def simulate_all(kernels, unroll=1, cgra=ROOMY):
    graphs = [graph_of(kernel, unroll) for kernel, graph, _ in survey(kernels) if graph]
    for graph in graphs:
        simulation = al.map_to_cgra(graph, cgra).simulate(entries=8, iterations=600)
        assert simulation.matches_native, (graph, simulation.problems)
    return len(graphs)


@pytest.mark.parametrize(("opt", "unroll"), [(2, 1), (0, 1), (2, 3)])
def test_every_kind_of_loop_matches(opt, unroll):
    kernels = [kernel for kernel in kernels_of("loops.c", opt) if not kernel.children]
    assert simulate_all(kernels, unroll) == len(kernels) == 15


@pytest.mark.parametrize("opt", [0, 2])
def test_cpp_loops_match(opt):
    assert simulate_all(kernels_of("objects.cpp", opt)) >= 4


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("name", al.examples.names())
def test_every_mappable_loop_of_the_examples_matches(name, opt):
    mapped = simulate_all(al.find_kernels(al.load(al.examples.path(name), opt=opt).run()))
    assert mapped or name in ("nqueens", "calculator", "tree")


@pytest.mark.parametrize(
    "cgra",
    [
        al.Cgra(1, 1, registers=32),
        al.Cgra.preset("lean4"),
        al.Cgra(3, 5, "torus", latencies={"store": 3, "load": 4, "br": 2}, disabled=[(1, 1)]),
        al.Cgra(8, 8, "diagonal", "all", spatial=True),
    ],
    ids=str,
)
def test_other_arrays(cgra):
    kernels = [innermost(function, "loops.c") for function in ("histogram", "exits", "shift")]
    assert simulate_all(kernels, cgra=cgra) == 3


def test_the_result_is_the_one_that_the_program_printed():
    simulation = al.map_to_cgra(innermost("letters", "loops.c")).simulate()
    (entry,) = simulation.entries
    assert list(entry.live_outs.values()) == [kernels_of("loops.c", 2).run.stdout.split()[2]]
    assert (entry.iterations, entry.cycles) == (600, simulation.mapping.cycles(600))
    assert "Matches native" in simulation._repr_mimebundle_()["text/html"]


def test_the_values_are_kept_for_the_animation():
    mapping = al.map_to_cgra(innermost("separate", "dependences.c"))
    store = [node.op for node in mapping.graph.nodes].index("store")
    assert [row[store] for row in mapping.simulate().shown.values] == [str(i) for i in range(64)]


def test_a_long_entry_is_checked_at_its_start_and_its_end():
    simulation = al.map_to_cgra(innermost("rotate", "loops.c")).simulate(iterations=100)
    table = simulation.to_pandas()
    assert table[["iterations", "cut", "skipped"]].values.tolist() == [[100, 1, 0], [501, 0, 100]]
    assert simulation.matches_native
    assert "only the start and end" in simulation.summary


@cache
def sound_mapping():
    return al.map_to_cgra(innermost("branches", "loops.c"), al.Cgra(registers=5))


def with_item(items, index, item):
    return (*items[:index], item, *items[index + 1 :])


@st.composite
def corruptions(draw):
    mapping = sound_mapping()
    places, routes = mapping.places, mapping.routes
    tile = draw(st.sampled_from(mapping.cgra.tiles))
    node, edge = (draw(st.integers(0, len(items) - 1)) for items in (places, routes))
    route, shift = routes[edge], draw(st.sampled_from([-1, 1, mapping.ii]))
    hop = draw(st.integers(0, max(len(route) - 1, 0)))
    changes = [
        {"places": with_item(places, node, Place(*tile, places[node].cycle))},
        {"places": with_item(places, node, Place(*places[node].tile, places[node].cycle + shift))},
        {"routes": with_item(routes, edge, with_item(route, hop, tile) if route else ())},
        {"routes": with_item(routes, edge, route[:-1])},
        {"routes": routes[:-1]},
        {"ii": mapping.ii + shift},
        {"cgra": mapping.cgra.without(tile)},
        {"cgra": mapping.cgra.replace(registers=1)},
        {"cgra": mapping.cgra.replace(latencies={"load": 3})},
    ]
    return replace(mapping, **draw(st.sampled_from(changes)))


@given(corruptions())
def test_a_corrupted_mapping_fails(mapping):
    assume(mapping.faults())
    simulation = mapping.simulate()
    assert not simulation.matches_native
    assert simulation.summary.startswith("Does not match")


@pytest.mark.parametrize(
    ("function", "op", "other", "symptom"),
    [
        ("dot", "fmuladd", "select", "on the CPU"),
        ("shift", "mul", "add", "Memory at"),
        ("rotate", "icmp", "uadd.overflow", "iterations"),
    ],
)
def test_a_wrong_operation_gives_a_wrong_result(function, op, other, symptom):
    graph = graph_of(innermost(function, "loops.c"))
    nodes = [replace(node, op=other) if node.op == op else node for node in graph.nodes]
    simulation = al.map_to_cgra(replace(graph, nodes=nodes)).simulate()
    assert not simulation.matches_native
    assert symptom in simulation.problems[0]


@pytest.mark.parametrize("overlapping", [False, True])
def test_ignoring_an_alias_fails_just_when_the_arrays_overlap(overlapping):
    graph = graph_of(innermost("unknown", "dependences.c", 2, *["x"] * overlapping))
    assert al.map_to_cgra(graph).simulate().matches_native
    careless = replace(graph, edges=[edge for edge in graph.edges if edge.routed])
    assert al.map_to_cgra(careless).simulate().matches_native is not overlapping


def test_a_graph_without_a_program_cannot_be_run():
    with pytest.raises(al.AtlasError, match="only the shape"):
        al.map_to_cgra(Dfg("bare", [Node("add")], [])).simulate()
