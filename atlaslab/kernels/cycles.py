"""The cycle detector: a top-down decomposition into strongly connected components.

A component loses the blocks that are likelier to leave it than `recur` allows, and is split
again. One that loses none is a kernel. Its header is its first entrance; without the edges into
the header, what cycles remain are its children.
"""

from typing import NamedTuple

import numpy as np

from atlaslab.trace.compiled import compiled, internal
from atlaslab.trace.graph import Edge, Graph
from atlaslab.trace.ragged import Ints, totals

_RECURSE, _UNWIND = int(Edge.RECURSE), int(Edge.UNWIND)


class _Edges(NamedTuple):
    offsets: Ints
    dst: Ints
    weight: Ints
    kind: Ints
    head: Ints


class _Work(NamedTuple):
    """Scratch space, by node. A region is a slice of `order` whose nodes share a `label`."""

    order: Ints
    label: Ints
    is_header: Ints
    number: Ints
    low: Ints
    cursor: Ints
    trail: Ints
    held: Ints
    inside: Ints  # inflow from the node's own component


def decompose(graph: Graph, hot: int, recur: float) -> tuple[Ints, Ints, Ints, Ints]:
    """Each node's innermost kernel or -1, and each kernel's parent, header and entries."""
    size = len(graph)
    real = graph.kind != _UNWIND
    inflow = totals(graph.dst[real], graph.weight[real], size)
    edges = _Edges(graph.offsets, graph.dst, graph.weight, graph.kind, graph.head)
    work = _Work(np.arange(size), *np.zeros((len(_Work._fields) - 1, size), np.int64))
    owner, kernels = np.full(size, -1), np.empty((size, 3), np.int64)
    pending = np.empty((2 * size + 2, 3), np.int64)
    limit = min(hot, np.iinfo(np.int64).max)
    found = _decompose(
        edges, work, graph.count, inflow, graph.starts, limit, recur, owner, kernels, pending
    )
    parent, header, entries = kernels[:found].T.copy()
    return owner, parent, header, entries


@compiled
def _decompose(
    edges: _Edges,
    work: _Work,
    count: Ints,
    inflow: Ints,
    starts: Ints,
    hot: int,
    recur: float,
    owner: Ints,
    kernels: Ints,
    pending: Ints,
) -> int:
    order, label = work.order, work.label
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, len(order), -1
    waiting, found, labels = 1, 0, 1
    while waiting:
        waiting -= 1
        start, end, parent = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        labels = _split(edges, work, start, end, labels)
        while start < end:
            stop, busiest = start, 0
            while stop < end and label[order[stop]] == label[order[start]]:
                busiest = max(busiest, count[order[stop]])
                stop += 1
            kept = _keep_recurring(edges, work, start, stop, recur) if busiest >= hot else start
            inner = parent
            if kept == stop:
                entries, header, best = 0, -1, -1
                for node in order[start:stop]:
                    owner[node] = found
                    entries += inflow[node] - work.inside[node]
                for node in order[start:stop]:
                    # The first entrance that ran half as often as the kernel was entered.
                    opens = inflow[node] + starts[node] > work.inside[node]
                    merit = min(2 * count[node], entries) + 1 if opens else 0
                    if merit > best or (merit == best and node < header):
                        header, best = node, merit
                kernels[found, 0], kernels[found, 1] = parent, header
                kernels[found, 2] = entries + starts[header]
                work.is_header[header], inner = 1, found
                found += 1
            if kept > start:
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = start, kept, inner
                waiting += 1
            start = stop
    return found


@internal
def _keep_recurring(edges: _Edges, work: _Work, start: int, stop: int, recur: float) -> int:
    """Move the blocks that stay often enough to the front of the component; return their end."""
    order, label, own = work.order, work.label, work.label[work.order[start]]
    for node in order[start:stop]:
        work.inside[node] = 0
    kept = start
    for at in range(start, stop):
        node, stay, leave = order[at], 0, 0
        for edge in range(edges.offsets[node], edges.offsets[node + 1]):
            target, weight, kind = edges.dst[edge], edges.weight[edge], edges.kind[edge]
            if label[target] == own and _counts(edges, work, edge):
                if label[edges.head[edge]] != own:
                    stay = 0  # A recursion's returns are no cycle without its entry.
                    break
                stay += weight
                work.inside[target] += weight if kind != _UNWIND else 0
            elif kind != _RECURSE:  # A recursive call comes back, as any call does.
                leave += weight
        if stay and stay / (stay + leave) >= recur:
            order[at], order[kept] = order[kept], node
            kept += 1
    for node in order[kept:stop]:
        label[node] = -1
    return kept


@internal
def _counts(edges: _Edges, work: _Work, edge: int) -> bool:
    """An edge back to a header belongs to that kernel, and to none inside it."""
    return not (work.is_header[edges.dst[edge]] or work.is_header[edges.head[edge]])


@internal
def _split(edges: _Edges, work: _Work, start: int, stop: int, labels: int) -> int:
    """Tarjan's algorithm, without recursion. Each component gets a slice and a new label."""
    order, label, number, low, cursor = work.order, work.label, work.number, work.low, work.cursor
    trail, held, roots = work.trail, work.held, work.inside
    own = label[order[start]] if start < stop else 0
    for at in range(start, stop):
        roots[at], number[order[at]] = order[at], 0
    visited, holding, filled = 0, 0, start
    for root in roots[start:stop]:
        trail[0], depth = root, int(number[root] == 0)
        while depth:
            node = trail[depth - 1]
            if number[node] == 0:
                visited += 1
                number[node], low[node], cursor[node] = visited, visited, edges.offsets[node]
                held[holding] = node
                holding += 1
            edge = cursor[node]
            if edge < edges.offsets[node + 1]:
                cursor[node] += 1
                target = edges.dst[edge]
                if label[target] == own and _counts(edges, work, edge):
                    if number[target]:
                        low[node] = min(low[node], number[target])
                    else:
                        trail[depth] = target
                        depth += 1
                continue
            depth -= 1
            if low[node] < number[node]:
                low[trail[depth - 1]] = min(low[trail[depth - 1]], low[node])
                continue
            member = -1
            while member != node:
                holding -= 1
                member = order[filled] = held[holding]
                label[member] = labels
                filled += 1
            labels += 1
    return labels
