"""What a search has done so far, and how long it may go on."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from atlaslab import progress
from atlaslab.errors import AtlasError


@dataclass(frozen=True)
class Step:
    """One event of a search. `kind` is inputs, loops, candidate, refuted, passed or compiled."""

    seconds: float
    kind: str
    text: str
    formula: str = ""  # of a candidate
    c: str = ""


@dataclass(frozen=True, eq=False)
class Influence:
    """Which elements of each input moved which elements of one output, in one probed shape."""

    output: str
    shape: str
    inputs: dict[str, np.ndarray]


@dataclass(frozen=True)
class Miss:
    """A program that is known to be wrong."""

    c: str
    share: float  # of the values that it was compared on, those that it got right
    counterexample: str


class NotFound(AtlasError):
    """The search ended with no program that passes. `nearest` is its best Miss, or None."""

    def __init__(self, message: str, nearest: Miss | None = None) -> None:
        super().__init__(message)
        self.nearest = nearest


class OutOfTime(Exception):
    pass


class Journal:
    """The search writes here, and a view may read from another thread."""

    def __init__(
        self,
        seconds: float,
        listener: Callable[["Journal"], Any] | None = None,
        on_trial: Callable[[Step], object] | None = None,
    ) -> None:
        self._on_trial = on_trial
        self.limit, self.stage, self.expressions, self.calls = seconds, "Starting", 0, 0
        self.steps: list[Step] = []
        self.influences: list[Influence] = []
        self._listener, self._start, self._told = listener, time.monotonic(), -1.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def check(self) -> None:
        """Long loops call this."""
        progress.check()
        now = self.seconds
        if self._listener and now - self._told > progress.TICK_SECONDS:
            self._told = now
            self._listener(self)
        if now > self.limit:
            raise OutOfTime

    def record(self, kind: str, text: str, formula: str = "", c: str = "") -> None:
        self.steps.append(Step(self.seconds, kind, text, formula, c))
        if kind == "candidate" and self._on_trial:
            self._on_trial(self.steps[-1])
