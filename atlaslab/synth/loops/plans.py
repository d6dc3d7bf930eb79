"""Hypotheses about one output's loops and reads, from the most likely on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from atlaslab.synth.calls import Table
from atlaslab.synth.dependence import Probe
from atlaslab.synth.evaluation import Points, cells_of
from atlaslab.synth.expressions.vocabulary import Span, Vocabulary, cheapest
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.domains import exact_domains, unrolled, whole_array
from atlaslab.synth.loops.guards import learn_guard
from atlaslab.synth.loops.indices import Grammar
from atlaslab.synth.loops.reads import FIRST, SECOND, Reader, Reads, Source
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import (
    COMPARISONS,
    ONE,
    RESULT,
    ZERO,
    Domain,
    Loop,
    Rule,
    Term,
    all_of,
    apply,
    const,
    load,
    var,
)


@dataclass(frozen=True, eq=False)
class Piece:
    """A domain, and what the value of its cells may be made of."""

    domain: Domain
    vocabulary: Vocabulary
    guards: dict[Term, Term]


Plan = tuple[Piece, ...]


@dataclass(frozen=True, eq=False)
class Planner:
    space: Space
    probes: Sequence[Probe]
    output: str
    solved: Mapping[str, Sequence[Rule]]  # outputs whose new values this one may use
    journal: Journal

    @cached_property
    def shapes(self) -> Table:
        return Table(self.space.signature, [probe.sample for probe in self.probes])

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar(
            self.space, self.shapes, 0 if all(each.settled for each in self.probes) else 0.04
        )

    def likely(self) -> Iterator[Plan]:
        """Each is worked out only when those before it have failed."""
        yield from self._packed()
        waiting = []
        for domain in self._domains:
            yield from self._recurrences(domain)
            yield from self._from_other_outputs(domain)
            reads = self._reads(domain)
            if reads.patchy and not domain.loops and (loose := self._loosely(domain)):
                yield (self._piece(domain, loose),)
            if reads.plain and not (unrolled(domain) and (reads.spans or len(domain.loops) > 1)):
                yield (self._piece(domain, reads),)
                yield from self._unrolled(domain)
            else:
                waiting.append((domain, reads))
        for domain, reads in sorted(waiting, key=lambda each: each[1].cost):
            yield from self._unrolled(domain)
            if reads.complete:
                yield (self._piece(domain, reads),)

    def unlikely(self) -> Iterator[Plan]:
        """For when the probes have missed something, or cannot show it."""
        for domain in self._domains[:1]:
            yield from self._recurrences(domain, unexplained=True)
            if domain.loops and not self.space.signature.type_of(self.output).integer:
                yield (_with_waves(self._piece(domain, self._reads(domain))),)
        for domain in self._domains[:2]:
            if loose := self._loosely(domain):
                yield (self._piece(domain, loose),)
        for domain in self._domains[:1]:
            if not (reads := self._reads(domain)).complete:
                yield (self._piece(domain, reads),)
        if (
            self.output != RESULT
            and (whole := whole_array(self.space, self.output)) not in self._domains
        ):
            yield (self._piece(whole, self._reads(whole)),)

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
                piece = self._piece(domain, Reads(spans=[span]))
                yield (piece,)

    def _unrolled(self, domain: Domain) -> Iterator[Plan]:
        if parts := unrolled(domain):
            yield tuple(self._piece(part, self._reads(part)) for part in parts)

    def _moves(self, output: str, name: str, rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        """[cell, element], for cells of `output` given by their shape and position."""
        parts = [probe.moves[output][name] for probe in self.probes]
        matters = np.zeros((len(rows), max(part.shape[1] for part in parts) + 1), bool)
        for row, part in enumerate(parts):
            here = (rows == row) & (at >= 0) & (at < len(part))
            matters[here, : part.shape[1]] = part[at[here].astype(np.intp)]
        return matters

    def _matters(self, cells: Points, index: Term) -> dict[Source, np.ndarray]:
        arrays = [name for name in self.space.data if name in self.space.sizes]
        return {(n, "load"): self._moves(self.output, n, cells.rows, cells[index]) for n in arrays}

    def _reads(self, domain: Domain) -> Reads:
        cells = cells_of(self.shapes, domain)
        matters = self._matters(cells, domain.index)
        return Reader(self.grammar, cells, matters, matters, self.journal).reads()

    def _included(self, output: str, cells: Points, index: Term, strictly: bool) -> np.ndarray:
        """[cell, position]: whether all that matters to a cell of `output` matters here too."""
        lengths = [len(probe.written[output]) for probe in self.probes]
        included = np.zeros((len(cells), max(lengths) + 1), bool)
        for row, probe in enumerate(self.probes):
            here = np.flatnonzero(cells.rows == row)
            mine = np.hstack([*probe.moves[self.output].values()])[cells[index][here].astype(int)]
            theirs = np.hstack([*probe.moves[output].values()]).astype(np.float32)
            shared, counts = mine.astype(np.float32) @ theirs.T, theirs.sum(axis=1)
            found = (shared == counts) & (counts > 0)
            included[here, : lengths[row]] = found & (
                not strictly or counts < mine.sum(axis=1)[:, None]
            )
        return included

    def _from_other_outputs(self, domain: Domain) -> Iterator[Plan]:
        """A later loop may use what an earlier one wrote, if that took many reads to compute."""
        cells = cells_of(self.shapes, domain)
        matters, earlier = self._matters(cells, domain.index), {}
        for name in (name for name in self.solved if name != RESULT and matters):
            included = self._included(name, cells, domain.index, False)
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
                yield (self._piece(domain, reads),)

    def _recurrences(self, domain: Domain, unexplained: bool = False) -> Iterator[Plan]:
        """If a cell reads all that a neighbour does and more, it may be computed from that one.

        With `unexplained`, so may a cell that reads nothing.
        """
        cells = cells_of(self.shapes, domain)
        matters = self._matters(cells, domain.index)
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
            theirs = self._matters(cells, index)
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
        own = {(self.output, "new"): self._included(self.output, cells, domain.index, True)}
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
            yield (self._piece(domain, deeper),)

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

    def _loosely(self, domain: Domain) -> Reads | None:
        """Probes can miss what matters only in a rare branch, so suppose that anything may."""
        cells = cells_of(self.shapes, domain)
        matters, loose = self._matters(cells, domain.index), {}
        for source, mask in matters.items():
            lengths = self.shapes.array(source[0]).lengths[cells.rows]
            unread = source[0] in self.space.outputs and not mask.any()
            loose[source] = mask if unread else np.arange(mask.shape[1]) < lengths[:, None]
        if not len(cells) or all((loose[source] == matters[source]).all() for source in loose):
            return None
        return Reader(self.grammar, cells, loose, loose, self.journal).reads()

    def _piece(self, domain: Domain, reads: Reads) -> Piece:
        space, cells = self.space, cells_of(self.shapes, domain)
        scalars = {
            var(name): 1
            if self._moves(self.output, name, cells.rows, cells[domain.index]).any()
            else 3
            for name in space.data
            if name not in space.sizes
        }
        counters = dict.fromkeys(map(var, (*domain.variables, *space.extents)), 2)
        old = load(self.output, domain.index) if self.output in space.data else None
        spare = {old: 3} if old else {}
        for name, at in product(space.sizes, (*map(var, domain.variables[:1]), domain.index)):
            used = any(name in term.free for term in reads.leaves) or any(
                name in t.free for s in reads.spans for t in s.reads
            )
            if not used and name not in space.outputs and np.isfinite(cells[load(name, at)]).all():
                spare[load(name, at)] = 2 if name in space.indices else 3
        sizing = frozenset[str]().union(*(size.free for size in space.sizes.values()))
        idle = [
            name
            for name in space.extents
            if name not in sizing and not any(name in t.free for t in reads.main)
        ]
        bare = [Span((Loop(FIRST, ZERO, var(name)),), {}) for name in idle if not reads.spans]
        for span in reads.spans[:2]:
            start, stop = span.loops[0][1:]
            spare[tidy(stop - start)] = 2
        leaves = cheapest(scalars, reads.leaves, counters, spare)
        leaves.pop(ZERO, None)
        return Piece(domain, Vocabulary(leaves, (*reads.spans, *bare), old=old), reads.guards)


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


def _shifted(index: Term, shift: dict[str, Term]) -> Term:
    return tidy(index.given({name: var(name) + step for name, step in shift.items()}))
