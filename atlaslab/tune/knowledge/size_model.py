"""A kernel's time as a function of its sizes: its complexity, corrected by a tiny network.

    seconds = (overhead + rate * complexity) * exp(network(log sizes, log complexity))

The formula carries the growth, so the network has only to learn what caches and vectors do to it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from atlaslab import progress
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.tune.knowledge.records import is_number

if TYPE_CHECKING:
    import pandas as pd

Sizes = Mapping[str, float]
Complexity = Callable[[Sizes], float]

MOST_PARAMETERS = 74
MOST_SAMPLES = 250
_MOST_HIDDEN = 8
_SAMPLES_A_UNIT = 6
_FOLDS = 5
#: A timing that is off by more than this share pulls no harder than one that is off by this.
_OUTLIER = 0.05
_DECAY = 0.03


class _Fit(NamedTuple):
    """`inputs` have the log of the complexity in their last column."""

    weights: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def scaled(self, inputs: np.ndarray) -> np.ndarray:
        """Past the sizes that it has seen, the correction stays as it is at their edge."""
        spread = np.maximum(self.high - self.low, 1)
        return (2 * inputs.clip(self.low, self.high) - self.low - self.high) / spread

    def log_seconds(self, inputs: np.ndarray) -> np.ndarray:
        return _forward(self.weights, self.scaled(inputs), inputs[:, -1])[0]


@dataclass(frozen=True, eq=False, repr=False)
class SizeModel(Displayed):
    """`predict(n=...)` is modelled. `sizes` and `seconds` are the measurements behind it."""

    name: str
    sizes: tuple[Sizes, ...]
    seconds: tuple[float, ...]
    complexity: Complexity
    _fit: _Fit

    @property
    def names(self) -> list[str]:
        return list(self.sizes[0])

    @property
    def parameters(self) -> int:
        return len(self._fit.weights)

    def predict(self, sizes: Sizes | None = None, /, **more: float) -> float:
        """The seconds of one call."""
        return math.exp(self._fit.log_seconds(self._inputs([{**(sizes or {}), **more}]))[0])

    def covers(self, sizes: Sizes, slack: float = 1) -> bool:
        """Whether their complexity is within a factor of `slack` of those that were measured."""
        work = self._inputs([sizes])[0, -1]
        return self._fit.low[-1] - math.log(slack) <= work <= self._fit.high[-1] + math.log(slack)

    @property
    def held_out(self) -> np.ndarray:
        """For each measurement, what a model that was fitted without it predicts."""
        if "held_out" not in vars(self):
            inputs, targets = self._inputs(self.sizes), np.log(self.seconds)
            predicted, fold = np.full(len(targets), np.nan), np.arange(len(targets)) % _FOLDS
            for out in (fold == each for each in set(fold) if len(targets) > 2):
                predicted[out] = _train(inputs[~out], targets[~out]).log_seconds(inputs[out])
            vars(self)["held_out"] = np.exp(predicted)
        return vars(self)["held_out"]

    @property
    def error(self) -> float:
        """The mean relative error of `held_out`. NaN with fewer than three measurements."""
        return float(np.mean(np.abs(self.held_out / self.seconds - 1)))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        figures = {"measured seconds": self.seconds, "modelled seconds": self.held_out}
        return pd.DataFrame(map(dict, self.sizes)).assign(**figures)

    def _inputs(self, sizes: Sequence[Sizes]) -> np.ndarray:
        return _inputs(sizes, self.names, self.complexity)

    def __repr__(self) -> str:
        error = "" if math.isnan(self.error) else f", {self.error:.1%} mean error when held out"
        fitted = f"{self.parameters} parameters from {len(self.sizes)} sizes"
        return f"<SizeModel of {self.name}: {fitted}{error}>"


def fit_size_model(
    sizes: Sequence[Sizes],
    seconds: Sequence[float],
    complexity: Complexity | None = None,
    name: str = "a kernel",
) -> SizeModel:
    """`complexity` gives the operations at some sizes. Without it, a power of each is fitted."""
    sizes, seconds = [dict(each) for each in sizes], list(seconds)
    if (
        not seconds
        or len(sizes) != len(seconds)
        or not all(is_number(s) and s > 0 for s in seconds)
    ):
        raise AtlasError("A size model needs some sizes, and for each a time above 0.")
    if len(sizes) > MOST_SAMPLES:
        kept = np.random.default_rng(0).permutation(len(sizes))[:MOST_SAMPLES].tolist()
        sizes, seconds = [sizes[at] for at in kept], [seconds[at] for at in kept]
    names, targets = list(sizes[0]), np.log(seconds)
    complexity = _remembered(complexity or _power_law(sizes, names, targets), names)
    fit = _train(_inputs(sizes, names, complexity), targets)
    return SizeModel(name, tuple(sizes), tuple(seconds), complexity, fit)


def _inputs(sizes: Sequence[Sizes], names: list[str], complexity: Complexity) -> np.ndarray:
    for each in sizes:
        if sorted(each) != sorted(names) or not all(map(is_number, each.values())):
            wanted = ", ".join(names) or "none"
            raise AtlasError(
                f"{dict(each)} are not this model's sizes. Give numbers for: {wanted}."
            )
    columns = np.array([[each[name] for name in names] for each in sizes], float)
    work = np.log([max(float(complexity(each)), 1e-300) for each in sizes])
    return np.column_stack([np.arcsinh(columns), work])  # a logarithm that takes 0 too


def _remembered(complexity: Complexity, names: list[str]) -> Complexity:
    known: dict[tuple[float, ...], float] = {}

    def remembered(sizes: Sizes) -> float:
        if (key := tuple(sizes[name] for name in names)) not in known:
            known[key] = complexity(sizes)
        return known[key]

    return remembered


def _power_law(sizes: Sequence[Sizes], names: list[str], targets: np.ndarray) -> Complexity:
    """Fitted to the longer half of the calls, where overhead hides least, from powers of 1."""
    logs = _inputs(sizes, names, lambda _: 1)[:, :-1]
    long = targets >= np.median(targets) if len(targets) > 4 * len(names) else slice(None)
    centred, rest = logs[long] - logs[long].mean(axis=0), targets[long] - targets[long].mean()
    ridge = centred.T @ centred + 1e-3 * np.eye(len(names))
    powers = 1 + np.linalg.solve(ridge, centred.T @ (rest - centred.sum(axis=1)))
    return lambda at: math.exp(powers @ np.arcsinh([at[name] for name in names]))


def _train(inputs: np.ndarray, targets: np.ndarray) -> _Fit:
    from scipy.optimize import least_squares

    progress.check()
    count, width = inputs.shape
    hidden = min(_MOST_HIDDEN, count // _SAMPLES_A_UNIT, (MOST_PARAMETERS - 2) // (width + 2))
    rate = float(np.median((targets - inputs[:, -1])[inputs[:, -1] >= np.median(inputs[:, -1])]))
    units = np.random.default_rng(0).normal(size=(hidden, width + 2))
    units[:, -1] *= 0.01
    start = np.concatenate([[targets.min() - 3, rate], units.ravel()])
    fit = _Fit(start, inputs.min(axis=0), inputs.max(axis=0))
    scaled = fit.scaled(inputs)
    # The overhead is held too, but lightly, so that a single measurement scales by complexity.
    decay = np.concatenate(
        [[_DECAY / 10, 0], np.tile([_DECAY / 3] * (width + 1) + [_DECAY], hidden)]
    )
    centre = np.concatenate([start[:2], np.zeros(units.size)])

    def residuals(weights: np.ndarray) -> np.ndarray:
        errors = _forward(weights, scaled, inputs[:, -1])[0] - targets
        return np.concatenate([errors, decay * (weights - centre)])

    def slopes(weights: np.ndarray) -> np.ndarray:
        return np.vstack([_forward(weights, scaled, inputs[:, -1])[1], np.diag(decay)])

    found = least_squares(residuals, start, slopes, loss="soft_l1", f_scale=_OUTLIER, max_nfev=80)
    return fit._replace(weights=found.x)


def _forward(
    weights: np.ndarray, scaled: np.ndarray, work: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log of the seconds, and its derivative by each weight."""
    (overhead, rate), units = weights[:2], weights[2:].reshape(-1, scaled.shape[1] + 2)
    biased = np.column_stack([scaled, np.ones(len(scaled))])
    formula, active = np.logaddexp(overhead, rate + work), np.tanh(biased @ units[:, :-1].T)
    fixed = np.exp(overhead - formula)
    inner = ((1 - active**2) * units[:, -1])[:, :, None] * biased[:, None, :]
    by_unit = np.concatenate([inner, active[:, :, None]], axis=2).reshape(len(scaled), units.size)
    return formula + active @ units[:, -1], np.column_stack([fixed, 1 - fixed, by_unit])
