"""Meeting in the middle: the target as a formula in up to three expressions of a bank.

If t = a f + b g + c, then f and g are parallel once t and the constant are projected out. So
a few random projections, sorted, show all such pairs among M expressions in M log M steps.
The same holds for products after taking logarithms, and for t seen through a simple function.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from atlaslab.synth.expressions.bank import Features, build
from atlaslab.synth.expressions.constants import fit, rounded, row_weights
from atlaslab.synth.journal import Journal
from atlaslab.synth.operations import OPERATIONS
from atlaslab.synth.terms import ONE, Term, apply, const

MOST_HITS = 6
_DIRECTIONS = np.random.default_rng(0).normal(size=(2048, 4))

Wrap = Callable[[Term], Term]


@dataclass(frozen=True, eq=False)
class Closer:
    bank: Features
    target: np.ndarray
    noise: float  # relative, in the target
    whole: bool
    journal: Journal

    def waves(self, helpers: int) -> Iterator[list[Term]]:
        """Candidates, simpler forms first. `helpers` cheap expressions may be a third part."""
        bank, target = self.bank, self.target
        with np.errstate(all="ignore"):
            equal = np.abs(bank.values - target) <= 300 * self.noise / row_weights(target)
            direct = [bank.term(i) for i in np.flatnonzero(equal.all(axis=1))[:MOST_HITS]]
            usable = np.flatnonzero(np.isfinite(bank.values).all(axis=1))
            bank = bank if len(usable) == len(bank) else bank.take(usable)
            wave = [*direct, *fit([], np.empty((0, len(target))), target, self.noise, self.whole)]
            wave += self._sums(bank, target)
        yield wave
        varied = np.flatnonzero(np.ptp(bank.values[: 4 * helpers + 4], axis=1) > 0)[:helpers]
        with np.errstate(all="ignore"):
            wave = [
                *self._divided(bank, varied),
                *self._rounded(bank),
                *self._products(bank, varied[:8]),
            ]
            for changed, wrap in self._views(bank, varied):
                self.journal.check()
                if (
                    np.isfinite(changed).all()
                    and np.ptp(changed) > 1e3 * self.noise * np.abs(changed).max()
                ):
                    wave += map(wrap, self._sums(bank, changed))
            for helper in varied:
                self.journal.check()
                wave += self._sums(bank, target, [helper])
        yield wave

    def _sums(
        self, bank: Features, target: np.ndarray, known: list[int] | None = None
    ) -> list[Term]:
        known, found = known or [], list[Term]()
        for parts in spanning(
            bank.values, target, bank.values[known], row_weights(target), self.noise
        ):
            chosen = [*known, *parts]
            terms = [bank.term(index) for index in chosen]
            found += fit(terms, bank.values[chosen], target, self.noise, self.whole)
        return found

    def _views(self, bank: Features, helpers: np.ndarray) -> Iterator[tuple[np.ndarray, Wrap]]:
        """The target through invertible functions, each with the way back."""
        t = self.target
        for index in helpers:
            h, term = bank.values[index], bank.term(index)
            yield t / h, lambda e, term=term: build("mul", term, e)  # type: ignore[misc]
            if not self.whole:
                yield t * h, lambda e, term=term: apply("div", e, term)  # type: ignore[misc]
                yield h / t, lambda e, term=term: apply("div", term, e)  # type: ignore[misc]
                if (h / t > 0).all():
                    yield (h / t) ** 2, lambda e, term=term: apply("div", term, apply("sqrt", e))  # type: ignore[misc]
        if self.whole:
            return
        yield 1 / t, lambda e: apply("div", 1, e)
        yield np.exp(t), lambda e: apply("log", e)
        yield np.arctanh(t), lambda e: apply("tanh", e)
        if (t >= 0).all():
            yield t**2, lambda e: apply("sqrt", e)
            yield t**-2, lambda e: apply("div", 1, apply("sqrt", e))
            yield np.log(t), lambda e: apply("exp", e)
            yield np.log(1 / t - 1), lambda e: apply("div", 1, ONE + apply("exp", e))

    def _products(self, bank: Features, helpers: np.ndarray) -> Iterator[Term]:
        """c f^a g^b h^d, with powers that are halves."""
        rows = np.flatnonzero(np.abs(self.target) > 1e-30)
        if len(rows) < 12:
            return
        logs, wanted = np.log(np.abs(bank.values[:, rows])), np.log(np.abs(self.target[rows]))
        usable = np.isfinite(logs).all(axis=1)
        logs[~usable] = 0
        for known in ([], *([h] for h in helpers if usable[h])):
            for parts in spanning(logs, wanted, logs[known], np.ones(len(rows)), 4 * self.noise):
                chosen = [*known, *parts]
                columns = np.vstack([logs[chosen], np.ones(len(rows))]).T
                powers = np.round(np.linalg.lstsq(columns, wanted)[0][:-1], 3)
                powered = _power_product([bank.term(index) for index in chosen], powers)
                if powered and not (self.whole and (powers % 1 != 0).any() | (powers < 0).any()):
                    values = np.prod(bank.values[chosen] ** powers[:, None], axis=0)[None]
                    yield from fit([powered], values, self.target, self.noise, self.whole)

    def _divided(self, bank: Features, helpers: np.ndarray) -> Iterator[Term]:
        whole = np.flatnonzero(~bank.real)
        for op, by in product(("quot", "rem"), helpers[~bank.real[helpers]] if self.whole else ()):
            rows = whole
            for points in (slice(4), slice(None)):
                results = OPERATIONS[op](bank.values[rows, points], bank.values[by, points])
                rows = rows[(results == self.target[points]).all(axis=1)]
            yield from (apply(op, bank.term(row), bank.term(by)) for row in rows[:2])

    def _rounded(self, bank: Features) -> Iterator[Term]:
        if not self.whole or not np.ptp(self.target):
            return
        centred = bank.values[:4000] - bank.values[:4000].mean(axis=1, keepdims=True)
        fits = np.nan_to_num(np.abs(centred @ self.target) / np.linalg.norm(centred, axis=1))
        leaves = np.flatnonzero((bank.costs == 1) & (np.ptp(bank.values, axis=1) > 0))
        for chosen in (leaves, *np.argsort(-fits.round(6), kind="stable")[:3, None]):
            terms = [bank.term(int(index)) for index in chosen]
            for term in rounded(terms, bank.values[chosen], self.target):
                yield _in_reals(term) if bank.real[chosen].any() else term


def _in_reals(quotient: Term) -> Term:
    numerator, by = quotient.args
    op, by = ("trunc", by) if quotient.op == "quot" else ("floor", const(2**by.value))
    return apply(op, numerator if by == ONE else apply("div", numerator, by))


def _power_product(terms: list[Term], powers: np.ndarray) -> Term | None:
    if (np.abs(powers) > 4).any() or not powers.any():
        return None
    if (2 * powers % 1).any():
        return apply("pow", terms[0], powers[0]) if len(terms) == 1 else None
    sides = {1: ONE, -1: ONE}
    for term, power in zip(terms, powers, strict=True):
        for factor in [term] * int(abs(power)) + [apply("sqrt", term)] * bool(power % 1):
            sides[1 if power > 0 else -1] *= factor
    return sides[1] if sides[-1] == ONE else apply("div", sides[1], sides[-1])


def spanning(
    values: np.ndarray, target: np.ndarray, known: np.ndarray, weights: np.ndarray, noise: float
) -> list[tuple[int, ...]]:
    """Single rows, and pairs, that span `target` with the help of a constant and `known`."""
    if len(target) < len(known) + 6 or not len(values):
        return []
    basis, sizes = np.linalg.qr((np.vstack([np.ones(len(target)), known, target]) * weights).T)
    if not abs(sizes[-1, -1]) > 100 * noise:
        return [()] if len(known) else []
    across = _DIRECTIONS[: len(target)] - basis @ (basis.T @ _DIRECTIONS[: len(target)])
    across /= np.linalg.norm(across, axis=0)
    seen = values @ (np.column_stack([across, basis[:, -1], basis[:, 0]]) * weights[:, None])
    off, along = np.sqrt(np.einsum("ij,ij->i", seen[:, :4], seen[:, :4])), seen[:, 4]
    tolerance = max(500 * noise / abs(sizes[-1, -1]), 1e-9)
    varies = off + np.abs(along) > 1e-10 * np.abs(seen[:, 5])
    single = varies & (off <= tolerance * np.abs(along))
    hits: list[tuple[int, ...]] = [(index,) for index in np.flatnonzero(single)[:MOST_HITS]]
    rest = np.flatnonzero(varies & ~single & (off > 0) & np.isfinite(off))
    lines = seen[rest, :5] / np.copysign(off[rest], seen[rest, 0])[:, None]
    order = np.argsort(lines[:, 1])
    rest, lines = rest[order], lines[order]
    pairs = set()
    for gap in (1, 2, 5):
        near = np.flatnonzero(lines[gap:, 1] - lines[:-gap, 1] < tolerance)
        apart = np.abs(lines[near + gap] - lines[near])
        # Two rows that are parallel before the target is projected out are only the same thing.
        news = apart[:, 4] > 100 * tolerance * (1 + np.abs(lines[near, 4]))
        near = near[(apart[:, :4].max(axis=1, initial=0) < tolerance) & news]
        for at in near[np.argsort(np.minimum(rest[near], rest[near + gap]))][:MOST_HITS]:
            pairs.add(_cheapest_pair(rest, lines, at, tolerance))
    return hits + sorted(pairs, key=max)[:MOST_HITS]


def _cheapest_pair(
    rows: np.ndarray, lines: np.ndarray, at: int, tolerance: float
) -> tuple[int, ...]:
    around = np.arange(max(0, at - 200), min(len(rows), at + 200))
    around = around[np.abs(lines[around, :4] - lines[at, :4]).max(axis=1) < tolerance]
    around = around[np.argsort(rows[around])]
    lean = lines[around, 4]
    other = np.argmax(np.abs(lean - lean[0]) > 50 * tolerance * (1 + abs(lean[0])))
    return int(rows[around[0]]), int(rows[around[other]])
