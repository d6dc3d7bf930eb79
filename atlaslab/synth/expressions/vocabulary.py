"""What an expression may be made of: values at hand, and reductions over ranges of others."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from atlaslab.synth.evaluation import Points, reduce_segments
from atlaslab.synth.expressions.bank import Features, grow
from atlaslab.synth.expressions.regression import monomials
from atlaslab.synth.journal import Journal
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import INFINITY, ONE, ZERO, Loop, Term, apply, const, var

Costs = Mapping[Term, int]

IDENTITY = {"sum": ZERO, "product": ONE, "most": const(-np.inf), "least": INFINITY, "last": ZERO}
IDENTITY |= {"argmax": ZERO, "argmin": ZERO}
# Operations from the outer loop in, and what they add to the cost.
_SINGLE = {
    ("sum",): 0,
    ("most",): 1,
    ("least",): 1,
    ("product",): 1,
    ("argmax",): 1,
    ("argmin",): 1,
}
_DOUBLE = {("sum", "sum"): 0, ("most", "most"): 1, ("least", "least"): 1, ("most", "sum"): 1}
_DOUBLE |= {
    ("least", "sum"): 2,
    ("sum", "most"): 2,
    ("sum", "least"): 2,
    ("argmax", "sum"): 2,
    ("argmin", "sum"): 2,
}
MOST_VALUES = 6_000_000


@dataclass(frozen=True)
class Span:
    """One or two loops that a reduction may run over, and what can be read inside them."""

    loops: tuple[Loop, ...]
    reads: Costs
    cost: int = 0
    where: Term = ONE  # in the innermost loop

    def inside(self, points: Points) -> tuple[Points, list[np.ndarray], np.ndarray]:
        """The innermost points, each level's owners in the level above, and the outer turns."""
        owners, turns = list[np.ndarray](), np.empty(0)
        for loop in self.loops:
            points, above = points.loop([loop])
            if loop is self.loops[-1] and self.where != ONE:
                kept = points[self.where] == 1
                points, above = points.take(kept), above[kept]
            turns = turns if owners else points.variables[loop.variable].values
            owners.append(above)
        return points, owners, turns

    def affordable(self, points: Points) -> bool:
        """Two loops over a long counterexample would take too long."""
        lengths = np.nan_to_num(points[self.loops[0].stop] - points[self.loops[0].start])
        return (lengths.clip(0) ** len(self.loops)).sum() < (
            MOST_VALUES / 30 if self.cost else MOST_VALUES / 4
        )

    def reduction(self, ops: tuple[str, ...], body: Term, initial: Term | None = None) -> Term:
        for loop, op in reversed(list(zip(self.loops, ops, strict=True))):
            first = initial if initial and loop is self.loops[0] else IDENTITY[op]
            body = loop.reduce(op, body, first, self.where if loop is self.loops[-1] else ONE)
        return body


@dataclass(frozen=True)
class Vocabulary:
    leaves: Costs
    spans: tuple[Span, ...] = ()
    constants: Costs = field(default_factory=lambda: {ZERO: 1, ONE: 1, const(2): 2})
    old: Term | None = None  # what the cell held before

    def knowing(self, constants: Costs) -> "Vocabulary":
        return replace(self, constants={**constants, **self.constants})

    def features(self, points: Points, bodies: int, whole: bool, journal: Journal) -> Features:
        """The leaves, and reductions of about `bodies` expressions over each span."""
        centred = [
            leaf - centre
            for span in self.spans[:1]
            for read, centre in _centres(span, points, whole)
            for leaf in self.leaves
            if leaf.name == read.name and any(name.startswith("#") for name in leaf.free)
        ]
        means = [centre for span in self.spans[:1] for _, centre in _centres(span, points, whole)]
        extra = dict.fromkeys((*centred[:2], *means[:1], *self._ranked()), 2) | _scaled(
            centred[:2], whole
        )
        parts = [Features.of(points, {**self.leaves, **self.constants, **extra})]
        for span in (span for span in self.spans if span.affordable(points)):
            inside = span.inside(points)
            if len(inside[0]):
                count = min(bodies >> span.cost, MOST_VALUES // 3 // len(inside[0]))
                leaves = Features.of(inside[0], self._within(span, points, whole))
                bodies_here = grow(leaves, count, whole, journal)
                if not span.cost:
                    # The few things that certainly matter can be combined more deeply.
                    certain = grow(
                        leaves.take(np.flatnonzero(leaves.costs == 1)), count, whole, journal
                    )
                    bodies_here = Features.join([bodies_here, certain]).distinct()
                parts += self._reduced(span, points, inside, bodies_here)
        return Features.join(parts)

    def linear(self, points: Points, degree: int) -> Features:
        """The leaves, and sums of products of what each span reads."""
        parts = [Features.of(points, {t: cost for t, cost in self.leaves.items() if cost <= 2})]
        for span in (span for span in self.spans if span.affordable(points)):
            inside = span.inside(points)
            if len(inside[0]) and (span.reads or span.where != ONE):
                bodies = monomials(Features.of(inside[0], span.reads or {ONE: 1}), degree, 30)
                sums = next(self._reduced(span, points, inside, bodies))
                parts.append(replace(sums, costs=np.minimum(sums.costs, 2 + span.cost)))
        return Features.join(parts)

    def _ranked(self) -> Iterator[Term]:
        """Elements by rank in the main range: the middle, the second, or the cell's number."""
        for span in self.spans[:1]:
            main = [read for read, cost in span.reads.items() if cost == 1]
            if len(span.loops) == len(main) == 1 and span.where == ONE:
                (loop,) = span.loops
                count = tidy(loop.stop - loop.start)
                counters = [
                    t
                    for t, cost in self.leaves.items()
                    if t.op == "var" and cost == 2 and t.name not in count.free
                ]
                ranks = [each for t in (ONE, *counters[:2]) for each in (t, count - 1 - t)]
                ranks += [apply("quot", count - less, 2) for less in (0, 1)]
                yield from (loop.reduce("ranked", main[0], tidy(rank)) for rank in ranks)

    def _within(self, span: Span, points: Points, whole: bool) -> Costs:
        outer = {term: cost + (cost > 1 or bool(term.args)) for term, cost in self.leaves.items()}
        turns = {var(loop.variable): 2 for loop in span.loops}
        centred = {read - centre: 2 for read, centre in _centres(span, points, whole)}
        constants = {
            term: cost + (term != ZERO and span.where == ONE)
            for term, cost in self.constants.items()
        }
        return {**span.reads, **outer, **turns, **constants, **centred, **_scaled(centred, whole)}

    def _reduced(
        self, span: Span, points: Points, inside: tuple, bodies: Features
    ) -> Iterator[Features]:
        _, owners, turns = inside
        if span.where == ONE:
            # A body that ignores a loop is the same as something without that loop.
            changes = ~np.isclose(bodies.values[:, 1:], bodies.values[:, :-1], 1e-5, 1e-6)
            varied = changes[:, np.diff(owners[-1]) == 0].any(axis=1)
            if len(owners) > 1:
                sums = reduce_segments("sum", bodies.values, owners[1], np.zeros(len(owners[0])))
                varied &= (sums[:, 1:] != sums[:, :-1])[:, np.diff(owners[0]) == 0].any(axis=1)
            bodies = bodies.take(np.flatnonzero(varied))
        shapes = points.table.batch_of[points.rows]
        _, leaders, alike = np.unique(shapes, return_index=True, return_inverse=True)
        counts = [len(points), *map(len, owners)]
        # The cheapest body that could explain the probes reads each main array once.
        main = sum(cost == 1 for cost in span.reads.values())
        kinds = {ops: (extra, None) for ops, extra in (_SINGLE, _DOUBLE)[len(owners) - 1].items()}
        variants: list[tuple[tuple[str, ...], tuple[int, Term | None]]] = list(kinds.items())
        if span.where == ONE and len(owners) == 1 and not span.cost:
            variants.append((("most",), (2, ZERO)))
        elif span.where != ONE and len(owners) == 1:
            starts = [ZERO, const(-1), *([self.old] if self.old else [])]
            variants += [
                ((op,), (1, first)) for op in ("last", "most", "least") for first in starts
            ]
        for ops, (extra, first) in variants:
            some = bodies.at(slice(None), len(bodies) if extra == 0 else len(bodies) // 3 + 300)  # type: ignore[arg-type]
            values = some.values
            for level in reversed(range(len(ops))):
                start = np.full(counts[level], float(IDENTITY[ops[level]].value))
                start = points[first] if first and not level else start
                with np.errstate(all="ignore"):
                    values = reduce_segments(ops[level], values, owners[level], start, turns)
            found = Features(
                values,
                some.costs,
                some.real & (not ops[0].startswith("arg")),
                lambda index, ops=ops, first=first: span.reduction(ops, bodies.term(index), first),  # type: ignore[misc]
            ).distinct()
            if span.reads and span.where == ONE and len(points) - len(leaders) >= 8:
                # One that is the same in all calls of a shape only restates the sizes.
                found = found.take(
                    np.flatnonzero((found.values != found.values[:, leaders[alike]]).any(axis=1))
                )
            costs = np.maximum(found.costs - 2 * max(main - 1, 0), 1) + (found.costs < 2 * main - 1)
            yield replace(found, costs=costs + extra + span.cost)


def _centres(span: Span, points: Points, whole: bool) -> Iterator[tuple[Term, Term]]:
    """The mean and the largest of each main read, which a first pass would find."""
    if len(span.loops) == 1 and span.where == ONE and not span.cost:
        count = tidy(span.loops[0].stop - span.loops[0].start)
        for read in [term for term, cost in span.reads.items() if cost == 1][:2]:
            exact = not whole or read.name in points.table.reals
            yield read, apply("div" if exact else "quot", span.reduction(("sum",), read), count)
            yield read, span.reduction(("most",), read)


def _scaled(centred: Iterable[Term], whole: bool) -> dict[Term, int]:
    """Careful code takes the largest element off before exp, which would otherwise overflow."""
    below = [term for term in centred if term.args[1].op == "most" and not whole]
    return {apply("exp", term): 3 for term in below}


def cheapest(*costs: Costs) -> dict[Term, int]:
    """All the terms, each at its lowest cost."""
    return reduce(
        lambda all_, more: all_ | {t: min(c, all_.get(t, c)) for t, c in more.items()}, costs, {}
    )
