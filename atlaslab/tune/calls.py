"""Capturing the calls to tune on, within the time allowed."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from atlaslab.errors import AtlasError
from atlaslab.kernels.inputs import Input
from atlaslab.trace.run import Run
from atlaslab.tune.bench import Bench
from atlaslab.tune.points import MOST_RECURRING, Point
from atlaslab.tune.subject import Subject

if TYPE_CHECKING:
    from atlaslab.outlining import Call

# Shares of the whole time: for counting calls, for all capturing, and for one run of the original.
_COUNTING, _CAPTURING, _ONE_CALL = 0.04, 0.5, 0.2
_LEFT_TO_SEARCH = 0.4
# A program gets this long to reach its kernel, however little time is left.
_LEAST_TIMEOUT = 5
_MANY_OPERATIONS = 2e8
_STAND_IN_STEPS = (8, 4, 2, 1.4, 1)


def gather(bench: Bench, subject: Subject, inputs: Sequence[Input], notes: list[str]) -> None:
    """Put the calls of each input on the bench. Until one has calls, all the time may be used."""
    clock, found, errors = bench.clock, list[Point](), list[AtlasError]()
    counting = min(_COUNTING * clock.seconds / len(inputs), 2)

    def capture(given: Input) -> None:
        source = _describe(given, subject.kernel.run)
        words = list(given) if isinstance(given, tuple) else given
        timeout = max(clock.left, _LEAST_TIMEOUT)
        try:
            captured = subject.outline.capture(
                words, MOST_RECURRING, counting, bench.own.expressions or None, timeout=timeout
            )
        except AtlasError as error:
            errors.append(error)
            notes.append(f"Left out {source}. {error}")
        else:
            found.extend(_point(subject, call, source) for call in captured.calls)

    for given in inputs:
        if not found and (clock.left > 0 or not errors):
            capture(given)
            continue
        before = len(found) + len(errors)
        with clock.keeping(lambda: (1 - _CAPTURING) * clock.seconds):
            capture(given)
        if len(found) + len(errors) == before:
            source = _describe(given, subject.kernel.run)
            notes.append(f"There was no time to capture {source}. Allow more seconds.")
    if not found:
        raise errors[0]
    found.sort(key=lambda point: (point.work, point.call.nbytes))
    for at, point in enumerate(dict.fromkeys([found[0], found[-1], *found])):
        if at > 1 and clock.left < _LEFT_TO_SEARCH * clock.seconds:
            notes.append(f"There was time for only {at} of the {len(found)} captured calls.")
            break
        _admit(bench, subject, point, notes)


def _admit(bench: Bench, subject: Subject, point: Point, notes: list[str]) -> None:
    """A call that is too slow to run whole is stood in for by a smaller one."""
    clock = bench.clock
    limit = max(min(_ONE_CALL * clock.seconds, 0.4 * clock.left) / bench.load, 0.5)
    last, why = None, ""
    for step in _steps(subject, point):
        sized = point if step == 1 else point.resized(point.scaled(1 / step))
        if last:
            growth = subject.operations(sized.call) / subject.operations(last.call)
            if last.original * growth > limit:
                break
            if step == 1.4 and last.original * growth * step**3 < limit:
                continue
        if why := bench.admit(sized, 1.3 * limit):
            break
        last = sized
    if last is point:
        return
    if last is None and point.sizes:
        last = point.resized(point.scaled(1 / _STAND_IN_STEPS[1]))
        last = None if bench.admit(last, limit) else last
    if last is None:
        notes.append(f"Left out the call with {point.label}. {why}")
        return
    last.count = point.count
    notes.append(
        f"The call with {point.label} is too slow for {clock.seconds:g} s of tuning, "
        f"so {last.label} stood in for it."
    )


def _steps(subject: Subject, point: Point) -> Sequence[float]:
    """Smaller calls tell cheaply how long a large one would take."""
    large = subject.nest and point.sizes and subject.operations(point.call) > _MANY_OPERATIONS
    return _STAND_IN_STEPS if large else (1,)


def _point(subject: Subject, call: Call, source: str) -> Point:
    sizes = {p.name: int(call.values[p.name]) for p in subject.outline.parameters if p.is_size}
    return Point(call, sizes, source, count=max(call.count, 1))


def _describe(given: Input, own: Run) -> str:
    args = given if isinstance(given, tuple) else (given or own).args
    return f"the input {shlex.join(args)}" if args else "the run with no arguments"
