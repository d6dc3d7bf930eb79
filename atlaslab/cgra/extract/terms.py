"""Scalar values and the operations that make them, shared and simplified as they are built."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from atlaslab.cgra import alu
from atlaslab.ir import Location
from atlaslab.ir.operation import Operation
from atlaslab.ir.types import POINTER, Type, integer

BOOL = integer(1)
_INVERSE = {"eq": "ne", "lt": "ge", "le": "gt", "ne": "eq", "ge": "lt", "gt": "le"}


@dataclass(eq=False, repr=False)
class Term:
    """An operation, or a "constant", an "input" from the host, "scratch" memory, or a "phi".

    A phi is `args[0]` in the first iteration, and the `following` of the one before after that.
    """

    op: str
    type: Type
    args: tuple[Term, ...] = ()
    #: A constant's bits, an input's (name, offset), or what `alu.unit` takes.
    detail: Any = None
    flags: frozenset[str] = frozenset()
    #: Whether the host knows it before the array starts, so that it is part of the configuration.
    fixed: bool = False
    label: str = ""
    location: Location | None = None
    following: Term | None = None
    #: For an input, how the host came by it. This serves only to tell addresses apart.
    definition: Term | None = None
    #: For a load or a store, the instruction, whose metadata may tell it from others.
    access: Operation | None = None

    @property
    def number(self) -> int | None:
        """A constant's value, signed."""
        return alu.signed(self.detail, self.type.bits) if self.op == "constant" else None


#: The scalars of an LLVM value: one, or several for a vector or a struct.
Lanes = tuple[Term, ...]
#: Tests that must all hold.
Condition = tuple[Term, ...]


class Terms:
    """Makes terms, each after its arguments.

    With `hoist`, what depends only on inputs is left to the host, as befits a loop.
    """

    def __init__(self, hoist: bool) -> None:
        self.hoist = hoist
        self.all: list[Term] = []
        self.location: Location | None = None
        self._known: dict[tuple[Any, ...], Term] = {}
        self._opposite: dict[Term, Term] = {}

    def new(self, op: str, type_: Type, args: Sequence[Term] = (), **fields: Any) -> Term:
        """A term that is never merged with another."""
        self.all.append(Term(op, type_, tuple(args), location=self.location, **fields))
        return self.all[-1]

    def leaf(self, op: str, type_: Type, detail: Any, **fields: Any) -> Term:
        key = (op, type_, detail)
        if key not in self._known:
            self._known[key] = self.new(op, type_, detail=detail, fixed=True, **fields)
        return self._known[key]

    def constant(self, type_: Type, bits: int) -> Term:
        return self.leaf("constant", type_, bits & (1 << type_.bits) - 1)

    def make(
        self, op: str, type_: Type, *args: Term, detail: Any = None, flags: Iterable[str] = ()
    ) -> Term:
        """An operation with no effect but its result."""
        flags = frozenset(flags)
        if all(arg.op == "constant" for arg in args):
            compute = alu.unit(op, type_, tuple(arg.type for arg in args), detail)
            return self.constant(type_, compute(*(arg.detail for arg in args)))
        if op == "add" and (step := args[1].number) is not None:
            # Otherwise the counter of an unrolled loop would be a long recurrence.
            inner = args[0]
            if inner.op == "add" and (earlier := inner.args[1].number) is not None:
                total = self.constant(type_, earlier + step)
                exact = (
                    total.number == earlier + step and min(earlier, step) * max(earlier, step) > 0
                )
                args, flags = (inner.args[0], total), flags & inner.flags if exact else frozenset()
            if args[1].number == 0:
                return args[0]
        key = (op, type_, args, detail, flags)
        if key not in self._known:
            fixed = self.hoist and all(arg.fixed for arg in args)
            self._known[key] = self.new(op, type_, args, detail=detail, flags=flags, fixed=fixed)
        return self._known[key]

    def address(self, base: Term, offset: int, indices: Sequence[tuple[Term, int]] = ()) -> Term:
        """`base + offset + sum(index * scale)`, in as few steps on the array as may be."""
        offset += sum((index.number or 0) * scale for index, scale in indices)
        pending = sorted((p for p in indices if p[0].number is None), key=lambda p: not p[0].fixed)
        if not pending and base.op == "getelementptr" and len(base.args) == 1:
            base, offset = base.args[0], offset + base.detail[0]
        while pending or offset:
            # A tile takes three operands. What the host can add up is kept apart from the rest.
            count = 1 if pending and base.fixed and pending[0][0].fixed else 2
            taken, pending = pending[:count], pending[count:]
            detail = (offset, tuple(scale for _, scale in taken))
            label = base.label
            base = self.make("getelementptr", POINTER, base, *(i for i, _ in taken), detail=detail)
            base.label, offset = base.label or label, 0
        return base

    def latch(self, value: Term, label: str, *predicates: Term) -> Term:
        """A result for the host, which needs no node if the host knows it already."""
        if value.fixed:
            return value
        return self.new("liveout", value.type, [value, *predicates], label=label)

    def negation(self, test: Term) -> Term:
        if test not in self._opposite:
            if test.op == "icmp":
                inverse = test.detail[:-2] + _INVERSE[test.detail[-2:]]
                other = self.make("icmp", BOOL, *test.args, detail=inverse)
            elif test.op == "fcmp":
                inverse = alu.FLOAT_TESTS[15 - alu.FLOAT_TESTS.index(test.detail)]
                other = self.make("fcmp", BOOL, *test.args, detail=inverse)
            else:
                other = self.make("xor", BOOL, test, self.constant(BOOL, 1))
            other.label = other.label or (test.label and f"not {test.label}")
            self._opposite[test], self._opposite[other] = other, test
        return self._opposite[test]

    def all_of(self, tests: Iterable[Term]) -> Term:
        return self._joined("and", 1, tests)

    def any_of(self, tests: Iterable[Term]) -> Term:
        return self._joined("or", 0, tests)

    def _joined(self, op: str, neutral: int, tests: Iterable[Term]) -> Term:
        nothing, everything = self.constant(BOOL, neutral), self.constant(BOOL, 1 - neutral)
        kept = [test for test in dict.fromkeys(tests) if test is not nothing]
        if everything in kept:
            return everything
        return reduce(lambda a, b: self.make(op, BOOL, a, b), kept) if kept else nothing

    def select(self, test: Term, chosen: Term, other: Term) -> Term:
        if chosen is other or test.op == "constant":
            return chosen if test.detail else other
        if test.op == "xor" and self._opposite.get(test) is test.args[0]:
            test, chosen, other = test.args[0], other, chosen
        return self.make("select", chosen.type, test, chosen, other)

    def merge(self, arms: Sequence[tuple[Condition, Lanes]]) -> Lanes:
        """The value of the arm whose condition holds, given that just one does."""
        shared = set(arms[0][0]).intersection(*(condition for condition, _ in arms))
        groups: dict[Lanes, list[Condition]] = {}
        for condition, lanes in arms:
            groups.setdefault(lanes, []).append(tuple(t for t in condition if t not in shared))
        # The arm that is dearest to test for is what remains when the others fail.
        *tested, merged = sorted(groups, key=lambda lanes: sum(map(len, groups[lanes])))
        for lanes in reversed(tested):
            test = self.any_of(self.all_of(condition) for condition in groups[lanes])
            merged = tuple(self.select(test, a, b) for a, b in zip(lanes, merged, strict=True))
        return merged
