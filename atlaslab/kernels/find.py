"""`find_kernels`, which answers from summaries that are made once for each run."""

import threading
import weakref
from functools import cached_property

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.kernels.affinity import choose_loops
from atlaslab.kernels.cycles import decompose
from atlaslab.kernels.forest import Forest
from atlaslab.kernels.kernel import Kernels
from atlaslab.kernels.thresholds import Thresholds
from atlaslab.kernels.windows import Windows, count_windows
from atlaslab.trace.ragged import Ints
from atlaslab.trace.run import Run

# One pass over the trace serves every radius up to the first and every `hot` from the second.
_USUAL_RADIUS, _USUAL_HOT = 10, 32
# Decompositions are kept, one for each `recur`, up to this many nodes in all.
_KEPT_NODES = 1 << 22


def find_kernels(
    run: Run,
    method: str = Thresholds.method,
    *,
    hot: int = Thresholds.hot,
    recur: float = Thresholds.recur,
    affinity: float = Thresholds.affinity,
    radius: int = Thresholds.radius,
) -> Kernels:
    """The nested kernels of a run, parents before children.

    A kernel's busiest block ran at least `hot` times. With `method="cycles"`, each of its blocks
    stays inside it with a probability of at least `recur`. With `method="affinity"`, it grows from
    a hot block until it holds the share `affinity` of what ran within `radius` blocks of that one.
    """
    thresholds = Thresholds(method, hot, recur, affinity, radius)
    summaries = _summaries(run)
    if method == "cycles":
        return Kernels(run, thresholds, summaries.cycles(thresholds.hot, thresholds.recur))
    every, windows = summaries.loops, summaries.windows(run, thresholds)
    numbers = thresholds.hot, thresholds.affinity, thresholds.radius
    return Kernels(
        run, thresholds, every.keeping(choose_loops(run.graph, every, windows, *numbers))
    )


def loops(run: Run) -> Kernels:
    """Every cycle that ran, however cold: what `hot=1, recur=0` finds."""
    return Kernels(run, Thresholds(hot=1, recur=0), _summaries(run).loops)


class _Summaries:
    """Holds no reference to its run, so that it is freed with it."""

    def __init__(self, run: Run) -> None:
        self.graph, self._steps = run.graph, run.steps
        self._windows: tuple[int, int, Windows] | None = None
        self._by_recur: dict[float, tuple[int, Forest, Ints]] = {}
        self._lock = threading.Lock()

    @cached_property
    def _first_ran(self) -> Ints:
        """Orders nodes by when they first ran, since steps are numbered so."""
        nodes, first = self._steps.nodes.values, np.full(len(self.graph), np.iinfo(np.int64).max)
        np.minimum.at(first, nodes, np.arange(len(nodes)))
        return first

    @cached_property
    def loops(self) -> Forest:
        return self._decomposed(1, 0.0)

    def cycles(self, hot: int, recur: float) -> Forest:
        """Raising `hot` only drops kernels, so a decomposition answers for every higher one."""
        if hot <= 1 and recur == 0:
            return self.loops
        known = self._by_recur.get(recur)
        if known is None or hot < known[0]:
            floor = 1 if known else hot
            forest = self._decomposed(floor, recur)
            known = floor, forest, self._busiest(forest)
            if recur in self._by_recur or self._has_room():
                self._by_recur[recur] = known
        _, forest, busiest = known
        return forest.keeping(busiest >= hot)

    def _has_room(self) -> bool:
        return len(self._by_recur) < min(1000, _KEPT_NODES // max(len(self.graph), 1))

    def _busiest(self, forest: Forest) -> Ints:
        """The count of each kernel's busiest block, children included."""
        own = np.zeros(len(forest.parent) + 1, np.int64)
        np.maximum.at(own, forest.owner, self.graph.count)
        spans = np.stack([np.arange(len(forest.stop)), forest.stop], axis=1)
        return np.maximum.reduceat(own, spans.ravel())[::2]

    def _decomposed(self, hot: int, recur: float) -> Forest:
        owner, parent, header, entries = decompose(self.graph, hot, recur)
        return Forest.ordered(owner, parent, header, entries, self._first_ran[header])

    def windows(self, run: Run, thresholds: Thresholds) -> Windows:
        with self._lock:
            reach, floor, windows = self._windows or (_USUAL_RADIUS, _USUAL_HOT, None)
            if windows is None or thresholds.radius > reach or thresholds.hot < floor:
                reach = -(-max(reach, thresholds.radius) // _USUAL_RADIUS) * _USUAL_RADIUS
                floor = floor if thresholds.hot >= floor else 0
                windows = count_windows(run, reach, floor)
                self._windows = reach, floor, windows
            return windows


_known: weakref.WeakKeyDictionary[Run, _Summaries] = weakref.WeakKeyDictionary()


def require_run(run: object) -> Run:
    if not isinstance(run, Run):
        raise AtlasError(f"This needs a run, not {run!r}. Make one with al.load(...).run().")
    return run


def _summaries(run: Run) -> _Summaries:
    return _known.get(require_run(run)) or _known.setdefault(run, _Summaries(run))
