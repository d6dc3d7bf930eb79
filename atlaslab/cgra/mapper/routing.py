"""Routing by negotiation. Routes may overload a link or a tile's registers, at a price that rises
for as long as they do, until one of them gives way or one of their nodes moves."""

import math

import numpy as np

from ...trace.compiled import compiled, internal
from .placement import below, exchange, granted, needed, propose, strain
from .tables import Layout, Traffic

HOLD, HOP = 0.2, 1.0  # the price of a free register and of a free link
OVERLOAD = 2.0  # what one that is not free costs more, before its toll
DETOUR = 4  # how many hops a route may add to the shortest
TRIES = 24  # moves proposed for the ends of a troubled edge in a round
TOLERANCE = 2.0  # how much worse a move's estimate may be for it to be routed
HEAT = 0.2


@internal
def _fare(on: Traffic, tile: int, way: int, slot: int) -> float:
    """The price of one more value on a resource."""
    full = on.load[tile, way, slot] >= (1 if way else on.registers)
    return (HOP if way else HOLD) + (OVERLOAD + on.toll[tile, way, slot] if full else 0.0)


@internal
def _way(on: Traffic, here: int, there: int) -> int:
    way = 0
    while on.ways[here, way] != there:
        way += 1
    return way


@internal
def _book(at: Layout, on: Traffic, edge: int, change: int) -> float:
    """Add an edge's route to the load (1) or take it off (-1). Returns the change in cost."""
    src, slots = at.src[edge], on.load.shape[2]
    cost = at.urgency[edge] * max(needed(at, edge) - granted(at, edge), 0)
    for age in range(at.latency[src], on.steps[edge] + 1):
        here, there = on.path[edge, age - 1], on.path[edge, age]
        holds, hops = True, here != there
        for sibling in range(on.first_out[src], on.first_out[src + 1]):
            if sibling != edge and on.steps[sibling] >= age and on.path[sibling, age] == there:
                holds, hops = False, hops and on.path[sibling, age - 1] != here
        for link in range(0 if holds else 1, 2 if hops else 1):
            tile, way = (here, _way(on, here, there)) if link else (there, 0)
            slot = (at.time[src] + age - link) % slots
            on.load[tile, way, slot] += min(change, 0)
            cost += _fare(on, tile, way, slot)
            on.load[tile, way, slot] += max(change, 0)
    if change < 0:
        on.steps[edge] = 0
    return change * cost


@internal
def _mark_siblings(at: Layout, on: Traffic, src: int, steps: int, marked: int) -> None:
    for sibling in range(on.first_out[src], on.first_out[src + 1]):
        for age in range(at.latency[src], min(steps, on.steps[sibling]) + 1):
            there = on.path[sibling, age]
            bits = 1 | 1 << _way(on, on.path[sibling, age - 1], there) if marked else 0
            on.shared[age, there] = on.shared[age, there] * marked | bits


@internal
def _route(at: Layout, on: Traffic, edge: int) -> float:
    """Find and book the cheapest route that arrives just in time. Returns its cost."""
    src, steps, slots = at.src[edge], granted(at, edge), on.load.shape[2]
    if at.pull[edge] and steps >= on.path.shape[1]:
        return math.inf
    if at.pull[edge] and steps >= needed(at, edge):
        start, goal, ready = at.tile[src], at.tile[at.dst[edge]], at.latency[src]
        longest = at.hops[start, goal] + DETOUR + min(steps // slots, 16)
        _mark_siblings(at, on, src, steps, 1)
        count = 1
        on.frontier[ready & 1, 0], on.price[ready & 1, start] = start, 0.0
        for age in range(ready, steps + 1):
            now, reached, slot = age & 1, 0, (at.time[src] + age - 1) % slots
            next_slot = slot + 1 if slot + 1 < slots else 0
            on.work[0] += count
            for index in range(count):
                here = on.frontier[now, index]
                so_far, on.price[now, here] = on.price[now, here], math.inf
                for way in range(on.ways.shape[1]):
                    there = on.ways[here, way]
                    if there < 0:
                        break
                    if at.hops[goal, there] > min(steps - age, longest - at.hops[start, there]):
                        continue
                    price, shared = so_far, on.shared[age, there]
                    if not shared:
                        price += _fare(on, there, 0, next_slot)
                    if way and not (shared >> way & 1):
                        price += _fare(on, here, way, slot)
                    if price < on.price[1 - now, there]:
                        if on.price[1 - now, there] == math.inf:
                            on.frontier[1 - now, reached] = there
                            reached += 1
                        on.price[1 - now, there], on.came_from[age, there] = price, here
            count = reached
        on.price[~steps & 1, goal] = math.inf
        _mark_siblings(at, on, src, steps, 0)
        on.steps[edge], on.path[edge, steps] = steps, goal
        for age in range(steps, 0, -1):
            on.path[edge, age - 1] = on.came_from[age, on.path[edge, age]] if age > ready else start
    return _book(at, on, edge, 1)


@internal
def _troubled(at: Layout, on: Traffic, edge: int, rise: float) -> bool:
    """Whether an edge is late or overloads something, whose price then rises."""
    src, slots = at.src[edge], on.load.shape[2]
    if granted(at, edge) < needed(at, edge):
        at.urgency[edge] += 2 * rise
        return True
    troubled = False
    for age in range(at.latency[src], on.steps[edge] + 1):
        here, there = on.path[edge, age - 1], on.path[edge, age]
        for link in range(1 if here == there else 2):
            tile, way = (here, _way(on, here, there)) if link else (there, 0)
            slot = (at.time[src] + age - link) % slots
            if on.load[tile, way, slot] > (1 if link else on.registers):
                on.toll[tile, way, slot] += rise if link else rise / 4
                troubled = True
    return troubled


@internal
def _try_move(at: Layout, on: Traffic, node: int) -> bool:
    """Move a node and route its edges anew. Keep that if it is cheaper, or nearly."""
    tile, time, other, other_time = propose(at, node, 13)
    was = at.tile[node], at.time[node], at.time[other]
    on.work[0] += 8
    if tile < 0 or (tile == was[0] and time == was[1]):
        return False
    # Routing is dear, so first see whether the estimate rules the move out.
    limit = strain(at, node, other) + TOLERANCE
    exchange(at, node, tile, time, other, other_time)
    promising = strain(at, node, other) < limit
    exchange(at, node, was[0], was[1], other, was[2])
    if not promising:
        return False
    count, cost = 0, HEAT * math.log(np.random.random())
    for each in (node, other):
        if each >= 0:
            for edge in range(on.first_out[each], on.first_out[each + 1]):
                on.lifted[count] = edge
                count += 1
            for index in range(at.first[each], at.first[each + 1]):
                if node != at.src[at.touching[index]] != other:
                    on.lifted[count] = at.touching[index]
                    count += 1
    for index in range(count):
        edge = on.lifted[index]
        on.saved_steps[edge] = on.steps[edge]
        for age in range(on.steps[edge] + 1):
            on.saved_path[edge, age] = on.path[edge, age]
        on.work[0] += 4 + 2 * on.steps[edge]
        cost += _book(at, on, edge, -1)
    exchange(at, node, tile, time, other, other_time)
    for index in range(count):
        if cost < 0:
            cost += _route(at, on, on.lifted[index])
    if cost < 0:
        return True
    for index in range(count):
        _book(at, on, on.lifted[index], -1)
    exchange(at, node, was[0], was[1], other, was[2])
    for index in range(count):
        edge = on.lifted[index]
        on.steps[edge] = on.saved_steps[edge]
        for age in range(on.steps[edge] + 1):
            on.path[edge, age] = on.saved_path[edge, age]
        _book(at, on, edge, 1)
    return False


@compiled
def negotiate(at: Layout, on: Traffic, fresh: bool, rounds: int, work: int, seed: int) -> int:
    """Route every edge if `fresh`; else rip up and repair, within so many rounds and so much work.

    Returns the fewest troubled edges that it saw. With none, the mapping is valid.
    """
    np.random.seed(seed)
    edges, stop = len(at.src), on.work[0] + work
    fewest = edges
    for _ in range(rounds):
        offset = below(edges)
        for index in range(edges):
            edge = (index + offset) % edges
            if not fresh:
                if on.work[0] >= stop or not _troubled(at, on, edge, 0.5):
                    continue
                _book(at, on, edge, -1)
            _route(at, on, edge)
            if not fresh and _troubled(at, on, edge, 0.0):
                for _ in range(TRIES):
                    node = at.src[edge] if below(2) else at.dst[edge]
                    if below(4) == 0 and at.first[node + 1] > at.first[node]:
                        near = at.touching[
                            at.first[node] + below(at.first[node + 1] - at.first[node])
                        ]
                        node = at.src[near] + at.dst[near] - node
                    if _try_move(at, on, node) and not _troubled(at, on, edge, 0.0):
                        break
        troubled = 0
        for edge in range(edges):
            on.troubled[edge] = _troubled(at, on, edge, 0.0)
            troubled += on.troubled[edge]
        on.work[0] += 2 * edges
        fewest = min(fewest, troubled)
        if not troubled or on.work[0] >= stop:
            break
    return fewest
