"""Optuna over one space of variants."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.tune.variants import Choice, Params, Variant

# A space that gives this many known variants in a row is used up.
_MOST_REPEATS = 30
_NEAR_BEST = 0.85


@dataclass(frozen=True)
class Proposal:
    variant: Variant
    tell: Callable[[float], object]  # takes its loss


class Study:
    """Optuna sees a choice as a place in its list, so that sizes keep their order.

    A minute allows few trials, so most are made near the best so far: they keep all but two or
    three of its settings, and Optuna's model picks those.
    """

    def __init__(
        self,
        choices: Mapping[str, Sequence[Choice]],
        plan: Callable[[Params], tuple[Hashable, Params]],
        make: Callable[[Any], Variant],
    ) -> None:
        """`plan` fills in a point, and gives what `make` needs and the settings that mattered."""
        self._choices, self._plan, self._make = choices, plan, make
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it announces the study
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=8)
        self._study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        self._random = random.Random(0)
        self._points: list[Params] = []
        self._plans: set[Hashable] = set()
        self._best: tuple[float, Params] = math.inf, {}

    def at(self, given: Params) -> Proposal | None:
        """The variant with these settings, or None if it has been tried or cannot be made."""
        given = {n: value for n, value in given.items() if value in self._choices.get(n, ())}
        if any(point.items() <= given.items() for point in self._points):
            return None
        try:
            plan, point = self._plan(given)
            self._points.append(point)
            if plan in self._plans:
                return None
            self._plans.add(plan)
            variant = replace(self._make(plan), params=point)
        except AtlasError:
            return None
        return Proposal(variant, lambda loss: self._tell(point, loss))

    def next(self) -> Proposal | None:
        for repeats in range(_MOST_REPEATS):
            progress.check()
            best = self._best[1]
            if best and self._random.random() < _NEAR_BEST:
                free = self._random.sample(sorted(best), min(len(best), 2 + repeats // 5))
            else:
                free = sorted({name for point in self._points for name in point})
            trial = self._study.ask(self._distributions(free))
            picked = {name: self._choices[name][place] for name, place in trial.params.items()}
            # The model hears of the whole point instead, once it has been timed.
            self._study.tell(trial, state=TrialState.FAIL)
            if proposal := self.at({**best, **picked}):
                return proposal
        return None

    def _tell(self, point: Params, loss: float) -> None:
        places = {name: self._choices[name].index(value) for name, value in point.items()}
        distributions = self._distributions(list(point))
        self._study.add_trial(create_trial(params=places, distributions=distributions, value=loss))
        self._best = min(self._best, (loss, point), key=lambda each: each[0])

    def _distributions(self, names: Sequence[str]) -> dict[str, BaseDistribution]:
        def over(choices: Sequence[Choice]) -> BaseDistribution:
            if isinstance(choices[0], str):
                return CategoricalDistribution(range(len(choices)))
            return IntDistribution(0, len(choices) - 1)

        return {name: over(self._choices[name]) for name in names}
