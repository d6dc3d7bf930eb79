"""A run cut into windows of about equal length, which stand in for samples of hardware counters."""

import weakref
from dataclasses import dataclass

import numpy as np

from atlaslab import progress
from atlaslab.kernels.find import loops
from atlaslab.trace.compiled import compiled
from atlaslab.trace.ragged import Ints, Ragged
from atlaslab.trace.run import Run

SHORTEST_WINDOW = 256  # instructions
_MOST_NESTS = 64


@dataclass(frozen=True, eq=False)
class Windows:
    """Holds no reference to its run, so that it is freed with it."""

    edges: Ints  # window `w` is the instructions from `edges[w]` up to `edges[w + 1]`
    nodes: Ragged  # for each window, the nodes that ran
    counts: Ints  # how often, for each of `nodes.values`
    nests: Ints  # the largest of `loops(run)` that have loops inside
    latest: Ints  # [window, nest]: when its last iteration in the window began, or -1

    def __len__(self) -> int:
        return len(self.edges) - 1

    def total(self, column: Ints, width: int, weight: np.ndarray | None = None) -> np.ndarray:
        """[window, column]: the counts of the nodes in each column, times their weights."""
        nodes = self.nodes.values
        cell = self.nodes.spread(np.arange(len(self)) * width) + column[nodes] % width
        amounts = self.counts if weight is None else self.counts * weight[nodes]
        return np.bincount(cell, amounts, len(self) * width).reshape(len(self), width)

    def counted(self, start: int, stop: int, size: int) -> np.ndarray:
        """How often each of `size` nodes ran in these windows."""
        rows = slice(self.nodes.offsets[start], self.nodes.offsets[stop])
        return np.bincount(self.nodes.values[rows], self.counts[rows], size)


_known: weakref.WeakKeyDictionary[Run, dict[int, Windows]] = weakref.WeakKeyDictionary()


def cut(run: Run, most: int) -> Windows:
    """One pass over the trace, made once. A window ends with the path that crosses its edge."""
    wanted = max(1, min(most, run.instructions // SHORTEST_WINDOW))
    known = _known.setdefault(run, {})
    if wanted not in known:
        known[wanted] = _cut(run, wanted)
    return known[wanted]


def _cut(run: Run, wanted: int) -> Windows:
    counter, total, now = _Counter(run), run.instructions, 0
    with progress.step(f"Cutting {run.name} into windows", total) as step:
        for _, order, repeats in run.replay():
            at, before = 0, now
            while at < len(order) and now < total:
                # The next multiple of total / wanted, rounded up.
                edge = -(-total * (counter.edges[-1] * wanted // total + 1) // wanted)
                at, now = _count(order, repeats, at, now, edge, run.steps.size, counter.tally)
                if now >= edge:
                    counter.close(now)
            step.advance(now - before)
    return counter.windows()


class _Counter:
    def __init__(self, run: Run) -> None:
        every, self.steps = loops(run), run.steps
        outer = np.unique(every.parents[every.parents >= 0])
        self.nests = outer[np.argsort(-every.instructions[outer], kind="stable")[:_MOST_NESTS]]
        self.nest_of = np.full(len(run.graph), -1)
        self.nest_of[every.headers[self.nests]] = np.arange(len(self.nests))
        self.tally = np.zeros((2, len(self.steps)), np.int64)  # each step's count and latest start
        self.edges = [0]
        self.nodes: list[Ints] = []
        self.counts: list[Ints] = []
        self.latest: list[Ints] = []

    def close(self, now: int) -> None:
        count, began = self.tally
        ran = np.flatnonzero(count != 0)
        nodes = self.steps.nodes.take(ran)
        counts = np.bincount(nodes.values, nodes.spread(count[ran]))
        latest = np.full(len(self.nests) + 1, -1)
        np.maximum.at(latest, self.nest_of[nodes.values], nodes.spread(began[ran]))
        count[ran] = 0
        self.edges.append(now)
        self.nodes.append(np.flatnonzero(counts != 0))
        self.counts.append(counts[self.nodes[-1]].astype(np.int64))
        self.latest.append(latest[:-1])

    def windows(self) -> Windows:
        none = np.zeros(0, np.int64)
        offsets = np.cumsum([0, *map(len, self.nodes)])
        nodes = Ragged(offsets, np.concatenate([none, *self.nodes]))
        latest = np.array(self.latest, np.int64).reshape(len(self.latest), len(self.nests))
        counts = np.concatenate([none, *self.counts])
        return Windows(np.array(self.edges), nodes, counts, self.nests, latest)


@compiled
def _count(
    order: np.ndarray, repeats: Ints, at: int, now: int, edge: int, sizes: Ints, tally: Ints
) -> tuple[int, int]:
    """Tally steps until `edge`. A repeated step that crosses it keeps its other repeats."""
    while at < len(order) and now < edge:
        step, times = np.uint64(order[at]), repeats[at]
        size = sizes[step]
        if now + size * (times - 1) >= edge:
            times = (edge - now - 1) // size + 1
            repeats[at] -= times
        else:
            at += 1
        now += size * times
        tally[0, step] += times
        tally[1, step] = now - size
    return at, now
