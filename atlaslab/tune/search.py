"""The search: for each of a few calls, good guesses first, and then what Optuna proposes."""

from __future__ import annotations

import functools
import itertools
import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from atlaslab import progress
from atlaslab.nests.space import CHOICES
from atlaslab.tune import points
from atlaslab.tune.bench import Bench
from atlaslab.tune.points import Point
from atlaslab.tune.study import Proposal, Study
from atlaslab.tune.variants import FOR_TINY_CALLS, Maker

_MOST_AT_ONCE = 4
# Building costs far more than timing a call this quick, so it gets every variant.
_QUICK_SECONDS = 0.02
_MOST_SCOUT_BYTES = 16 << 20
_MOST_COMPILER_VARIANTS = 40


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

    def propose(self) -> Proposal | None:
        return next(self._proposals, None)

    def _all(self) -> Iterator[Proposal | None]:
        """The best guess, the usual flags, what has won before, other guesses, and the rest."""
        maker, fixed = self._maker, self.fixed
        compiler = Study(maker.choices, maker.settings, lambda each: maker.by_compiler(each, fixed))
        if maker.nest is None:
            yield compiler.at({})
        else:
            sizes = maker.subject.sizes(self.point.call)
            plan = functools.partial(maker.planner.plan, sizes)
            recipes = Study(CHOICES, plan, lambda recipe: maker.by_recipe(recipe, fixed))
            yield recipes.at({})
            yield compiler.at({})
            yield None if fixed else compiler.at(FOR_TINY_CALLS)
            yield from (recipes.at(start["params"]) for start in self._starts if start["recipe"])
            yield from map(recipes.at, maker.planner.guesses(sizes))
            yield from iter(recipes.next, None)
        yield from (compiler.at(start["params"]) for start in self._starts if not start["recipe"])
        yield from itertools.islice(iter(compiler.next, None), _MOST_COMPILER_VARIANTS)


def search(
    bench: Bench, maker: Maker, calls: Sequence[Point], starts: Sequence[Mapping[str, Any]]
) -> None:
    """Go on until the spaces or the trials are used up, or the clock ends it."""
    general, recurring = points.targets(calls), points.recurring(calls)
    active = [Target(maker, p, {}, 3 if p is general[0] else 1, starts) for p in general]
    for point in recurring:
        fixed = point.sizes | maker.subject.sizes(point.call)
        active.append(Target(maker, point, fixed, 1.5 / len(recurring), []))
    for base, sizes in points.scouts(calls) if maker.nest else ():
        scout = base.resized(sizes)
        general += [] if bench.admit(scout, 1) else [scout]
    left = bench.options.trials or sys.maxsize
    while active and left and bench.is_steady is not False:
        target, start = min(active, key=lambda each: each.spent / each.weight), time.monotonic()
        at_once = range(min(progress.cores(), _MOST_AT_ONCE, left))
        proposals = [proposal for _ in at_once if (proposal := target.propose())]
        left -= len(proposals)
        if not proposals:
            active.remove(target)
        variants = bench.build([proposal.variant for proposal in proposals])
        for proposal, variant in zip(proposals, variants, strict=True):
            for point in general[::-1] if not target.fixed else ():
                # Setting up a large call's memory takes time however small the sizes are.
                is_cheap = point.call.nbytes < _MOST_SCOUT_BYTES or point is general[-1]
                if point.best < _QUICK_SECONDS and is_cheap:
                    bench.time(variant.name, point)
            seconds = bench.time(variant.name, target.point)
            proposal.tell(math.log(seconds or 2 * target.point.original))
        target.spent += time.monotonic() - start
