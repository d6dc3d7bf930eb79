"""Plans in which a cell is computed from other cells, of its own array or of another output."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from atlaslab.synth.evaluation import Points, cells_of
from atlaslab.synth.loops.guards import learn_guard
from atlaslab.synth.loops.observed import Observed, Plan
from atlaslab.synth.loops.reads import Reader, Reads
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import (
    ONE,
    RESULT,
    ZERO,
    Domain,
    Term,
    all_of,
    apply,
    const,
    load,
    var,
)


class Recurrences(Observed):
    def from_other_outputs(self, domain: Domain) -> Iterator[Plan]:
        """A later loop may use what an earlier one wrote, if that took many reads to compute."""
        cells = cells_of(self.shapes, domain)
        matters, earlier = self.matters(cells, domain.index), {}
        for name in (name for name in self.solved if name != RESULT and matters):
            included = self.included(name, cells, domain.index, False)
            widest = max(
                np.hstack([*probe.moves[name].values()]).sum(axis=1).max(initial=0)
                for probe in self.probes
            )
            if included.any(axis=1).all() and (widest > 2 or included.sum(axis=1).max() > 2):
                earlier[name, "new"] = included
        if earlier:
            rest = {
                source: mask
                for source, mask in matters.items()
                if not any(self.probes[0].moves[name][source[0]].any() for name, _ in earlier)
            }
            reads = Reader(
                self.grammar, cells, matters | earlier, rest | earlier, self.journal
            ).reads()
            if reads.complete:
                yield (self.piece(domain, reads),)

    def recurrences(self, domain: Domain, unexplained: bool = False) -> Iterator[Plan]:
        """If a cell reads all that a neighbour does and more, it may be computed from that one.

        With `unexplained`, so may a cell that reads nothing.
        """
        cells = cells_of(self.shapes, domain)
        matters = self.matters(cells, domain.index)
        if not matters or not len(cells):
            return
        mine, inherited, steps = np.hstack([*matters.values()]), [], {}
        distances = [
            const(-1),
            ONE,
            *(ZERO - var(name) for name in self.space.extents if len(domain.loops) == 1),
        ]
        for name, step in product(domain.variables, distances):
            index = _shifted(domain.index, {name: step})
            theirs = self.matters(cells, index)
            joined, exists = (
                np.hstack([*theirs.values()]),
                self._has_cell(domain, cells, {name: step}),
            )
            grows = (joined.sum(axis=1) < mine.sum(axis=1))[exists]
            shared = (joined & mine)[exists].sum() / max(1, joined[exists].sum())
            if exists.sum() > 4 and shared > 0.85 and grows.mean() > 0.5 and name not in steps:
                steps[name] = step
                inherited.append(
                    {source: mask & exists[:, None] for source, mask in theirs.items()}
                )
        if not mine.any() and len(domain.loops) == 1 and unexplained:
            steps, inherited = {domain.variables[0]: const(-1)}, [matters]
        if not steps or unexplained == mine.any():
            return
        fresh = {
            s: mask & ~np.any([each[s] for each in inherited], axis=0)
            for s, mask in matters.items()
        }
        own = {(self.output, "new"): self.included(self.output, cells, domain.index, True)}
        # What only the first cells read anew, such as coefficients, the later ones read too.
        later = np.all(
            [self._has_cell(domain, cells, {n: s * 3}) for n, s in steps.items()], axis=0
        )
        needed = {
            s: mask if mask[later].sum() > later.sum() / 4 else matters[s]
            for s, mask in fresh.items()
        }
        if any(mask.sum(axis=1).max() > 4 for mask in needed.values()):
            needed |= own
        reads = Reader(self.grammar, cells, needed, needed, self.journal).reads()
        if not reads.complete:
            return
        moving = [
            leaf for leaf, cost in reads.leaves.items() if cost == 1 and leaf.free & steps.keys()
        ]
        moving = [leaf for leaf in moving if leaf not in reads.guards]
        for depth in (1, 2, 4) if len(steps) == 1 and not reads.spans else (1,):
            deeper = replace(reads, leaves=dict(reads.leaves), guards=dict(reads.guards))
            for turns in product(range(depth + 1), repeat=len(steps)):
                shift = {
                    name: step * turn
                    for (name, step), turn in zip(steps.items(), turns, strict=True)
                }
                earlier = {load(self.output, domain.index, "new"): 1} | dict.fromkeys(
                    moving, 1 + (depth == 1)
                )
                for leaf, cost in earlier.items() if any(turns) and not reads.spans else ():
                    self._add_shifted(deeper, domain, cells, leaf, shift, cost)
            yield (self.piece(domain, deeper),)

    def _has_cell(self, domain: Domain, cells: Points, shift: dict[str, Term]) -> np.ndarray:
        """Whether the shifted cell is in the array, and in the same row of it."""
        inside = np.isfinite(cells[load(domain.output, _shifted(domain.index, shift))])
        for name, _, stop in domain.loops[1:]:
            turn = cells[var(name) + shift.get(name, ZERO)]
            inside &= (turn >= 0) & (turn < cells[stop])
        return inside

    def _add_shifted(
        self,
        reads: Reads,
        domain: Domain,
        cells: Points,
        leaf: Term,
        shift: dict[str, Term],
        cost: int,
    ) -> None:
        shifted = load(leaf.name, _shifted(leaf.args[0], shift), leaf.op)
        holds = self._has_cell(domain, cells, shift) & np.isfinite(cells[shifted])
        if guard := learn_guard(cells, holds, ~holds, self.space.extents):
            # At a distance of zero, a cell would be its own source.
            guard = all_of(
                [guard, *(apply("lt", 0, var(p)) for by in shift.values() for p in by.free)]
            )
            reads.leaves.setdefault(shifted, cost)
            reads.guards |= {shifted: guard} if guard != ONE else {}


def _shifted(index: Term, shift: dict[str, Term]) -> Term:
    return tidy(index.given({name: var(name) + step for name, step in shift.items()}))
