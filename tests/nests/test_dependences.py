"""Dependences, and counts of instances, against running the loops one instance at a time."""

import itertools
from collections import Counter, defaultdict

import islpy as isl
import networkx as nx
from hypothesis import HealthCheck, assume, given, settings

from atlaslab.nests import NotAffine, counting, read_nest, sets
from tests.nests.generated import Assign, as_c, nests

SIZES = {"n": 5, "m": 4}


def run(nodes, numbers, values, point=()):
    """Each instance in order, with the elements that it reads and the one that it writes."""
    for node in nodes:
        if isinstance(node, Assign):
            if eval(node.test or "True", {}, values):
                cells = [
                    (a[0], *(eval(s, {}, values) for s in a[1:]))
                    for a in (node.target, *node.reads)
                ]
                yield (
                    (numbers[id(node)], point),
                    cells[1:] + cells[:1] * (node.op == "+="),
                    cells[0],
                )
            continue
        low, high = eval(node.low, {}, values), eval(node.high, {}, values)
        for turn, value in enumerate(
            range(low, high, abs(node.step))[:: 1 if node.step > 0 else -1]
        ):
            counter = turn if node.step > 1 else value
            yield from run(node.body, numbers, values | {node.counter: value}, (*point, counter))


def assignments(nodes):
    return [
        a
        for node in nodes
        for a in ([node] if isinstance(node, Assign) else assignments(node.body))
    ]


def points(pairs):
    found, wrapped = [], counting.at_sizes(pairs.wrap().flatten(), SIZES)
    dims, split = range(wrapped.dim(sets.DIM)), pairs.dim(isl.dim_type.in_)
    wrapped.foreach_point(
        lambda p: found.append([p.get_coordinate_val(sets.DIM, d).to_python() for d in dims])
    )
    return [(tuple(each[:split]), tuple(each[split:])) for each in found]


@settings(max_examples=settings().max_examples // 2, suppress_health_check=list(HealthCheck))
@given(nests(scalars=False))
def test_dependences_order_exactly_the_instances_that_conflict(nodes):
    statements = assignments(nodes)
    assume(len(statements) <= 5)
    try:
        nest = read_nest(as_c(nodes))
    except NotAffine:
        assume(False)
    # S1 sets the scalar that these nests leave unused.
    numbers = {id(each): f"S{number}" for number, each in enumerate(statements, 2)}
    trace, uses = list(run(nodes, numbers, SIZES)), defaultdict(list)
    for instance, reads, write in trace:
        for cell in {*reads, write}:
            uses[cell].append((instance, cell == write))
    conflicts = {
        (first, second)
        for used in uses.values()
        for (first, writes), (second, written) in itertools.combinations(used, 2)
        if writes or written
    }
    found = {
        ((each.source.name, first), (each.sink.name, second))
        for each in nest.dependences
        for first, second in points(each.pairs)
    }
    assert found <= conflicts
    order = nx.DiGraph(found)
    assert all(nx.has_path(order, first, second) for first, second in conflicts - found)
    counted = Counter({each.name: nest.instances(each, SIZES) for each in nest.statements[1:]})
    assert counted == Counter(name for (name, _), _, _ in trace)
