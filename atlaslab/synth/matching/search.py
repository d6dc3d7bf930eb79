"""Finding the bindings under which a model does what a kernel does, on one small call.

The parts are settled in turn, so their choices add up and do not multiply. How many elements
of each array are touched gives the sizes, where they lie gives strides and offsets, and the values
that are written give the other scalars.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atlaslab import progress
from atlaslab.outlining import Parameter
from atlaslab.synth.matching.binding import USES, Binding, Callee, Place, Result, streams
from atlaslab.synth.matching.expressions import Expression, fit, product
from atlaslab.synth.matching.probing import Case, Data, Values
from atlaslab.synth.matching.subject import Subject

MOST_PAIRINGS = 48
MOST_CHOICES = 4000
# Larger than any size that is tried, so that rows never overlap.
_WIDE = 10_007
_ZERO, _ONE = product(0), product(1)


def bindings(subject: Subject, callee: Callee) -> Iterator[Binding]:
    for arrays in itertools.islice(_pairings(subject, callee), MOST_PAIRINGS):
        progress.check()
        points, kernel = subject.survey(streams(subject, callee, arrays)[0])
        pointers = {theirs: Place(ours, _ZERO) for theirs, ours in arrays.items()}
        scalars = dict.fromkeys(callee.data, product(2))
        blank = Binding(subject, callee, pointers, scalars)
        for start in _with_leftovers(blank, points, kernel):
            for sized in _with_extents(start, points[0], kernel[:1]):
                for placed in _with_layout(sized, points, kernel):
                    yield from _with_numbers(placed, points[0])


def _pairings(subject: Subject, callee: Callee) -> Iterator[dict[str, str]]:
    """The kernel's array for each of the model's. Two inputs may be the same one."""
    model = callee.model
    theirs = [each for each in callee.parameters if each.is_pointer]
    choices = [
        [
            ours.name
            for ours in subject.arrays
            if ours.element == each.element and not ours.single
            if ours.written or each.name not in model.outputs
        ]
        for each in theirs
    ]
    spare = model.signature.returns is not None
    for chosen in itertools.islice(itertools.product(*choices), 100_000):
        pairs = dict(zip((each.name for each in theirs), chosen, strict=True))
        left = [p for p in subject.arrays if p.name not in chosen and not _is_counter(p)]
        taken, numbers = sum(p.written for p in left), len(callee.data) + spare
        is_own = all(chosen.count(pairs[name]) == 1 for name in model.outputs)
        if is_own and taken <= spare and len(left) - taken <= numbers:
            yield pairs


def _is_counter(array: Parameter) -> bool:
    return array.single and array.element is not None and array.element.kind != "f"


def _with_leftovers(
    binding: Binding, points: Sequence[Values], kernel: NDArray[Any]
) -> Iterator[Binding]:
    """Each of the kernel's other pointers leads to one element: the place for the model's result,
    a counter, or a number that is only read.
    """
    subject, model = binding.subject, binding.callee.model
    offsets, elements, ends = (dict[str, Expression]() for _ in range(3))
    for at, each in enumerate(subject.arrays):
        if each.name in binding.pairs.values():
            continue
        footprints = kernel["arrays"][:, at]
        offset = fit(subject.integers, points, footprints["first"])
        if offset is None or footprints["cells"][0] != 1:
            return
        (offsets if footprints["written"].any() else elements)[each.name] = offset
        if _is_counter(each) and (end := fit(subject.integers, points, footprints["after"])):
            ends[each.name] = end
    binding = replace(binding, elements=elements)
    for taker in offsets if model.signature.returns else ():
        if offsets.keys() - {taker} <= ends.keys():
            result = Result(Place(taker, offsets[taker]), next(iter(USES)), _ONE)
            counters = {name: end for name, end in ends.items() if name != taker}
            yield replace(binding, counters=counters, result=result)
    if model.outputs and offsets.keys() <= ends.keys():
        yield replace(binding, counters=ends)


def _columns(binding: Binding) -> list[int]:
    """Where each of the model's arrays is among the kernel's."""
    names = binding.subject.probe.names
    return [names.index(binding.pointers[name].array) for name in binding.callee.probe.names]


def _call_each(choices: Sequence[Binding], case: Case, kernel: NDArray[Any]) -> NDArray[Any]:
    first = choices[0]
    cases = [case._replace(values=each.arguments(case.values)) for each in choices]
    return first.callee.probe.run(
        cases, streams(first.subject, first.callee, first.pairs)[1], fuel(kernel)
    )


def fuel(kernel: NDArray[Any]) -> float:
    """A model may read again what a kernel keeps in a variable, or make a recurrence a sum."""
    return 30 * kernel["accesses"].max(initial=0) + 1000


def _with_extents(binding: Binding, point: Values, kernel: NDArray[Any]) -> list[Binding]:
    callee, wanted = binding.callee, kernel["arrays"]["cells"][0, _columns(binding)]
    pool = [
        each
        for each in binding.subject.extents(len(callee.extents) < 3)
        if 2 <= each(point) <= 2 * wanted.max(initial=99)
    ]
    wide = {**binding.scalars, **dict.fromkeys(callee.model.strides, product(_WIDE))}
    choices = [
        replace(binding, scalars=wide | dict(zip(callee.extents, chosen, strict=True)))
        for chosen in _simplest_first([pool] * len(callee.extents))
    ]
    if not choices:
        return []
    cells = _call_each(choices, Case(point), kernel)["arrays"]["cells"]
    found = list(itertools.compress(choices, (cells == wanted).all(axis=1)))
    # With a condition, the two need not read the same elements. One size is cheap to try blindly.
    return found + [each for each in choices if len(callee.extents) == 1 and each not in found]


def _with_layout(
    binding: Binding, points: Sequence[Values], kernel: NDArray[Any]
) -> Iterator[Binding]:
    """Strides and offsets, as measured at many points. Failing that, the plainest."""
    callee, model = binding.callee, binding.callee.model
    sound = [
        at for at, p in enumerate(points) if all(binding.scalars[n](p) >= 2 for n in callee.extents)
    ]
    points, ours = [points[at] for at in sound], kernel["arrays"][sound][:, _columns(binding)]
    cases = [Case(point) for point in points]

    def measured(strides: Mapping[str, Expression]) -> NDArray[Any]:
        trying = replace(binding, scalars={**binding.scalars, **strides})
        return trying.call_model(cases, fuel(kernel))["arrays"]

    def span(footprints: NDArray[Any]) -> NDArray[Any]:
        return footprints["last"] - footprints["first"]

    plain = replace(binding, scalars={**binding.scalars, **dict.fromkeys(model.strides, _ONE)})
    strides: dict[str, Expression] = {}
    narrow = span(measured({}))
    for name in model.strides:
        slopes = span(measured({name: product(_WIDE + 1)})) - narrow
        at = int((slopes != 0).sum(axis=0).argmax())
        moved = slopes[:, at] != 0
        values = _WIDE + (span(ours) - narrow)[moved, at] / slopes[moved, at]
        some = list(itertools.compress(points, moved))
        if some and (stride := fit(binding.subject.integers, some, values)):
            strides[name] = stride
    placed = plain
    if len(strides) == len(model.strides):
        shifts = ours["first"] - measured(strides)["first"]
        offsets = [fit(binding.subject.integers, points, column) for column in shifts.T]
        pointers = {
            name: binding.pointers[name]._replace(offset=offset or _ZERO)
            for name, offset in zip(callee.probe.names, offsets, strict=True)
        }
        placed = replace(binding, pointers=pointers, scalars={**binding.scalars, **strides})
        yield placed
    if len(callee.extents) == 1 and (placed is plain or placed != plain):
        yield plain


def _with_numbers(binding: Binding, point: Values) -> Iterator[Binding]:
    subject, signature = binding.subject, binding.callee.model.signature
    pools = [
        subject.numbers(signature[name].type.integer, binding.elements)
        for name in binding.callee.data
    ]
    choices = [
        replace(
            binding,
            scalars={**binding.scalars, **dict(zip(binding.callee.data, chosen, strict=True))},
        )
        for chosen in _simplest_first(pools)
    ]
    results: list[Result | None] = [binding.result]
    if binding.result and signature.returns:
        factors = subject.numbers(signature.returns.integer, binding.elements)
        results = [binding.result._replace(use=u, factor=f) for f in factors for u in USES]
    cases, kernel = binding.call_kernel([Case(point, Data(seed)) for seed in range(3)])
    allowance = binding.allowance(kernel)
    called = np.stack([_call_each(choices, case, kernel) for case in cases], axis=1)
    # Most choices fail on an output array, which can be seen for all of them at once.
    changes = called["arrays"]["change"] - kernel["arrays"]["change"][:, _columns(binding)]
    outputs = [name in binding.callee.model.outputs for name in binding.callee.probe.names]
    wrong = (np.abs(changes) > allowance[_columns(binding)])[:, :, outputs].any(axis=(1, 2))
    tried = ((at, result) for result in results for at in np.flatnonzero(~wrong))
    for at, result in itertools.islice(tried, MOST_CHOICES):
        choice = replace(choices[at], result=result)
        if (choice.errors(cases, kernel, called[at]) <= allowance).all():
            yield choice


def _simplest_first(pools: Sequence[Sequence[Expression]]) -> list[tuple[Expression, ...]]:
    """Combinations, with each pool cut to its first few if there would be too many."""
    each = max(int(MOST_CHOICES ** (1 / max(len(pools), 1))), 2)
    places = itertools.product(*(range(min(len(pool), each)) for pool in pools))
    ordered = sorted(itertools.islice(places, MOST_CHOICES), key=sum)
    return [tuple(pool[at] for pool, at in zip(pools, chosen, strict=True)) for chosen in ordered]
