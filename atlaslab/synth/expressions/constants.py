"""Fitting constants, and choosing the simplest that the data allow."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from atlaslab.synth.terms import ONE, ZERO, Term, apply, const, digits


def simplest(low: float, high: float) -> float:
    """The number with the fewest digits in a closed interval."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    return next(
        (near for digits in range(17) if low <= (near := float(f"{middle:.{digits}e}")) <= high),
        middle,
    )


def snap(value: float, doubt: float) -> Fraction | float:
    """A short decimal within `doubt` of `value`, or else a fraction too simple to be chance."""
    decimal = simplest(value - doubt, value + doubt)
    fraction = Fraction(value).limit_denominator(1024)
    if digits(decimal) > 4 and abs(fraction - value) <= doubt:
        return fraction if fraction.denominator**2 * doubt < 0.01 else decimal
    return decimal


def row_weights(target: np.ndarray) -> np.ndarray:
    """Rounding is relative, so large targets must not drown the small."""
    size = np.abs(target)
    return 1 / (size + (np.median(size[size > 0]) if size.any() else 1))


def fit(
    terms: Sequence[Term], values: np.ndarray, target: np.ndarray, noise: float, whole: bool
) -> Iterator[Term]:
    """Sums of multiples of `terms` and a constant that give `target` to within `noise`."""
    for factors in multiples(values, target, noise, whole):
        common = math.lcm(*(each.denominator for each in factors)) if whole else 1  # type: ignore[union-attr]
        total = weighted_sum([float(f * common) if whole else f for f in factors], [*terms, ONE])
        yield total if common == 1 else apply("quot", total, common)


def multiples(
    values: np.ndarray, target: np.ndarray, noise: float, whole: bool
) -> Iterator[list[Fraction | float]]:
    """The factor of each row, and last the constant."""
    weights = row_weights(target)
    columns, wanted = np.vstack([values, np.ones(len(target))]) * weights, target * weights
    scale = np.linalg.norm(columns, axis=1)
    kept = np.flatnonzero((scale > 0) & np.isfinite(scale))
    while len(kept):
        unit = columns[kept] / scale[kept, None]
        inverse = np.linalg.pinv(unit.T, 1e-13)
        solution = inverse @ wanted
        solution += inverse @ (wanted - solution @ unit)
        residual = math.sqrt(np.mean((solution @ unit - wanted) ** 2))
        if not residual <= 200 * noise:
            return
        doubt = 6 * max(residual, noise / 2) * np.linalg.norm(inverse, axis=1)
        idle = np.abs(solution) <= doubt
        if np.linalg.matrix_rank(unit) < len(kept):
            # Columns that say the same: drop the last that the others can stand in for.
            idle = (
                np.arange(len(kept))
                == np.flatnonzero(np.abs(np.linalg.svd(unit)[0][:, -1]) > 1e-6)[-1]
            )
        if not idle.any():
            break
        kept = kept[~idle]
    factors, doubts = np.zeros((2, len(columns)))
    if len(kept):
        factors[kept], doubts[kept] = solution / scale[kept], doubt / scale[kept]
    elif target.any():
        return
    if whole:
        fractions = [Fraction(factor).limit_denominator(64) for factor in factors]
        common = math.lcm(*(each.denominator for each in fractions))
        if common <= 256 and np.allclose(np.array(fractions, float), factors, rtol=1e-9, atol=1e-6):
            yield list(fractions)
        return
    for slack in (1, 0.05):
        yield [snap(factor, d * slack) for factor, d in zip(factors, doubts, strict=True)]


def weighted_sum(factors: Sequence[Fraction | float], terms: Sequence[Term]) -> Term:
    """Terms with factors of the same size share one multiplication."""
    groups: dict[tuple[Fraction | float, bool], list[tuple[bool, Term]]] = defaultdict(list)
    for factor, term in zip(factors, terms, strict=True):
        if factor:
            groups[max(factor, -factor), term == ONE].append((factor < 0, term))
    parts = []
    for (size, _), members in groups.items():
        negative = all(minus for minus, _ in members)
        inner = _signed_sum([(minus != negative, term) for minus, term in members])
        if isinstance(size, Fraction):
            parts.append((negative, apply("div", const(size.numerator) * inner, size.denominator)))
        else:
            parts.append((negative, const(size) * inner))
    return _signed_sum(parts)


def _signed_sum(parts: list[tuple[bool, Term]]) -> Term:
    total = ZERO
    for minus, term in sorted(parts, key=lambda part: part[0]):
        if minus and total == ZERO and term.op == "mul" and term.args[0].op == "const":
            total = const(-term.args[0].value) * term.args[1]
        elif not minus and term.op == "add" and term.args[1].op != "add":
            total = total + term.args[0] + term.args[1]
        else:
            total = total - term if minus else total + term
    return total


def rounded(terms: Sequence[Term], values: np.ndarray, target: np.ndarray) -> Iterator[Term]:
    """Integer targets that are a linear form rounded, as (3 * a + b + 2) / 4 is."""
    columns = np.vstack([values, np.ones(len(target))])
    if not np.isfinite(columns).all() or len(target) < 4 * len(columns):
        return
    inverse = np.linalg.pinv(columns.T)
    factors = inverse @ target
    if np.abs(factors @ columns - target).max() > 1.5:
        return
    doubt = (2.5 * np.linalg.norm(inverse, axis=1))[:-1]
    divisors = np.array([*range(1, 17), 32, 64, 100, 128, 255, 256, 1000, 1024, 4096, 32768, 65536])
    divisors = np.append(divisors, np.setdiff1d(np.arange(17, 128), divisors))
    scaled = divisors[:, None] * factors[:-1]
    near = (np.abs(scaled - np.round(scaled)) <= divisors[:, None] * doubt).all(axis=1)
    for divisor in divisors[near & ((divisors > 1) | (values % 1 != 0).any())][:40]:
        times = np.round(divisor * factors[:-1])
        total = times @ values
        below = np.ceil((target * divisor - total).max())
        offsets = dict.fromkeys((0, divisor // 2, divisor - 1, below, below + divisor - 1))
        for offset in offsets if divisor > 1 else (0, 0.5):
            exact = (total + offset) / divisor
            numerator = weighted_sum([*times, offset], [*terms, ONE])
            if (np.trunc(exact) == target).all():
                yield apply("quot", numerator, divisor)
            if (np.floor(exact) == target).all() and not divisor & (divisor - 1):
                yield apply("shr", numerator, math.log2(divisor))
