import math
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings

from atlaslab.cgra import Cgra, Mapping, Place, map_to_cgra
from atlaslab.cgra.mapper.attempt import Task
from atlaslab.cgra.mapper.exact import close_gap, solve
from atlaslab.cgra.mapper.fabric import Fabric
from tests.cgra.shapes import dot_product, graph, graphs

# A recurrence of two cycles, whose units are three hops apart: it needs six.
FAR_APART = graph("load mul", (0, 1), (1, 0, 1)), Cgra(1, 4, operations={"mul": [(0, 3)]})


def problem(graph, cgra):
    task = Task(graph, cgra, 0)
    return task, Fabric(task.needs, cgra.rows, cgra.cols)


def any_mapping_exists(graph, cgra, ii, cycles):
    """Try every place and every route."""
    spots = [
        [Place(*tile, t) for tile in cgra.tiles for t in range(cycles - cgra.latency(node.op) + 1)]
        for node in graph.nodes
    ]
    for places in product(*spots):
        choices = []
        for edge in graph.edges:
            a, b = places[edge.src], places[edge.dst]
            between = product(cgra.tiles, repeat=max(b.cycle + edge.distance * ii - a.cycle - 1, 0))
            choices.append([(a.tile, *way, b.tile) for way in between] if edge.routed else [()])
        if any(not Mapping(graph, cgra, ii, places, r).faults() for r in product(*choices)):
            return True
    return False


@settings(max_examples=25)
@given(graphs(most=3, once=False).filter(lambda graph: len(graph.edges) <= 3))
def test_solver_agrees_with_brute_force(graph):
    cgra = Cgra(1, 2, registers=2, latencies={"mul": 2})
    found = solve(*problem(graph, cgra), ii=2, cycles=3, deadline=math.inf)
    assert bool(found) == any_mapping_exists(graph, cgra, 2, 3)
    assert not found or not found.faults()


@pytest.mark.parametrize("once", [False, True])
def test_solver_closes_a_gap(once):
    subject = graph("load load mul add", (0, 2), (1, 2), (2, 3), once=once)
    on_one_tile = map_to_cgra(subject, Cgra(1, 1))
    roomy = map_to_cgra(subject, Cgra(2, 2))
    poor = replace(on_one_tile, cgra=roomy.cgra, search=roomy.search)
    better = close_gap(*problem(subject, roomy.cgra), poor, math.inf)
    assert (poor.ii, better.ii, better.faults()) == (4, 3 if once else 1, [])


def test_solver_proves_that_a_gap_is_real():
    mapping = map_to_cgra(*FAR_APART, exact=True)
    assert (mapping.min_ii, mapping.ii) == (2, 6)
    assert "proved" in mapping.limit


def test_solver_says_when_it_gives_up():
    found = map_to_cgra(*FAR_APART)
    assert "ran out of time" in close_gap(*problem(*FAR_APART), found, 0).limit
    large = map_to_cgra(dot_product(8), Cgra(16, 16))
    poor = replace(large, ii=large.ii + 1)
    assert "not run" in close_gap(*problem(large.graph, large.cgra), poor, math.inf).limit
