"""Scalar values, each with a number that stands for it.

Every unknown gets a large arbitrary number, and integer arithmetic is carried out on those. Two
addresses are then the same polynomial when their numbers are equal, and a constant distance apart
when the difference is small.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

#: A number of this size or more has an unknown in it.
SYMBOLIC = 1 << 32
#: The level of what no loop of the nest changes.
OUTSIDE = -1
_LIMIT = 1 << 255


@dataclass(eq=False, repr=False, slots=True)
class Term:
    """An operation, or a "constant", "unknown", "slot" (of the stack), "load", "merge" or "phi".

    A phi is `args[0]` in its loop's first iteration and `following` in the next. A merge joins
    branches, the likeliest first. An "address" is `detail[0]` plus its arguments, scaled by the
    rest of `detail`.
    """

    op: str
    kind: str  # "int", "float", "pointer", or "bytes" for part of a memcpy
    args: tuple[Term, ...]
    number: int
    level: int  # the innermost loop in which it changes; loops are numbered as they open
    index: int  # its arguments come earlier
    count: int  # how often it ran
    detail: tuple[int, ...] = ()  # of a load, its size
    array: Term | None = None  # what a pointer points into
    following: Term | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Store:
    address: Term
    value: Term
    size: int
    count: int


@dataclass(eq=False)
class Loop:
    """One cycle of the nest, with what happens in its own blocks."""

    level: int
    cycle: int  # its index in `al.loops(run)`
    parent: Loop | None
    kind: str  # as `Kernel.kind`
    iterations: int
    trips: float
    phis: list[Term] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    tests: list[Term] = field(default_factory=list)  # what its branches ask
    exits: list[Term] = field(default_factory=list)  # those tests that can end it
    calls: list[Term] = field(default_factory=list)  # of code that is not traced
    switches: int = 0  # how often one ran

    @property
    def chain(self) -> list[Loop]:
        """Itself and the loops around it, innermost first."""
        chain = [self]
        while chain[-1].parent:
            chain.append(chain[-1].parent)
        return chain


def arbitrary(*seeds: int) -> int:
    """A large number that depends on nothing but the seeds."""
    return hash(seeds) % (1 << 48) + (1 << 48)


def calculate(op: str, detail: Sequence[int], numbers: Sequence[int]) -> int | None:
    """The number of an integer operation, if it is a polynomial in its arguments."""
    if op == "address":
        return detail[0] + sum(map(int.__mul__, detail[1:], numbers))
    if op == "add":
        return numbers[0] + numbers[1]
    if op == "sub":
        return numbers[0] - numbers[1]
    if op == "mul":
        return (math.prod(numbers) + _LIMIT) % (2 * _LIMIT) - _LIMIT
    if op == "shl" and 0 <= numbers[1] < 64:
        return numbers[0] << numbers[1]
    if op == "shr" and 0 <= numbers[1] <= 32 and numbers[0] % (1 << 32) == 0:
        return numbers[0] >> numbers[1]  # Shifting up and down again extends the sign.
    return None


class Terms:
    """Makes terms, and gives the same one for the same operation on the same values."""

    def __init__(self) -> None:
        self.all: list[Term] = []
        self.count = 0  # of the block that is being read
        self._known: dict[tuple[object, ...], Term] = {}
        self._ops: dict[str, int] = {}

    def new(self, op: str, kind: str, args: tuple[Term, ...] = (), level: int = OUTSIDE) -> Term:
        """A term that equals no other."""
        index = len(self.all)
        term = Term(op, kind, args, arbitrary(index), level, index, self.count)
        if kind in ("pointer", "bytes"):
            term.array = term
            for arg in args if op != "call" else ():
                if arg.array:
                    term.array = arg.array
                    break
        self.all.append(term)
        return term

    def constant(self, kind: str, number: int) -> Term:
        key = (kind, number)
        if key not in self._known:
            self._known[key] = self.new("constant", kind)
            self._known[key].number = number
        return self._known[key]

    def make(
        self, op: str, kind: str, *args: Term, detail: tuple[int, ...] = (), variety: str = ""
    ) -> Term:
        """`variety` tells apart what `op` lumps together, such as a sine and a cosine."""
        numbers = [arg.number for arg in args]
        number = None if kind == "float" else calculate(op, detail, numbers)
        if number is None:
            number = arbitrary(self._ops.setdefault(op + variety, len(self._ops)), *numbers)
        key = (op, kind, number)
        if key not in self._known:
            term = self._known[key] = self.new(op, kind, args, max([arg.level for arg in args]))
            term.number, term.detail = number, detail
            # A pointer may be stepped as an integer.
            if op == "add" or (op == "sub" and not args[1].array):
                term.array = args[0].array or args[1].array
        return self._known[key]

    def offset(self, address: Term, offset: int) -> Term:
        return self.make("address", "pointer", address, detail=(offset, 1)) if offset else address

    def load(self, address: Term, kind: str, size: int) -> Term:
        term = self.make("load", kind, address, detail=(size,))
        if term.array and term.array is address.array:
            # The rows that a table of pointers leads to are one array.
            rows = address.level > OUTSIDE and address.array is not address
            term.array = self.make("rows", "int", term.array) if rows else term
        return term
