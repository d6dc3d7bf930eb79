"""Plans in which each element's own value says which cell it goes to, as in a histogram."""

from collections.abc import Iterator

import numpy as np

from atlaslab.synth.calls import Batch, Table
from atlaslab.synth.evaluation import Points
from atlaslab.synth.expressions.goal import Goal
from atlaslab.synth.expressions.solver import EFFORTS, Solver
from atlaslab.synth.expressions.vocabulary import Span, Vocabulary
from atlaslab.synth.inputs.regimes import TAME
from atlaslab.synth.loops.domains import whole_array
from atlaslab.synth.loops.integers import LONG
from atlaslab.synth.loops.observed import Observed, Plan
from atlaslab.synth.loops.reads import Reads
from atlaslab.synth.loops.spans import FIRST
from atlaslab.synth.oracle import Oracle
from atlaslab.synth.terms import ZERO, Loop, Term, apply, load, var

_CALLS, _LEAST_HITS = 120, 30


def scatters(seen: Observed, oracle: Oracle) -> Iterator[Plan]:
    space, output = seen.space, seen.output
    for extent in (name for name in space.extents if name not in space.sizes[output].free):
        loop = Loop(FIRST, ZERO, var(extent))
        reads = seen.along(loop)
        if reads and (key := _key(seen, oracle, extent, reads)):
            domain = whole_array(space, output)
            span = Span((loop,), dict.fromkeys(reads, 1), 0, apply("eq", key, domain.index))
            yield (seen.piece(domain, Reads({load(output, domain.index): 1}, spans=[span])),)


def _key(seen: Observed, oracle: Oracle, extent: str, reads: list[Term]) -> Term | None:
    """The cell that an element goes to, learned from calls that have only one element."""
    space, rng, batches = seen.space, np.random.default_rng(0), list[Batch]()
    for shape in filter(None, (space.shape(rng, 4, 12, {extent: 1}) for _ in range(4))):
        seen.journal.check()
        batches.append(oracle.run(space.draw(rng, shape, _CALLS, (*TAME, "round", "wide"))))
        if len({*_hits(batches[0], seen.output)} - {-1}) < 2:
            return None
    hits = np.concatenate([np.zeros(0), *(_hits(batch, seen.output) for batch in batches)])
    rows = np.flatnonzero(hits >= 0)
    if len(rows) < _LEAST_HITS:
        return None
    every = Points(Table(space.signature, batches), np.arange(len(hits))).bind(FIRST, 0 * hits)
    scalars = (var(n) for n in (*space.data, *space.extents) if n not in (*space.sizes, extent))
    words = Vocabulary(dict.fromkeys((*reads, *scalars), 1))
    goal = Goal(every, hits, LONG, hits, 0 * hits).take(rows)
    keys = (Solver(goal, words, effort, seen.journal).solve() for effort in EFFORTS[:2])
    return next(filter(None, keys), None)


def _hits(batch: Batch, output: str) -> np.ndarray:
    """For each call, the one cell that changed or else the one that is not zero, or -1."""
    changed = batch.written(output)
    marked = changed if changed.sum(axis=1).max() <= 1 else batch.after[output] != 0
    hit = (marked.sum(axis=1) == 1) & batch.defined
    places = marked @ np.arange(marked.shape[1])
    return np.where(hit & (marked.sum(axis=1).max() == 1), places, -1).astype(float)
