"""Hypotheses about one output's loops and reads, from the most likely on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from atlaslab.synth.evaluation import cells_of
from atlaslab.synth.expressions.vocabulary import Span
from atlaslab.synth.loops.domains import exact_domains, unrolled, whole_array
from atlaslab.synth.loops.observed import Piece, Plan
from atlaslab.synth.loops.reads import Reader, Reads
from atlaslab.synth.loops.recurrences import Recurrences
from atlaslab.synth.loops.spans import FIRST, SECOND
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import (
    COMPARISONS,
    ONE,
    RESULT,
    ZERO,
    Domain,
    Loop,
    Term,
    apply,
    const,
    load,
    var,
)


@dataclass(frozen=True, eq=False)
class Planner(Recurrences):
    def likely(self) -> Iterator[Plan]:
        """Each is worked out only when those before it have failed."""
        yield from self._packed()
        waiting = []
        for domain in self._domains:
            yield from self.recurrences(domain)
            yield from self.from_other_outputs(domain)
            reads = self._reads(domain)
            if reads.patchy and not domain.loops and (loose := self._loosely(domain)):
                yield (self.piece(domain, loose),)
            if reads.plain and not (unrolled(domain) and (reads.spans or len(domain.loops) > 1)):
                yield (self.piece(domain, reads),)
                yield from self._unrolled(domain)
            else:
                waiting.append((domain, reads))
        for domain, reads in sorted(waiting, key=lambda each: each[1].cost):
            yield from self._unrolled(domain)
            if reads.complete:
                yield (self.piece(domain, reads),)

    def unlikely(self) -> Iterator[Plan]:
        """For when the probes have missed something, or cannot show it."""
        for domain in self._domains[:1]:
            yield from self.recurrences(domain, unexplained=True)
            if domain.loops and not self.space.signature.type_of(self.output).integer:
                yield (_with_waves(self.piece(domain, self._reads(domain))),)
        for domain in self._domains[:2]:
            if loose := self._loosely(domain):
                yield (self.piece(domain, loose),)
        for domain in self._domains[:1]:
            if not (reads := self._reads(domain)).complete:
                yield (self.piece(domain, reads),)
        if (
            self.output != RESULT
            and (whole := whole_array(self.space, self.output)) not in self._domains
        ):
            yield (self.piece(whole, self._reads(whole)),)

    @cached_property
    def _domains(self) -> list[Domain]:
        if self.output == RESULT:
            return [Domain(RESULT)]
        written = [probe.written[self.output] for probe in self.probes]
        exact = list(exact_domains(self.space, self.shapes, self.output, written))
        everything = [np.ones_like(mask) for mask in written]
        domains = exact or list(exact_domains(self.space, self.shapes, self.output, everything))
        most = max(
            (
                m.sum(axis=1).max(initial=0)
                for p in self.probes
                for m in p.moves[self.output].values()
            ),
            default=0,
        )
        # One flat loop suits only a cell that reads about one element of each array.
        return sorted(
            domains,
            key=lambda domain: (
                most > 1 and len(domain.loops) == 1 and self.space.sizes[self.output].op != "const"
            ),
        )

    def _packed(self) -> Iterator[Plan]:
        """If the result counts some turns of a loop, each of those may fill the next cell."""
        for count in (rule.value for rule in self.solved.get(RESULT, ()) if rule.value.op == "sum"):
            start, stop, _, body, _ = count.args
            kept = body.args[0] if body.args[1:] == (ONE, ZERO) and body.op == "select" else body
            if kept.op in (*COMPARISONS, "both", "either") and count.name == FIRST:
                domain, turn = whole_array(self.space, self.output), var(FIRST)
                earlier = Loop(SECOND, start, turn).reduce(
                    "sum", kept.given({FIRST: var(SECOND)}), ZERO
                )
                where = apply("both", kept, apply("eq", earlier, domain.index))
                arrays = [
                    name
                    for name in self.space.sizes
                    if name in kept.free or name not in self.space.outputs
                ]
                span = Span(
                    (Loop(FIRST, start, stop),), {load(name, turn): 1 for name in arrays}, 0, where
                )
                piece = self.piece(domain, Reads(spans=[span]))
                yield (piece,)

    def _unrolled(self, domain: Domain) -> Iterator[Plan]:
        if parts := unrolled(domain):
            yield tuple(self.piece(part, self._reads(part)) for part in parts)

    def _reads(self, domain: Domain) -> Reads:
        cells = cells_of(self.shapes, domain)
        matters = self.matters(cells, domain.index)
        return Reader(self.grammar, cells, matters, matters, self.journal).reads()

    def _loosely(self, domain: Domain) -> Reads | None:
        """Probes can miss what matters only in a rare branch, so suppose that anything may."""
        cells = cells_of(self.shapes, domain)
        matters, loose = self.matters(cells, domain.index), {}
        for source, mask in matters.items():
            lengths = self.shapes.array(source[0]).lengths[cells.rows]
            unread = source[0] in self.space.outputs and not mask.any()
            loose[source] = mask if unread else np.arange(mask.shape[1]) < lengths[:, None]
        if not len(cells) or all((loose[source] == matters[source]).all() for source in loose):
            return None
        return Reader(self.grammar, cells, loose, loose, self.journal).reads()


def _with_waves(piece: Piece) -> Piece:
    """Sines and cosines that go round once in a loop, or as often as the cell's number says."""

    def waves(turn: Term, period: Term, cost: int) -> dict[Term, int]:
        angle = apply("div", const(2 * np.pi) * turn, tidy(period))
        return {apply(op, angle): cost for op in ("cos", "sin")}

    words, (name, _, stop) = piece.vocabulary, piece.domain.loops[0]
    leaves = {**words.leaves, **waves(var(name), stop, 1), **waves(var(name), stop - 1, 1)}
    spans = [
        replace(span, reads={**waves(var(name) * var(FIRST), span.loops[0].stop, 1), **span.reads})
        for span in words.spans[:1]
    ]
    return replace(
        piece,
        vocabulary=replace(words, leaves=words.leaves if spans else leaves, spans=tuple(spans)),
    )
