"""Formulas for whole numbers that were observed: sizes, loop bounds and indices."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, combinations_with_replacement, permutations, product

import numpy as np

from atlaslab.synth.evaluation import Points
from atlaslab.synth.expressions.goal import Goal
from atlaslab.synth.expressions.solver import EFFORTS, Solver
from atlaslab.synth.expressions.vocabulary import Vocabulary
from atlaslab.synth.journal import Journal
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.signature import CType
from atlaslab.synth.terms import ZERO, Term, apply, var

LONG = CType("long", np.dtype(np.int64))


@cache
def bases(names: tuple[str, ...]) -> list[Term]:
    """What parameters add to an index or a bound, apart from a constant, simplest first."""
    ps = [var(name) for name in names]
    halves = [apply("quot", p, 2) for p in ps]
    found = [ZERO, *ps, *(ZERO - p for p in ps), *halves, *(ZERO - half for half in halves)]
    found += [p * times for p in ps for times in (2, -2, 3)]
    found += [p + q for p, q in combinations(ps, 2)] + [p - q for p, q in permutations(ps, 2)]
    found += [p * q for p, q in combinations_with_replacement(ps, 2)]
    found += [p * q - q for p, q in product(ps, ps)]
    if len(ps) <= 3:
        found += [each for h, q in product(halves, ps) for each in (h - q, q - h)]
    return found


def linear_formula(points: Points, values: np.ndarray, names: tuple[str, ...]) -> Term | None:
    """A base, plus loop variables, plus a constant; or the smaller or larger of two of those."""
    if not len(values):
        return None
    offsets, variables = bases(names), [var(name) for name in points.variables]
    slopes = sorted(product((0, 1, -1, 2), repeat=len(variables)), key=lambda s: sum(map(abs, s)))
    keep = np.random.default_rng(0).permutation(len(values))[:400]
    some, wanted = points.take(keep), values[keep]
    turned = np.array(slopes).reshape(len(slopes), -1) @ some.matrix(variables)
    rest = (wanted - turned[:, None] - some.matrix(offsets)).reshape(-1, len(wanted))

    def formula(index: int, constant: float) -> Term:
        slope, base = divmod(int(index), len(offsets))
        parts = (v * times for v, times in zip(variables, slopes[slope], strict=True))
        return tidy(sum(parts, offsets[base]) + constant)

    found = [
        formula(index, rest[index, 0]) for index in np.flatnonzero(np.ptp(rest, axis=1) == 0)[:1]
    ]
    for op, edge in (("max", rest.min(axis=1)), ("min", rest.max(axis=1))) if not found else ():
        touches = rest == edge[:, None]
        counts = touches.sum(axis=1) * (np.abs(edge) <= 16)
        for first in np.argsort(-counts, kind="stable")[:4]:
            others = np.flatnonzero(touches[:, ~touches[first]].all(axis=1) & (counts > 3))[:1]
            found += [apply(op, formula(first, edge[first]), formula(o, edge[o])) for o in others]
    found = [term for term in found if (points[term] == values).all()]
    return min(found, key=lambda term: term.size, default=None)


def any_formula(
    points: Points, values: np.ndarray, leaves: Sequence[Term], journal: Journal
) -> Term | None:
    """By the general search, which takes longer and knows products, quotients and remainders."""
    zeros = np.zeros(len(values))
    goal = Goal(points, values.astype(float), LONG, zeros, zeros)
    found = Solver(goal, Vocabulary(dict.fromkeys(leaves, 1)), EFFORTS[1], journal).closed()
    return tidy(found) if found and found.weight < 20 else None
