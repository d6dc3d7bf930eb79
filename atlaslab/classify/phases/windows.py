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
    """Made once for a run. A window ends with the path, or the part, that crosses its edge."""
    wanted = max(1, min(most, run.instructions // SHORTEST_WINDOW))
    known = _known.setdefault(run, {})
    if wanted not in known:
        known[wanted] = _cut(run, wanted)
    return known[wanted]


def _cut(run: Run, wanted: int) -> Windows:
    counter, sizes, now = _Counter(run, wanted), run.steps.size, 0
    parts = list(run.part_totals())
    lengths = [int(sizes[steps] @ counts) for steps, counts in parts]
    if parts and max(lengths) * wanted <= run.instructions:
        # A long trace need not be read again if windows can be made of its parts.
        for (steps, counts), length in zip(parts, lengths, strict=True):
            now += length
            np.add.at(counter.tally[0], steps, counts)
            counter.tally[1, steps] = now - length // (counts + 1)  # as if evenly spread
            counter.reach(now)
        return counter.windows()
    with progress.step(f"Cutting {run.name} into windows", run.instructions) as step:
        for _, order, repeats in run.replay():
            at, before = 0, now
            while at < len(order) and now < run.instructions:
                at, now = _count(order, repeats, at, now, counter.edge, sizes, counter.tally)
                counter.reach(now)
            step.advance(now - before)
    return counter.windows()


class _Counter:
    def __init__(self, run: Run, wanted: int) -> None:
        self.total, self.wanted = run.instructions, wanted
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

    @property
    def edge(self) -> int:
        """Where the open window should end: the next multiple of total / wanted, rounded up."""
        return -(-self.total * (self.edges[-1] * self.wanted // self.total + 1) // self.wanted)

    def reach(self, now: int) -> None:
        if now < self.edge:
            return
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
