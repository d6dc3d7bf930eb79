"""The calls that variants are timed on: those that were captured, and smaller ones made of them."""

from __future__ import annotations

import math
import random
from collections import defaultdict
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
_NEGLIGIBLE = 1e-3
_RUNG = 1.6
_MOST_RUNGS = 14
_SCOUTS = (3, 11, 37, 131)
_THIN = 9
_MOST_THIN_SCOUTS = 4
_LOPSIDED = 24
_ROUND = 4
_NEAR_TOP = 0.88, 0.74
# Sizes that differ by less than this have nothing between them worth a trial.
_NEXT_TO = 1.2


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
    setting_up: float = 0  # the seconds that a process takes to get its memory ready
    refused: set[str] = field(default_factory=set)  # variants that failed or were cut off here

    @property
    def label(self) -> str:
        return label(self.sizes | self.features) or self.source

    @property
    def work(self) -> float:
        return math.prod(float(max(size, 1)) for size in self.sizes.values())

    @property
    def seconds(self) -> dict[str, float]:
        # A copy, since the clock's thread reads it too.
        return {name: typical(samples) for name, samples in self.samples.copy().items()}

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

    def rounded(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """Those that are not tiny, brought down to the alignment that its own sizes have."""
        return {
            name: size - size % math.gcd(self.sizes[name], _ROUND) * (size > 3 * _ROUND)
            for name, size in sizes.items()
        }


# Sizes, and the call to make them of.
Rung = tuple[Point, dict[str, int]]


def targets(points: Sequence[Point]) -> list[Point]:
    """The calls to search on, slowest first: it, the quickest, and others that are far apart."""
    chosen: list[Point] = []
    ranked = sorted(_significant(points), key=lambda point: -point.original)
    for point in [ranked[0], ranked[-1], *ranked]:
        if all(abs(math.log(point.original / c.original)) > math.log(_APART) for c in chosen):
            chosen.append(point)
    return sorted(chosen[:MOST_TARGETS], key=lambda point: -point.original)


def recurring(points: Sequence[Point]) -> list[Point]:
    """The small calls that come often enough to have variants of their own, costliest first."""
    often = [p for p in _significant(points) if p.sizes and p.count >= RECURS]
    small = [p for p in often if p.original < SMALL_SECONDS]
    distinct = {tuple(p.sizes.values()): p for p in sorted(small, key=lambda p: p.count)}
    return sorted(distinct.values(), key=lambda p: -p.count * p.original)[:MOST_RECURRING]


def _significant(points: Sequence[Point]) -> list[Point]:
    """Without the calls that take next to none of their input's time."""
    totals = defaultdict[str, float](float)
    for point in points:
        totals[point.source] += point.count * point.original
    return [p for p in points if p.count * p.original >= _NEGLIGIBLE * totals[p.source]]


def scouts(points: Sequence[Point]) -> list[Rung]:
    """A few quick calls that every variant meets: odd sizes, and a thin shape for each size.

    They show up mistakes in remainders, and find winners for calls unlike the captured ones.
    """
    base = max(points, key=lambda point: point.work)
    top = max(base.sizes.values(), default=0)
    shapes = [base.scaled(size / top) for size in _SCOUTS if 1.5 * size < top]
    if shapes and 1 < len(base.sizes) <= _MOST_THIN_SCOUTS:
        wide = shapes[-1]
        shapes += [wide | {name: _THIN} for name, size in wide.items() if size > 3 * _THIN]
    return _fresh(shapes, points)


def ladder(points: Sequence[Point], between: bool) -> list[Rung]:
    """Sizes to try besides the captured ones, the most telling first.

    They run from the largest call down to nothing, and include lopsided shapes. Unless `between`,
    they only run down from the smallest.
    """
    base = (max if between else min)(points, key=lambda point: point.work)
    if (top := max(base.sizes.values(), default=0)) <= 1:
        return []
    rung = max(_RUNG, top ** (1 / (_MOST_RUNGS if between else _MOST_RUNGS // 2)))
    # Winners differ between odd rows and aligned ones. So half the rungs are odd, and the others
    # are as round as the program's own sizes.
    steps = range(1, int(math.log(top, rung)) + 2)
    rungs = [base.scaled((int(top / rung**step) | 1) / top) for step in steps]
    coarse, fine = [base.rounded(each) for each in rungs[1::2][::-1]], rungs[::2][::-1]
    if not between:
        return _fresh([*coarse, *fine], points)
    # One length of row may suit the caches oddly, so the largest call does not speak alone.
    near = [base.rounded(base.scaled(share)) for share in _NEAR_TOP]
    if len(base.sizes) == 1:
        return _fresh([*coarse, *near, *fine], points)
    thin = [
        wide | {name: n}
        for n, wide in zip((_THIN, 2), near, strict=True)
        for name in wide
        if n < wide[name]
    ]
    draw = random.Random(0).random
    lopsided = [
        {
            name: round(size ** draw() ** 0.6) if size > 1 else size
            for name, size in base.sizes.items()
        }
        for _ in range(_LOPSIDED)
    ]
    half = _LOPSIDED // 2
    return _fresh([*coarse, *thin, *near, *lopsided[:half], *fine, *lopsided[half:]], points)


def _fresh(shapes: Sequence[dict[str, int]], points: Sequence[Point]) -> list[Rung]:
    """Each new shape, with the smallest call that has room for it."""
    found: list[Rung] = []
    for sizes in shapes:
        if sizes not in [*(point.sizes for point in points), *(known for _, known in found)]:
            found.append((min(_roomy(sizes, points), key=lambda point: point.work), sizes))
    return found


def _roomy(sizes: Mapping[str, int], points: Sequence[Point]) -> list[Point]:
    return [p for p in points if all(p.sizes[name] >= n for name, n in sizes.items())]


def borders(winners: Mapping[Point, str], bases: Sequence[Point]) -> list[Rung]:
    """Sizes halfway between neighbouring calls that have different winners, the most telling first.

    Those are where the calls are far apart, and each loses much by the other's winner.
    """
    places = {p: [math.log(max(size, 1)) for size in p.sizes.values()] for p in winners}
    seconds = {point: point.seconds for point in winners}

    def loss(point: Point, other: Point) -> float:
        times = seconds[point]
        own, others = (times.get(winners[each], point.original) for each in (point, other))
        return min(math.log(others / own), 1)

    gaps = []
    for point in winners:
        rivals = [other for other in winners if winners[other] != winners[point]]
        other = min(rivals, key=lambda rival: math.dist(places[point], places[rival]), default=None)
        if other and (middle := _halfway(point, other)) and _roomy(middle, bases):
            stake = loss(point, other) + loss(other, point)
            gaps.append((stake * math.dist(places[point], places[other]), middle))
    gaps.sort(key=lambda gap: -gap[0])
    return _fresh([middle for worth, middle in gaps if worth > 0], bases)


def _halfway(one: Point, other: Point) -> dict[str, int] | None:
    pairs = {name: sorted((size, other.sizes[name])) for name, size in one.sizes.items()}
    if any(low < 0 for low, _ in pairs.values()):
        return None
    has_room = any(high >= max(_NEXT_TO * low, low + 2) for low, high in pairs.values())
    return {name: round(math.sqrt(a * b)) for name, (a, b) in pairs.items()} if has_room else None
