"""Polynomials in a kernel's parameters, which are what a model's arguments are bound to."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from atlaslab.synth.matching.probing import Values

Monomial = tuple[str, ...]


@dataclass(frozen=True)
class Expression:
    #: Each product of names, with its coefficient.
    terms: tuple[tuple[Monomial, float], ...]
    #: A name that the whole is divided by.
    over: str = ""

    def __call__(self, values: Values) -> float:
        total = sum(factor * math.prod(values[n] for n in names) for names, factor in self.terms)
        if self.over:
            return total / values[self.over] if values[self.over] else math.nan
        return total

    def __sub__(self, other: Expression) -> Expression:
        return Expression(self.terms + tuple((names, -factor) for names, factor in other.terms))

    def given(self, constants: Mapping[str, int]) -> Expression:
        """With numbers in place of some names."""
        terms = Counter[Monomial]()
        for names, factor in self.terms:
            left = tuple(name for name in names if name not in constants)
            terms[left] += factor * math.prod(constants.get(name, 1) for name in names)  # type: ignore[assignment]
        return Expression(tuple(term for term in terms.items() if term[1]), self.over)

    def renamed(self, names: Mapping[str, str]) -> Expression:
        terms = tuple((tuple(names.get(n, n) for n in each), factor) for each, factor in self.terms)
        return Expression(terms, names.get(self.over, self.over))

    def text(self, wide: str = "") -> str:
        """As C. With `wide`, anything more than a name or a number is computed in that type."""
        parts = []
        is_plain = len(self.terms) == 1 and self.terms[0][1] == 1 and len(self.terms[0][0]) == 1
        for names, factor in self.terms:
            factors = [*([repr(abs(factor))] * (abs(factor) != 1 or not names)), *names]
            if names and wide and (self.over or not is_plain):
                factors[-len(names)] = f"({wide}){names[0]}"
            parts.append(f"{'-' if factor < 0 else '+'} {' * '.join(factors)}")
        total = " ".join(parts).removeprefix("+ ") or "0"
        total = f"-{total[2:]}" if total.startswith("- ") else total
        return f"{total} / {f'({wide})' * bool(wide)}{self.over}" if self.over else total


def product(factor: float, *names: str) -> Expression:
    return Expression(((names, factor),) if factor else ())


def monomials(names: Sequence[str]) -> list[Monomial]:
    degree = 3 if len(names) <= 6 else 2 if len(names) <= 14 else 1
    return [
        each for power in range(degree + 1) for each in combinations_with_replacement(names, power)
    ]


def fit(names: Sequence[str], points: Sequence[Values], wanted: ArrayLike) -> Expression | None:
    """The polynomial with whole coefficients and fewest powers that gives exactly these values."""
    values = np.asarray(wanted, float)
    if not np.isfinite(values).all():
        return None
    every = monomials(names)
    for degree in range(len(every[-1]) + 1):
        basis = [each for each in every if len(each) <= degree]
        table = np.array(
            [[math.prod(p[name] for name in each) for each in basis] for p in points], float
        )
        scale = np.abs(table).max(axis=0) + 1
        factors = np.rint(np.linalg.lstsq(table / scale, values, rcond=None)[0] / scale)
        if np.array_equal(table @ factors, values):
            found = [
                (each, int(factor)) for each, factor in zip(basis, factors, strict=True) if factor
            ]
            return Expression(tuple(reversed(found)))
    return None
