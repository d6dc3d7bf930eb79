"""Conditions on loop variables, for the cells at an edge or in one part of an array."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from atlaslab.synth.evaluation import Points
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ONE, ZERO, Term, all_of, apply, const, var

MOST_CLAUSES = 6


def learn_guard(
    points: Points, holds: np.ndarray, fails: np.ndarray, extents: Sequence[str]
) -> Term | None:
    """A conjunction that is true wherever `holds` and false wherever `fails`."""
    if not fails.any():
        return ONE
    if not holds.any():
        return None
    clauses: list[tuple[Term, np.ndarray]] = []
    for left, right in _comparable(list(points.variables), extents):
        gap = points[left] - points[right]
        low, high, zero = gap[holds].min(), gap[holds].max(), (gap[holds] == 0).any()
        if zero and low <= gap[fails].min() and gap[fails].max() <= high:
            continue
        if abs(low) <= 16:
            clause = apply("lt", right, left) if low == 1 else apply("le", tidy(right + low), left)
            clauses.append((clause, gap >= low))
        if abs(high) <= 16:
            clause = (
                apply("le", left, right) if high == 0 else apply("lt", left, tidy(right + high + 1))
            )
            clauses.append((clause, gap <= high))
        if low == high and abs(low) <= 16:
            clauses.insert(0, (apply("eq", left, tidy(right + low)), gap == low))
        if not zero:
            clauses.append((apply("ne", left, right), gap != 0))
    chosen, left_over = list[Term](), fails.copy()
    while left_over.any():
        gains = [(left_over & ~true).sum() * 0.97**clause.size for clause, true in clauses]
        if len(chosen) == MOST_CLAUSES or not max(gains, default=0):
            return None
        clause, true = clauses[int(np.argmax(gains))]
        chosen.append(clause)
        left_over &= true
    return all_of(sorted(chosen, key=lambda clause: sorted(clause.free)))


def _comparable(variables: Sequence[str], extents: Sequence[str]) -> Iterator[tuple[Term, Term]]:
    vs, ps = [var(name) for name in variables], [var(name) for name in extents]
    for v in vs:
        yield from ((v, bound) for bound in (ZERO, *ps))
    yield from combinations(vs, 2)
    yield from ((p, ZERO) for p in ps)
    yield from combinations(ps, 2)
    for v in vs:
        yield from ((apply("rem", v, by), ZERO) for by in (const(2), const(3), *ps))
        yield from ((v, apply("quot", p, 2)) for p in ps)
        yield from ((v, p + q) for p, q in combinations(ps, 2))
        yield from ((v, p - q) for p, q in permutations(ps, 2))
    for v, w in permutations(vs, 2):
        yield from ((v, bound) for p in ps for bound in (w + p, p - w))
