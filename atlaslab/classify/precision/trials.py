"""Running a kernel with some floats on captured calls, and measuring what that does."""

import math
import mmap
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from atlaslab.classify.precision.result import Trial
from atlaslab.classify.precision.variables import Doubles
from atlaslab.kernels.capture.calls import Segment, Shared
from atlaslab.outlining.building import Built
from atlaslab.outlining.call import Call
from atlaslab.outlining.comparing import compare
from atlaslab.outlining.outlined import Outline

# Float copies of arrays go where neither a process nor a call has anything.
_ZONE, _STEP = 0x80_0000_0000, 2 << 20
_BRIEFLY, _CAREFULLY, _ROUNDS = 0.02, 0.05, 3  # seconds of timing a call


class _Copy(NamedTuple):
    """The doubles from the address `start` on, as floats."""

    start: int
    floats: np.ndarray
    segment: Segment
    offset: int  # of the floats in the segment


class Bench:
    def __init__(
        self, outline: Outline, doubles: Doubles, calls: Sequence[Call], flags: Sequence[str]
    ) -> None:
        self.outline, self.doubles, self.calls, self.flags = outline, doubles, calls, flags
        self.reference = self.build(())

    def wrapped(self, floats: Collection[str]) -> str:
        """The changed kernel behind its old signature."""
        name, parameters = self.outline.name, self.outline.parameters
        arguments = ", ".join("(void *)" * each.is_pointer + each.name for each in parameters)
        return (
            f"#define {name} {name}_floats\n{self.doubles.rewritten(floats)}\n#undef {name}\n"
            f"{self.outline.signature} {{ {name}_floats({arguments}); }}\n"
        )

    def build(self, floats: Collection[str]) -> Built:
        return self.outline.build(self.wrapped(floats), self.flags)

    def measure(self, floats: tuple[str, ...]) -> Trial:
        built, error, seconds = self.build(floats), 0.0, 0.0
        for call in self.calls:
            want = self.outline.expected(call, self.reference)
            narrow, copies = _narrowed(call, floats)
            got = self.outline.run(built, narrow, _BRIEFLY, timeout=20 * want.seconds + 2)
            if not (want.after and got.after):
                return Trial(floats, math.inf, math.inf, got.problem)
            after = _widened(call, want.after, got.after, copies)
            verdict = compare(call, want.after, after, self.outline.stored_floats, math.inf)
            if verdict.problem:
                return Trial(floats, math.inf, math.inf, verdict.problem)
            # That error is over an element's size plus the median's. Ours is over their mean.
            error, seconds = max(error, 2 * verdict.error), seconds + got.seconds * call.count
        return Trial(floats, error, seconds)

    def retimed(self, trials: Sequence[Trial]) -> list[Trial]:
        """Timed again in turns, so that noise falls on all alike."""
        builds = [self.build(trial.floats) for trial in trials]
        best = np.full((len(trials), len(self.calls)), np.inf)
        for column, call in enumerate(self.calls):
            narrow = [_narrowed(call, trial.floats)[0] for trial in trials]
            limit = 20 * self.outline.expected(call, self.reference).seconds + 2
            for row in list(range(len(trials))) * _ROUNDS:
                took = self.outline.run(builds[row], narrow[row], _CAREFULLY, limit).seconds
                best[row, column] = min(best[row, column], took)
        totals = (best @ [call.count for call in self.calls]).tolist()
        return [trial._replace(seconds=took) for trial, took in zip(trials, totals, strict=True)]


def _narrowed(call: Call, floats: Collection[str]) -> tuple[Call, list[_Copy]]:
    """The call with those of its pointers that are in `floats` led to float copies."""
    copies, addresses, free = dict[tuple[int, int], _Copy](), dict(call.addresses), _ZONE
    for name in (name for name, address in call.addresses.items() if name in floats and address):
        start, size = allocation = call.allocations[name]
        if allocation not in copies:
            first = start + (addresses[name] - start) % 8
            doubles = call.follow(first, np.float64)[: (start + size - first) // 8]
            # Low address bits decide places in the caches. These are as if all had moved together,
            # and the alignment stays.
            place = free + first // 128 * 64 % _STEP + first % 64
            offset = mmap.PAGESIZE + place % mmap.PAGESIZE
            shared = Shared(((offset + 4 * len(doubles)) // mmap.PAGESIZE + 2) * mmap.PAGESIZE)
            segment = Segment(place - offset, shared.view(), shared, 0)
            free += (len(segment.data) // _STEP + 3) * _STEP
            copy = segment.data[offset : offset + 4 * len(doubles)].view(np.float32)
            with np.errstate(all="ignore"):
                copy[:] = doubles
            copies[allocation] = _Copy(first, copy, segment, offset)
        first, _, segment, offset = copies[allocation]
        addresses[name] = segment.address + offset + (addresses[name] - first) // 2
    segments = (*call.segments, *(copy.segment for copy in copies.values()))
    return replace(call, addresses=addresses, segments=segments), list(copies.values())


def _widened(before: Call, want: Call, got: Call, copies: list[_Copy]) -> Call:
    """The memory that was left, with each float that either kernel wrote back in its double."""
    kept = len(before.segments)
    own = tuple(segment._replace(data=segment.data.copy()) for segment in got.segments[:kept])
    after = replace(before, segments=own)
    for (start, old, _, offset), segment in zip(copies, got.segments[kept:], strict=True):
        new = segment.data[offset : offset + old.nbytes].view(np.float32)
        was, right = (call.follow(start, np.uint64)[: len(old)] for call in (before, want))
        doubles = after.follow(start, np.float64)[: len(old)]
        # An allocation may also hold what the kernel writes through another pointer.
        elsewhere = doubles.view(np.uint64) != was
        written = (new.view(np.uint32) != old.view(np.uint32)) | (was != right) & ~elsewhere
        doubles[written] = new[written]
    return after
