"""What the cells of a domain read: single elements, and ranges of them."""

from dataclasses import dataclass, field

import numpy as np

from atlaslab.synth.expressions.vocabulary import Span
from atlaslab.synth.loops.guards import learn_guard
from atlaslab.synth.loops.indices import Footprint
from atlaslab.synth.loops.integers import any_formula
from atlaslab.synth.loops.spans import Source, SpanFinder
from atlaslab.synth.terms import ONE, Term, load, var

MOST_READS = 32


@dataclass
class Reads:
    leaves: dict[Term, int] = field(default_factory=dict)
    guards: dict[Term, Term] = field(default_factory=dict)  # for leaves that only some cells read
    spans: list[Span] = field(default_factory=list)
    complete: bool = True  # whether they explain all that the probes showed

    @property
    def main(self) -> list[Term]:
        groups = [self.leaves, *(span.reads for span in self.spans if not span.cost)]
        return [term for costs in groups for term, cost in costs.items() if cost == 1]

    @property
    def plain(self) -> bool:
        """Whether no other way to loop over the same cells could be simpler."""
        main = self.main
        divides = any(part.op in ("quot", "rem") for term in main for part in term.parts())
        return self.complete and not self.guards and not divides and len(main) <= 12

    @property
    def patchy(self) -> bool:
        """Whether they look like chance sightings of something that matters only now and then."""
        still = [
            t
            for t, cost in self.leaves.items()
            if cost == 1 and not any(n.startswith("#") for n in t.free)
        ]
        return (
            not self.complete
            or len(still) > 3
            or (bool(still) and bool(self.spans))
            or not (self.leaves or self.spans)
        )

    @property
    def cost(self) -> float:
        guards = sum(guard.size for guard in self.guards.values())
        return 1000 * (not self.complete) + sum(5 + term.size for term in self.main) + guards


@dataclass(frozen=True, eq=False)
class Reader(SpanFinder):
    """Explains `needed`, and offers besides whatever else `matters` allows, at a higher cost."""

    def reads(self) -> Reads:
        left = {source: needed.copy() for source, needed in self.needed.items() if needed.any()}
        reads = Reads()
        if self.grammar.space.indices or any(map(self._grows, left.values())):
            reads.spans = self.spans(left)
        for source, footprint in self.footprints.items():
            self._explain(reads, source, footprint, left.get(source, np.zeros(0, bool)))
            if source in self.needed and reads.spans:
                spare = self.within(footprint, self.cells, np.arange(len(self.cells)), False)
                for index in list(spare)[:3]:
                    moves = not index.free.isdisjoint(self.cells.variables)
                    reads.leaves.setdefault(load(source[0], index, source[1]), 2 if moves else 3)
        return reads

    def _grows(self, needed: np.ndarray) -> bool:
        """Whether larger shapes have cells that read more, or all read very much."""
        most = np.zeros(len(self.grammar.shapes.batches), int)
        np.maximum.at(most, self.cells.rows, needed.sum(axis=1))
        return bool(most.max() > 9 or (most.max() > 2 and np.median(most) < most.max()))

    def _explain(
        self, reads: Reads, source: Source, footprint: Footprint, left: np.ndarray
    ) -> None:
        """Cover `left` with single elements."""
        cells, everyone, found = self.cells, np.arange(len(self.cells)), []
        while left.any() and reads.complete:
            self.journal.check()
            index, room = self._next_index(footprint, left), MOST_READS - len(reads.leaves)
            covered = left & (footprint.cover(everyone, cells[index]) if index else False)
            # Later indices cover less than this one does.
            if index is None or covered.sum() * room < left.sum():
                reads.complete = False
                return
            reads.leaves[load(source[0], index, source[1])] = 1
            found.append(index)
            left &= ~covered
        extents = self.grammar.space.extents
        for index in found:
            holds, inside = (
                footprint.has(everyone, cells[index]),
                np.isfinite(cells[load(source[0], index)]),
            )
            guard = learn_guard(cells, holds, ~holds, extents) or learn_guard(
                cells, holds, ~inside, extents
            )
            reads.guards |= (
                {load(source[0], index, source[1]): guard} if guard and guard != ONE else {}
            )

    def _next_index(self, footprint: Footprint, left: np.ndarray) -> Term | None:
        cells, everyone, wanting = self.cells, np.arange(len(self.cells)), left.sum(axis=1) > 0

        def gain(index: Term) -> int:
            return int((footprint.cover(everyone, cells[index]) & left).sum())

        affine = footprint.commonest(left)
        best = gain(affine) if affine else 0
        if best >= (1 if self.grammar.space.indices else 0.85) * wanting.sum():
            return affine
        odd = [
            index
            for index in self.grammar.irregular(cells, True)
            if footprint.has(everyone, cells[index]).mean() > 0.9
        ]
        found = max(odd, key=lambda index: (gain(index), -index.size), default=None)
        if found and gain(found) > max(best, 0.8 * wanting.sum()):
            return found
        if best < 0.25 * wanting.sum() and left.sum(axis=1).max() <= 4:
            leaves = [*map(var, (*cells.variables, *self.grammar.names))]
            elements = left[wanting].argmax(axis=1)
            return any_formula(cells.take(wanting), elements, leaves, self.journal)
        return affine
