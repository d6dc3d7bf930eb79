"""A decision tree that picks a variant from a call's features.

It is fitted to times, not to labels: picking a near winner costs little, picking a variant that
is slower than the original costs much, and a feature that is slow to compute must pay for itself.
"""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.tune.noise import LEAST_GAIN

ORIGINAL = "original"
MOST_DEPTH = 5

# Losses are logarithms of time ratios, so 0.05 is 5% on one call.
_SPLIT_PRICE = 0.05
# More calls give more chances to fit noise.
_SPLIT_PRICE_A_CALL = 0.002
_TIE = 0.01
_SLOWER_THAN_ORIGINAL = 4
_FAILED = 1000.0
_SPLITS_TRIED = 3


@dataclass(frozen=True)
class Split:
    """Calls whose `feature` is under `threshold` go `below`. A leaf is a variant's name."""

    feature: str
    threshold: float
    below: "Split | str"
    above: "Split | str"


@dataclass(frozen=True)
class Exact:
    """A variant for just these sizes."""

    sizes: Mapping[str, int]
    variant: str


@dataclass(frozen=True, repr=False)
class Tree:
    """The exact sizes are tried first, the commonest first, and then the splits."""

    root: Split | str = ORIGINAL
    exact: tuple[Exact, ...] = ()

    def choose(self, features: Mapping[str, float]) -> str:
        """The name of the variant that a call with these features gets."""
        try:
            for each in self.exact:
                if all(features[name] == value for name, value in each.sizes.items()):
                    return each.variant
            node = self.root
            while isinstance(node, Split):
                node = node.below if features[node.feature] < node.threshold else node.above
        except KeyError as missing:
            raise AtlasError(f"The tree asks for {missing}. Give its value too.") from None
        return node

    def rules(self) -> Iterator[tuple[int, str, str | None]]:
        """For each branch in reading order: its depth, its condition, and its variant if a leaf."""
        for each in self.exact:
            yield (
                0,
                ", ".join(f"{name} = {size}" for name, size in each.sizes.items()),
                each.variant,
            )
        waiting: list[tuple[int, str, Split | str]] = [(-1, "", self.root)]
        while waiting:
            depth, condition, node = waiting.pop()
            if isinstance(node, str):
                yield max(depth, 0), condition or ("otherwise" if self.exact else "always"), node
                continue
            if condition:
                yield depth, condition, None
            waiting.append((depth + 1, f"{node.feature} ≥ {node.threshold:g}", node.above))
            waiting.append((depth + 1, f"{node.feature} < {node.threshold:g}", node.below))

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(variant for _, _, variant in self.rules() if variant))

    @property
    def features(self) -> tuple[str, ...]:
        """Those that the splits ask for."""
        nodes = [self.root]
        for node in nodes:  # It grows as we go.
            nodes += [node.below, node.above] if isinstance(node, Split) else []
        return tuple(dict.fromkeys(node.feature for node in nodes if isinstance(node, Split)))

    def __repr__(self) -> str:
        return "\n".join(
            f"{'  ' * depth}{condition}: {variant or ''}".rstrip()
            for depth, condition, variant in self.rules()
        )


@dataclass(frozen=True)
class Example:
    """A call to learn from. `seconds` lacks the variants that failed on it or were not timed."""

    features: Mapping[str, float]
    seconds: Mapping[str, float]
    feature_seconds: Mapping[str, float]
    weight: float = 1.0


def fit(examples: Sequence[Example]) -> Split | str:
    """The tree with the least loss that a narrow search finds. Ties go to earlier features."""
    return _Fitter(examples).best(tuple(range(len(examples))), frozenset(), MOST_DEPTH)[1]


class _Fitter:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.variants = list(dict.fromkeys([ORIGINAL, *(v for e in examples for v in e.seconds)]))
        self.seconds = np.array(
            [[each.seconds.get(name, math.inf) for name in self.variants] for each in examples],
            dtype=float,
        )
        self.seconds[:, 1:] *= LEAST_GAIN
        self.weights = np.array([each.weight for each in examples])
        names = list(examples[0].features)
        self.values = {name: np.array([e.features[name] for e in examples]) for name in names}
        self.prices = {
            name: np.array([e.feature_seconds.get(name, 0.0) for e in examples]) for name in names
        }
        self.price = _SPLIT_PRICE + _SPLIT_PRICE_A_CALL * len(examples)
        self.best = functools.cache(self._best)

    def _losses(self, rows: np.ndarray, paid: frozenset[str]) -> np.ndarray:
        seconds = self.seconds[rows]
        spent = seconds + sum((self.prices[name][rows, None] for name in paid), np.zeros((1, 1)))
        regret = np.log(spent / seconds.min(axis=1, keepdims=True))
        harm = np.log(np.maximum(spent / seconds[:, :1] / LEAST_GAIN, 1))
        return np.minimum(regret + _SLOWER_THAN_ORIGINAL * harm, _FAILED) * self.weights[rows, None]

    def _best(
        self, members: tuple[int, ...], paid: frozenset[str], depth: int
    ) -> tuple[float, Split | str]:
        rows = np.array(members)
        totals = self._losses(rows, paid).sum(axis=0)
        loss, node = float(totals.min()), self.variants[totals.argmin()]
        best: tuple[float, Split | str] = loss, node
        if not depth or loss <= self.price:
            return best
        for name, threshold in self._promising(rows, paid):
            low = self.values[name][rows] < threshold
            now = paid | {name} if self.prices[name].any() else paid
            (left, below), (right, above) = (
                self.best(tuple(rows[side].tolist()), now, depth - 1) for side in (low, ~low)
            )
            joined = _joined(name, below, above)
            loss = left + right + (0 if joined else self.price)
            if loss < best[0] - _TIE:
                best = loss, joined or Split(name, threshold, below, above)
        return best

    def _promising(self, rows: np.ndarray, paid: frozenset[str]) -> list[tuple[str, float]]:
        """The splits that gain most at once, and those that set the most unlike calls apart.

        The second kind finds a variant that wins only in the middle of a range.
        """
        found: dict[tuple[bytes, bool], tuple[float, float, str, float]] = {}
        for name, column in self.values.items():
            order = rows[np.argsort(column[rows], kind="stable")]
            values = column[order]
            if not (cuts := np.flatnonzero(values[1:] > values[:-1])).size:
                continue
            losses = self._losses(order, paid | {name})
            sums, clipped = losses.cumsum(axis=0), np.minimum(losses, 1).cumsum(axis=0)
            at_once = sums[cuts].min(axis=1) + (sums[-1] - sums[cuts]).min(axis=1)
            apart = (clipped[cuts] ** 2).sum(axis=1) / (cuts + 1)
            apart += ((clipped[-1] - clipped[cuts]) ** 2).sum(axis=1) / (len(rows) - cuts - 1)
            for at in (np.lexsort((-apart, at_once.round(6)))[0], apart.argmax()):
                threshold = _between(values[cuts[at]], values[cuts[at] + 1], column)
                parting = (column[rows] < threshold).tobytes(), bool(self.prices[name].any())
                found.setdefault(parting, (at_once[at], apart[at], name, threshold))
        splits = list(found.values())
        kept = sorted(splits, key=lambda split: split[0])[: _SPLITS_TRIED - 1]
        kept += sorted(splits, key=lambda split: -split[1])[:1]
        return [split[2:] for split in splits if split in kept]


def _joined(feature: str, below: Split | str, above: Split | str) -> Split | str | None:
    """The two as one tree, if a split between them would have the same on either side."""
    lower = below if isinstance(below, Split) and below.feature == feature else None
    upper = above if isinstance(above, Split) and above.feature == feature else None
    if (lower.above if lower else below) != (upper.below if upper else above):
        return None
    return replace(lower, above=above) if lower else above


def _between(low: float, high: float, column: np.ndarray) -> float:
    """A short number above `low` and at most `high`. Sizes scale, so it is the geometric mean."""
    middle = math.sqrt(low) * math.sqrt(high) if low > 0 else low / 2 + high / 2
    if (column == column.round()).all():
        middle = math.floor(middle) + 1
    rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 7))
    return next((each for each in rounded if low < each <= high), float(high))
