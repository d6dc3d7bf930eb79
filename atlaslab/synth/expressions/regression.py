"""Long sums, such as stencils and polynomials, by greedy sparse regression."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement
from math import comb
from operator import mul

import numpy as np

from atlaslab.synth.expressions.bank import Features
from atlaslab.synth.expressions.constants import fit, multiples, row_weights, weighted_sum
from atlaslab.synth.journal import Journal
from atlaslab.synth.terms import ONE, Term, apply

HIGHEST_DEGREE = 9


def monomials(base: Features, degree: int, most: int) -> Features:
    """The products of up to `degree` rows, from as many of the first rows as `most` allows."""
    parts = [base]
    for power in range(2, degree + 1):
        count = max(n for n in range(len(base) + 1) if comb(n + power - 1, power) <= most)
        picks = np.array(list(combinations_with_replacement(range(count), power)), int)
        parts.append(_products(base, picks.reshape(-1, power)))
    return Features.join(parts).distinct()


def _products(base: Features, picks: np.ndarray) -> Features:
    with np.errstate(all="ignore"):
        values = reduce(mul, (base.values[column] for column in picks.T))
    costs = base.costs[picks].sum(axis=1) + picks.shape[1] - 1

    def term(index: int) -> Term:
        return reduce(mul, map(base.term, picks[index]))

    return Features(values, costs, base.real[picks].any(axis=1), term)


def polynomials(
    base: Features, target: np.ndarray, noise: float, whole: bool, most: int, journal: Journal
) -> Iterator[list[Term]]:
    """Polynomials in the rows of `base` that give `target`, by rising degree."""
    base = base.take(np.flatnonzero(np.isfinite(base.values).all(axis=1))).distinct()
    main = base.take(np.flatnonzero(base.costs == 1))
    for rows, degree in [
        (main, 1),
        (base, 1),
        (main, 2),
        (base, 2),
        (main, 3),
        (base, 3),
        (main, 4),
    ]:
        if len(rows) and (rows is main or len(base) > len(main)):
            yield list(pursue(monomials(rows, degree, most), target, noise, whole, journal))
    if 0 < len(main) <= 2:
        yield list(pursue(monomials(main, HIGHEST_DEGREE, most), target, noise, whole, journal))


def ratios(
    base: Features, target: np.ndarray, noise: float, most: int, journal: Journal
) -> Iterator[list[Term]]:
    """If t = P / (h + Q), then t h = P - t Q, which is a sum like any other."""
    base = base.take(np.flatnonzero(np.isfinite(base.values).all(axis=1))).distinct()
    if not 0 < len(base) <= 10:
        return
    above, below = monomials(base, 3 if len(base) <= 6 else 2, most), monomials(base, 2, most)
    for lead in (-1, *range(min(len(base), 5))):
        h, first = (1, ONE) if lead < 0 else (base.values[lead], base.term(lead))
        others = below.take(np.flatnonzero(np.ptp(below.values / h, axis=1) > 0))
        both = Features.join([above, replace(others, values=-others.values * target)])
        if rows := _choose_rows(both, target * h, noise, journal):
            upper, terms = sum(row < len(above) for row in rows), [*map(both.term, rows)]
            yield [
                apply(
                    "div",
                    weighted_sum(
                        [sign * f for f in (*each[:upper], each[-1])], [*terms[:upper], ONE]
                    ),
                    weighted_sum([sign * f for f in (1, *each[upper:-1])], [first, *terms[upper:]]),
                )
                for each in multiples(both.values[rows], target * h, noise, False)
                for sign in [-1 if lead < 0 and sum(each[upper:-1]) < 0 else 1]
            ]


def pursue(
    features: Features, target: np.ndarray, noise: float, whole: bool, journal: Journal
) -> Iterator[Term]:
    if rows := _choose_rows(features, target, noise, journal):
        yield from fit([*map(features.term, rows)], features.values[rows], target, noise, whole)


def _choose_rows(
    features: Features, target: np.ndarray, noise: float, journal: Journal
) -> list[int]:
    """Add the row that explains most of what is left, until nothing is."""
    weights = row_weights(target)
    with np.errstate(all="ignore"):
        rest = np.vstack([np.ones(len(target)), features.values]) * weights
        rest = np.nan_to_num(rest / np.linalg.norm(rest, axis=1, keepdims=True), posinf=0, neginf=0)
    journal.expressions += len(features)
    left, chosen = target * weights, list[int]()
    norms = np.einsum("ij,ij->i", rest, rest)
    favour = 1 - 1e-3 * np.append(0, features.costs)
    small = len(features) < len(target) / 2
    basis = np.empty((0, len(target)))
    while len(chosen) < (len(rest) if small else min(len(target) // 4, 36)):
        journal.check()
        gain = favour * (rest @ left) ** 2 / np.where(norms > 1e-12, norms, np.inf)
        best = int(np.argmax(gain)) if chosen else 0
        if chosen and not gain[best] > (0 if small else 0.05) * (left @ left):
            break
        direction = rest[best] - (basis @ rest[best]) @ basis
        direction -= (basis @ direction) @ basis
        direction /= np.linalg.norm(direction)
        basis = np.vstack([basis, direction])
        norms -= (rest @ direction) ** 2
        left = left - direction * (direction @ left)
        chosen.append(best)
        if np.sqrt(np.mean(left**2)) <= 30 * noise:
            return sorted(index - 1 for index in chosen[1:])
    return []
