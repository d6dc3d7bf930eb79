"""Hypotheses about one output's loops and reads, from the most likely on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from atlaslab.synth.calls import Table
from atlaslab.synth.dependence import Probe
from atlaslab.synth.evaluation import Points, cells_of
from atlaslab.synth.expressions.vocabulary import Vocabulary, cheapest
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.domains import exact_domains, unrolled, whole_array
from atlaslab.synth.loops.guards import learn_guard
from atlaslab.synth.loops.indices import Grammar
from atlaslab.synth.loops.reads import Reader, Reads, Source
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.terms import ONE, RESULT, ZERO, Domain, Term, load, var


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
    solved: Sequence[str]  # outputs whose new values this one may use
    journal: Journal

    @cached_property
    def shapes(self) -> Table:
        return Table(self.space.signature, [probe.sample for probe in self.probes])

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar(self.space, self.shapes)

    def plans(self) -> Iterator[Plan]:
        """Each is worked out only when those before it have failed."""
        written = [probe.written[self.output] for probe in self.probes]
        if self.output == RESULT:
            domains = [Domain(RESULT)]
        else:
            domains = list(exact_domains(self.space, self.shapes, self.output, written))
            if not all(mask.all() for mask in written):
                everything = [np.ones_like(mask) for mask in written]
                wider = exact_domains(self.space, self.shapes, self.output, everything)
                domains += list(wider) if not domains else [whole_array(self.space, self.output)]
        waiting = []
        for domain in domains:
            yield from self._recurrences(domain)
            reads = self._reads(domain)
            if reads.plain and domain is domains[0]:
                yield (self._piece(domain, reads),)
            else:
                waiting.append((domain, reads))
        waiting.sort(key=lambda each: each[1].cost)
        best = min((reads.cost for _, reads in waiting), default=0)
        for domain, reads in waiting:
            if parts := unrolled(domain):
                yield tuple(self._piece(part, self._reads(part)) for part in parts)
            if reads.cost < 1000 or reads.cost == best:
                yield (self._piece(domain, reads),)
        if domains and domains[0] not in dict(waiting) and (parts := unrolled(domains[0])):
            yield tuple(self._piece(part, self._reads(part)) for part in parts)
        for domain in domains[:2]:
            if others := self._other_outputs(domain):
                yield (self._piece(domain, self._reads(domain, others)),)
        for domain in domains[:2]:
            if loose := self._loosely(domain):
                yield (self._piece(domain, loose),)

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

    def _reads(self, domain: Domain, more: dict[Source, np.ndarray] | None = None) -> Reads:
        cells = cells_of(self.shapes, domain)
        matters = self._matters(cells, domain.index) | (more or {})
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
            included[here, : lengths[row]] = found & (not strictly or counts < mine.sum(axis=1)[:, None])
        return included

    def _other_outputs(self, domain: Domain) -> dict[Source, np.ndarray]:
        cells = cells_of(self.shapes, domain)
        if not self.space.data:
            return {}
        found = {(n, "new"): self._included(n, cells, domain.index, False) for n in self.solved if n != RESULT}
        return {source: included for source, included in found.items() if included.any()}

    def _recurrences(self, domain: Domain) -> Iterator[Plan]:
        """If a cell reads all that a neighbour does and more, it may be computed from that one."""
        cells = cells_of(self.shapes, domain)
        matters = self._matters(cells, domain.index)
        if not matters or not len(cells):
            return
        mine, inherited, steps = np.hstack([*matters.values()]), [], {}
        for name, step in product(domain.variables, (-1, 1)):
            index = _shifted(domain.index, {name: step})
            theirs = self._matters(cells, index)
            joined, exists = np.hstack([*theirs.values()]), self._has_cell(domain, cells, {name: step})
            grows = (joined.sum(axis=1) < mine.sum(axis=1))[exists]
            shared = (joined & mine)[exists].sum() / max(1, joined[exists].sum())
            if exists.any() and shared > 0.85 and grows.mean() > 0.5 and name not in steps:
                steps[name] = step
                inherited.append({source: mask & exists[:, None] for source, mask in theirs.items()})
        if not steps:
            return
        fresh = {s: mask & ~np.any([each[s] for each in inherited], axis=0) for s, mask in matters.items()}
        own = {(self.output, "new"): self._included(self.output, cells, domain.index, True)}
        # What only the first cells read anew, such as coefficients, the later ones read too.
        later = np.all([self._has_cell(domain, cells, {n: 3 * s}) for n, s in steps.items()], axis=0)
        needed = {s: mask if mask[later].sum() > later.sum() / 4 else matters[s] for s, mask in fresh.items()}
        # A minimum or maximum hides some elements from the probes, so allow the earlier ones.
        allowed = needed | own if any(m.sum(axis=1).max() > 4 for m in needed.values()) else needed
        reads = Reader(self.grammar, cells, allowed, needed, self.journal).reads()
        moving = [leaf for leaf, cost in reads.leaves.items() if cost == 1 and leaf.free & steps.keys()]
        moving = [leaf for leaf in moving if leaf not in reads.guards]
        for depth in (1, 2, 4) if len(steps) == 1 and not reads.spans else (1,):
            deeper = replace(reads, leaves=dict(reads.leaves), guards=dict(reads.guards))
            for turns in product(range(depth + 1), repeat=len(steps)):
                shift = {name: step * turn for (name, step), turn in zip(steps.items(), turns, strict=True)}
                earlier = {load(self.output, domain.index, "new"): 1} | dict.fromkeys(moving, 1 + (depth == 1))
                for leaf, cost in earlier.items() if any(turns) and not reads.spans else ():
                    self._add_shifted(deeper, domain, cells, leaf, shift, cost)
            yield (self._piece(domain, deeper),)

    def _has_cell(self, domain: Domain, cells: Points, shift: dict[str, int]) -> np.ndarray:
        """Whether the shifted cell is in the array, and in the same row of it."""
        inside = np.isfinite(cells[load(domain.output, _shifted(domain.index, shift))])
        for name, _, stop in domain.loops[1:]:
            turn = cells[var(name)] + shift.get(name, 0)
            inside &= (turn >= 0) & (turn < cells[stop])
        return inside

    def _add_shifted(
        self, reads: Reads, domain: Domain, cells: Points, leaf: Term, shift: dict[str, int], cost: int
    ) -> None:
        shifted = load(leaf.name, _shifted(leaf.args[0], shift), leaf.op)
        holds = self._has_cell(domain, cells, shift) & np.isfinite(cells[shifted])
        if guard := learn_guard(cells, holds, ~holds, self.space.extents):
            reads.leaves.setdefault(shifted, cost)
            reads.guards |= {shifted: guard} if guard != ONE else {}

    def _loosely(self, domain: Domain) -> Reads | None:
        """Probes can miss what matters only in a rare branch, so suppose that anything may."""
        cells = cells_of(self.shapes, domain)
        matters, loose = self._matters(cells, domain.index), {}
        for source, mask in matters.items():
            lengths = self.shapes.array(source[0]).lengths[cells.rows]
            loose[source] = np.arange(mask.shape[1]) < lengths[:, None]
        if not len(cells) or all((loose[source] == matters[source]).all() for source in loose):
            return None
        return Reader(self.grammar, cells, loose, loose, self.journal).reads()

    def _piece(self, domain: Domain, reads: Reads) -> Piece:
        space, cells = self.space, cells_of(self.shapes, domain)
        scalars = {
            var(name): 1 if self._moves(self.output, name, cells.rows, cells[domain.index]).any() else 3
            for name in space.data
            if name not in space.sizes
        }
        counters = dict.fromkeys(map(var, (*domain.variables, *space.extents)), 2)
        old = load(self.output, domain.index) if self.output in space.data else None
        spare = {old: 3} if old else {}
        for name, at in product(space.sizes, (*map(var, domain.variables[:1]), domain.index)):
            used = any(name in term.free for term in reads.leaves) or any(name in t.free for s in reads.spans for t in s.reads)
            if not used and name not in space.outputs and np.isfinite(cells[load(name, at)]).all():
                spare[load(name, at)] = 2 if name in space.indices else 3
        for span in reads.spans[:2]:
            start, stop = span.loops[0][1:]
            spare[tidy(stop - start)] = 2
        leaves = cheapest(scalars, reads.leaves, counters, spare)
        leaves.pop(ZERO, None)
        return Piece(domain, Vocabulary(leaves, tuple(reads.spans), old=old), reads.guards)


def _shifted(index: Term, shift: dict[str, int]) -> Term:
    return tidy(index.given({name: var(name) + step for name, step in shift.items()}))
