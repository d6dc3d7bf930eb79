"""What the probes showed of one output, arranged by the cells of a domain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from atlaslab.synth.calls import Table
from atlaslab.synth.dependence import Probe
from atlaslab.synth.evaluation import Points, cells_of
from atlaslab.synth.expressions.vocabulary import Span, Vocabulary, cheapest
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.indices import Grammar
from atlaslab.synth.loops.reads import Reads
from atlaslab.synth.loops.spans import FIRST, Source
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import (
    ZERO,
    Domain,
    Loop,
    Rule,
    Term,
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
class Observed:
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

    def _moves(self, output: str, name: str, rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        """[cell, element], for cells of `output` given by their shape and position."""
        parts = [probe.moves[output][name] for probe in self.probes]
        matters = np.zeros((len(rows), max(part.shape[1] for part in parts) + 1), bool)
        for row, part in enumerate(parts):
            here = (rows == row) & (at >= 0) & (at < len(part))
            matters[here, : part.shape[1]] = part[at[here].astype(np.intp)]
        return matters

    def matters(self, cells: Points, index: Term) -> dict[Source, np.ndarray]:
        arrays = [name for name in self.space.data if name in self.space.sizes]
        return {(n, "load"): self._moves(self.output, n, cells.rows, cells[index]) for n in arrays}

    def along(self, loop: Loop, widths: Sequence[int] = (1,)) -> list[Term]:
        """A turn's elements, in each array of data that has one of `widths` of them a turn."""
        sizes, turn = self.space.sizes, var(loop.variable)
        return [
            load(name, tidy(turn * width + part))
            for name, width in product(self.space.data, widths)
            if name in sizes and tidy(sizes[name]) == tidy(loop.stop * width)
            for part in range(width)
        ]

    def included(self, output: str, cells: Points, index: Term, strictly: bool) -> np.ndarray:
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

    def piece(self, domain: Domain, reads: Reads) -> Piece:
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
