"""The affinity detector: blocks that run close together in time, made into legal kernels.

The hottest block that no kernel explains yet is a seed. It gathers the blocks most often within
`radius` of it until they make up `affinity` of its neighbourhood. Legalisation then trims those
that share no cycle with the seed, which also splits loops that were gathered together, and fills
in the colder blocks that run between the rest. What results is the smallest loop of the executed
graph around them, so kernels are always strongly connected and nested.
"""

import numpy as np

from atlaslab.kernels.forest import Forest
from atlaslab.kernels.windows import Windows
from atlaslab.trace.compiled import compiled, internal
from atlaslab.trace.graph import Graph
from atlaslab.trace.ragged import Ints


def choose_loops(
    graph: Graph, loops: Forest, windows: Windows, hot: int, affinity: float, radius: int
) -> np.ndarray:
    """Marks those of `loops` that are kernels."""
    seeds = np.flatnonzero((graph.count >= hot) & (loops.owner >= 0))
    seeds = seeds[np.argsort(-graph.count[seeds], kind="stable")]
    chosen = np.zeros(len(loops.parent), bool)
    explained, group_of, seen = np.full((3, len(graph)), -1)
    starts, stops = windows.offsets[seeds], windows.offsets[seeds + 1]
    scratch = np.empty((3, int((stops - starts).max(initial=0)) + 1), np.int64)
    _grow(
        seeds, windows, graph.count, affinity, radius, graph.offsets, graph.dst, loops,
        chosen, explained, group_of, seen, scratch,
    )  # fmt: skip
    return chosen


@compiled
def _grow(
    seeds: Ints,
    windows: Windows,
    count: Ints,
    affinity: float,
    radius: int,
    offsets: Ints,
    dst: Ints,
    loops: Forest,
    chosen: np.ndarray,
    explained: Ints,
    group_of: Ints,
    seen: Ints,
    scratch: Ints,
) -> None:
    group, weights, queue = scratch[0], scratch[1], scratch[2]
    search = 0
    for seed in seeds:
        if explained[seed] >= 0:
            continue
        size = _gather(windows, seed, count[seed], affinity, radius, group, weights)
        for node in group[:size]:
            group_of[node] = seed
        # A cycle that leaves the seed's own loop passes through the header of one around it.
        kernel = loops.owner[seed]
        for node in group[:size]:
            around = loops.owner[node]
            if 0 <= around < kernel < loops.stop[around] and loops.header[around] == node:
                search += 2
                if _reaches(offsets, dst, group_of, seen, queue, search, seed, node) and _reaches(
                    offsets, dst, group_of, seen, queue, search + 1, node, seed
                ):
                    kernel = around
        chosen[kernel] = True
        for node in group[:size]:
            if kernel <= loops.owner[node] < loops.stop[kernel]:
                explained[node] = kernel


@internal
def _gather(
    windows: Windows, seed: int, runs: int, affinity: float, radius: int, group: Ints, weights: Ints
) -> int:
    """Put the seed and its closest neighbours at the front of `group`; return how many."""
    group[0], weights[0], size, total = seed, runs, 1, runs
    for row in range(windows.offsets[seed], windows.offsets[seed + 1]):
        if windows.distance[row] <= radius:
            other = windows.other[row]
            if other != seed and other != group[size - 1]:
                group[size], weights[size] = other, 0
                size += 1
            weights[0 if other == seed else size - 1] += windows.times[row]
            total += windows.times[row]
    taken, score = 1, weights[0]
    while taken < size and score / total < affinity:
        best = taken
        for at in range(taken, size):
            if (weights[at], -group[at]) > (weights[best], -group[best]):
                best = at
        group[taken], group[best] = group[best], group[taken]
        weights[taken], weights[best] = weights[best], weights[taken]
        score += weights[taken]
        taken += 1
    return taken


@internal
def _reaches(
    offsets: Ints, dst: Ints, group_of: Ints, seen: Ints, queue: Ints, search: int, a: int, b: int
) -> bool:
    """Whether `a` leads to `b` within their group."""
    queue[0], seen[a], waiting = a, search, 1
    while waiting:
        waiting -= 1
        node = queue[waiting]
        for target in dst[offsets[node] : offsets[node + 1]]:
            if group_of[target] == group_of[a] and seen[target] != search:
                queue[waiting], seen[target] = target, search
                waiting += 1
    return bool(seen[b] == search)
