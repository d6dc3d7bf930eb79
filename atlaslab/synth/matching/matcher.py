"""`match`: from kernels and models to a program that calls the libraries."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from atlaslab import progress
from atlaslab.checks import whole_number
from atlaslab.errors import AtlasError, CompileError
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.kernel import Kernel
from atlaslab.outlining import NotOutlinable, Outline, outline
from atlaslab.outlining.source import words
from atlaslab.synth.matching import glue
from atlaslab.synth.matching.binding import Callee
from atlaslab.synth.matching.confirming import FLOAT_TOLERANCE, confirm
from atlaslab.synth.matching.exam import examine
from atlaslab.synth.matching.halves import with_halves
from atlaslab.synth.matching.results import Match, Matches, joined, place
from atlaslab.synth.matching.search import bindings
from atlaslab.synth.matching.subject import NoMatch, Subject
from atlaslab.synth.matching.trial import try_out
from atlaslab.synth.model import Model, read_model
from atlaslab.synth.oracle import OracleError
from atlaslab.trace.program import Program

MOST_EXAMINED = 40
MOST_CONFIRMED = 3

ModelLike = Model | str | os.PathLike[str]


def match(
    kernels: Kernel | Iterable[Kernel],
    models: ModelLike | Iterable[ModelLike],
    *,
    program: Program | None = None,
    top: int = 30,
    trial: bool = True,
    keep_slower: bool = False,
) -> Matches:
    """Find the C kernels that the models compute, and put library calls in their place.

    `models` come from `synthesize`, or are files that they were saved in. The `top` kernels by
    share are tried, outermost first. This runs the program again: to capture calls, and with
    `trial` to compare and time it whole. A run that was opened from a file needs its `program`.
    A match that is measured slower is listed but not used, unless `keep_slower`.
    """
    chosen, callees = _kernels(kernels, whole_number("top", top)), _callees(models)
    if not chosen:
        return Matches((), {})
    run, built = chosen[0].run, program_of(chosen[0].run, program)
    if built.build.is_python:
        raise AtlasError("Only C kernels can be matched, and this is Python. Try al.optimize.")
    found: list[Match] = []
    unmatched: dict[Kernel, str] = {}
    with contextlib.ExitStack() as stack, np.errstate(all="ignore"):
        step = stack.enter_context(
            progress.step(f"Matching the kernels of {run.name}", len(chosen))
        )
        for callee in callees:
            stack.callback(callee.close)
        for kernel in chosen:
            step.note(kernel.name)
            if not any(_is_inside(kernel, each.kernel) for each in found):
                try:
                    found = _added(found, _match(kernel, built, callees))
                except NoMatch as reason:
                    unmatched[kernel] = str(reason)
            step.advance()
    found.sort(key=lambda each: each.kernel.index)
    used, tried = [each for each in found if keep_slower or each.speedup > 1], None
    if found and trial:
        types = {p.type.dtype for m in found for p in m.model.signature.parameters}
        tolerance = FLOAT_TOLERANCE if np.dtype(np.float32) in types else 1e-9
        tried = try_out(run, built, joined(used or found).program, tolerance)
        # One captured call shows neither the cost of many small ones nor of loading the library.
        used = [] if tried.is_slower and not keep_slower else used
    marked = (replace(each, is_used=each in used) for each in found)
    return Matches(tuple(marked), unmatched, tried, built)


def _kernels(given: Kernel | Iterable[Kernel], top: int) -> list[Kernel]:
    listed = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(each, Kernel) for each in listed):
        raise AtlasError("The first argument must be kernels. Get them from al.find_kernels(run).")
    if len({each.run for each in listed}) > 1:
        raise AtlasError("These kernels are of different runs. Match each run's by themselves.")
    places: dict[object, Kernel] = {}
    for kernel in sorted(listed, key=lambda each: (-each.share, each.depth)):
        places.setdefault(place(kernel), kernel)
    return list(places.values())[:top]


def _callees(given: ModelLike | Iterable[ModelLike]) -> list[Callee]:
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    models = [read_model(each) if isinstance(each, str | os.PathLike) else each for each in listed]
    if not models or not all(isinstance(each, Model) for each in models):
        raise AtlasError("The second argument must be models. Get one from al.synthesize.")
    for model in models:
        if model.library and not model.library.is_file():
            raise AtlasError(
                f"{model.symbol} was learned from {model.library}, which is not there. "
                "Install that library, or synthesise the model again."
            )
    alone = len({model.library for model in models} - {None}) < 2
    return [Callee(model, alone) for model in models]


def _is_inside(kernel: Kernel, outer: Kernel) -> bool:
    around = kernel.parent
    while around and place(around) != place(outer):
        around = around.parent
    return around is not None


def _added(found: list[Match], new: Match) -> list[Match]:
    """A kernel can lie within another in the source and not in the run, as a zeroing loop does."""
    for other in found:
        try:
            other.replacement + new.replacement
        except AtlasError:
            raise NoMatch(f"it is replaced along with {other.kernel.name}") from None
    return [*found, new]


def _match(kernel: Kernel, program: Program, callees: Sequence[Callee]) -> Match:
    reasons: list[str] = []
    for each, leading in _outlines(kernel, program):
        try:
            with contextlib.closing(Subject(each)) as subject:
                found = [m for c in callees if (m := _with_model(subject, c, leading, reasons))]
        except NoMatch as reason:
            raise NoMatch(reasons[0] if reasons else str(reason)) from None
        if found:
            return max(found, key=lambda each: each.speedup)
    raise NoMatch(
        reasons[0] if reasons else "no model touches the same elements and gives the same values"
    )


def _outlines(kernel: Kernel, program: Program) -> Iterator[tuple[Outline, bool]]:
    """The loop alone, then with the statement before it if that only sets its output, and then
    with each array that it uses at two places as two.
    """
    try:
        yield (alone := outline(kernel, program)), False
    except NotOutlinable as refusal:
        raise NoMatch(refusal.reason) from None
    outputs = " ".join(each.argument for each in alone.parameters if each.written)
    if words(outputs) & alone.set_before:
        with contextlib.suppress(NotOutlinable):
            yield outline(kernel, program, leading=1), True
    if halved := with_halves(alone):
        yield halved, False


def _with_model(
    subject: Subject, callee: Callee, leading: bool, reasons: list[str]
) -> Match | None:
    confirmations = 0
    try:
        for binding in itertools.islice(bindings(subject, callee), MOST_EXAMINED):
            try:
                grade = examine(binding)
                confirmations += 1
                confirmed = confirm(binding, grade.untested)
            except NoMatch as reason:
                reasons.insert(0 if confirmations else len(reasons), str(reason))
                if confirmations == MOST_CONFIRMED:
                    break
                continue
            parts, link = glue.parts(binding)
            return Match(
                subject.outline.kernel,
                callee.model,
                glue.describe(binding),
                leading,
                grade.tests,
                *confirmed,
                subject.outline.replace(parts, link=link),
            )
    except (OracleError, CompileError) as failure:
        reasons.append(f"it could not be compared with {callee.model.symbol}: {failure}")
    return None
