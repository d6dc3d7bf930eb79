"""Which kernel ran when. Time is counted in executed instructions, one thread after another."""

from dataclasses import dataclass

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernels
from atlaslab.trace.compiled import compiled
from atlaslab.trace.ragged import Ints

MAX_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Timeline:
    edges: Ints  # bin `b` is the instructions from `edges[b]` up to `edges[b + 1]`
    own: Ints  # [kernel, bin]: instructions outside its children; the last row is for no kernel
    threads: dict[int, int]  # when each thread's part starts, for those up to the last edge


def timeline(
    kernels: Kernels, start: int = 0, stop: int | None = None, bins: int = 512
) -> Timeline:
    """Exact figures, from a pass over the trace up to `stop`."""
    run = kernels.run
    stop = run.instructions if stop is None else stop
    if not 0 <= start <= stop or not 0 < bins <= MAX_CELLS // (len(kernels) + 1):
        raise AtlasError("A timeline needs 0 <= start <= stop, and fewer bins or fewer kernels.")
    edges = np.array([start + (stop - start) * n // bins for n in range(bins + 1)])
    own = np.zeros((len(kernels) + 1, bins), np.int64)
    steps, sizes = run.steps, run.code.sizes[run.graph.block]
    counts = np.zeros(len(steps), np.int64)
    touched = np.zeros(len(steps) + 1, np.int64)
    now, threads = 0, dict[int, int]()
    for thread, order, repeats in run.replay():
        threads.setdefault(thread, now)
        now = _fill(
            order, repeats, now, edges, steps.size, *steps.nodes, sizes, kernels.owner,
            counts, touched, own,
        )  # fmt: skip
        if now >= stop:
            break
    return Timeline(edges, own, threads)


@compiled
def _fill(
    order: np.ndarray,
    repeats: Ints,
    now: int,
    edges: Ints,
    step_sizes: Ints,
    offsets: Ints,
    nodes: Ints,
    sizes: Ints,
    owner: Ints,
    counts: Ints,
    touched: Ints,
    own: Ints,
) -> int:
    """Steps that fit in the current bin are only counted, and shared out when it closes."""
    at, edge = 0, 0
    while at < len(order):
        while edge < len(edges) and edges[edge] <= now:
            edge += 1
        if edge == len(edges):
            break
        used = 0
        while at < len(order) and now + step_sizes[order[at]] * repeats[at] <= edges[edge]:
            step = order[at]
            touched[used] = step
            used += counts[step] == 0
            counts[step] += repeats[at]
            now += step_sizes[step] * repeats[at]
            at += 1
        for step in touched[:used]:
            for node in nodes[offsets[step] : offsets[step + 1]]:
                own[owner[node], edge - 1] += counts[step] * sizes[node] * (edge > 0)
            counts[step] = 0
        if at == len(order):
            break
        # This step crosses edges: each bin gets what ran up to its end, less what ran before it.
        step, size = order[at], step_sizes[order[at]]
        end = now + size * repeats[at]
        for cell in range(max(edge - 1, 0), len(edges) - 1):
            if edges[cell] >= end:
                break
            for sign, moment in ((1, min(edges[cell + 1], end)), (-1, max(edges[cell], now))):
                whole, part = divmod(moment - now, size)
                for node in nodes[offsets[step] : offsets[step + 1]]:
                    ran = min(part, sizes[node])
                    own[owner[node], cell] += sign * (whole * sizes[node] + ran)
                    part -= ran
        now, at = end, at + 1
    return now
