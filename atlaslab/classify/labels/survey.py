"""Cuts a run into loop bodies, and finds the features of those that are asked for."""

import threading
import weakref
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from atlaslab.classify.labels.features import Described, Description
from atlaslab.classify.labels.nest import Nest
from atlaslab.classify.labels.reading.listing import Listing
from atlaslab.classify.labels.reading.reader import read_nest
from atlaslab.kernels.find import loops
from atlaslab.kernels.kernel import Kernels
from atlaslab.trace.graph import Edge
from atlaslab.trace.ragged import Ints, totals
from atlaslab.trace.run import Run

#: A body with less than this share of a kernel is not read for it.
LEAST_SHARE = 0.02


class Limits(NamedTuple):
    """A loop with more than this, inlined calls included, is a program rather than a kernel."""

    instructions: int
    branches: int
    own_branches: int


OPTIMISED, UNOPTIMISED = Limits(1_200, 48, 20), Limits(12_000, 96, 32)
#: With at most this many branches a nest may be three times as long, as unrolled ones are.
FEW_BRANCHES = 16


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
        self._depends_on_caller = cache(self._is_arithmetic)
        flows = np.bincount(run.graph.src[run.graph.kind == Edge.FLOW], minlength=len(run.graph))
        branches = _own(every, (flows > 1).astype(np.int64))
        readable, self._branches = _readable(every, branches), self.forest.inclusive(branches)
        # A loop that leaves most of the work to inner loops is whatever they are.
        own = _own(every, run.graph.instructions)
        self._is_body = np.append((2 * own > every.instructions) | ~readable, False)
        #: For each loop that can be read, the outermost such loop around it.
        self._roots: dict[int, int] = {}
        for cycle in np.flatnonzero(readable).tolist():
            self._roots[cycle] = self._roots.get(int(every.parents[cycle]), cycle)
        headers = run.graph.block[every.headers].tolist()
        self._places = {c: (headers[c], headers[root]) for c, root in self._roots.items()}
        by_weight = sorted(self._roots, key=every.instructions.tolist().__getitem__)
        self._heaviest = {self._places[cycle]: cycle for cycle in by_weight}

    def bodies(self, counts: Ints, nodes: Ints) -> list[Portion]:
        """The bodies that these nodes' instructions ran in, largest first."""
        owners = self.forest.owner[nodes]
        weights = counts * self._graph.code.sizes[self._graph.block[nodes]]
        kept = self._is_body[owners]
        kept = kept if kept.any() else owners >= 0
        cycles, positions = np.unique(owners[kept], return_inverse=True)
        shares = np.bincount(positions, weights[kept]) / max(1, weights[kept].sum())
        order = np.argsort(-shares, kind="stable")
        order = order[shares[order] >= LEAST_SHARE]
        return list(map(Portion, cycles[order].tolist(), shares[order].tolist()))

    def describe(self, cycles: Iterable[int]) -> list[Described | None]:
        """None for a body that is too large to read."""
        with self._lock:
            return [self._describe(cycle) if cycle in self._roots else None for cycle in cycles]

    def _describe(self, cycle: int) -> Described | None:
        # A program's helpers run in many contexts. Most are the same in all, and are read in one.
        twin = self._heaviest[self._places[cycle]]
        if twin != cycle and self._depends_on_caller(self._roots[twin]):
            twin = cycle
        root = self._roots[twin]
        if root not in self._nests:
            nest = Nest(*read_nest(self._graph, self._listing, self.forest, root))
            self._nests[root] = Description(nest)
        found = self._nests[root].of(twin)
        return found._replace(cycle=cycle) if found and found.cycle == twin else found

    def _is_arithmetic(self, root: int) -> bool:
        """Whether sizes and arguments, which differ between contexts, could change its class."""
        blocks = np.unique(self._graph.block[self.forest.members(root)]).tolist()
        operations = [each for block in blocks for each in self._listing.operations(block)]
        if any(
            op.opcode == "fmul" or (op.function or "").startswith("llvm.fm") for op in operations
        ):
            return True
        return self._branches[root] <= FEW_BRANCHES and any(
            (op.opcode == "mul" and len(op.uses) == 2) or (op.callee and op.callee.kind == "local")
            for op in operations
        )


def _own(every: Kernels, by_node: Ints) -> Ints:
    return totals(every.owner, by_node, len(every) + 1)[:-1]


def _readable(every: Kernels, branches: Ints) -> np.ndarray:
    graph, inclusive = every.run.graph, every.forest.inclusive
    limits = OPTIMISED if graph.code.opt else UNOPTIMISED
    sizes, total = inclusive(_own(every, graph.code.sizes[graph.block])), inclusive(branches)
    small = sizes <= np.where(total <= FEW_BRANCHES, 3, 1) * limits.instructions
    tangled = inclusive((branches > limits.own_branches).astype(np.int64)) > 0
    return small & (total <= limits.branches) & ~tangled


_known: weakref.WeakKeyDictionary[Run, Survey] = weakref.WeakKeyDictionary()


def survey_of(run: Run) -> Survey:
    return _known.get(run) or _known.setdefault(run, Survey(run))
