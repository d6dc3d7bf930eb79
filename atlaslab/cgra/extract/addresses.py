"""Addresses as linear forms, and the iterations in which two accesses can overlap."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from atlaslab.cgra import alu
from atlaslab.cgra.extract.terms import Term

#: How a term's bits are read. A "signed" or "unsigned" form is exact; a "wrapped" one holds
#: modulo the term's width.
Reading = Literal["wrapped", "signed", "unsigned"]
_READINGS: tuple[Reading, ...] = ("wrapped", "signed", "unsigned")
#: A coefficient for each unknown, which is ONE, ITERATION or a (term, reading).
Form = dict[object, int]
ONE, ITERATION = "one", "iteration"


class Overlap(NamedTuple):
    """The least distances at which two accesses can overlap, or None where they cannot.

    `forward` counts iterations from the first to the second, which follows it in the body, so it
    may be 0. `backward` counts from the second to the first.
    """

    forward: int | None
    backward: int | None
    certain: bool


MAYBE = Overlap(0, 1, False)


def _sum(*scaled: tuple[Form, int]) -> Form:
    total: Form = {}
    for form, scale in scaled:
        for unknown, coefficient in form.items():
            total[unknown] = total.get(unknown, 0) + coefficient * scale
    return {unknown: coefficient for unknown, coefficient in total.items() if coefficient}


class Addresses:
    def __init__(self, terms: Iterable[Term]) -> None:
        terms = list(terms)
        self._forms: dict[tuple[Term, Reading], Form] = {}
        self._steps: dict[tuple[Term, Reading], int] = {}
        # The first pass finds the phis that go up by a constant; the second makes use of them.
        self._measure(terms)
        for phi in (term for term in terms if term.following):
            for reading in _READINGS:
                assert phi.following
                after, before = self._forms[phi.following, reading], self._forms[phi, reading]
                step = _sum((after, 1), (before, -1))
                if step.keys() <= {ONE}:
                    self._steps[phi, reading] = step.get(ONE, 0)
        if self._steps:
            self._measure(terms)

    def _measure(self, terms: list[Term]) -> None:
        for term in terms:
            for reading in _READINGS:
                form = self._form(term, reading)
                self._forms[term, reading] = {(term, reading): 1} if form is None else form

    def _form(self, term: Term, reading: Reading) -> Form | None:
        op, args = term.op, term.args

        def of(index: int, read: Reading = reading) -> Form:
            return self._forms[args[index], read]

        if op == "constant":
            return {ONE: term.detail if reading == "unsigned" else term.number or 0}
        if term.definition:
            return self._forms[term.definition, reading]
        if (term, reading) in self._steps:
            return _sum((of(0), 1), ({ITERATION: 1}, self._steps[term, reading]))
        if op == "getelementptr" and reading == "wrapped":
            offset, scales = term.detail
            indices = [
                (of(at, "wrapped" if args[at].type.bits >= 64 else "signed"), scale)
                for at, scale in enumerate(scales, 1)
            ]
            return _sum((of(0), 1), ({ONE: offset}, 1), *indices)
        if op in ("sext", "zext"):
            if op == "sext" or "nneg" in term.flags:
                return None if (op, reading) == ("sext", "unsigned") else of(0, "signed")
            return of(0, "unsigned")
        if op == "or" and "disjoint" in term.flags:
            return _sum((of(0), 1), (of(1), 1))
        if reading != "wrapped" and ("nsw" if reading == "signed" else "nuw") not in term.flags:
            return None
        if op in ("add", "sub"):
            return _sum((of(0), 1), (of(1), 1 if op == "add" else -1))
        if op == "shl" and args[1].op == "constant" and args[1].detail < term.type.bits:
            return _sum((of(0), 1 << args[1].detail))
        if op == "mul":
            for factor, other in ((of(0), of(1)), (of(1), of(0))):
                if factor.keys() <= {ONE}:
                    return _sum((other, factor.get(ONE, 0)))
        return None

    def overlap(self, first: Term, second: Term) -> Overlap:
        """When two loads or stores touch a common byte."""
        one, other = (self._forms[access.args[0], "wrapped"] for access in (first, second))
        gap = _sum((other, 1), (one, -1))
        if not gap.keys() <= {ONE}:
            return MAYBE
        # They overlap at a distance of d iterations if low < stride * d < high.
        ahead, stride = alu.signed(gap.get(ONE, 0) % 2**64, 64), one.get(ITERATION, 0)
        low, high = -_size(second) - ahead, _size(first) - ahead
        together = low < 0 < high
        if any(isinstance(unknown, tuple) and not unknown[0].fixed for unknown in one):
            # The addresses move as one, but by steps that are not known.
            return Overlap(0 if together else 1, 1, False)
        if abs(stride) >= 1 << 31:
            return MAYBE
        if stride == 0:
            return Overlap(0, 1, True) if together else Overlap(None, None, True)
        if stride < 0:
            stride, low, high = -stride, -high, -low
        least, most = low // stride + 1, (high - 1) // stride
        forward, backward = max(least, 0), min(most, -1)
        return Overlap(
            forward if forward <= most else None, -backward if backward >= least else None, True
        )


def _size(access: Term) -> int:
    moved = access if access.op == "load" else access.args[1]
    return (moved.type.bits + 7) // 8
