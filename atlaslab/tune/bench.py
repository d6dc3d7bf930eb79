"""Where variants are built, checked against the original and timed."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from atlaslab import progress
from atlaslab.errors import AtlasError, CompileError
from atlaslab.outlining import Built, Measurement, Outline
from atlaslab.tune.clock import Clock
from atlaslab.tune.noise import typical
from atlaslab.tune.options import Options, rounding_options
from atlaslab.tune.own import Own
from atlaslab.tune.points import Point
from atlaslab.tune.tree import ORIGINAL
from atlaslab.tune.variants import Variant
from atlaslab.tune.wrapper import build_alone

OK, CUT_OFF, WRONG, CRASHED, NOT_BUILT = "ok", "cut off", "wrong", "crashed", "not built"
# Enough to rank variants. Winners are timed for longer.
_GLANCE_SECONDS = 0.01
_LONG_SECONDS = 0.2
_CUDA_PATIENCE = 3


@dataclass(frozen=True)
class Trial:
    """One variant on one call."""

    variant: str
    size: str
    captured: bool  # whether the program made this call, or the tuner did
    status: str
    seconds: float | None  # of one call
    speedup: float | None
    problem: str
    at: float  # seconds since tuning began


class Bench:
    def __init__(
        self,
        outline: Outline,
        own: Own,
        options: Options,
        clock: Clock,
        on_trial: Callable[[Trial], object],
    ) -> None:
        self.outline, self.own, self.options, self.clock = outline, own, options, clock
        self.on_trial = on_trial
        original = Variant(ORIGINAL, "original", "the loops as the program has them", outline.c, ())
        self.variants = {ORIGINAL: original}
        self.built: dict[str, Built] = {ORIGINAL: outline.original}
        self.points: list[Point] = []
        self.trials: list[Trial] = []
        self.failed: dict[str, Trial] = {}
        # Variants that are right on the captured calls, but not at every size made of them.
        self.narrow: dict[str, Trial] = {}
        # Whether the original agrees with itself. That is asked once a variant seems wrong.
        self.is_steady: bool | None = None
        # Samples leave out the time that other processes took. This many times theirs goes by.
        self.load = 1.0

    def admit(self, point: Point, timeout: float) -> str:
        """Run the original on a call and keep the call. Returns why not, if it cannot be kept."""
        start = self.clock.elapsed
        try:
            expected = self.outline.expected(point.call, timeout=timeout)
        except AtlasError as error:
            return str(error)
        taken = self.clock.elapsed - start
        if expected.seconds > _LONG_SECONDS:
            self.load = max(taken / expected.seconds, 1)
        point.setting_up = max(taken - self.load * expected.seconds, 0)
        point.samples[ORIGINAL] = expected.samples.tolist()
        try:
            for name in self.own.features:
                found = self.own.evaluate(name, point.call)
                point.features[name], point.feature_seconds[name] = found
        except AtlasError as error:
            if point.captured:
                raise
            return str(error)
        self.points.append(point)
        return ""

    def build(self, variants: Sequence[Variant]) -> list[Variant]:
        """Name the variants and build them side by side. Nothing is timed meanwhile."""
        variants = [self._named(variant) for variant in variants]
        fresh = {each.name: each for each in variants if each.name not in self.built}

        def attempt(variant: Variant) -> Built | CompileError:
            try:
                return build_alone(self.outline, variant)
            except CompileError as error:
                return error

        results = progress.parallel("Building", attempt, fresh.values()) if fresh else []
        for name, built in zip(fresh, results, strict=True):
            if isinstance(built, CompileError):
                self.failed[name] = self._note(name, None, NOT_BUILT, problem=str(built))
            else:
                self.built[name] = built
        return variants

    def _named(self, variant: Variant) -> Variant:
        """The same code under the same flags is the same variant."""
        if variant.name:
            return self.variants.setdefault(variant.name, variant)
        for known in self.variants.values():
            if (known.c, known.flags, known.fixed) == (variant.c, variant.flags, variant.fixed):
                return known
        names = (f"v{number}" for number in range(1, len(self.variants) + 1))
        name = next(name for name in names if name not in self.variants)
        return self.variants.setdefault(name, replace(variant, name=name))

    def usable(self, name: str, point: Point) -> bool:
        fixed = self.variants[name].fixed
        fits = all(point.call.values[size] == value for size, value in fixed.items())
        return fits and name in self.built and name not in self.failed and name not in point.refused

    def time(self, name: str, point: Point) -> float | None:
        """Check and time a variant once, unless that has been done. A hopeless one is cut off."""
        if not self.usable(name, point):
            return None
        if name not in point.samples:
            built, patience = self.built[name], self._patience(name, point)
            done = self.check(built, point, patience, self.on_gpu([name]))
            if not done.ok:
                self._refuse(name, point, done)
                return None
            point.samples[name] = done.samples.tolist()
            seconds = typical(point.samples[name])
            self._note(name, point, OK, seconds, point.original / seconds)
        return typical(point.samples[name])

    def _patience(self, name: str, point: Point) -> float:
        general = [s for each, s in point.seconds.items() if not self.variants[each].fixed]
        return 1.6 * (point.original if self.variants[name].kind == "own" else min(general)) + 0.15

    def on_gpu(self, names: Iterable[str]) -> bool:
        return any(self.variants[name].cuda for name in names)

    def check(
        self,
        built: Built,
        point: Point,
        timeout: float,
        gpu: bool,
        seconds: float = _GLANCE_SECONDS,
    ) -> Measurement:
        exact, tolerance = self.options.exact, self.options.tolerance or None
        if exact and not point.captured:
            # Data cut down to size may give NaNs, whose signs no compiler keeps.
            exact, tolerance = False, sys.float_info.min
        limit = timeout + _CUDA_PATIENCE * gpu
        done = self.outline.measure(built, point.call, seconds, limit, exact, tolerance)
        return self.in_turn([built], point, 0, 2, timeout, gpu)[0] if gpu and done.ok else done

    def in_turn(
        self,
        builds: Sequence[Built],
        point: Point,
        seconds: float,
        rounds: int,
        timeout: float,
        gpu: bool,
    ) -> list[Measurement]:
        """With a GPU the first round starts CUDA, and does not count."""
        limit = timeout + _CUDA_PATIENCE * gpu
        results = self.outline.race(builds, point.call, seconds, rounds + gpu, limit)
        return [replace(each, samples=each.samples[int(gpu) :]) for each in results]

    def race(self, names: Sequence[str], point: Point, seconds: float, rounds: int) -> None:
        """Time variants in turn, so that noise meets them alike. This replaces earlier times."""
        timeout = 3 * max(point.seconds.get(name, 0) for name in names) + 0.3
        builds = [self.built[name] for name in names]
        results = self.in_turn(builds, point, seconds, rounds, timeout, self.on_gpu(names))
        for name, result in zip(names, results, strict=True):
            if result.ok:
                point.samples[name] = result.samples.tolist()
            elif name != ORIGINAL:
                self._refuse(name, point, result)

    def verify(self, name: str, point: Point) -> bool:
        """Check a variant that has only been raced."""
        done = self.check(self.built[name], point, self._patience(name, point), False, seconds=0)
        if not done.ok:
            self._refuse(name, point, done)
        return done.ok

    def _refuse(self, name: str, point: Point, done: Measurement) -> None:
        crashed = done.problem.startswith("crashed")
        status = CUT_OFF if done.timed_out else CRASHED if crashed else WRONG
        hint = f". That may be only rounding, which {rounding_options()} would allow"
        trial = self._note(name, point, status, problem=done.problem + hint * (done.error < 1e-3))
        point.refused.add(name)
        if status == WRONG and point.captured and self.is_steady is None:
            again = self.check(self.built[ORIGINAL], point, 3 * point.original + 1, gpu=False)
            self.is_steady = again.ok or again.timed_out
        # A size that we made up may be one that the user's code need never handle.
        kind = None if point.captured else self.variants[name].kind
        if status != CUT_OFF and kind != "compiler":
            (self.narrow if kind == "own" else self.failed).setdefault(name, trial)

    def _note(
        self,
        name: str,
        point: Point | None,
        status: str,
        seconds: float | None = None,
        speedup: float | None = None,
        problem: str = "",
    ) -> Trial:
        size, captured = (point.label, point.count > 0) if point else ("", False)
        trial = Trial(name, size, captured, status, seconds, speedup, problem, self.clock.elapsed)
        self.trials.append(trial)
        self.on_trial(trial)
        return trial
