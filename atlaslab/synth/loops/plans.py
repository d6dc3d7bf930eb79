"""Hypotheses about one output's loops and reads, from the most likely on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from atlaslab.synth.evaluation import cells_of
from atlaslab.synth.expressions.vocabulary import Span
from atlaslab.synth.loops.domains import exact_domains, unrolled, whole_array
from atlaslab.synth.loops.observed import Plan
from atlaslab.synth.loops.reads import Reader, Reads
from atlaslab.synth.loops.recurrences import Recurrences
from atlaslab.synth.loops.scatters import scatters
from atlaslab.synth.loops.spans import FIRST, SECOND
from atlaslab.synth.loops.transforms import transforms, with_windows
from atlaslab.synth.oracle import Oracle
from atlaslab.synth.terms import (
    COMPARISONS,
    ONE,
    RESULT,
    ZERO,
    Domain,
    Loop,
    apply,
    load,
    var,
)


@dataclass(frozen=True, eq=False)
class Planner(Recurrences):
    oracle: Oracle

    def likely(self) -> Iterator[Plan]:
        """Each is worked out only when those before it have failed."""
        yield from self._packed()
        if self.output != RESULT:
            yield from scatters(self, self.oracle)
        for domain in self._domains if self._is_real else ():
            yield from transforms(self, domain)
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
            if domain.loops and self._is_real and not (reads := self._reads(domain)).spans:
                yield (with_windows(self.piece(domain, reads)),)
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

    @property
    def _is_real(self) -> bool:
        return not self.space.signature.type_of(self.output).integer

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
