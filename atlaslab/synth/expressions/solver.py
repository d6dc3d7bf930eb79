"""The search for one expression: closed forms first, then several joined by conditions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from atlaslab.synth.expressions.arms import MOST_ARMS, arms_of, covers, gain
from atlaslab.synth.expressions.bank import Features, grow
from atlaslab.synth.expressions.closing import Closer
from atlaslab.synth.expressions.constants import rounded, simplest
from atlaslab.synth.expressions.decisions import Decider
from atlaslab.synth.expressions.goal import Goal
from atlaslab.synth.expressions.regression import polynomials, pursue, ratios
from atlaslab.synth.expressions.vocabulary import Vocabulary
from atlaslab.synth.journal import Journal
from atlaslab.synth.terms import COMPARISONS, Term, const

BANK_POINTS, REGRESSION_POINTS, BRANCH_POINTS, ARM_POINTS = 40, 320, 600, 24
HEAVY = 12
_KINKS = {"abs", "min", "max", "select", "quot", "xor", "and", "or", *COMPARISONS}


@dataclass(frozen=True)
class Effort:
    """How many of each thing one round of the search may try."""

    expressions: int
    bodies: int  # inside each reduction
    helpers: int
    monomials: int
    conditions: int
    tails: int
    weight: float  # of an expression with conditions, beyond that of earlier answers


EFFORTS = (
    Effort(600, 120, 6, 300, 300, 6, 28),
    Effort(6_000, 600, 16, 1_500, 1_500, 16, 45),
    Effort(50_000, 2_500, 40, 3_000, 5_000, 40, 70),
    Effort(300_000, 12_000, 100, 6_000, 12_000, 120, 100),
)


@dataclass(frozen=True, eq=False)
class Solver:
    goal: Goal
    vocabulary: Vocabulary
    effort: Effort
    journal: Journal
    # Told of each expression that was tried in full and is wrong, and where it is right.
    missed: Callable[[Term, np.ndarray], object] = lambda term, right: None
    _partial: dict[Term, None] = field(default_factory=dict)

    def solve(self, known: Sequence[Term] = ()) -> Term | None:
        """`known` are earlier answers, which may be right in most places."""
        return self.plainer(self.closed(known)) or self.piecewise(known)

    def plainer(self, closed: Term | None) -> Term | None:
        """0.505 * x + 0.495 * abs(x) is better said with a condition."""
        kinked = closed and any(part.op in _KINKS for part in closed.parts())
        if closed and kinked and closed.weight > 7 and not self.vocabulary.spans:
            other = self.piecewise(split=True)
            return other if other and other.weight < closed.weight + 1 else closed
        return closed

    def closed(self, known: Sequence[Term] = ()) -> Term | None:
        if not self.goal.usable.any():
            return self._best([*known, *self.vocabulary.leaves, const(np.nan)])
        heavy: list[Term] = []
        for turn, wave in enumerate(self._waves()):
            best = self._best([*wave, *known, *heavy])
            # The first wave can say a simple sum in a roundabout way.
            if best and (turn or best.weight <= HEAVY):
                return best
            heavy += [best] if best else []
        return heavy[0] if heavy else None

    @cached_property
    def _noise(self) -> float:
        return 1e-7 if self.goal.points.single and not self.goal.whole else 4e-16

    @cached_property
    def _words(self) -> Vocabulary:
        """Values that the target keeps taking, or never passes, are likely to be constants."""
        target = self.goal.target[self.goal.usable]
        values, counts = np.unique(target, return_counts=True)
        often = values[np.argsort(-counts)[:3]][np.sort(-counts)[:3] <= -max(4, len(target) / 25)]
        if self.goal.whole:
            often = np.append(often[np.abs(often) > 3], np.abs(target).max() + np.array([0, 1]))
        extra = {
            c: 2
            for v in often
            if (c := self._constant(v)).weight < 3 or (target == v).mean() > 0.15
        }
        small = {const(value): 3 for value in ((3, 4, 8, 10) if self.goal.whole else (0.5,))}
        return self.vocabulary.knowing(small | extra)

    def _constant(self, value: float) -> Term:
        slack = abs(value) * self._noise / 2
        return const(simplest(value - slack, value + slack))

    def _bank(self, goal: Goal, expressions: int, bodies: int) -> Features:
        leaves = self._words.features(goal.points, bodies, goal.whole, self.journal)
        return grow(leaves, expressions, goal.whole, self.journal)

    def _waves(self) -> Iterator[list[Term]]:
        goal, effort, journal = self.goal, self.effort, self.journal
        few = goal.take(goal.spread(BANK_POINTS))
        bank = self._bank(few, effort.expressions, effort.bodies)
        waves = Closer(bank, few.target, self._noise, goal.whole, journal).waves(effort.helpers)
        first = next(waves)
        many = goal.take(goal.spread(REGRESSION_POINTS))
        base = self._words.linear(many.points, 2 + (effort is not EFFORTS[0]))
        sums = polynomials(base, many.target, self._noise, goal.whole, effort.monomials, journal)
        yield first
        for wave in sums:
            if wave:
                # A polynomial can be a shorter formula multiplied out.
                yield wave + (next(waves, []) if min(term.weight for term in wave) > HEAVY else [])
        yield []
        main = base.take(np.flatnonzero(base.costs == 1))
        if goal.whole and not main.real.any():
            terms = [*map(main.term, range(len(main)))]
            yield list(
                rounded(terms, goal.points.matrix(terms)[:, goal.usable], goal.target[goal.usable])
            )
        yield from waves
        if not goal.whole and effort is not EFFORTS[0]:
            yield from ratios(base, many.target, self._noise, effort.monomials, journal)
        if effort is not EFFORTS[0]:
            mixed = self._bank(many, effort.conditions, effort.bodies // 8)
            yield list(pursue(mixed, many.target, self._noise, goal.whole, journal))

    def _best(self, candidates: Iterable[Term]) -> Term | None:
        for term in sorted(dict.fromkeys(candidates), key=lambda term: term.weight)[:30]:
            if term not in self._partial:
                self.journal.check()
                if self.goal.is_met_by(term):
                    return term
                self._partial[term] = None
                self.missed(term, self.goal.matches(term))
        return None

    def piecewise(self, known: Sequence[Term] = (), split: bool = False) -> Term | None:
        """Cover the points with a few arms, and learn which to take where.

        With `split`, no arm may be right everywhere.
        """
        if not self.goal.usable.any():
            return None
        chosen = self.goal.spread(BRANCH_POINTS)
        arms = [
            *known,
            *(arm for term in known for arm in arms_of(term)),
            *list(self._partial)[:8],
        ]
        heaviest = self.effort.weight + (known[0].weight if known else 0)
        for _ in range(3):
            goal = self.goal.take(chosen)
            bank = self._bank(goal, self.effort.conditions, self.effort.bodies // 4 + 30)
            right = {arm: goal.matches(arm) for arm in arms}
            left = self._gather(goal, bank, right, split)
            if left.mean() > 0.05:
                for arm in sorted(right, key=lambda arm: -right[arm].sum())[:2]:
                    self.missed(arm, self.goal.matches(arm))
                return None
            # A branch with too few points to learn from leaves a near miss, which can get more.
            decided = []
            for cover in covers({arm: mask[~left] for arm, mask in right.items()}):
                tests = self._tests(goal, bank, cover).at(np.flatnonzero(~left))
                masks = np.array([right[arm][~left] for arm in cover])
                term = Decider(tests, cover, masks, goal.points.single, self.journal).decide(
                    self.effort.tails
                )
                decided += [term] if term and term.weight <= heaviest else []
                self.missed(cover[0], self.goal.matches(cover[0]))
            if not decided or (best := self._best(decided)):
                return best if decided else None
            if left.any():
                return None
            wrong = ~self.goal.matches(min(decided, key=lambda term: term.weight))
            chosen, arms = np.union1d(chosen, self.goal.spread(100, wrong)), list(right)
        return None

    def _tests(self, goal: Goal, bank: Features, arms: list[Term]) -> Features:
        """What conditions may look at, with the inputs, the arms and their differences first."""
        main = [term for term, cost in self.vocabulary.leaves.items() if cost == 1][:4]
        arms = sorted(arms, key=lambda arm: arm.op == "const")
        gaps = [
            a - b
            for terms in (main, arms)
            for a, b in combinations(terms, 2)
            if b.free or terms is main
        ]
        costs = dict.fromkeys(main, 1) | {t: 3 for t in (*gaps, *arms) if t.free and t not in main}
        return Features.join([Features.of(goal.points, costs), bank])

    def _gather(
        self, goal: Goal, bank: Features, right: dict[Term, np.ndarray], split: bool
    ) -> np.ndarray:
        """Add arms to `right`, with where each is right. Gives the points that none covers."""
        left = np.ones(len(goal), bool)
        with np.errstate(all="ignore"):
            slack = 20 * self._noise * (np.abs(goal.target) + goal.magnitude)
            equal = np.abs(bank.values - goal.target) <= slack
        for _ in range(MOST_ARMS):
            counts = equal[:, left].sum(axis=1)
            likely = np.argsort(-counts * 0.9**bank.costs, kind="stable")[:3]
            values, times = np.unique(goal.target[left], return_counts=True)
            found = [bank.term(index) for index in likely if counts[index] >= min(3, left.sum())]
            if times.max() >= min(3, left.sum()):
                found.append(self._constant(values[np.argmax(times)]))
            masks = {arm: goal.matches(arm) for arm in found if arm not in right}
            right |= {arm: mask for arm, mask in masks.items() if not (split and mask.all())}
            for rows in {
                np.sort(r).tobytes(): r for r in self._likely_pure(goal, bank, left)
            }.values():
                if not any(mask[rows].all() for mask in right.values()):
                    arms = self._arms_for(goal, bank, rows)
                    right |= {arm: mask for arm, mask in arms.items() if not (split and mask.all())}
            gains = {arm: gain(arm, mask, left, 0.99) for arm, mask in right.items()}
            if not gains or not max(gains.values()) > 0:
                break
            left &= ~right[max(gains, key=gains.__getitem__)]
            if not left.any():
                break
        return left

    def _likely_pure(self, goal: Goal, bank: Features, left: np.ndarray) -> Iterator[np.ndarray]:
        """Points that may all take one branch: those at an extreme, or close to each other."""
        rows = np.flatnonzero(left)
        yield rows[: 2 * ARM_POINTS]
        varied = np.flatnonzero(np.ptp(bank.values[: 6 * self.effort.tails, rows], axis=1) > 0)
        for values in (goal.target, *bank.values[varied[: self.effort.tails]]):
            order = rows[np.argsort(values[rows], kind="stable")]
            if len(order) > ARM_POINTS:
                yield from (order[:ARM_POINTS], order[-ARM_POINTS:])
        main = bank.values[np.flatnonzero((bank.costs == 1) & (np.ptp(bank.values, axis=1) > 0))]
        ranks = main[:, rows].argsort(axis=1).argsort(axis=1)
        for centre in ranks.T[: self.effort.tails * (len(main) > 1 and len(rows) > ARM_POINTS)]:
            yield rows[np.argsort(((ranks.T - centre) ** 2).sum(axis=1))[: ARM_POINTS * 2 // 3]]

    def _arms_for(self, goal: Goal, bank: Features, rows: np.ndarray) -> dict[Term, np.ndarray]:
        few, target = bank.at(rows, 3000), goal.target[rows]
        helpers = 0 if self.effort is EFFORTS[0] else 2 + self.effort.helpers // 12
        for wave in Closer(few, target, self._noise, goal.whole, self.journal).waves(helpers):
            if wave:
                simple = sorted(dict.fromkeys(wave), key=lambda term: term.weight)[:3]
                return {arm: goal.matches(arm) for arm in simple}
            if not helpers:
                break
        return {}
