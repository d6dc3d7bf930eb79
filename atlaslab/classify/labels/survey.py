"""Cuts a run into loop bodies, and finds the features of those that are asked for."""

import threading
import weakref
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from atlaslab.classify.labels.features import Described, Description
from atlaslab.classify.labels.nest import Nest
from atlaslab.classify.labels.reading.listing import Listing
from atlaslab.classify.labels.reading.reader import read_nest
from atlaslab.kernels.find import loops
from atlaslab.trace.graph import Edge
from atlaslab.trace.ragged import Ints, totals
from atlaslab.trace.run import Run

#: A loop with more instructions than this, inlined calls included, is a program and no kernel.
MOST_INSTRUCTIONS, MOST_UNOPTIMISED = 3_000, 20_000
#: So is one whose own blocks branch in more places than this.
MOST_BRANCHES = 28
#: A body with less than this share of a kernel is not read for it.
LEAST_SHARE = 0.02


class Portion(NamedTuple):
    cycle: int  # its index in `al.loops(run)`
    share: float


class Survey:
    """Holds no reference to its run, so that it is freed with it."""

    def __init__(self, run: Run) -> None:
        every = loops(run)
        self._graph, self.forest = run.graph, every.forest
        self._listing, self._lock = Listing(run.code), threading.Lock()
        self._nests: dict[int, Description] = {}
        forest, count = self.forest, len(every)
        own = totals(forest.owner, run.graph.instructions, count + 1)[:-1]
        sizes = totals(forest.owner, run.code.sizes[run.graph.block], count + 1)[:-1]
        self._readable = forest.inclusive(sizes) <= (
            MOST_INSTRUCTIONS if run.code.opt else MOST_UNOPTIMISED
        )
        branching = (
            np.bincount(run.graph.src[run.graph.kind == Edge.FLOW], minlength=len(run.graph)) > 1
        )
        branches = totals(forest.owner, branching.astype(np.int64), count + 1)[:-1]
        self._readable &= forest.inclusive(branches) <= 3 * MOST_BRANCHES
        self._readable &= forest.inclusive((branches > MOST_BRANCHES).astype(np.int64)) == 0
        # A loop that leaves most of the work to inner loops is whatever they are.
        self._is_body = np.append((2 * own > every.instructions) | ~self._readable, False)

    def bodies(self, counts: Ints, nodes: Ints) -> list[Portion]:
        """The bodies that these nodes' instructions ran in, largest first."""
        owners = self.forest.owner[nodes]
        weights = counts * self._graph.code.sizes[self._graph.block[nodes]]
        kept = self._is_body[owners]
        kept = kept if kept.any() else owners >= 0
        cycles, positions = np.unique(owners[kept], return_inverse=True)
        shares = np.bincount(positions, weights[kept]) / max(1, weights[kept].sum())
        order = np.argsort(-shares, kind="stable")
        return [
            Portion(int(cycles[at]), float(shares[at])) for at in order if shares[at] >= LEAST_SHARE
        ]

    def describe(self, cycles: Iterable[int]) -> list[Described | None]:
        """None for a body that is too large to read."""
        with self._lock:
            return [self._describe(cycle) if self._readable[cycle] else None for cycle in cycles]

    def _describe(self, cycle: int) -> Described | None:
        root = self._root(cycle)
        if root not in self._nests:
            nest = Nest(*read_nest(self._graph, self._listing, self.forest, root))
            self._nests[root] = Description(nest)
        return self._nests[root].of(cycle)

    def _root(self, cycle: int) -> int:
        while (parent := int(self.forest.parent[cycle])) >= 0 and self._readable[parent]:
            cycle = parent
        return cycle


_known: weakref.WeakKeyDictionary[Run, Survey] = weakref.WeakKeyDictionary()


def survey_of(run: Run) -> Survey:
    return _known.get(run) or _known.setdefault(run, Survey(run))
