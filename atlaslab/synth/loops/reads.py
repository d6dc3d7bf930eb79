"""What the cells of a domain read: single elements, and ranges of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np

from atlaslab.synth.evaluation import Points
from atlaslab.synth.expressions.vocabulary import Span
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.guards import learn_guard
from atlaslab.synth.loops.indices import Footprint, Grammar
from atlaslab.synth.loops.integers import any_formula, linear_formula
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ONE, RANGE_VARIABLES, ZERO, Loop, Term, apply, const, load, var

MOST_READS = 32
MOST_SPANS = 6
# An array's name, and "load" for its old values or "new" for those that the call leaves.
Source = tuple[str, str]
Covers = dict[Source, np.ndarray]
FIRST, SECOND = RANGE_VARIABLES


@dataclass
class Reads:
    leaves: dict[Term, int] = field(default_factory=dict)
    guards: dict[Term, Term] = field(default_factory=dict)  # for leaves that only some cells read
    spans: list[Span] = field(default_factory=list)
    complete: bool = True  # whether they explain all that the probes showed

    @property
    def plain(self) -> bool:
        """Whether no other way to loop over the same cells could be simpler."""
        terms = [*self.leaves, *(read for span in self.spans[:1] for read in span.reads)]
        main = [term for term in terms if self.leaves.get(term, 1) == 1]
        divides = any(part.op == "quot" for term in main for part in term.parts())
        return self.complete and not self.guards and not divides

    @property
    def cost(self) -> float:
        main = [term for term, cost in self.leaves.items() if cost == 1]
        main += [term for span in self.spans if not span.cost for term in span.reads]
        guards = sum(guard.size for guard in self.guards.values())
        return 1000 * (not self.complete) + sum(5 + term.size for term in main) + guards


@dataclass(frozen=True, eq=False)
class Reader:
    """Explains `needed`, and offers besides whatever else `matters` allows, at a higher cost."""

    grammar: Grammar
    cells: Points
    matters: Mapping[Source, np.ndarray]
    needed: Mapping[Source, np.ndarray]
    journal: Journal

    @cached_property
    def footprints(self) -> dict[Source, Footprint]:
        return {
            source: Footprint(self.grammar, self.cells, matters)
            for source, matters in self.matters.items()
            if matters.any()
        }

    def reads(self) -> Reads:
        left = {source: needed.copy() for source, needed in self.needed.items() if needed.any()}
        reads = Reads()
        if self.grammar.space.indices or any(map(self._grows, left.values())):
            reads.spans = self._spans(left)
        for source, footprint in self.footprints.items():
            self._explain(reads, source, footprint, left.get(source, np.zeros(0, bool)))
            if source in self.needed and reads.spans:
                spare = self._within(footprint, self.cells, np.arange(len(self.cells)), False)
                for index in list(spare)[:3]:
                    moves = not index.free.isdisjoint(self.cells.variables)
                    reads.leaves.setdefault(load(source[0], index, source[1]), 2 if moves else 3)
        return reads

    def _grows(self, needed: np.ndarray) -> bool:
        """Whether larger shapes have cells that read more, or all read very much."""
        most = np.zeros(len(self.grammar.shapes.batches), int)
        np.maximum.at(most, self.cells.rows, needed.sum(axis=1))
        return bool(most.max() > 9 or (most.max() > 2 and np.median(most) < most.max()))

    def _explain(self, reads: Reads, source: Source, footprint: Footprint, left: np.ndarray) -> None:
        """Cover `left` with single elements."""
        cells, everyone = self.cells, np.arange(len(self.cells))
        while left.any():
            self.journal.check()
            index = self._next_index(footprint, left)
            if index is None or len(reads.leaves) > MOST_READS:
                reads.complete = False
                return
            leaf, holds = load(source[0], index, source[1]), footprint.has(everyone, cells[index])
            inside = np.isfinite(cells[load(source[0], index)])
            extents = self.grammar.space.extents
            guard = learn_guard(cells, holds, ~holds, extents)
            guard = guard or learn_guard(cells, holds, ~inside, extents) or ONE
            reads.leaves[leaf] = 1
            reads.guards |= {leaf: guard} if guard != ONE else {}
            left &= ~footprint.cover(everyone, cells[index])

    def _next_index(self, footprint: Footprint, left: np.ndarray) -> Term | None:
        cells, everyone, wanting = self.cells, np.arange(len(self.cells)), left.any(axis=1)

        def gain(index: Term) -> int:
            return int((footprint.cover(everyone, cells[index]) & left).sum())

        affine = footprint.commonest(left)
        best = gain(affine) if affine else 0
        if best >= 0.85 * wanting.sum() and not self.grammar.space.indices or best == wanting.sum():
            return affine
        odd = [
            index
            for index in self.grammar.irregular(list(cells.variables), True)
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

    def _spans(self, left: Covers) -> list[Span]:
        """The spans that cover most of `left`, which loses what they cover, and some spare ones."""
        found: dict[frozenset[bytes], tuple[Span, Covers]] = {}
        for span in sorted(dict.fromkeys(self._ranges()), key=_size):
            self.journal.check()
            if filled := self._fill(Span(span[0], {}, where=span[1])):
                found.setdefault(filled[2], filled[:2])
        chosen, spare = [], list(found.values())
        total = sum(mask.sum() for mask in left.values())

        def gain(covers: Covers, of: Mapping[Source, np.ndarray]) -> int:
            return sum((covers[source] & of[source]).sum() for source in covers if source in of)

        while spare and len(chosen) < 3:
            span, covers = max(spare, key=lambda each: gain(each[1], left))
            most = max((mask.sum(axis=1).max() for mask in left.values()), default=0)
            if gain(covers, left) <= 0.03 * total or (most < 3 and span.where == ONE):
                break
            chosen.append(span)
            spare = [each for each in spare if each[0] is not span]
            for source in covers.keys() & left.keys():
                left[source] &= ~covers[source]
        spare.sort(key=lambda each: (each[0].where == ONE, -gain(each[1], self.needed) / len(each[0].loops) ** 0.2))
        others = [replace(span, cost=1 + (rank > 1)) for rank, (span, _) in enumerate(spare)]
        return (chosen + others)[:MOST_SPANS]

    def _fill(self, span: Span) -> tuple[Span, Covers, frozenset[bytes]] | None:
        """The span with what can be read in it, what that covers, and what sets it apart."""
        lengths = self.cells[span.loops[0].stop] - self.cells[span.loops[0].start]
        counts = [each.matters.sum(axis=1) for each in self.footprints.values()]
        plain = span.where == ONE and not self.grammar.space.indices
        if not lengths.max() > 1 or (plain and not any((lengths <= each).all() for each in counts)):
            return None
        if len(span.loops) > 1 and len(self.cells) * lengths.max() ** 2 > 300_000:
            return None
        inner, levels, _ = span.inside(self.cells)
        owners = levels[0] if len(levels) == 1 else levels[0][levels[1]]
        if len(inner) < 6:
            return None
        reads: dict[Term, int] = {}
        covers: Covers = {}
        prints = {np.bincount(owners).tobytes()}
        for source, footprint in self.footprints.items():
            found = self._within(footprint, inner, owners, len(levels) == 1)
            masks = {index: footprint.cover(owners, values) for index, values in found.items()}
            left = np.ones_like(footprint.matters)
            while masks and (masks[best := max(masks, key=lambda i: (masks[i] & left).sum())] & left).any():
                if (masks[best] & left).sum() < 0.01 * len(owners) or len(reads) > 8:
                    break
                reads[load(source[0], best, source[1])] = 1
                prints.add(found[best].tobytes() + source[0].encode())
                covers[source] = covers.get(source, False) | masks[best]
                left &= ~masks.pop(best)
            reads |= {load(source[0], index, source[1]): 2 for index in list(masks)[:3]}
        used = frozenset[str]().union(span.where.free, *(read.free for read in reads))
        used |= span.loops[-1].start.free
        if not all(loop.variable in used for loop in span.loops):
            return None
        return replace(span, reads=reads), covers, frozenset(prints)

    def _within(
        self, footprint: Footprint, inner: Points, owners: np.ndarray, wraps: bool
    ) -> dict[Term, np.ndarray]:
        """Indices that matter at every one of these points, simplest first, with their values."""
        variables = list(inner.variables)
        own = set(variables) - set(self.cells.variables)
        indices = footprint.always(inner, owners)
        few = np.random.default_rng(0).permutation(len(inner))[:40]
        some = inner.take(few)
        for index in self.grammar.irregular(variables, wraps and len(variables) == 2):
            if (not own or own & index.free) and footprint.has(owners[few], some[index]).all():
                indices.append(index)
        found: dict[bytes, Term] = {}
        for index in sorted(indices, key=lambda index: (index.size, index.op == "sub"))[:12]:
            if footprint.has(owners, inner[index]).all():
                found.setdefault(inner[index].tobytes(), index)
        return {index: inner[index] for index in found.values()}

    def _ranges(self) -> Iterator[tuple[tuple[Loop, ...], Term]]:
        """Loops that a reduction might have, each with the condition on its turns."""
        space, vs = self.grammar.space, [var(name) for name in self.cells.variables]
        ps = [var(name) for name in space.extents]
        sizes = [size for size in space.sizes.values() if not size.free & {*space.strides}]
        whole = [(ZERO, stop) for stop in (*ps, *(s for s in sizes if s.op != "const" or s.value < 300))]
        bounds = [*whole, *((ZERO, p - 1) for p in ps), *((ONE, p) for p in ps)]
        for v in vs:
            bounds += [(ZERO, v), (ZERO, v + 1)]
            bounds += [pair for p in ps for pair in ((v, p), (v + 1, p), (ZERO, p - v))]
            bounds += self._segments(v)
        yield from (((Loop(FIRST, *pair),), ONE) for pair in (*bounds, *self._observed_bounds()))
        k = var(FIRST)
        nested = [((ZERO, p), inner) for p in ps for inner in self._segments(k)]
        ragged = list(nested)
        nested += [((ZERO, p), (ZERO, q)) for p, q in product(ps, ps) if len(ps) <= 4]
        nested += [((ZERO, p), inner) for p in ps if not vs for inner in ((ZERO, k), (k, p))]
        nested += [((ZERO, c), (ZERO, c)) for c in map(const, (3, 5)) if len(vs) == 2]
        yield from (((Loop(FIRST, *a), Loop(SECOND, *b)), ONE) for a, b in nested)
        for name, v in product(space.indices, vs):
            if name not in space.ascending:
                key = tidy(v + (space.range(name)[0] or ZERO))
                yield (Loop(FIRST, ZERO, space.sizes[name]),), apply("eq", load(name, k), key)
                for a, b in ragged:
                    yield (Loop(FIRST, *a), Loop(SECOND, *b)), apply("eq", load(name, var(SECOND)), key)

    def _segments(self, at: Term) -> Iterator[tuple[Term, Term]]:
        """Bounds that are read from index arrays."""
        space = self.grammar.space
        for name in space.ascending:
            first = space.range(name)[0] or ZERO
            yield load(name, at) - first, load(name, at + 1) - first
        yield from ((ZERO, load(name, at)) for name in space.indices if name not in space.ascending)
        yield from ((load(a, at), load(b, at)) for a, b in permutations(space.indices, 2))

    def _observed_bounds(self) -> Iterator[tuple[Term, Term]]:
        """Bounds fitted to how many elements each cell reads, and to the first and the last."""
        names = self.grammar.space.extents
        for needed in self.needed.values():
            counts = needed.sum(axis=1)
            if counts.max(initial=0) < 2:
                continue
            some, rows = self.cells.take(counts > 0), needed[counts > 0]
            if count := linear_formula(self.cells, counts, names):
                yield ZERO, count
            start = linear_formula(some, rows.argmax(axis=1), names)
            stop = start and linear_formula(some, rows.shape[1] - rows[:, ::-1].argmax(axis=1), names)
            if start and stop:
                yield start, stop


def _size(span: tuple[tuple[Loop, ...], Term]) -> float:
    return sum(3 + loop.start.size + loop.stop.size + (loop.start != ZERO) for loop in span[0])
