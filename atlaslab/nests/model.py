"""The affine model of a function: its statements, the points at which they run, its arrays."""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import islpy as isl

from atlaslab.errors import AtlasError
from atlaslab.nests import sets
from atlaslab.nests.expressions import Access, Counted, Expr, Name, Operation, rewrite
from atlaslab.nests.index import TESTS, Index, apply, total


class NotAffine(AtlasError):
    """The loops cannot be modelled, so no recipe applies. The message says why."""


class IllegalRecipe(AtlasError):
    """A recipe does not fit the nest, or would change its result."""


@dataclass(frozen=True)
class Array:
    """Memory that statements use. A scalar variable is a local array of no dimensions."""

    name: str
    element: str
    local: bool = False
    written: bool = False
    # Whether it is a table of pointers, as `double **` is.
    rows: bool = False
    # Whether nothing else can overlap it: a constant table, say.
    apart: bool = False
    # For a[i * n + j], which the model holds as a[i][j]: (n, 1), and what every subscript adds.
    strides: tuple[Index, ...] = ()
    base: Index = Index()  # noqa: RUF009
    # How many loops are around a local's declaration.
    depth: int = 0

    def as_written(self, access: Access) -> Access:
        if not self.strides:
            return access
        products = (a * b for a, b in zip(access.subscripts, self.strides, strict=True))
        flat = total(term for product in products for term in product.terms)
        return replace(access, subscripts=(flat + self.base,))


@dataclass(frozen=True)
class Reference:
    """An access, and the instances of its statement that may make it."""

    access: Access
    writes: bool
    domain: isl.Set
    counters: tuple[str, ...]
    # Whether it may be skipped for a reason that the domain does not hold.
    conditional: bool

    @functools.cached_property
    def elements(self) -> isl.Map:
        return sets.mapping(self.counters, self.access.subscripts).intersect_domain(self.domain)


@dataclass(frozen=True, eq=False)
class Statement:
    """`if (guard) target = value`, for each point of the domain."""

    name: str
    text: str
    counters: tuple[str, ...]
    # For each loop around it, 1 if it counts up and -1 if down.
    directions: tuple[int, ...]
    # Which loop it is in at each depth, and last its own place, numbered in the order written.
    position: tuple[int, ...]
    domain: isl.Set
    target: Access
    value: Expr
    guard: Expr | None = None

    @property
    def steps(self) -> tuple[Index, ...]:
        """The counters, with the sign that makes them grow as the loops run."""
        return tuple(Index.of(c) * d for c, d in zip(self.counters, self.directions, strict=True))

    @functools.cached_property
    def references(self) -> tuple[Reference, ...]:
        """The write, then the reads. A write that may be skipped counts as a read too."""
        guarded = self.guard is not None
        found = [Reference(self.target, True, self.domain, self.counters, guarded)]
        found += self._reads(self.value, guarded)
        if self.guard is not None:
            found += [*self._reads(self.guard, False), replace(found[0], writes=False)]
        return tuple(
            {(r.access, r.writes, r.conditional, str(r.domain)): r for r in found}.values()
        )

    @property
    def reads(self) -> tuple[Reference, ...]:
        return self.references[1:]

    @functools.cached_property
    def addend(self) -> Expr | None:
        """The `x` of `target += x` or `target -= x`, if this adds to a sum and only that."""
        value = self.value
        if not isinstance(value, Operation) or value.op not in ("+", "-") or len(value.args) != 2:
            return None
        first, second = value.args
        if value.op == "+" and second == self.target:
            first, second = second, first
        rest = [*self._reads(second, False), *self._reads(self.guard or second, False)]
        alone = all(read.access != self.target for read in rest)
        return second if first == self.target and alone else None

    def rewritten(self, change: Callable[[Expr], Expr | None]) -> "Statement":
        """With `rewrite` applied to each of its expressions."""
        target, guard = rewrite(self.target, change), self.guard and rewrite(self.guard, change)
        assert isinstance(target, Access)
        return replace(self, target=target, value=rewrite(self.value, change), guard=guard)

    def _reads(self, expr: Expr, conditional: bool) -> Iterator[Reference]:
        waiting = [(expr, self.domain, conditional)]
        while waiting:
            part, domain, skipped = waiting.pop()
            if isinstance(part, Access):
                yield Reference(part, False, domain, self.counters, skipped)
            elif isinstance(part, Operation) and part.op in ("?", "&&", "||"):
                test, *branches = part.args
                sides = [domain, domain]
                if (known := _affine_test(test)) is not None:
                    holds = sets.where(self.counters, [known])
                    sides = [domain.intersect(holds), domain.subtract(holds)]
                sides = sides[::-1] if part.op == "||" else sides
                chosen = [(arm, side, True) for arm, side in zip(branches, sides, strict=False)]
                waiting += [*reversed(chosen), (test, domain, skipped)]
            elif isinstance(part, Operation):
                waiting += [(arg, domain, skipped) for arg in reversed(part.args)]


def _affine_test(expr: Expr) -> Index | None:
    """The test as an index, where the reader found it to be one."""
    is_test = isinstance(expr, Counted) and expr.index.op and expr.index.op.kind in TESTS
    return expr.index if isinstance(expr, Counted) and is_test else None


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    declaration: str


@dataclass(frozen=True, eq=False)
class Model:
    parameters: tuple[Parameter, ...]
    statements: tuple[Statement, ...]
    arrays: Mapping[str, Array]
    # Sizes that are computed from the parameters before the loops start, as `n * m` is.
    derived: Mapping[str, Index | Name]
    # What the sizes must satisfy for the model to be true. It is checked at run time.
    assumed: isl.Set
    # The derived sizes that are read from memory, which must not be written.
    loaded: tuple[str, ...]
    # Every identifier in use.
    names: frozenset[str]

    @functools.cached_property
    def context(self) -> isl.Set:
        """The part of what is assumed that is simple enough to help."""
        simple = isl.Set.universe(self.assumed.get_space())
        for piece in sets.hull(self.assumed).get_basic_sets():
            for bound in piece.get_constraints():
                # The limits of the integer types would only show up in loops' bounds.
                if abs(bound.get_constant_val().to_python()) < 2**30:
                    simple = simple.add_constraint(bound)
        return simple

    def references(self, array: str) -> list[tuple[Statement, Reference]]:
        return [(s, r) for s in self.statements for r in s.references if r.access.array == array]


def unique(name: str, taken: Collection[str]) -> str:
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}{'_' * name[-1].isdigit()}{number}"
    return found


def identifiers(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d]\w*", text))


def between(low: Index | int, value: Index, high: Index | int) -> Index:
    return apply("&&", apply("<=", low, value), apply("<=", value, high))
