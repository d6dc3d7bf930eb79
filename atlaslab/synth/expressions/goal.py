"""What an expression has to compute."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from atlaslab.synth.evaluation import Points
from atlaslab.synth.rounding import agrees
from atlaslab.synth.signature import CType
from atlaslab.synth.terms import Term


@dataclass(frozen=True, eq=False)
class Goal:
    points: Points
    target: np.ndarray
    kind: CType
    # Points come in groups, such as one for each counterexample, that a sample must all include.
    groups: np.ndarray
    # What the target's own rounding is relative to, where it was computed from larger numbers.
    magnitude: np.ndarray

    def __len__(self) -> int:
        return len(self.target)

    @property
    def whole(self) -> bool:
        return self.kind.integer

    @cached_property
    def usable(self) -> np.ndarray:
        """The points to fit to. A huge integer is likely to have overflowed."""
        finite = np.isfinite(self.target)
        if not self.whole:
            size = np.abs(self.target)
            typical = np.median(size[finite & (size > 0)]) if (size[finite] > 0).any() else np.inf
            return finite & (self.magnitude <= 60 * (size + typical))
        modest = np.abs(self.target) < 2**20
        return modest if modest.mean() > 0.3 else finite

    def take(self, chosen: np.ndarray) -> "Goal":
        parts = self.target[chosen], self.kind, self.groups[chosen], self.magnitude[chosen]
        return Goal(self.points.take(chosen), *parts)

    def spread(self, count: int, among: np.ndarray | None = None) -> np.ndarray:
        """Up to `count` usable points, with the same number from each group."""
        order = np.random.default_rng(len(self)).permutation(len(self))
        order = order[(self.usable if among is None else self.usable & among)[order]]
        return order[np.argsort(rank_in_group(self.groups[order]), kind="stable")][:count]

    def matches(self, term: Term) -> np.ndarray:
        got = self.points.evaluate(term)
        magnitude = got.magnitude + self.magnitude
        return agrees(got.values, magnitude, self.target, self.kind, self.points.table)

    def excuses(self, term: Term) -> int:
        """At how many points overflow or a close call would excuse any value."""
        return int((self.points.evaluate(term).magnitude == np.inf).sum())

    def is_met_by(self, term: Term) -> bool:
        if not self.matches(term).all():
            return False
        # Rounding and overflow may excuse some points, but they are no evidence.
        size = np.abs(self.target[self.usable]) + self.magnitude[self.usable]
        error = np.abs(self.points[term] - self.target)[self.usable]
        close = error <= 300 * self.points.tolerance * (size + np.median(size) if len(size) else 0)
        return not len(size) or close.mean() > 0.3


def rank_in_group(groups: np.ndarray) -> np.ndarray:
    """How many earlier entries are of the same group."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty(len(groups), int)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank
