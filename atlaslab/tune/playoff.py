"""The search's best variants meet on many sizes, and the results become a tree."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from atlaslab.tune import gpu_device
from atlaslab.tune import points as sizing
from atlaslab.tune.bench import Bench
from atlaslab.tune.noise import LEAST_GAIN, is_faster, samples_to_prove
from atlaslab.tune.points import Point
from atlaslab.tune.tree import ORIGINAL, Exact, Example, Tree, fit

_FINALISTS_A_TARGET = 2
_MOST_FINALISTS = 10
_CLOSE = 0.95
# A variant this much slower than the best needs no second look.
_HOPELESS = 1.5
_RACE_SECONDS, _SPRINT_SECONDS = 0.06, 0.015
_QUICK_SECONDS = 0.008
_BORDER_ROUNDS, _BORDERS_A_ROUND = 5, 4
_CAPTURED_WEIGHT = 2
# Added to every time, so that no branch is grown to save less than it costs.
_BRANCH_SECONDS = 2e-9
# What a variant pays over loops that stay in their place.
_CALL_SECONDS = 1e-9
_TINY = 4
_PLAIN = ("original", "compiler")


class Playoff:
    def __init__(self, bench: Bench, targets: Sequence[Point], between: bool) -> None:
        self._bench, self._between = bench, between
        self._real = list(bench.points)
        self._settled: list[Point] = []
        chosen = [
            name for name, v in bench.variants.items() if v.kind in ("original", "own", "cuda")
        ]
        for point in targets:
            chosen += self._leaders(point, fixed=False)[:_FINALISTS_A_TARGET]
        for point in self._real:
            leaders, seconds = self._leaders(point, fixed=False), point.seconds
            best = min((seconds[name] for name in chosen if name in seconds), default=math.inf)
            if (
                leaders
                and len(set(chosen)) < _MOST_FINALISTS
                and seconds[leaders[0]] < _CLOSE * best
            ):
                chosen.append(leaders[0])
        # Plain loops often win at sizes that no search was made for.
        if plain := [n for n, v in bench.variants.items() if v.kind == "compiler" and not v.fixed]:
            chosen.append(plain[0])
        self.finalists = list(dict.fromkeys(chosen))

    def settle_calls(self) -> None:
        for point in sorted(self._real, key=lambda point: point.original):
            if point.count and point not in self._settled:
                self._settle(point)

    def _settle(self, point: Point) -> None:
        """Time the finalists on a call, and the close ones again in turn."""
        bench = self._bench
        names = [*self.finalists, *self._leaders(point, fixed=True)[:_FINALISTS_A_TARGET]]
        if not point.count and point.original < _QUICK_SECONDS and not bench.on_gpu(names):
            self._sprint(point, names)
            return
        times = {name: seconds for name in names if (seconds := bench.time(name, point))}
        general = min(seconds for name, seconds in times.items() if not bench.variants[name].fixed)
        close = [name for name, seconds in times.items() if seconds < _HOPELESS * general]
        if ORIGINAL not in close and point.original < _RACE_SECONDS / 3:
            close.append(ORIGINAL)  # Every gain is over its time, which may be one unlucky sample.
        if len(close) > 1:
            cost = bench.load * sum(times[name] for name in close)
            rounds = min(9, int(0.15 * bench.clock.left / cost))
            if rounds >= 2:
                bench.race(close, point, _RACE_SECONDS, rounds)
        self._settled.append(point)
        if point.count:
            self._prove_leader(point)

    def _prove_leader(self, point: Point) -> None:
        """A long call has been timed once, which proves no gain under 2×."""
        bench, leaders = self._bench, self._leaders(point, fixed=False)
        if not leaders or self._wins(leaders[0], point):
            return
        seconds = point.seconds[leaders[0]]
        rounds = max(samples_to_prove(point.original / seconds), 2)
        cost = rounds * bench.load * (point.original + seconds)
        if point.original > LEAST_GAIN * seconds and cost < bench.clock.left:
            bench.race([leaders[0], ORIGINAL], point, _RACE_SECONDS, rounds)

    def _sprint(self, point: Point, names: Sequence[str]) -> None:
        """On a quick call all race at once. The user's own are checked, and then the winner."""
        bench = self._bench
        for name in (name for name in names if bench.variants[name].kind == "own"):
            bench.time(name, point)
        bench.race([name for name in names if bench.usable(name, point)], point, _SPRINT_SECONDS, 7)
        self._settled.append(point)
        for name in self._leaders(point, fixed=False):
            if bench.verify(name, point):
                break

    def explore(self) -> None:
        """Settle other sizes, and then halve the gaps in which the winner changes."""
        if len(self.finalists) == 1:
            return
        bases = [point for point in self._real if point.captured] or self._real
        for point in sorted(self._real, key=lambda point: point.original):
            self._try(point, point.sizes)
        for base, sizes in sizing.ladder(bases, self._between):
            self._try(base, sizes)
        tried = [point.sizes for point in self._settled]
        for _ in range(_BORDER_ROUNDS * self._between):
            tree = self.tree()
            borders = sizing.borders({point: _leaf(tree, point) for point in self._settled}, bases)
            if not (fresh := [rung for rung in borders if rung[1] not in tried]):
                break
            for base, sizes in fresh[:_BORDERS_A_ROUND]:
                tried.append(sizes)
                self._try(base, sizes)

    def _try(self, base: Point, sizes: Mapping[str, int]) -> None:
        bench = self._bench
        known = next((point for point in bench.points if point.sizes == sizes), None)
        point = known or base.resized(sizes)
        # The original on one such call may not take the time of all the others.
        limit = min(2 * base.original + 0.2, 0.1 * bench.clock.seconds)
        if point not in self._settled and (known or not bench.admit(point, limit)):
            self._settle(point)
            if not point.count:
                point.call.expected.clear()  # Each is a copy of all the arrays that are written.

    def tree(self) -> Tree:
        points = self.points
        root = fit([*map(self._example, points), *self._caution(points)])
        exact: list[Exact] = []
        for point in sorted(points, key=lambda point: -point.count):
            narrow = [name for name in self._bench.narrow if point.captured and point.sizes]
            special = [*self._leaders(point, fixed=True), *narrow]
            special = [name for name in special if self._wins(name, point)]
            rival = point.samples.get(_leaf(Tree(root), point), point.samples[ORIGINAL])
            best = min(special, key=point.seconds.__getitem__, default=None)
            if best and is_faster(point.samples[best], rival):
                sizes = self._bench.variants[best].fixed or point.sizes
                if all(each.sizes != sizes for each in exact):
                    exact.append(Exact(sizes, best))
        return Tree(root, tuple(exact))

    @property
    def points(self) -> list[Point]:
        """The calls that the tree rests on. Short of time, the search's own figures serve."""
        wanted = set(self.finalists) - set(self._bench.failed)
        known = (p for p in self._real if p.count or wanted <= p.samples.keys() | p.refused)
        return list(dict.fromkeys([*self._settled, *known]))

    def _example(self, point: Point) -> Example:
        bench, seconds = self._bench, {ORIGINAL: point.original}
        for name in self.finalists:
            if name in point.samples and bench.usable(name, point) and name not in bench.narrow:
                floor = 0 if self._wins(name, point) else point.original
                seconds[name] = max(point.seconds[name] + self._overhead(name, point), floor)
        seconds = {name: each + _BRANCH_SECONDS for name, each in seconds.items()}
        weight = _CAPTURED_WEIGHT if point.count else 1
        return Example(features_of(point), seconds, point.feature_seconds, weight)

    def _overhead(self, name: str, point: Point) -> float:
        """The cost of getting to a variant. Calls of this size or more share CUDA's start."""
        if not self._bench.on_gpu([name]):
            return _CALL_SECONDS * (name != ORIGINAL)
        calls = [p.count for p in self._real if p.source == point.source and p.work >= point.work]
        return gpu_device.START_SECONDS / max(sum(calls), 1)

    def _caution(self, points: Sequence[Point]) -> list[Example]:
        """If time ran out before tiny calls were tried, they keep the loops as written."""
        smallest = min(points, key=lambda point: point.work)
        if max(smallest.sizes.values(), default=0) < _TINY:
            return []
        seconds, variants = self._example(smallest).seconds, self._bench.variants
        plain = {n: each for n, each in seconds.items() if variants[n].kind in _PLAIN}
        features = smallest.features | with_product(smallest.scaled(1 / _TINY))
        return [Example(features, plain, smallest.feature_seconds)]

    def _wins(self, name: str, point: Point) -> bool:
        samples = point.samples.get(name, [])
        return self._bench.usable(name, point) and is_faster(samples, point.samples[ORIGINAL])

    def _leaders(self, point: Point, fixed: bool) -> list[str]:
        bench, seconds = self._bench, point.seconds
        usable = [name for name in seconds if name != ORIGINAL and bench.usable(name, point)]
        wanted = [name for name in usable if bool(bench.variants[name].fixed) == fixed]
        return sorted(wanted, key=seconds.__getitem__)


def features_of(point: Point) -> dict[str, float]:
    """What the tree may ask of a call. A name that is not the user's is its own C expression."""
    return point.features | with_product(point.sizes)


def with_product(sizes: Mapping[str, float]) -> dict[str, float]:
    product = {" * ".join(sizes): math.prod(map(float, sizes.values()))} if len(sizes) > 1 else {}
    return product | dict(sizes)


def choice(tree: Tree, point: Point) -> str:
    return tree.choose({**point.call.values, **features_of(point)})


def _leaf(tree: Tree, point: Point) -> str:
    return choice(Tree(tree.root), point)
