"""Giving each node a tile and a cycle: a greedy start, then simulated annealing.

Routes are only estimated here. An edge costs its hops and its wait, and much more if it is late.
"""

import math

import numpy as np

from ...trace.compiled import compiled, internal
from .tables import Layout

WAIT = 0.2  # the cost of a cycle's wait, where a hop costs 1
IMPATIENCE = 0.3


@internal
def below(limit: int) -> int:
    return int(np.random.random() * limit)


@internal
def needed(at: Layout, edge: int) -> int:
    """Cycles from the start of an edge's source until its value can be at its destination."""
    src = at.src[edge]
    hops = at.hops[at.tile[src], at.tile[at.dst[edge]]] if at.pull[edge] else 0
    return at.latency[src] + max(hops - 1, 0)


@internal
def granted(at: Layout, edge: int) -> int:
    return at.time[at.dst[edge]] + at.lag[edge] - at.time[at.src[edge]]


@internal
def strain(at: Layout, node: int, other: int) -> float:
    """The estimated cost of the edges of a node, and of another unless that is -1."""
    total = 0.0
    for each in (node, other):
        if each >= 0:
            total += at.overhang * max(0, -at.time[each], at.time[each] - at.last_start)
            for index in range(at.first[each], at.first[each + 1]):
                edge = at.touching[index]
                need, have = needed(at, edge), granted(at, edge)
                hops = at.hops[at.tile[at.src[edge]], at.tile[at.dst[edge]]]
                total += at.pull[edge] * (hops + WAIT * max(need, have))
                total += at.urgency[edge] * max(need - have, 0)
    return total


@internal
def window(at: Layout, node: int, tile: int) -> tuple[int, int]:
    """The first and last cycle in which a node could start on a tile, as its neighbours stand."""
    home, reach = at.tile[node], min(at.occupant.shape[1], 8) + 2
    at.tile[node] = tile
    first, last = -(1 << 40), 1 << 40
    for index in range(at.first[node], at.first[node + 1]):
        edge = at.touching[index]
        spare = granted(at, edge) - needed(at, edge)
        if at.dst[edge] == node:
            first = max(first, at.time[node] - spare)
        else:
            last = min(last, at.time[node] + spare)
    at.tile[node] = home
    if first > last:
        return last, first
    middle = min(max(at.time[node], first), last)
    return max(first, middle - reach), min(last, middle + reach)


@internal
def propose(at: Layout, node: int, reach: int) -> tuple[int, int, int, int]:
    """A tile (or -1) and cycle for a node; the node in the way (or -1), and a cycle for that."""
    around, degree = node, at.first[node + 1] - at.first[node]
    if degree and below(2):
        edge = at.touching[at.first[node] + below(degree)]
        around = at.src[edge] + at.dst[edge] - node
    kind, slots = at.kind[node], at.occupant.shape[1]
    tile = at.nearest[kind, at.tile[around], below(min(reach, at.supply[kind]))]
    first, last = window(at, node, tile)
    stray = 1 if below(4) == 0 else 0
    time = first - stray + below(last - first + 1 + 2 * stray)
    other = at.occupant[tile, time % slots]
    if other < 0 or other == node:
        return tile, time, -1, 0
    if not at.allowed[at.kind[other], at.tile[node]]:
        return -1, 0, -1, 0
    # The other node takes the vacated slot, in the stage that suits it best.
    first, last = window(at, other, at.tile[node])
    middle = min(max(at.time[other], first), last)
    later = middle + (at.time[node] - middle) % slots
    earlier = later - slots
    too_late, too_early = max(later - last, 0), max(first - earlier, 0)
    if too_late == too_early:
        too_late, too_early = later - middle, middle - earlier
    return tile, time, other, later if too_late <= too_early else earlier


@internal
def exchange(at: Layout, node: int, tile: int, time: int, other: int, other_time: int) -> None:
    """Make a proposed move. The same call, with the old tile and cycles, takes it back."""
    slots = at.occupant.shape[1]
    at.occupant[at.tile[node], at.time[node] % slots] = other
    if other >= 0:
        at.tile[other], at.time[other] = at.tile[node], other_time
    at.tile[node], at.time[node] = tile, time
    at.occupant[tile, time % slots] = node


@compiled
def anneal(at: Layout, moves: int, heat: float, reach: int, seed: int) -> None:
    """Try some moves at one temperature. Edges that are then late grow more urgent."""
    np.random.seed(seed)
    for move in range(moves):
        node = move % len(at.tile)
        tile, time, other, other_time = propose(at, node, reach)
        if tile >= 0:
            was = at.tile[node], at.time[node], at.time[other]
            limit = strain(at, node, other) - heat * math.log(np.random.random())
            exchange(at, node, tile, time, other, other_time)
            if strain(at, node, other) > limit:
                exchange(at, node, was[0], was[1], other, was[2])
    for edge in range(len(at.src)):
        if granted(at, edge) < needed(at, edge):
            at.urgency[edge] += IMPATIENCE


@compiled
def place(
    at: Layout, order: np.ndarray, within: np.ndarray, spare: np.ndarray, rent: np.ndarray
) -> bool:
    """List scheduling: each node in turn takes the best free slot from its `time` on.

    spare[class] counts the slots of that class's tiles which its own nodes will not need, and
    rent[class] is what another node pays for one.
    """
    slots = at.occupant.shape[1]
    for node in order:
        kind, earliest = at.kind[node], at.time[node]
        best, best_tile, best_time = math.inf, -1, 0
        for tile in range(len(at.hops)):
            cost = 0.0 if at.allowed[kind, tile] else math.inf
            for scarce in range(len(spare)):
                if at.allowed[scarce, tile] and not within[scarce, kind]:
                    cost += rent[scarce] if spare[scarce] > 0 else math.inf
            at.tile[node], time = tile, earliest
            for index in range(at.first[node], at.first[node + 1]):
                edge = at.touching[index]
                other = at.src[edge] + at.dst[edge] - node
                if at.tile[other] >= 0:
                    cost += at.pull[edge] * at.hops[tile, at.tile[other]]
                    if other == at.src[edge]:
                        time = max(time, earliest + needed(at, edge) - granted(at, edge))
            for start in range(time, time + slots):
                if cost + 2 * (start - earliest) >= best:
                    break
                if at.occupant[tile, start % slots] < 0:
                    best, best_tile, best_time = cost + 2 * (start - earliest), tile, start
        if best_tile < 0:
            return False
        at.tile[node], at.time[node] = best_tile, best_time
        at.occupant[best_tile, best_time % slots] = node
        for scarce in range(len(spare)):
            if at.allowed[scarce, best_tile] and not within[scarce, kind]:
                spare[scarce] -= 1
    return True


@compiled
def postpone(at: Layout, order: np.ndarray, component: np.ndarray) -> None:
    """Delay nodes on their tiles until no edge is late, except inside recurrences."""
    slots, begin = at.occupant.shape[1], 0
    while begin < len(order):
        end, delay = begin, 0
        while end < len(order) and component[order[end]] == component[order[begin]]:
            for index in range(at.first[order[end]], at.first[order[end] + 1]):
                edge = at.touching[index]
                if component[at.src[edge]] != component[order[end]]:
                    delay = max(delay, needed(at, edge) - granted(at, edge))
            end += 1
        node = order[begin]
        if end == begin + 1:
            while 0 <= at.occupant[at.tile[node], (at.time[node] + delay) % slots] != node:
                delay += 1
            at.occupant[at.tile[node], at.time[node] % slots] = -1
            at.occupant[at.tile[node], (at.time[node] + delay) % slots] = node
        else:
            delay += -delay % slots  # by whole stages, so that the recurrence keeps its slots
        for position in range(begin, end):
            at.time[order[position]] += delay
        begin = end
