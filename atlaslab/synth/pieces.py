"""The value of each cell of a piece. Cells at an edge, or with an empty range, are solved apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from atlaslab.synth.evidence import GROUP, Evidence
from atlaslab.synth.expressions.decisions import choose
from atlaslab.synth.expressions.goal import Goal
from atlaslab.synth.expressions.shortening import shorten
from atlaslab.synth.expressions.solver import EFFORTS, Effort, Solver
from atlaslab.synth.folds import Folder
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.guards import learn_guard
from atlaslab.synth.loops.observed import Piece
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import (
    ONE,
    REDUCTIONS,
    ZERO,
    Term,
    all_of,
    apply,
    const,
    load,
    select,
    var,
)

MOST_CLASSES = 40

# Where a position `c` past an end of `n` elements is read instead: below the start, and above.
_EDGES: list[tuple[Callable[[Term, Term], Term], Callable[[Term, Term], Term]]] = [
    (lambda c, n: apply("max", c, 0), lambda c, n: apply("min", c, n - 1)),
    (lambda c, n: apply("rem", c + n, n), lambda c, n: apply("rem", c, n)),
    (lambda c, n: apply("abs", c), lambda c, n: apply("min", c, n * 2 - 2 - c)),
    (lambda c, n: apply("max", c, ZERO - c - 1), lambda c, n: apply("min", c, n * 2 - 1 - c)),
]


@dataclass(frozen=True, eq=False)
class PieceSolver:
    piece: Piece
    space: Space
    evidence: Evidence
    folder: Folder
    effort: Effort
    journal: Journal
    missed: Callable[[Term, float], object]

    def solve(self, known: Sequence[Term]) -> Term | None:
        """`known` are earlier answers that a counterexample refuted."""
        domain, cells = self.piece.domain, self.evidence.cells(self.piece.domain)
        if not len(cells) or np.isnan(cells[load(GROUP, domain.index, "new")]).any():
            return None
        conditions = self._conditions()
        bits = 2.0 ** np.arange(len(conditions))
        goal = self.evidence.goal(cells, domain, bits @ (cells.matrix(conditions) == 1))
        holds = goal.points.matrix(conditions) == 1
        kinds, classes = np.unique(bits @ holds, return_inverse=True)
        counts = np.unique(bits @ (cells.matrix(conditions) == 1), return_counts=True)[1]
        # The class that reads most comes first, unless it is only an edge.
        fullness = [
            holds[:, classes == c][:, 0].sum() + 3 * counts[c] / counts.max()
            for c in range(len(kinds))
        ]
        members = [classes == c for c in np.argsort(fullness)[::-1]]
        arms: dict[Term, np.ndarray] = {}
        for member in members[:MOST_CLASSES]:
            if any(right[member].all() for right in arms.values()):
                continue
            value = self._solve_class(goal, member, known, first=not arms)
            if value is None:
                if not arms:
                    self._guess(goal, member)
                return None
            for variant in (value, *self._at_edges(value)):
                if goal.is_met_by(variant):
                    return shorten(variant, goal, self.journal)
                arms[variant] = goal.matches(variant)
            self.missed(value, arms[value].mean())
        chain = self._chain(goal, members, arms, conditions)
        return chain and shorten(chain, goal, self.journal)

    def _guess(self, goal: Goal, member: np.ndarray) -> None:
        """So that there is a nearest miss even where nothing came close."""
        common = np.median(np.nan_to_num(goal.target[member]))
        for term in (*self.piece.vocabulary.leaves, const(float(f"{common:.3g}"))):
            if term.op != "new" and np.isfinite(goal.points[term]).all():
                self.missed(term, goal.matches(term).mean())

    def _conditions(self) -> list[Term]:
        spans = [
            span for span in self.piece.vocabulary.spans if not span.cost and span.where == ONE
        ]
        filled = [apply("lt", *span.loops[0][1:]) for span in spans]
        return list(dict.fromkeys([*self.piece.guards.values(), *filled]))[:50]

    def _solve_class(
        self, whole: Goal, member: np.ndarray, known: Sequence[Term], first: bool
    ) -> Term | None:
        goal, words, leaves = whole.take(member), self.piece.vocabulary, {}
        for leaf, cost in words.leaves.items():
            guarded = goal.points[self.piece.guards.get(leaf, ONE)].all()
            if np.isfinite(goal.points[leaf]).mean() > 0.7 and (guarded or leaf.op == "load"):
                leaves[leaf] = cost if guarded else 3

        def missed(term: Term, right: np.ndarray) -> None:
            if first:
                self.missed(term, right.sum() / len(whole))

        solver = Solver(goal, replace(words, leaves=leaves), self.effort, self.journal, missed)
        closed = solver.plainer(solver.closed(known))
        if closed or not first or not words.spans:
            return closed or solver.piecewise(known)
        # A reduction that was nearly right is more likely to need a condition outside than inside.
        outside = any(
            part.op in REDUCTIONS and not part.op.startswith("fold")
            for t in known
            for part in t.parts()
        )
        if (
            outside
            and not any(part.op == "select" for part in known[0].parts())
            and (patched := solver.piecewise(known))
            and patched.weight < known[0].weight + 8
        ):
            return patched
        folds = []
        for fold in self.folder.candidates(
            self.piece, min(self.effort, EFFORTS[2], key=EFFORTS.index)
        ):
            if goal.is_met_by(fold):
                return fold
            folds.append(fold)
        return solver.piecewise([*known, *folds[:2]])

    def _at_edges(self, value: Term) -> Iterator[Term]:
        """The same formula, with each usual stand-in for a neighbour that is not there."""
        guards = self.piece.guards
        if not any(part in guards for part in value.parts()):
            return
        yield select(
            all_of(dict.fromkeys(guards[p] for p in value.parts() if p in guards)), value, ZERO
        )
        yield value.rewrite(
            lambda part: select(guards[part], part, ZERO) if part in guards else None
        )
        for below, above in _EDGES:
            moved = {read: self._moved(read, below, above) for read in guards}
            yield value.rewrite(moved.get)

    def _moved(self, read: Term, below: Callable, above: Callable) -> Term:
        domain, (index,) = self.piece.domain, read.args
        if read.op == "new":
            return select(self.piece.guards[read], read, ZERO)
        if len(domain.loops) == 1:
            early = any(part.op == "sub" for part in index.parts())
            return load(
                read.name, tidy((below if early else above)(index, self.space.sizes[read.name]))
            )
        for shifts in product(range(-2, 3), repeat=len(domain.loops)):
            moved = {
                loop: var(loop.variable) + by
                for loop, by in zip(domain.loops, shifts, strict=True)
                if by
            }
            if tidy(domain.index.given({loop.variable: at for loop, at in moved.items()})) == index:
                kept = {
                    loop.variable: (below if at.op == "sub" else above)(at, loop.stop)
                    for loop, at in moved.items()
                }
                return load(read.name, tidy(domain.index.given(kept)))
        return read

    def _chain(
        self,
        goal: Goal,
        members: list[np.ndarray],
        arms: dict[Term, np.ndarray],
        conditions: list[Term],
    ) -> Term | None:
        """Choose among `arms` by conditions on the loop variables."""
        left, rules = np.ones(len(goal), bool), []
        while not (enough := [arm for arm, right in arms.items() if right[left].all()]):
            options = (
                (guard, arm)
                for member in members
                for arm, right in sorted(arms.items(), key=lambda each: each[0].weight)
                if (member & left).any() and right[member & left].all()
                if (guard := self._guard(goal, member & left, right, left, conditions))
            )
            if (rule := next(options, None)) is None:
                return None
            rules.append(rule)
            left &= goal.points[rule[0]] != 1
        result = min(enough, key=lambda arm: arm.weight)
        for guard, arm in reversed(rules):
            result = choose(guard, arm, result)
        return result

    def _guard(
        self,
        goal: Goal,
        member: np.ndarray,
        right: np.ndarray,
        left: np.ndarray,
        conditions: list[Term],
    ) -> Term | None:
        own = all_of(each for each in conditions if (goal.points[each][member] == 1).all())
        guards = [own] if right[left & (goal.points[own] == 1)].all() else []
        guards += filter(
            None, [learn_guard(goal.points, member, left & ~right, self.space.extents)]
        )
        return min(guards, key=lambda guard: guard.size, default=None)
