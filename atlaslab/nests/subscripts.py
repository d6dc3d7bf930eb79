"""Making subscripts affine: a[i * n + j] becomes a[i][j], given that 0 <= j < n."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import islpy as isl

from atlaslab.nests import sets
from atlaslab.nests.expressions import Expr
from atlaslab.nests.index import Index, Product, apply, names_in, total
from atlaslab.nests.model import NotAffine, Reference, Statement, between
from atlaslab.nests.reading import Reader

# A smaller constant stride is likelier to be interleaving than the length of a row.
LEAST_ROW = 16
# Sizes at which a guess about the rows must hold, to be worth its check.
LARGE = 64

Use = tuple[Statement, Reference]


def make_affine(reader: Reader) -> None:
    """Rewrite the reader's statements, and add what that relies on to its assumptions."""
    changes: dict[tuple[Statement, Expr], Expr] = {}
    for name in list(reader.arrays):
        uses = [(s, r) for s in reader.statements for r in s.references if r.access.array == name]
        if not uses:
            del reader.arrays[name]
            continue
        if len({len(use.access.subscripts) for _, use in uses}) > 1:
            raise NotAffine(f"`{name}` is used with different numbers of subscripts")
        for (statement, use), found in zip(uses, _subscripts(reader, name, uses), strict=True):
            if (
                changes.setdefault(
                    (statement, use.access), new := replace(use.access, subscripts=found)
                )
                != new
            ):
                raise NotAffine(f"`{use.access}` does not stay within one row of `{name}`")
    reader.statements = [
        statement.rewritten({old: new for (s, old), new in changes.items() if s is statement}.get)
        for statement in reader.statements
    ]


def _subscripts(reader: Reader, name: str, uses: Sequence[Use]) -> list[tuple[Index, ...]]:
    array = reader.arrays[name]
    written = [use.access.subscripts for _, use in uses]
    lengths = reader.lengths.get(name, {})
    if len(written[0]) == 1 and not array.local:
        for constants in (True, False) if array.written else (False,):
            with suppress(NotAffine):
                if (found := _as_rows(reader, name, uses, constants)) is not None:
                    return found
    affine = [_affine(reader, use, each) for use, each in zip(uses, written, strict=True)]
    for use, subscripts in zip(uses, affine, strict=True):
        for dim, length in lengths.items() if array.written else ():
            if dim < len(subscripts):
                reader.assumed &= _within(use[1], subscripts[dim], length)
    return affine


def _affine(reader: Reader, use: Use, subscripts: Sequence[Index]) -> tuple[Index, ...]:
    reader.counters = list(use[0].counters)
    try:
        return tuple(map(reader.affine, subscripts))
    except NotAffine:
        raise NotAffine(
            f"the subscript of `{use[1].access}`, in `{use[0].text}`, is neither affine nor made "
            "of rows and columns that stay in range"
        ) from None


def _as_rows(
    reader: Reader, name: str, uses: Sequence[Use], constants: bool
) -> list[tuple[Index, ...]] | None:
    strides = _strides(uses, constants)
    if len(strides) == 1:
        return None
    base = _base(uses)
    reader.counters = []
    lengths = [_length(reader, a, b) for a, b in itertools.pairwise(strides)]
    assumed = sets.given(*(apply(">=", reader.affine(stride), 0) for stride in strides))
    found = []
    for use in uses:
        rest, digits = use[1].access.subscripts[0] - base, []
        for stride in strides:
            digit, rest = _divide(rest, stride)
            digits.append(digit)
        subscripts = list(_affine(reader, use, digits))
        for dim in range(len(strides) - 1, 0, -1) if reader.arrays[name].written else ():
            exact = lengths[dim - 1] * strides[dim] == strides[dim - 1]
            assumed &= _borrow(use[1], subscripts, dim, lengths[dim - 1], exact)
        found.append(tuple(subscripts))
    reader.assumed &= assumed
    reader.arrays[name] = replace(reader.arrays[name], strides=tuple(strides), base=base)
    return found


def _strides(uses: Sequence[Use], constants: bool) -> list[Index]:
    """How far the counters move the subscript, greatest first, and last 1."""
    multiples: dict[Index, int] = {}
    every = [_steps(use.access.subscripts[0], statement.counters) for statement, use in uses]
    rows = [step for steps in every if len(steps) > 1 for step in steps]
    for steps in every:
        if len(steps) == 1 and any((steps[0] - row).constant in (1, -1) for row in rows):
            continue  # A diagonal, as in a[i * n + i], moves by a row and a column.
        for step in steps:
            if step.constant is not None and not (constants and abs(step.offset) >= LEAST_ROW):
                continue
            factor = math.gcd(*(count for _, count in step.terms))
            sign = 1 if _leading(step)[1] > 0 else -1
            unit = total((product, count // factor * sign) for product, count in step.terms)
            multiples[unit] = math.gcd(multiples.get(unit, 0), factor)
    strides = [unit * factor for unit, factor in multiples.items()]
    strides = [stride for stride in strides if stride.constant != 1]
    return [*sorted(strides, key=lambda stride: -len(_leading(stride)[0])), Index.of(1)]


def _steps(subscript: Index, counters: Sequence[str]) -> list[Index]:
    """What multiplies each counter, or each function of counters such as `t % 2`."""
    found: dict[Product, Index] = {}
    for product, count in subscript.terms:
        counting = tuple(factor for factor in product if not names_in(factor).isdisjoint(counters))
        rest = tuple(factor for factor in product if factor not in counting)
        if counting:
            found[counting] = found.get(counting, Index()) + total([(rest, count)])
    outermost_first = (p for name in counters for p in found if name in names_in(p[0]))
    return [found[product] for product in outermost_first]


def _base(uses: Sequence[Use]) -> Index:
    """What all the subscripts add that has nothing to do with the loops, such as an offset."""
    bounding = {name for s, _ in uses for name in (*s.counters, *sets.parameters(s.domain))}
    shared = set.intersection(*(set(use.access.subscripts[0].terms) for _, use in uses))
    return total(term for term in shared if term[0] and total([term]).names.isdisjoint(bounding))


def _leading(index: Index) -> tuple[Product, int]:
    return max(index.terms, key=lambda term: len(term[0]))


def _divide(index: Index, by: Index) -> tuple[Index, Index]:
    """Long division of polynomials: the quotient and the remainder."""
    (lead, factor), quotient = _leading(by), Index()
    for _ in range(64):
        fitting = (
            t for t in index.terms if not Counter(lead) - Counter(t[0]) and t[1] % factor == 0
        )
        if (term := max(fitting, key=lambda t: len(t[0]), default=None)) is None:
            break
        part = total([(tuple((Counter(term[0]) - Counter(lead)).elements()), term[1] // factor)])
        quotient, index = quotient + part, index - part * by
    return quotient, index


def _length(reader: Reader, outer: Index, inner: Index) -> Index:
    quotient, rest = _divide(outer, inner)
    return reader.quotient("/", outer, inner) if rest.terms else reader.affine(quotient)


def _within(use: Reference, subscript: Index, length: Index) -> isl.Set:
    """The sizes for which a subscript stays inside its dimension."""
    outside = use.domain.subtract(sets.where(use.counters, [between(0, subscript, length - 1)]))
    return outside.params().complement().coalesce()


def _borrow(
    use: Reference, subscripts: list[Index], dim: int, length: Index, exact: bool
) -> isl.Set:
    """Move whole rows between two subscripts until the inner is in range, as n - 1 - j needs."""
    names = {*sets.parameters(use.domain), *length.names}
    large = sets.given(*(apply(">=", name, LARGE) for name in names))
    for context in (large, sets.ALWAYS):
        for rows in (0, 1, -1, 2, -2) if exact else (0,):
            valid = _within(use, subscripts[dim] + length * rows, length)
            if use.domain.is_empty() or not (valid & context & use.domain.params()).is_empty():
                subscripts[dim] += length * rows
                subscripts[dim - 1] -= rows
                return valid
        if length.constant is not None:
            break
    raise NotAffine("a column leaves its row")
