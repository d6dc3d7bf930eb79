"""Integer expressions in a normal form: bounds, subscripts and conditions.

An index is a polynomial. What is not a sum or a product, such as a quotient or a comparison, is
an opaque factor of it. Equal polynomials compare equal, so `i + 1 - 1` is `i`.
"""

import functools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


_MEANING: dict[str, Callable[..., int]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "!": operator.not_,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "?": lambda a, b, c: b if a else c,
    "min": min,
    "max": max,
    "floor": operator.floordiv,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "<<": lambda a, b: a << b % 64,
    ">>": lambda a, b: a >> b % 64,
}
TESTS = frozenset({"<", "<=", ">", ">=", "==", "!=", "&&", "||", "!"})
MACROS = {
    "AL_MIN": "(a, b) ((a) < (b) ? (a) : (b))",
    "AL_MAX": "(a, b) ((a) > (b) ? (a) : (b))",
    "AL_FLOOR": "(a, b) ((a) < 0 ? -((-(a) + (b) - 1) / (b)) : (a) / (b))",
}


@dataclass(frozen=True)
class Op:
    """A factor that is not a name. `/` and `%` are C's, and `floor` divides rounding down."""

    kind: str
    args: tuple["Index", ...]


Factor = str | Op
Product = tuple[Factor, ...]


@dataclass(frozen=True)
class Index:
    terms: tuple[tuple[Product, int], ...] = ()

    @staticmethod
    def of(value: "int | Factor | Index") -> "Index":
        if isinstance(value, Index):
            return value
        if isinstance(value, int):
            return Index((((), int(value)),) if value else ())
        return Index((((value,), 1),))

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self.terms)

    def __add__(self, other: "Index | int | str") -> "Index":
        return total((*self.terms, *Index.of(other).terms))

    def __sub__(self, other: "Index | int | str") -> "Index":
        return self + Index.of(other) * -1

    def __mul__(self, other: "Index | int | str") -> "Index":
        return total((p + q, a * b) for p, a in self.terms for q, b in Index.of(other).terms)

    @functools.cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for p, _ in self.terms for factor in p for name in names_in(factor))

    @property
    def offset(self) -> int:
        return dict(self.terms).get((), 0)

    @property
    def constant(self) -> int | None:
        return None if any(product for product, _ in self.terms) else self.offset

    @property
    def op(self) -> Op | None:
        """The operation that this is, if it is one alone."""
        match self.terms:
            case [[[Op() as only], 1]]:
                return only
        return None

    def slope(self, name: str) -> int | None:
        """How much this grows when `name` grows by one, if that is a constant."""
        return (self.substitute({name: Index.of(name) + 1}) - self).constant

    def substitute(self, values: Mapping[str, "Index"]) -> "Index":
        if self.names.isdisjoint(values):
            return self

        def replaced(factor: Factor) -> Index:
            if isinstance(factor, str):
                return values[factor] if factor in values else Index.of(factor)
            return apply(factor.kind, *(arg.substitute(values) for arg in factor.args))

        products = (math.prod(map(replaced, p), start=Index.of(c)) for p, c in self.terms)
        return total(term for product in products for term in product.terms)

    def evaluate(self, values: Mapping[str, int]) -> int:
        return self.substitute({name: Index.of(values[name]) for name in self.names}).offset

    def __str__(self) -> str:
        """As C."""
        return _c(self.op) if self.op else self._sum(_c_factor)

    def isl(self, counters: Collection[str] = ()) -> str:
        """As isl reads it. Names get prefixes, which keep them clear of isl's keywords."""

        def factor(each: Factor) -> str:
            if isinstance(each, str):
                return f"{'c' if each in counters else 'p'}_{each}"
            return _isl(each.kind, [arg.isl(counters) for arg in each.args])

        return self._sum(factor)

    def isl_test(self, counters: Collection[str] = ()) -> str:
        if self.op is None or self.op.kind not in TESTS:
            return f"({self.isl(counters)} != 0)"
        if self.op.kind == "!":
            return f"(not {self.op.args[0].isl_test(counters)})"
        logical = {"&&": "and", "||": "or"}.get(self.op.kind)
        a, b = (arg.isl_test(counters) if logical else arg.isl(counters) for arg in self.op.args)
        return f"({a} {logical or self.op.kind.replace('==', '=')} {b})"

    def _sum(self, show: Callable[[Factor], str]) -> str:
        text = ""
        for product, count in sorted(self.terms, key=lambda term: (not term[0], term[1] < 0)):
            factors = [str(abs(count))] * (abs(count) != 1 or not product)
            sign = (" - " if count < 0 else " + ") if text else "-" * (count < 0)
            text += sign + " * ".join([*factors, *map(show, product)])
        return text or "0"


def total(terms: Iterable[tuple[Product, int]]) -> Index:
    sums: dict[Product, int] = defaultdict(int)
    for product, count in terms:
        sums[tuple(sorted(product, key=str))] += count
    kept = [(product, count) for product, count in sums.items() if count]
    return Index(tuple(sorted(kept, key=lambda term: [*map(str, term[0])])))


@functools.lru_cache(8192)
def apply(kind: str, *operands: Index | int | str) -> Index:
    args = tuple(map(Index.of, operands))
    if all(arg.constant is not None for arg in args):
        return Index.of(_MEANING[kind](*(arg.offset for arg in args)))
    if kind in ("floor", "/") and args[1].constant == 1:
        return args[0]
    return Index.of(Op(kind, args))


def round_down(index: Index, step: int) -> Index:
    return apply("floor", index, step) * step


def names_in(factor: Factor) -> frozenset[str]:
    if isinstance(factor, str):
        return frozenset([factor])
    return frozenset().union(*(arg.names for arg in factor.args))


def _c(op: Op) -> str:
    if op.kind in ("min", "max", "floor"):
        return f"AL_{op.kind.upper()}({op.args[0]}, {op.args[1]})"

    def operand(arg: Index) -> str:
        inner = arg.op.kind if arg.op else None
        if op.kind in ("&&", "||"):
            bare = inner == op.kind or inner not in ("&&", "||", "?")
        elif op.kind in TESTS - {"!"}:
            bare = inner not in TESTS | {"?"}
        else:
            bare = str(arg).replace("_", "").isalnum()
        return str(arg) if bare else f"({arg})"

    args = [operand(arg) for arg in op.args]
    if op.kind == "?":
        return "{} ? {} : {}".format(*args)
    return f"!{args[0]}" if op.kind == "!" else f" {op.kind} ".join(args)


def _c_factor(factor: Factor) -> str:
    if isinstance(factor, str):
        return factor
    return _c(factor) if factor.kind in ("min", "max", "floor") else f"({_c(factor)})"


def _isl(kind: str, args: list[str]) -> str:
    a, b = args
    if kind in ("min", "max"):
        return f"{kind}({a}, {b})"
    if kind == "floor":
        return f"floor(({a})/{b})"
    truncated = f"max(floor(({a})/{b}), min(ceil(({a})/{b}), 0))"
    return truncated if kind == "/" else f"({a} - {b} * {truncated})"
