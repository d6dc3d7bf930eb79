"""Reductions with any body, learned one step at a time.

Calling the oracle again without the last element shows the running value before that element.
The step from there to the result is then a plain expression, and may have conditions and constants.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from atlaslab.synth.calls import Batch, Table, differs
from atlaslab.synth.evaluation import Points, cells_of, outcome
from atlaslab.synth.evidence import GROUP, Evidence
from atlaslab.synth.expressions.goal import Goal, rank_in_group
from atlaslab.synth.expressions.solver import EFFORTS, Effort, Solver
from atlaslab.synth.expressions.vocabulary import Span, Vocabulary, cheapest
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.integers import LONG
from atlaslab.synth.loops.observed import Piece
from atlaslab.synth.oracle import Oracle
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ONE, RUNNING, ZERO, Loop, Term, apply, load, select, var

LONGEST = 12


@dataclass(frozen=True, eq=False)
class Steps:
    """Cells, with the loop's variable at its last turn, and their results with and without it."""

    points: Points
    before: np.ndarray
    after: np.ndarray
    length: np.ndarray
    groups: np.ndarray


@dataclass
class Folder:
    oracle: Oracle
    space: Space
    evidence: Evidence
    journal: Journal
    _shortened: dict[tuple[Batch, Piece, int, bool], Batch | None] = field(default_factory=dict)
    _known: dict[tuple[object, ...], list[Term]] = field(default_factory=dict)

    def candidates(self, piece: Piece, effort: Effort) -> Iterator[Term]:
        spans = [
            s
            for s in piece.vocabulary.spans
            if len(s.loops) == 1 and s.where == ONE and s.cost < 2 + (effort is not EFFORTS[0])
        ]
        for form in ("sum", "most", "least", "up", "down", "mean", "root", "root mean"):
            for rank, span in enumerate(spans[: {"sum": 5, "up": 3}.get(form, 1)]):
                steps = self._steps(piece, rank, span, form == "down")
                if steps and not (self._whole and form in ("mean", "root", "root mean")):
                    solve = self._solver(piece, span, effort, (piece, rank, form))
                    method = self._folds if form in ("up", "down") else self._sums
                    method = self._extremes if form in ("most", "least") else method
                    yield from method(span, steps, form, solve)
        for span in spans[:1]:
            if steps := self._steps(piece, 0, span, False):
                solve = self._solver(piece, span, effort, (piece, 0, "mean of some"))
                yield from self._means_of_some(span, steps, solve)

    @property
    def _whole(self) -> bool:
        return self.space.signature.type_of(self.evidence.output).integer

    def _goal(self, steps: Steps, chosen: np.ndarray, target: np.ndarray, size: np.ndarray) -> Goal:
        kind = self.space.signature.type_of(self.evidence.output)
        return Goal(steps.points, target, kind, steps.groups, size).take(chosen)

    def _solver(
        self, piece: Piece, span: Span, effort: Effort, key: tuple
    ) -> Callable[..., Term | None]:
        loop = span.loops[0]
        # The running value cannot depend on where the loop will stop.
        outer = {
            t: c
            for t, c in piece.vocabulary.leaves.items()
            if t.free.isdisjoint(loop.stop.free - {*piece.domain.variables})
        }

        def solve(goal: Goal, inside: bool, running: bool = False) -> Term | None:
            more = {**span.reads, var(loop.variable): 2} if inside else {}
            words = Vocabulary(cheapest({var(RUNNING): 1} if running else {}, more, outer))
            known = self._known.setdefault((*key, inside, running, goal.kind), [])
            found = (
                Solver(goal, words, effort, self.journal).solve(known[-2:]) if len(goal) else None
            )
            known += [found] if found and found not in known else []
            return found

        return solve

    def _sums(self, span: Span, steps: Steps, form: str, solve: Callable) -> Iterator[Term]:
        (loop,), power, mean = span.loops, 1 + ("root" in form), "mean" in form
        if power == 2 and (steps.after < 0).any():
            return
        with np.errstate(all="ignore"):
            after = steps.after**power * (steps.length if mean else 1)
            before = steps.before**power * (steps.length - 1 if mean else 1)
            before[(steps.length == 1) & (form != "sum")] = 0
            size = np.abs(after) + np.abs(before)
            added = np.where(
                np.abs(after - before) < steps.points.tolerance / 8 * size, 0, after - before
            )
        if self._whole:
            added, size = after - before, np.where(size < 2**24, 0, np.inf)
        body = solve(self._goal(steps, np.isfinite(size), added, size), True)
        first = steps.length == 1
        initial = (
            solve(self._goal(steps, first, before, 0 * size), False)
            if body and first.any()
            else ZERO
        )
        if body and initial:
            total = loop.reduce("sum", body, initial)
            total = apply("div", total, tidy(loop.stop - loop.start)) if mean else total
            yield apply("sqrt", total) if power == 2 else total

    def _means_of_some(self, span: Span, steps: Steps, solve: Callable) -> Iterator[Term]:
        """A step that leaves a mean as it was shows an element that does not count."""
        (loop,), points, zeros = span.loops, steps.points, np.zeros(len(steps.after))
        reads = [read for read, cost in span.reads.items() if cost == 1]
        moved = differs(steps.after, steps.before)
        # So does one that is the mean already, or too near it to move a whole number.
        near = self._whole * steps.length + points.tolerance * 64 * np.abs(steps.after)
        clear = moved | ~(np.abs(points.matrix(reads) - steps.after) <= near).any(axis=0)
        if moved.mean() < 0.1 or (clear & ~moved).sum() < 8:
            return
        counts = solve(Goal(points, moved * 1.0, LONG, steps.groups, zeros).take(clear), True)
        if not counts:
            return
        where = counts.args[0] if counts.args[1:] == (ONE, ZERO) else counts
        count = loop.reduce("sum", ONE, ZERO, where)
        # The mean of one element is what that adds.
        body = solve(self._goal(steps, moved & (points[count] == 1), steps.after, zeros), True)
        if body:
            total = loop.reduce("sum", body, ZERO, where)
            yield (mean := apply("quot" if self._whole else "div", total, count))
            if empty := solve(self._goal(steps, points[count] == 0, steps.after, zeros), False):
                yield select(apply("lt", 0, count), mean, empty)

    def _extremes(self, span: Span, steps: Steps, form: str, solve: Callable) -> Iterator[Term]:
        """If the result only ever moves one way, each move shows the body."""
        moves = (steps.after - steps.before) * (1 if form == "most" else -1)
        first, exact = steps.length == 1, np.zeros(len(moves))
        if (moves < 0).mean() > 0.01 or (moves == 0).mean() < 0.2 or not first.any():
            return
        body = solve(self._goal(steps, moves > 0, steps.after, exact), True)
        if body and (initial := solve(self._goal(steps, first, steps.before, exact), False)):
            yield span.loops[0].reduce(form, body, initial)

    def _folds(self, span: Span, steps: Steps, form: str, solve: Callable) -> Iterator[Term]:
        (loop,), op = span.loops, "fold" if form == "up" else "fold_down"
        exact = np.zeros(len(steps.after))
        running = replace(steps, points=steps.points.bind(RUNNING, steps.before, not self._whole))
        later = (steps.length > 1) & np.isfinite(steps.before)
        body = solve(self._goal(running, later, steps.after, exact), True, True)
        if not body or RUNNING not in body.free:
            return
        first = steps.length == 1
        if initial := solve(self._goal(steps, first, steps.before, exact), False):
            yield loop.reduce(op, body, initial)
        # Or it starts from its first element.
        ones = self._goal(steps, first, steps.after, exact)
        seconds = steps.length == 2
        if not first.any():
            turn = steps.points[var(loop.variable)] + (-1 if form == "up" else 1)
            ones = self._goal(
                replace(steps, points=steps.points.bind(loop.variable, turn)),
                seconds,
                steps.before,
                exact,
            )
        if initial := solve(ones, True):
            at = loop.start if form == "up" else tidy(loop.stop - 1)
            rest = (tidy(loop.start + 1), loop.stop) if form == "up" else (loop.start, at)
            start = initial.given({loop.variable: at}).rewrite(
                lambda t: load(t.name, tidy(t.args[0])) if t.op == "load" else None
            )
            yield Loop(loop.variable, *rest).reduce(op, body, start)

    def _steps(self, piece: Piece, rank: int, span: Span, down: bool) -> Steps | None:
        (loop,), domain, pairs = span.loops, piece.domain, []
        refuting = [batch for each in self.evidence.refutations[-3:] for batch in each]
        for batch in self.evidence.table.batches:
            # Any step of a counterexample may be the one that went wrong.
            for _ in range(LONGEST if batch in refuting else 1):
                key = batch, piece, rank, down
                if key not in self._shortened:
                    self._shortened[key] = self._shorten(batch, piece, span, down)
                if (shorter := self._shortened[key]) is None:
                    break
                pairs.append((batch, shorter))
                batch = shorter
        if not pairs:
            return None
        full, short = (Table(self.space.signature, batches) for batches in zip(*pairs, strict=True))
        without = Points(short, np.flatnonzero(full.defined)).loop(domain.loops)[0]
        cells = Points(full, without.rows, without.variables)
        length = cells[loop.stop - loop.start]
        fits = (length == np.maximum(without[loop.stop - loop.start], 0) + 1) & np.isfinite(
            cells[outcome(domain)]
        )
        groups = cells[load(GROUP, domain.index, "new")] * 3 + np.minimum(length, 3)
        order = np.random.default_rng(0).permutation(np.flatnonzero(fits))
        chosen = order[rank_in_group(groups[order]) < np.where(groups[order] > 3, 1500, 150)]
        if not len(chosen):
            return None
        before = np.where(short.defined[without.rows], without[outcome(domain)], np.nan)[chosen]
        cells = cells.take(chosen)
        points = cells.bind(loop.variable, cells[loop.start] if down else cells[loop.stop] - 1)
        return Steps(points, before, cells[outcome(domain)], length[chosen], groups[chosen])

    def _shorten(self, batch: Batch, piece: Piece, span: Span, down: bool) -> Batch | None:
        """The same calls with one turn fewer, and the elements that are left moved into place."""
        space, (loop,) = self.space, span.loops
        shape = space.shape_of(batch.call(0))
        names = [
            name
            for name in space.extents
            if name in loop.stop.free and 0 < shape[name] <= LONGEST * 4
        ]
        if not names:
            return None
        name = min(
            names, key=lambda name: any(name in each.stop.free for each in piece.domain.loops)
        )
        shape[name] = int(shape[name]) - 1
        lengths = space.lengths(shape)
        if not space.accepts(shape) or any(
            n > batch.before[a].shape[1] for a, n in lengths.items()
        ):
            return None
        arguments = {
            a: v[:, : lengths[a]].copy() if a in lengths else v for a, v in batch.before.items()
        }
        arguments[name] = arguments[name] - 1
        cells = cells_of(
            Table(space.signature, [Batch(arguments, {}, batch.defined)]), piece.domain
        )
        inner = cells.loop([loop])[0]
        source = Points(Table(space.signature, [batch]), inner.rows, inner.variables)
        source = source.bind(loop.variable, inner[var(loop.variable)] + down)
        for read, cost in (*piece.vocabulary.leaves.items(), *span.reads.items()):
            if read.op == "load" and cost == 1 and read.name in space.data:
                there = np.isfinite(inner[read] + source[read])
                at = inner[read.args[0]][there].astype(np.intp)
                arguments[read.name][inner.rows[there], at] = source[read][there]
        shorter = self.oracle.run(arguments)
        groups = batch.after[GROUP].max(axis=1, keepdims=True, initial=-9)
        marks = np.broadcast_to(groups, shorter.after[piece.domain.output].shape)
        return replace(shorter, after=shorter.after | {GROUP: marks})
