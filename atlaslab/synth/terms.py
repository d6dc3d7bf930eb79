"""The language of found programs: expressions, and rules that store them in loops."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

RESULT = "return"
# The loop variables of a rule, those of reductions, and a fold's running value. No C name clashes.
CELL_VARIABLES = ("#i", "#j", "#l")
RANGE_VARIABLES = ("#k", "#m")
RUNNING = "#acc"

COMPARISONS = ("lt", "le", "eq", "ne")
# A reduction's name is its variable, and its arguments are (start, stop, where, body, initial).
REDUCTIONS: tuple[str, ...] = (
    "sum",
    "product",
    "least",
    "most",
    "argmin",
    "argmax",
    "last",
    "fold",
    "fold_down",
)
# This one takes the element whose rank is its last argument.
REDUCTIONS += ("ranked",)
# "load" reads what an array held before the call, and "new" what the call leaves there.
READS = ("load", "new")


@dataclass(frozen=True, eq=False)
class Term:
    op: str
    args: tuple["Term", ...] = ()
    name: str = ""
    value: float = 0

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return self.op, self.args, self.name, self.value

    @cached_property
    def _hash(self) -> int:
        return hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Term) and self._hash == other._hash and self._key == other._key
        )

    @cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    @cached_property
    def weight(self) -> float:
        """How much there is to believe: reads count as one, and constants by their digits."""
        if self.op == "const":
            return 0.7 + 0.3 * digits(self.value)
        if self.op in READS:
            return 1 + 0.05 * self.size
        if self.op in REDUCTIONS:
            nested = 2 * (self.args[3].op in REDUCTIONS)
            return 1 + nested + self.args[3].weight + 0.1 * (self.size - self.args[3].size)
        return 1 + sum(arg.weight for arg in set(self.args)) + 0.2 * len(self.args[1:])

    @cached_property
    def free(self) -> frozenset[str]:
        """The scalars, arrays and loop variables that it reads."""
        inner = frozenset[str]().union(*(arg.free for arg in self.args))
        if self.op in REDUCTIONS:
            return inner - {self.name, RUNNING}
        return inner | {self.name} if self.name else inner

    def parts(self) -> Iterator["Term"]:
        pending = [self]
        while pending:
            yield (part := pending.pop())
            pending += reversed(part.args)

    def rewrite(self, change: Callable[["Term"], "Term | None"]) -> "Term":
        """Replace each outermost part for which `change` gives a term."""
        changed = change(self)
        if changed is not None:
            return changed
        return Term(self.op, tuple(arg.rewrite(change) for arg in self.args), self.name, self.value)

    def given(self, values: Mapping[str, "Term"]) -> "Term":
        """With terms in place of free variables."""
        return self.rewrite(
            lambda part: (
                part
                if part.free.isdisjoint(values)
                else values[part.name]
                if part.op == "var"
                else None
            )
        )

    def __add__(self, other: "Term | float") -> "Term":
        other = term(other)
        if other.op == "const" and self.op == "const":
            return const(self.value + other.value)
        if other.op == "const" and other.value < 0:
            return self - const(-other.value)
        return self if other == ZERO else other if self == ZERO else Term("add", (self, other))

    def __sub__(self, other: "Term | float") -> "Term":
        other = term(other)
        if other.op == "const" and (self.op == "const" or other.value <= 0):
            return self + const(-other.value)
        return Term("neg", (other,)) if self == ZERO else Term("sub", (self, other))

    def __mul__(self, other: "Term | float") -> "Term":
        other = term(other)
        if ZERO in (self, other):
            return ZERO
        return self if other == ONE else other if self == ONE else Term("mul", (self, other))


def digits(value: float) -> int:
    """How many significant ones it has."""
    return len(f"{abs(value):.14e}".partition("e")[0].replace(".", "").rstrip("0"))


def const(value: float) -> Term:
    whole = abs(value) < 2**63 and value == int(value)
    return Term("const", value=int(value) if whole else float(value))


def var(name: str) -> Term:
    return Term("var", name=name)


def term(given: Term | float) -> Term:
    return given if isinstance(given, Term) else const(given)


def apply(op: str, *args: Term | float) -> Term:
    return Term(op, tuple(map(term, args)))


def load(array: str, index: Term, op: str = "load") -> Term:
    return Term(op, (index,), array)


def select(condition: Term, then: Term, otherwise: Term) -> Term:
    return then if condition == ONE else Term("select", (condition, then, otherwise))


def all_of(conditions: Iterable[Term]) -> Term:
    return reduce(
        lambda a, b: b if a == ONE else a if b == ONE else apply("both", a, b), conditions, ONE
    )


ZERO, ONE, INFINITY = const(0), const(1), const(float("inf"))


class Loop(NamedTuple):
    variable: str
    start: Term
    stop: Term

    def reduce(self, op: str, body: Term, initial: Term, where: Term = ONE) -> Term:
        return Term(op, (self.start, self.stop, where, body, initial), self.variable)


@dataclass(frozen=True)
class Domain:
    """Some cells of an output: `output[index]` for each turn of the loops."""

    output: str
    loops: tuple[Loop, ...] = ()
    index: Term = ZERO

    @property
    def variables(self) -> list[str]:
        return [loop.variable for loop in self.loops]


@dataclass(frozen=True)
class Rule:
    domain: Domain
    value: Term
