"""Confirming a binding with the real library, on the program's own calls."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.kernels.capture.calls import Shared
from atlaslab.outlining import Call
from atlaslab.synth.matching import glue
from atlaslab.synth.matching.binding import Binding, streams
from atlaslab.synth.matching.probing import Role
from atlaslab.synth.matching.subject import NoMatch

CALLS = 3
# A library adds in another order, and a long sum of floats feels that.
FLOAT_TOLERANCE = 2e-3
_TIMING_SECONDS = 0.2


class Confirmation(NamedTuple):
    calls: int
    error: float
    #: For the first captured call that the library takes.
    original_seconds: float
    seconds: float


def confirm(binding: Binding, untested: int) -> Confirmation:
    """`untested` is a number that the kernel names, and that a call's sizes must exceed."""
    outline, symbol = binding.subject.outline, binding.callee.model.symbol
    parts, link = glue.parts(binding, fallback=False)
    built = outline.build(parts, link=link)
    has_floats = any(each.element == np.float32 for each in outline.parameters)
    tolerance = FLOAT_TOLERANCE if has_floats else None
    taken = []
    for call in outline.capture(calls=CALLS, seconds=2).calls:
        found = outline.measure(built, call, _TIMING_SECONDS, tolerance=tolerance)
        if found.ok:
            taken.append((call, found))
        elif not found.problem.startswith(f"exited with status {glue.DECLINED}"):
            raise NoMatch(f"with {symbol} on a captured call, {found.problem}")
    if not taken:
        raise NoMatch(
            f"it has the form of {symbol}, but the captured calls have arrays that overlap, "
            "or sizes outside those that were tested"
        )
    call, first = taken[0]
    known = {**binding.subject.constants, **call.values}
    if untested and min(known[name] for name in binding.subject.sizes) <= untested:
        raise NoMatch(
            f"it may stop being {symbol} at a size of {untested:,}, which is too large to test "
            "here. Run the program with larger sizes"
        )
    again = _with_fresh_data(binding, call)
    fresh = outline.measure(built, again, 0, tolerance=tolerance)
    if not fresh.ok and not fresh.problem.startswith(f"exited with status {glue.DECLINED}"):
        raise NoMatch(f"with {symbol} on random data of the captured sizes, {fresh.problem}")
    if (usual := _without_shortcuts(call)) is not call:
        found = outline.measure(built, usual, _TIMING_SECONDS, tolerance=tolerance)
        call, first = (usual, found) if found.ok else (call, first)
    before, after = outline.expected(call).seconds, first.seconds
    if before < _TIMING_SECONDS / 4:
        raced = outline.race([outline.original, built], call, _TIMING_SECONDS, rounds=5)
        before, after = (each.seconds for each in raced)
    for each in (call, taken[0][0]):
        each.expected.clear()
    error = max(found.error for _, found in taken)
    return Confirmation(len(taken), error, before, after)


def _without_shortcuts(call: Call) -> Call:
    """A first call often has a factor of 0 or 1, for which a library may return at once."""
    trivial = [p.name for p in call.parameters if p.is_float and call.values[p.name] in (0, 1)]
    return call.with_values(dict.fromkeys(trivial, 0.75)) if trivial else call


def _with_fresh_data(binding: Binding, call: Call) -> Call:
    """Captured data may be zero or symmetric, and hide a difference.

    An array that the kernel overwrites unread gets NaNs, which a library must not let through.
    """
    subject, rng = binding.subject, np.random.default_rng(2)
    contents = streams(subject, binding.callee, binding.pairs)[0]
    unread = subject.survey(contents)[1]["arrays"]["read_first"].max(axis=0) == 0
    shared, offset, segments = Shared(call.nbytes), 0, []
    memory = shared.view()
    for segment in call.segments:
        data = memory[offset : offset + len(segment.data)]
        data[:] = segment.data
        segments.append(segment._replace(data=data, shared=shared, offset=offset))
        offset += len(data)
    fresh = replace(call, segments=tuple(segments))
    tables = []
    # An array on the stack reaches over those after it, so they are filled in that order.
    for at, each in sorted(enumerate(subject.arrays), key=lambda pair: call.address(pair[1].name)):
        if each.indirect:
            tables.append((at, each))
        elif each.single or contents[each.name].role != Role.DATA:
            fresh.array(each.name)[:] = call.array(each.name)
        else:
            _fill(fresh.array(each.name), rng, unread[at])
    for at, each in tables:
        assert each.element is not None
        span, values = subject.spans[each.name], {**subject.constants, **call.values}
        rows = call.array(each.name)[: int(span.rows(values))]
        fresh.array(each.name)[: len(rows)] = rows
        for row in rows.tolist():
            _fill(fresh.follow(row, each.element)[: int(span.columns(values))], rng, unread[at])
    return fresh


def _fill(array: NDArray[Any], rng: np.random.Generator, is_unread: bool) -> None:
    if array.dtype.kind == "f":
        array[:] = np.nan if is_unread else rng.uniform(-0.5, 1.5, len(array))
    else:
        array[:] = rng.integers(-3 * (array.dtype.kind == "i"), 10, len(array))
