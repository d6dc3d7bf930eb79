import math
from itertools import pairwise

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.cgra.mapper.dependences import Dependences
from tests.cgra.shapes import arrays, graphs


@given(graphs(once=False), arrays())
def test_recurrence_is_the_worst_of_all_cycles(graph, cgra):
    shortest = nx.DiGraph()
    for edge in sorted(graph.edges, key=lambda edge: -edge.distance):
        shortest.add_edge(edge.src, edge.dst, distance=edge.distance)

    def needs(cycle):
        distance = sum(shortest[a][b]["distance"] for a, b in pairwise([*cycle, cycle[0]]))
        return math.ceil(sum(cgra.latency(graph.nodes[node].op) for node in cycle) / distance)

    ii, nodes = Dependences(graph, cgra).recurrence
    assert ii == max(map(needs, nx.simple_cycles(shortest)), default=0)
    assert ii == (needs(nodes) if nodes else 0)


@given(graphs(once=True), arrays())
def test_critical_path_is_the_longest(graph, cgra):
    timed = nx.DiGraph()
    for index, node in enumerate(graph.nodes):
        users = ["end", *(edge.dst for edge in graph.edges if edge.src == index)]
        timed.add_edges_from(((index, user) for user in users), weight=cgra.latency(node.op))
    assert Dependences(graph, cgra).critical_path[0] == nx.dag_longest_path_length(timed)


@given(graphs(), arrays(), st.integers(0, 20))
def test_starting_schedule_keeps_every_dependence(graph, cgra, spread):
    deps = Dependences(graph, cgra)
    ii = max(deps.recurrence[0], 1)
    starts = deps.starts(ii, spread)
    assert sorted(deps.order) == list(range(len(graph.nodes)))
    for edge in graph.edges:
        assert starts[edge.dst] + edge.distance * ii >= starts[edge.src] + deps.latency[edge.src]
        assert edge.distance or deps.order.index(edge.src) < deps.order.index(edge.dst)
