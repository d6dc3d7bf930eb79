"""The search: for each of a few calls, good guesses first, and then what Optuna proposes."""

from __future__ import annotations

import contextlib
import itertools
import math
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import optuna

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.nests import Recipe, Space
from atlaslab.tune import points
from atlaslab.tune.bench import Bench
from atlaslab.tune.points import Point
from atlaslab.tune.variants import Choice, Maker, Suggest, Variant

_MOST_AT_ONCE = 4
# A space that gives this many known variants in a row is used up.
_MOST_REPEATS = 25
# Building costs far more than timing a call this quick, so it gets every variant.
_QUICK_SECONDS = 0.02
_MOST_COMPILER_VARIANTS = 40
_ODD_SIZE = 37


@dataclass(frozen=True)
class _Proposal:
    variant: Variant
    tell: Callable[[float], object] = lambda loss: None


class _Study:
    """Optuna over one space. It sees a choice as a place in a list, so that sizes keep their order.

    With the few trials that a minute allows, most are made near the best so far: all but two of
    its settings are kept, and Optuna's model picks those two.
    """

    def __init__(self, draw: Callable[[Suggest], Any], make: Callable[[Any], Variant]) -> None:
        self._draw, self._make = draw, make
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=5)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it announces the study
        self._study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        self._random = random.Random(0)
        self._seen: set[Any] = set()
        self._best: tuple[float, dict[str, Any]] = (math.inf, {})

    def at(self, params: Mapping[str, Choice], drawn: Any = None) -> _Proposal | None:
        """The point with these settings, or `drawn` in its place. None if it has been tried."""
        places: dict[str, int] = {}

        def look_up(name: str, choices: Sequence[Choice]) -> Choice:
            places[name] = choices.index(params[name]) if params.get(name) in choices else 0
            return choices[places[name]]

        self._draw(look_up)
        self._study.enqueue_trial(places)
        return self._ask(drawn)

    def next(self) -> _Proposal | None:
        for repeats in range(_MOST_REPEATS):
            progress.check()
            if (best := self._best[1]) and self._random.random() < 0.8:
                free = self._random.sample(sorted(best), min(len(best), 2 + repeats // 6))
                self._study.enqueue_trial({n: place for n, place in best.items() if n not in free})
            if proposal := self._ask():
                return proposal
        return None

    def _ask(self, given: Any = None) -> _Proposal | None:
        trial, params = self._study.ask(), dict[str, Choice]()

        def suggest(name: str, choices: Sequence[Choice]) -> Choice:
            if isinstance(choices[0], str):
                params[name] = choices[trial.suggest_categorical(name, range(len(choices)))]  # type: ignore[call-overload]
            else:
                params[name] = choices[trial.suggest_int(name, 0, len(choices) - 1)]
            return params[name]

        drawn = self._draw(suggest)
        drawn = drawn if given is None else given

        def tell(loss: float) -> None:
            self._study.tell(trial, loss)
            self._best = min(self._best, (loss, trial.params), key=lambda each: each[0])

        if drawn not in self._seen:
            self._seen.add(drawn)
            with contextlib.suppress(AtlasError):
                return _Proposal(replace(self._make(drawn), params=params), tell)
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return None


class Target:
    """A call to search on. With `fixed`, the variants are for those sizes alone."""

    def __init__(
        self,
        maker: Maker,
        point: Point,
        fixed: Mapping[str, int],
        weight: float,
        starts: Sequence[Mapping[str, Any]],
    ) -> None:
        self.point, self.fixed, self.weight, self.spent = point, fixed, weight, 0.0
        self._maker, self._starts = maker, starts
        self._proposals = filter(None, self._all())

    def propose(self) -> _Proposal | None:
        return next(self._proposals, None)

    def _all(self) -> Iterator[_Proposal | None]:
        """The best guess, the usual flags, what has won before, other guesses, and the rest."""
        maker, fixed, options = self._maker, self.fixed, self._maker.options
        compiler = _Study(maker.settings, lambda settings: maker.by_compiler(settings, fixed))
        if maker.nest is None:
            yield compiler.at({})
        else:
            sizes = {name: int(self.point.call.values[name]) for name in maker.nest.sizes}
            space = Space(maker.nest, options.threads, options.reassociate, sizes)
            recipes = _Study(space.recipe, lambda recipe: maker.by_recipe(recipe, fixed))
            best, *others = space.guesses()
            yield recipes.at(best)
            yield compiler.at({})
            for start in (start for start in self._starts if start["recipe"]):
                # Another kernel's recipe may not fit, where its settings still do.
                with contextlib.suppress(AtlasError):
                    if options.threads > 1 or not Recipe(start["recipe"]).flags:
                        yield recipes.at(start["params"], Recipe(start["recipe"]))
                yield recipes.at(start["params"])
            yield from map(recipes.at, others)
            yield from iter(recipes.next, None)
        yield from (compiler.at(start["params"]) for start in self._starts if not start["recipe"])
        yield from itertools.islice(iter(compiler.next, None), _MOST_COMPILER_VARIANTS)


def search(
    bench: Bench, maker: Maker, calls: Sequence[Point], starts: Sequence[Mapping[str, Any]]
) -> None:
    """Go on until the spaces or the trials are used up, or the clock ends it."""
    general, recurring = points.targets(calls), points.recurring(calls)
    active = [Target(maker, p, {}, 3 if p is general[0] else 1, starts) for p in general]
    strides = maker.nest.sizes if maker.nest else ()
    for point in recurring:
        fixed = point.sizes | {name: int(point.call.values[name]) for name in strides}
        active.append(Target(maker, point, fixed, 1.5 / len(recurring), []))
    # An odd size shows up mistakes in remainders cheaply.
    if maker.nest and (top := max(general[-1].sizes.values(), default=0)) > _ODD_SIZE:
        odd = general[-1].resized(general[-1].scaled(_ODD_SIZE / top))
        general += [] if bench.admit(odd, 2) else [odd]
    left = bench.options.trials or sys.maxsize
    while active and left:
        target, start = min(active, key=lambda each: each.spent / each.weight), time.monotonic()
        at_once = range(min(progress.cores(), _MOST_AT_ONCE, left))
        proposals = [proposal for _ in at_once if (proposal := target.propose())]
        left -= len(proposals)
        if not proposals:
            active.remove(target)
        variants = bench.build([proposal.variant for proposal in proposals])
        for proposal, variant in zip(proposals, variants, strict=True):
            for point in general[::-1] if not target.fixed else ():
                if point.best < _QUICK_SECONDS:
                    bench.time(variant.name, point)
            seconds = bench.time(variant.name, target.point)
            proposal.tell(math.log(seconds or 2 * target.point.original))
        target.spent += time.monotonic() - start
