"""The scales of every chart: where a value falls, and which ticks to write."""

import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from atlaslab.views.wording import clip, compact

_MOST_TICKS = 6


def label(value: Any, width: int = 18) -> str:
    """Any value, short enough for a tick."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if 1e5 <= abs(number) < 1e15:
            return "-" * (number < 0) + compact(abs(number))
        return f"{number:.0f}" if 1e3 <= abs(number) < 1e5 else f"{number:.3g}"
    return clip(value.name if isinstance(value, PurePath) else str(value), width)


def times(ratio: float) -> str:
    return f"{ratio:g}×"


class Axis(NamedTuple):
    """It runs between its `ends`, or else from its first tick to its last."""

    ticks: Sequence[float]
    label: Callable[[float], str] = label
    scale: Callable[[float], float] = float
    ends: tuple[float, float] | None = None

    def share(self, value: float) -> float:
        """From 0 to 1. What lies beyond an end is drawn there."""
        low, high = self.ends or (self.ticks[0], self.ticks[-1])
        inside, span = self.scale(min(max(value, low), high)), self.scale(high) - self.scale(low)
        return (inside - self.scale(low)) / span if span else 0.5


def linear(values: Iterable[float], label: Callable[[float], str], finest: float = 0.01) -> Axis:
    finite = [value for value in values if math.isfinite(value)] or [0]
    low, high = min(finite), max(finite)
    least = max((high - low) / (_MOST_TICKS - 1), finest)
    power = 10 ** math.floor(math.log10(least))
    step = next(n * power for n in (1, 2, 5, 10) if n * power >= least * 0.999)
    first = math.floor(low / step)
    return Axis([n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)], label)


def logarithmic(values: Iterable[float], label: Callable[[float], str]) -> Axis:
    powers = [math.log10(value) for value in values if 0 < value < math.inf] or [0]
    steps = linear(powers, label, finest=1).ticks
    return Axis([10.0 ** min(power, 308) for power in steps], label, math.log10)


def named(ticks: Iterable[tuple[float, str]]) -> Axis:
    """From 0 to 1, for values that have been placed already."""
    names = dict(ticks)
    return Axis(list(names), names.__getitem__, ends=(0, 1))
