"""Which level of memory serves each load and store, from strides, trip counts and footprints."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from atlaslab.kernels.dataflow import KernelMemory
from atlaslab.kernels.forest import Forest
from atlaslab.kernels.kernel import Kernels
from atlaslab.tune.knowledge.surrogate.addresses import WILD, Access, accesses
from atlaslab.tune.knowledge.surrogate.executed import Executed
from atlaslab.tune.knowledge.surrogate.machine import LINE, PAGE, Level

#: Without a record of memory: the most that data with no pattern is taken to cover, if no array is
#: seen to be larger.
_USUAL_BYTES = 256 << 10


class Reuse(NamedTuple):
    """Some of a stream's accesses, and the bytes that pass before their line is used again."""

    accesses: float
    distance: float
    #: "regular", or for lines that come in no order, whether each is as likely: "even", "skewed".
    pattern: str


class Stream:
    """Accesses that touch the same lines, such as `a[i]` and `a[i + 1]`."""

    def __init__(self, members: list[Access], executed: Executed) -> None:
        self.members = sorted(members, key=lambda a: (-executed.graph.count[a.node], a.is_store))
        self.node, _, self.address, _ = self.members[0]
        self.loops = executed.around(self.node)
        self.count = float(executed.graph.count[self.node])
        self.strides = [self.address.strides.get(loop, 0) for loop in self.loops]
        self.in_order = next(filter(None, self.strides), 0) <= 2 * LINE
        #: For each of its loops, the lines that it touches in one entry.
        self.lines: list[float] = []

    def count_lines(self, executed: Executed, footprints: np.ndarray) -> None:
        limit = max(1, min(self.address.span, self.address.room) / LINE)
        dimensions: list[tuple[float, float]] = []
        for loop, stride in zip(self.loops, self.strides, strict=True):
            dimensions += [(stride, executed.trips[loop])] * bool(stride)
            extent, lines = 0.0, 1.0
            for step, trips in sorted(dimensions):
                extent += step * (trips - 1) if trips > 1 else 0
                lines = min(lines * trips, 1 + extent / LINE)
            most = min(limit, footprints[loop] / LINE, self.count / executed.entries[loop])
            self.lines.append(min(lines, most))

    def crowding(self) -> float:
        """Lines that are a power of two apart can use only a few of a cache's sets."""
        stride = next(filter(None, self.strides), 0)
        return max(1, math.gcd(int(stride), PAGE) / LINE) if stride != WILD else 1


class Locality:
    def __init__(self, executed: Executed) -> None:
        self.executed = executed
        groups = defaultdict(list)
        for access in accesses(executed):
            if strides := frozenset(access.address.strides.items()):
                loop = executed.loops.owner[access.node]
                groups[loop, access.address.sources, strides].append(access)
        self.streams = [Stream(members, executed) for members in groups.values()]
        self.is_recorded = executed.run.memory is not None
        self._footprints, self.bytes = self._recorded() if self.is_recorded else self._guessed()
        self._touched: dict[tuple[int, bool], dict[object, float]] = defaultdict(dict)
        for stream in self.streams:
            stream.count_lines(executed, self._footprints)
            for loop, lines, inner in zip(
                stream.loops, stream.lines, [1, *stream.lines], strict=False
            ):
                for whole, touched in ((True, lines), (False, inner)):
                    known = self._touched[loop, whole]
                    known[stream.address.sources] = max(
                        known.get(stream.address.sources, 0), touched
                    )

    def _recorded(self) -> tuple[np.ndarray, float]:
        loops, zero = self.executed.loops, np.zeros(1, np.int64)
        whole = Forest(np.zeros_like(loops.owner), zero - 1, zero + 1, zero, zero + 1)
        total = KernelMemory(Kernels(loops.run, loops.thresholds, whole)).footprints[0]
        return np.maximum(KernelMemory(loops).footprints, LINE), float(total)

    def _guessed(self) -> tuple[np.ndarray, float]:
        """The program's data is taken to be the arrays that it is seen to write in order."""
        loops = len(self.executed.loops)
        arrays: dict[object, float] = defaultdict(float)
        for stream in self.streams:
            stream.count_lines(self.executed, np.full(loops, math.inf))
            regular = [*stream.strides, WILD].index(WILD)
            if regular and any(member.is_store for member in stream.members):
                sources = stream.address.sources
                arrays[sources] = max(arrays[sources], LINE * stream.lines[regular - 1])
            stream.lines.clear()
        total = sum(arrays.values())
        return np.full(loops, max(total, _USUAL_BYTES)), total

    def _bytes_of(self, loop: int, whole: bool) -> float:
        """Touched in one entry of a loop, or in one iteration."""
        return min(LINE * sum(self._touched[loop, whole].values()), self._footprints[loop])

    def reuses(self, stream: Stream) -> list[Reuse]:
        found, left = [], stream.count
        for loop, stride, lines in zip(stream.loops, stream.strides, stream.lines, strict=True):
            fresh = min(left, lines * self.executed.entries[loop])
            if stride == WILD:
                pattern = "even" if stream.address.even else "skewed"
                distance = max(
                    self._bytes_of(loop, False), min(3 * LINE * lines, self._bytes_of(loop, True))
                )
                found.append(Reuse(left - fresh, distance, pattern))
            else:
                distance = self._bytes_of(loop, False) * stream.crowding()
                found.append(Reuse(left - fresh, distance, "regular"))
            left = fresh
        return [*found, Reuse(left, max(self.bytes, LINE), "regular")]

    def served(self, stream: Stream, levels: Sequence[Level]) -> np.ndarray:
        """The share of the stream's accesses that each level serves."""
        capacities = np.array([level.bytes for level in levels], float)
        held = np.zeros(len(levels))
        for count, distance, pattern in self.reuses(stream):
            fill = capacities / max(distance, 2 * LINE)
            if pattern == "regular":
                # A sweep that does not fit evicts each line shortly before its next use.
                fill = (fill - 0.6) / 0.8
            elif pattern == "skewed":
                # As in a tree, each doubling of the cache holds as many more of the accesses.
                fill = np.log(capacities / LINE) / math.log(max(distance / LINE, 2))
            held += count * fill.clip(0, 1)
        held[-1] = stream.count
        return np.diff(held, prepend=0) / stream.count

    def walks(self, stream: Stream, remembered: float) -> float:
        """The share of a strided stream's accesses that must look their page up."""
        moving = [pair for pair in zip(stream.strides, stream.lines, strict=True) if pair[0]]
        if stream.in_order or not moving or moving[0][0] == WILD:
            return 0  # The figures of each level include what these pay.
        stride, lines = moving[0]
        share = min(1, stride / PAGE)
        return share * float(np.clip(2 * lines * share / remembered - 1, 0, 1))
