"""The thresholds of the detectors. Functions, sliders and command-line flags all read them here."""

import difflib
import math
from dataclasses import Field, dataclass, field, fields
from typing import Any

import numpy as np

from atlaslab import checks
from atlaslab.errors import AtlasError

METHODS = ("cycles", "affinity")


def _threshold(default: float, low: float, high: float, methods: tuple[str, ...], text: str) -> Any:
    about = {"low": low, "high": high, "methods": methods, "help": text}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Thresholds:
    """A detector and its settings, as `find_kernels` takes them."""

    method: str = "cycles"
    hot: int = _threshold(512, 0, math.inf, METHODS, "How often a kernel's busiest block must run")
    recur: float = _threshold(
        0.5, 0, 1, ("cycles",), "How likely each of a kernel's blocks must be to stay in it"
    )
    affinity: float = _threshold(
        0.95, 0, 1, ("affinity",), "The share of a seed's neighbourhood that its kernel must hold"
    )
    radius: int = _threshold(
        5, 1, 50, ("affinity",), "How many blocks before and after a block are its neighbourhood"
    )

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            close = difflib.get_close_matches(str(self.method), METHODS, 1)
            advice = f"Did you mean {close[0]!r}?" if close else 'Use "cycles" or "affinity".'
            raise AtlasError(f"There is no method {self.method!r}. {advice}")
        for each in self.tunable():
            object.__setattr__(self, each.name, _checked(each, getattr(self, each.name)))

    @classmethod
    def tunable(cls, method: str | None = None) -> list[Field[Any]]:
        """The numeric fields, or those that `method` uses. Metadata has "low", "high", "help"."""
        numeric = (each for each in fields(cls) if each.metadata)
        return [each for each in numeric if method in (None, *each.metadata["methods"])]

    def used(self) -> dict[str, Any]:
        """The keywords that give these thresholds to `find_kernels`."""
        numbers = {each.name: getattr(self, each.name) for each in self.tunable(self.method)}
        return {"method": self.method, **numbers}


def _checked(threshold: Field[Any], value: Any) -> float:
    if threshold.type is float:
        return checks.share(threshold.name, value)
    low, high = threshold.metadata["low"], threshold.metadata["high"]
    # A sweep's grid or a slider may give 512.0.
    whole = int(value) if isinstance(value, float | np.floating) and value.is_integer() else value
    return checks.whole_number(threshold.name, whole, None if high == math.inf else high, least=low)
