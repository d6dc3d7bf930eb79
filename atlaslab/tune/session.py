"""`autotune`: capture, search, playoff and confirmation, each within its share of the time."""

from __future__ import annotations

import contextvars
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.inputs import Input, read_inputs
from atlaslab.tune import calls, gpu_device, memory, points, subject, wrapper
from atlaslab.tune.bench import Bench, Trial
from atlaslab.tune.clock import Clock
from atlaslab.tune.confirm import Verdict, confirm, seconds_to_confirm
from atlaslab.tune.knowledge import KnowledgeBase
from atlaslab.tune.noise import typical
from atlaslab.tune.options import Options
from atlaslab.tune.own import Own, named
from atlaslab.tune.playoff import Playoff, choice
from atlaslab.tune.result import Size, Tuning
from atlaslab.tune.tree import ORIGINAL, Tree
from atlaslab.tune.variants import Maker, Variant

if TYPE_CHECKING:
    from atlaslab.kernels.kernel import Kernel
    from atlaslab.outlining import Part
    from atlaslab.trace.program import Program

_PLAYOFF_SHARE = 0.25
_AFTER_INTERRUPT_SECONDS = 3


def autotune(
    kernel: Kernel,
    inputs: Iterable[Any] | None = None,
    seconds: float = 60,
    *,
    candidates: Iterable[Any] | Mapping[str, Any] = (),
    features: Mapping[str, Any] | None = None,
    reassociate: bool = False,
    tolerance: float | None = None,
    threads: int = 1,
    trials: int | None = None,
    knowledge: Any = True,
    program: Program | None = None,
    on_trial: Callable[[Trial], object] | None = None,
) -> Tuning:
    """Search for faster variants of a kernel, and learn which to use for which call.

    The program is run again on each input, to capture real calls. An interrupt ends the search
    and keeps what it has found.

    inputs: lists of arguments, or runs. By default, the kernel's own run.
    seconds: for all of it.
    candidates: your own variants: recipes, C as text, or C files. A dictionary names them.
    features: more for the dispatcher to decide by: {name: a C expression or function}.
    reassociate: let variants reorder sums and fuse multiply-adds, which changes the rounding.
    tolerance: the relative error allowed. By default none, or a little with `reassociate`.
    threads: how many a variant may use.
    trials: the most variants to generate. With 0, only your candidates are tried.
    knowledge: where measurements are kept: True for the usual file, another file, or False.
    program: the program of a run that was opened from a file.
    on_trial: called with each measurement of the search.
    """
    options = Options(seconds, reassociate, tolerance, threads, trials)
    clock, given, base = Clock(seconds), read_inputs(inputs), KnowledgeBase.choose(knowledge)
    theirs = named(candidates)
    with progress.step(f"Tuning {getattr(kernel, 'name', '')}", seconds) as step:
        # The user's code names the variables of the kernel that they chose.
        chosen = subject.choose(kernel, program, freely=not (theirs or features))
        maker = Maker(chosen, options)
        own = Own(maker, theirs, features)

        def show(trial: Trial) -> None:
            if on_trial:
                on_trial(trial)
            step.note(f"variant {len(bench.variants) - 1}")
            step.advance(clock.elapsed - step.status().done)

        bench = Bench(chosen.outline, own, options, clock, show)
        session = _Session(maker, bench, base, program_of(kernel.run, program))
        try:
            return session.run(given)
        except KeyboardInterrupt:
            if not bench.trials:
                raise
        finally:
            maker.planner.close()
    # A new context knows nothing of the cancelling, so that what was found can be confirmed.
    return contextvars.Context().run(session.cut_short)


class _Session:
    def __init__(
        self,
        maker: Maker,
        bench: Bench,
        base: KnowledgeBase | None,
        program: Program,
    ) -> None:
        self._subject, self._maker, self._bench = maker.subject, maker, bench
        self._base, self._program, self._clock = base, program, bench.clock
        self._notes = list(maker.subject.notes)

    def run(self, inputs: Sequence[Input]) -> Tuning:
        bench, clock = self._bench, self._clock
        if self._subject.nest and bench.options.trials != 0:
            self._maker.planner.start()  # It reads the nest while the calls are captured.
        calls.gather(bench, self._subject, inputs, self._notes)
        if not self._calls:
            raise AtlasError(f"No call could be timed. {' '.join(self._notes[-1:])}")
        confirming, left = partial(seconds_to_confirm, bench, self._calls), clock.left
        with clock.keeping(lambda: (1 - _PLAYOFF_SHARE) * confirming() + _PLAYOFF_SHARE * left):
            self._search()
        self._maker.planner.close()
        with clock.keeping(confirming):
            self._playoff.settle_calls()
            self._playoff.explore()
        return self._finish(interrupted=False)

    def cut_short(self) -> Tuning:
        self._clock.shorten(_AFTER_INTERRUPT_SECONDS)
        self._bench.on_trial = lambda trial: None
        with progress.listen(lambda status: None):
            with self._clock.keeping(lambda: _AFTER_INTERRUPT_SECONDS / 2):
                self._playoff.settle_calls()
            return self._finish(interrupted=True)

    @property
    def _calls(self) -> list[points.Point]:
        return [point for point in self._bench.points if point.count]

    def _search(self) -> None:
        bench, maker = self._bench, self._maker
        for variant in bench.build([*bench.own.variants, *self._for_gpu()]):
            for point in sorted(self._calls, key=lambda point: point.original):
                bench.time(variant.name, point)
        if bench.options.trials != 0:
            from atlaslab.tune.search import search

            search(bench, maker, self._calls, self._ask_base(memory.warm_starts) or [])

    def _for_gpu(self) -> list[Variant]:
        if self._bench.options.trials == 0 or not (self._subject.nest and gpu_device.available()):
            return []
        largest = max(self._calls, key=lambda point: point.original)
        try:
            return [self._maker.for_gpu(self._subject.sizes(largest.call))]
        except AtlasError as reason:
            self._notes.append(str(reason))
            return []

    @cached_property
    def _playoff(self) -> Playoff:
        # Where the data decides, a call cut down to size says little of calls that large.
        between = bool(self._subject.nest) or not self._bench.own.features
        return Playoff(self._bench, points.targets(self._calls), between)

    def _finish(self, interrupted: bool) -> Tuning:
        bench, playoff = self._bench, self._playoff
        verdict = confirm(bench, playoff, self._parts)
        self._ask_base(lambda base, chosen: memory.remember(base, chosen, bench))
        if self._maker.planner.overruns:
            self._notes.append("Some recipes took too long to work out, and were given up.")
        ranked = sorted(playoff.points, key=lambda point: point.original)
        return Tuning(
            self._subject.kernel,
            bench.outline,
            verdict.tree,
            dict(bench.variants),
            tuple(playoff.finalists),
            tuple(_size(point, verdict) for point in ranked),
            tuple(bench.trials),
            tuple(dict.fromkeys([*self._notes, *_failures(bench), *verdict.notes])),
            self._clock.elapsed,
            interrupted,
            tuple(self._parts(verdict.tree)),
            self._program,
        )

    def _parts(self, tree: Tree) -> list[Part]:
        bench = self._bench
        return wrapper.parts(bench.outline, tree, bench.variants, bench.own)

    def _ask_base(self, ask: Callable[[KnowledgeBase, subject.Subject], Any]) -> Any:
        """A knowledge base that cannot be used must not cost the tuning."""
        try:
            return self._base and ask(self._base, self._subject)
        except AtlasError as error:
            self._notes.append(str(error))
            return None


def _size(point: points.Point, verdict: Verdict) -> Size:
    winner, seconds = choice(verdict.tree, point), point.seconds
    original, tuned = point.original, seconds.get(winner, point.original)
    if point in verdict.timings:
        original, tuned = map(typical, verdict.timings[point])
    features = point.sizes | point.features
    return Size(point.label, features, point.source, point.count, seconds, winner, original, tuned)


def _failures(bench: Bench) -> list[str]:
    """What the user should know of variants that were refused."""
    if bench.is_steady is False:
        return [
            "The original itself leaves different memory each time, so no variant can be checked. "
            "It may store new addresses or read a clock. Choose a loop inside it."
        ]
    notes, generated = [], []
    # One that was cut off on the captured calls has not been shown right on those either.
    passed = {name for point in bench.points if point.captured for name in point.samples}
    narrow = {name: trial for name, trial in bench.narrow.items() if name in passed}
    unproved = {name: trial for name, trial in bench.narrow.items() if name not in passed}
    for name, trial in (unproved | bench.failed).items():
        if not any(name == each.name for each in bench.own.variants):
            generated.append(trial)
            continue
        where = f" on {trial.size}" if trial.size else ""
        notes.append(f"{name} was refused{where}: {trial.problem.rstrip('.')}.")
    notes += [
        f"{name} is used only at the sizes captured, as on {trial.size}: {trial.problem}."
        for name, trial in narrow.items()
        if name not in bench.failed
    ]
    if generated:
        first = f"{generated[0].variant}: {textwrap.shorten(generated[0].problem, 300)}"
        notes.append(f"Of the generated variants, {len(generated)} failed, such as {first}")
    if not any(trial.variant != ORIGINAL for trial in bench.trials):
        notes.append("No variant was timed. Allow more seconds, or more trials.")
    return notes
