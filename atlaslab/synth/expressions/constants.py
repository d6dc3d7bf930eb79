"""Fitting constants, and choosing the simplest that the data allow."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from atlaslab.synth.terms import ONE, ZERO, Term, apply, const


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
    if len(f"{abs(decimal):.15g}".strip("0.")) > 4 and abs(fraction - value) <= doubt:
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
    weights = row_weights(target)
    columns, wanted = np.vstack([values, np.ones(len(target))]) * weights, target * weights
    terms, scale = [*terms, ONE], np.linalg.norm(columns, axis=1)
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
            idle = np.arange(len(kept)) == np.flatnonzero(np.abs(np.linalg.svd(unit)[0][:, -1]) > 1e-6)[-1]
        if not idle.any():
            break
        kept = kept[~idle]
    if not len(kept):
        yield ZERO
        return
    factors, doubt, chosen = solution / scale[kept], doubt / scale[kept], [terms[k] for k in kept]
    if whole:
        fractions = [Fraction(factor).limit_denominator(64) for factor in factors]
        common = math.lcm(*(each.denominator for each in fractions))
        if common <= 256 and np.allclose(np.array(fractions, float), factors, rtol=1e-9, atol=1e-6):
            total = weighted_sum([float(each * common) for each in fractions], chosen)
            yield total if common == 1 else apply("quot", total, common)
        return
    for slack in (1, 0.05):
        yield weighted_sum([snap(f, d * slack) for f, d in zip(factors, doubt, strict=True)], chosen)


def weighted_sum(factors: Sequence[Fraction | float], terms: Sequence[Term]) -> Term:
    """Terms with factors of the same size share one multiplication."""
    groups: dict[tuple[Fraction | float, bool], list[tuple[bool, Term]]] = defaultdict(list)
    for factor, term in zip(factors, terms, strict=True):
        if factor:
            groups[abs(factor), term == ONE].append((factor < 0, term))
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
    divisors = np.array([*range(2, 130), 255, 256, 512, 1000, 1024, 4096, 32768, 65536])
    scaled = divisors[:, None] * factors[:-1]
    near = (np.abs(scaled - np.round(scaled)) <= divisors[:, None] * doubt).all(axis=1)
    for divisor in divisors[near][:40]:
        multiples = np.round(divisor * factors[:-1])
        total = multiples @ values
        below = np.ceil((target * divisor - total).max())
        offsets = dict.fromkeys((0, divisor // 2, divisor - 1, below, below + divisor - 1))
        for offset in offsets:
            exact = (total + offset) / divisor
            numerator = weighted_sum([*multiples, offset], [*terms, ONE])
            if (np.trunc(exact) == target).all():
                yield apply("quot", numerator, divisor)
            if (np.floor(exact) == target).all() and not divisor & (divisor - 1):
                yield apply("shr", numerator, math.log2(divisor))
