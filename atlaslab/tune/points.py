"""The calls that variants are timed on: those that were captured, and smaller ones made of them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from atlaslab.tune.noise import typical
from atlaslab.tune.tree import ORIGINAL
from atlaslab.tune.variants import label

if TYPE_CHECKING:
    from atlaslab.outlining import Call

MOST_TARGETS = 3
MOST_RECURRING = 8
RECURS = 16
SMALL_SECONDS = 50e-6
# Calls whose times are closer than this are searched as one.
_APART = 6
_RUNG = 1.6
_MOST_RUNGS = 14
_THIN = (2, 12)


@dataclass(eq=False)
class Point:
    """A call, with all that has been measured on it."""

    call: Call
    sizes: dict[str, int]
    source: str  # the input that it, or the call that it was made of, came from
    captured: bool = True
    count: int = 1
    features: dict[str, float] = field(default_factory=dict)  # the user's
    feature_seconds: dict[str, float] = field(default_factory=dict)
    samples: dict[str, list[float]] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)  # variants that failed or were cut off here

    @property
    def label(self) -> str:
        return label(self.sizes | self.features) or self.source

    @property
    def work(self) -> float:
        return math.prod(float(max(size, 1)) for size in self.sizes.values())

    @property
    def seconds(self) -> dict[str, float]:
        return {name: typical(samples) for name, samples in self.samples.items()}

    @property
    def original(self) -> float:
        return typical(self.samples[ORIGINAL])

    @property
    def best(self) -> float:
        return min(self.seconds.values())

    def resized(self, sizes: Mapping[str, int]) -> Point:
        """A call on the same memory. No size may grow."""
        call = self.call.with_values(**sizes)
        return Point(call, self.sizes | dict(sizes), self.source, captured=False, count=0)

    def scaled(self, factor: float) -> dict[str, int]:
        """Smaller sizes in the same proportions. Those of a few, such as 3 colours, go last."""
        top = max(self.sizes.values()) * factor
        return {
            name: min(size, max(round(size * factor), min(round(top), 4), 1))
            for name, size in self.sizes.items()
        }


def targets(points: Sequence[Point]) -> list[Point]:
    """The calls to search on, slowest first: it, the quickest, and others that are far apart."""
    chosen: list[Point] = []
    ranked = sorted(points, key=lambda point: -point.original)
    for point in [ranked[0], ranked[-1], *ranked]:
        if all(abs(math.log(point.original / c.original)) > math.log(_APART) for c in chosen):
            chosen.append(point)
    return sorted(chosen[:MOST_TARGETS], key=lambda point: -point.original)


def recurring(points: Sequence[Point]) -> list[Point]:
    """The small calls that come often enough to have variants of their own, costliest first."""
    small = [p for p in points if p.sizes and p.count >= RECURS and p.original < SMALL_SECONDS]
    distinct = {tuple(p.sizes.values()): p for p in sorted(small, key=lambda p: p.count)}
    return sorted(distinct.values(), key=lambda p: -p.count * p.original)[:MOST_RECURRING]


def ladder(points: Sequence[Point], between: bool) -> list[tuple[Point, dict[str, int]]]:
    """Sizes to try besides the captured ones, each with the call to make it of.

    They run from the largest call down to nothing, the coarse steps first. Unless `between`, they
    are only below the smallest.
    """
    bases = sorted((p for p in points if p.sizes and p.work > 1), key=lambda point: point.work)
    rungs: list[tuple[int, Point, dict[str, int]]] = []
    for at, base in enumerate(bases if between else bases[:1]):
        floor = bases[at - 1].work * 1.3 if at else 0
        top = max(base.sizes.values())
        rung = max(_RUNG, top ** (1 / (_MOST_RUNGS if between else _MOST_RUNGS // 2)))
        for step in range(1, int(math.log(top, rung)) + 2):
            # Odd, since programs are mostly tuned on round sizes and then run on others.
            sizes = base.scaled((int(top / rung**step) | 1) / top)
            if math.prod(max(size, 1) for size in sizes.values()) <= floor:
                break
            rungs.append((0 if step % 4 == 2 else 1 if step % 2 == 0 else 3, base, sizes))
    if between and bases and len(bases[-1].sizes) > 1:
        base = bases[-1]
        for name, size in base.sizes.items():
            rungs += [(2, base, base.sizes | {name: thin}) for thin in _THIN if 2 * thin < size]
    rungs.sort(key=lambda rung: (rung[0], math.prod(rung[2].values())))
    known = {tuple(point.sizes.values()) for point in points}
    fresh = {tuple(sizes.values()): (base, sizes) for _, base, sizes in rungs}
    return [rung for key, rung in fresh.items() if key not in known]


def halfway(low: Point, high: Point) -> dict[str, int] | None:
    """Sizes between two calls, if the second is the larger in every one and there is room."""
    pairs = {name: (size, high.sizes[name]) for name, size in low.sizes.items()}
    if any(a > b or a < 0 for a, b in pairs.values()) or all(
        b < 1.15 * a + 2 for a, b in pairs.values()
    ):
        return None
    sizes = {name: round(math.sqrt(a * b)) for name, (a, b) in pairs.items()}
    return None if sizes in (low.sizes, high.sizes) else sizes
