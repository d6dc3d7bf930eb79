"""The search for as many floats as an error bound allows."""

import math
import time
from collections.abc import Callable, Sequence

from atlaslab.classify.precision.result import Trial
from atlaslab.classify.precision.variables import Group


class Search:
    """All at once; or else each alone, and then those that passed, adding the mildest first.

    That takes at most about twice as many trials as there are groups.
    """

    def __init__(
        self,
        groups: Sequence[Group],
        measure: Callable[[tuple[str, ...]], Trial],
        bound: float,
        seconds: float = math.inf,
    ) -> None:
        self.groups, self.measure, self.bound = groups, measure, bound
        self.deadline = time.monotonic() + seconds
        self.trials: dict[tuple[str, ...], Trial] = {(): measure(())}
        #: For each group that was refused, the trial that showed why.
        self.refused: dict[Group, Trial] = {}

    def best(self) -> Trial:
        """Once time is up, the best so far."""
        if not self._passes(self.groups):
            alone = [group for group in self.groups if self._adds([], group)]
            alone.sort(key=lambda group: self.trials[group].error)
            if not self._passes(alone):
                kept: list[Group] = []
                for group in alone:
                    kept += [group] * self._adds(kept, group)
        passed = (trial for trial in self.trials.values() if trial.error <= self.bound)
        return max(passed, key=lambda t: (len(t.floats), -t.error), default=self.trials[()])

    def _adds(self, kept: list[Group], group: Group) -> bool:
        passed = self._passes([*kept, group])
        if not passed and (floats := self._names([*kept, group])) in self.trials:
            self.refused[group] = self.trials[floats]
        return passed

    def _passes(self, chosen: Sequence[Group]) -> bool:
        if (floats := self._names(chosen)) not in self.trials:
            if time.monotonic() > self.deadline and len(self.trials) > 1:
                return False
            self.trials[floats] = self.measure(floats)
        return self.trials[floats].error <= self.bound

    def _names(self, chosen: Sequence[Group]) -> tuple[str, ...]:
        return tuple(name for group in self.groups if group in chosen for name in group)
