"""Given expressions that are each right somewhere, the conditions that choose between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from atlaslab.synth.expressions.bank import Features
from atlaslab.synth.expressions.constants import simplest
from atlaslab.synth.journal import Journal
from atlaslab.synth.terms import COMPARISONS, ZERO, Term, apply, const, select

MOST_RULES = 7
# A condition must explain this much more for each unit of its cost.
THRIFT = 0.94


@dataclass(frozen=True)
class _Choice:
    score: float
    arm: int
    feature: int
    test: str  # above, below, eq or ne
    edge: float


@dataclass(frozen=True, eq=False)
class Decider:
    bank: Features
    arms: list[Term]
    right: np.ndarray  # [arm, point]
    single: bool
    journal: Journal

    def decide(self, splits: int) -> Term | None:
        """A chain of conditions, or one of the `splits` plainest with a chain on either side."""
        everywhere = np.ones(self.right.shape[1], bool)
        found = [chain] if (chain := self._chain(everywhere, MOST_RULES)) else []
        if not chain or sum(part.op in ("select", "either") for part in chain.parts()) > 1:
            for condition, holds in self._plain_conditions(splits):
                if (yes := self._chain(holds, 2)) and (no := self._chain(~holds, 2)):
                    found.append(choose(condition, yes, no))
        return min(found, key=lambda term: term.weight, default=None)

    def _plain_conditions(self, count: int) -> Iterator[tuple[Term, np.ndarray]]:
        for index, values in enumerate(self.bank.values[:count]):
            if np.isfinite(values).all():
                seen = set()
                for test, holds in (
                    ("above", values > 0),
                    ("below", values < 0),
                    ("eq", values == 0),
                ):
                    if holds.any() and not holds.all() and holds.tobytes() not in seen:
                        seen |= {holds.tobytes(), (~holds).tobytes()}
                        yield condition_on(self.bank.term(index), test, 0, True), holds

    def _chain(self, left: np.ndarray, most: int) -> Term | None:
        rules: list[tuple[Term, Term]] = []
        while not (enough := np.flatnonzero(self.right[:, left].all(axis=1))).size:
            choice = self._best(left) if len(rules) < most else None
            if choice is None:
                return None
            condition, holds = self._condition(choice, left)
            rules.append((condition, self.arms[choice.arm]))
            left = left & ~holds
        result = min((self.arms[arm] for arm in enough), key=lambda arm: arm.weight)
        for condition, arm in reversed(rules):
            result = choose(condition, arm, result)
        return result

    def _best(self, left: np.ndarray) -> _Choice | None:
        """The condition that settles most, of those under which one arm is always right."""
        values, right = self.bank.values[:, left], self.right[:, left]
        # Points that the same arms get right share one vote, however many they are.
        _, kinds, counts = np.unique(
            (1 << np.arange(len(right))) @ right, return_inverse=True, return_counts=True
        )
        votes = 1 / (counts[kinds] ** 0.8 * right.sum(axis=0) ** 2)
        worth = THRIFT**self.bank.costs * np.isfinite(values).all(axis=1)
        choices = []
        for arm in np.flatnonzero(right.any(axis=1)).tolist():
            self.journal.check()
            good, bad = values[:, right[arm]], values[:, ~right[arm]]
            vote, top, bottom = votes[right[arm]], bad.max(axis=1), bad.min(axis=1)
            typical = good[:, np.argmax(vote)]
            tests = {
                "above": (top, good > top[:, None]),
                "below": (bottom, good < bottom[:, None]),
                "ne": (top, (good != top[:, None]) & (top == bottom)[:, None]),
                "eq": (
                    typical,
                    (good == typical[:, None]) & (bad != typical[:, None]).all(axis=1)[:, None],
                ),
            }
            for test, (edge, holds) in tests.items():
                score = worth * (holds @ vote) * (holds.sum(axis=1) >= min(3, good.shape[1]))
                for index in np.argsort(-score)[:8]:
                    if score[index] > 0:
                        choices.append(
                            self._priced(_Choice(score[index], arm, index, test, edge[index]), left)
                        )
        return max(choices, key=lambda choice: choice.score, default=None)

    def _priced(self, choice: _Choice, left: np.ndarray) -> _Choice:
        """A threshold is one more thing to believe, and more so the more digits it has."""
        threshold = self._threshold(choice, left)[0]
        price = const(threshold).weight if threshold else 0
        return _Choice(
            choice.score * THRIFT**price, choice.arm, choice.feature, choice.test, choice.edge
        )

    def _threshold(self, choice: _Choice, left: np.ndarray) -> tuple[float, bool]:
        """The simplest number in the gap, and whether the comparison with it is strict."""
        slack = abs(choice.edge) * 2.0**-24 * (self.single and self.bank.real[choice.feature])
        if choice.test in ("eq", "ne"):
            return simplest(choice.edge - slack, choice.edge + slack), True
        sign = 1 if choice.test == "above" else -1
        values, edge = sign * self.bank.values[choice.feature, left], sign * choice.edge
        # Points that another arm gets right too may fall on either side.
        needy = values[(values > edge) & (self.right[:, left].sum(axis=0) == 1)]
        beyond = needy.min() if len(needy) else values[values > edge].min()
        threshold = simplest(edge - slack, beyond + slack)
        if not self.bank.real[choice.feature]:
            threshold = min(max(round(threshold), edge), beyond)
        return sign * threshold, bool(self._stored(threshold, choice) < beyond)

    def _stored(self, threshold: float, choice: _Choice) -> float:
        single = self.single and self.bank.real[choice.feature]
        return float(np.float32(threshold)) if single else threshold

    def _condition(self, choice: _Choice, left: np.ndarray) -> tuple[Term, np.ndarray]:
        threshold, strict = self._threshold(choice, left)
        above = self.bank.values[choice.feature] - self._stored(threshold, choice)
        holds = {"above": above > 0, "below": above < 0, "eq": above == 0, "ne": above != 0}
        holds_here = holds[choice.test] | ((above == 0) & (not strict))
        return condition_on(
            self.bank.term(choice.feature), choice.test, threshold, strict
        ), holds_here


def condition_on(feature: Term, test: str, threshold: float, strict: bool) -> Term:
    if feature.op in COMPARISONS:
        holds = test == "above" or (test in ("eq", "ne") and (test == "eq") == bool(threshold))
        return feature if holds else negation(feature)
    a, b = feature.args if feature.op == "sub" and not threshold else (feature, const(threshold))
    if test in ("eq", "ne"):
        return apply(test, a, b)
    return apply("lt" if strict else "le", *((b, a) if test == "above" else (a, b)))


def negation(condition: Term) -> Term:
    if condition.op in ("both", "either"):
        return apply(
            "both" if condition.op == "either" else "either", *map(negation, condition.args)
        )
    if condition.op not in COMPARISONS:
        return apply("eq", condition, ZERO)
    op = {"lt": "le", "le": "lt", "eq": "ne", "ne": "eq"}[condition.op]
    return apply(op, *(condition.args if op in ("eq", "ne") else condition.args[::-1]))


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    """`condition ? then : otherwise`, in its shortest form."""
    if then == otherwise:
        return then
    if otherwise.op == "select" and then in otherwise.args[1:]:
        second, a, b = otherwise.args
        if a == then:
            return choose(apply("either", condition, second), then, b)
        return choose(apply("both", negation(condition), second), a, then)
    if condition.op in ("lt", "le") and {then, otherwise} == set(condition.args):
        op = "min" if then == condition.args[0] else "max"
        return apply(op, *sorted((then, otherwise), key=lambda term: term.op == "const"))
    if otherwise.op != "select" and (then == ZERO or (condition.op == "ne" and otherwise != ZERO)):
        return select(negation(condition), otherwise, then)
    return select(condition, then, otherwise)
