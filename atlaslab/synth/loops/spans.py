"""The ranges that a cell may reduce over, and what it can read inside each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np

from atlaslab.synth.evaluation import Points
from atlaslab.synth.expressions.vocabulary import Span
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.indices import Footprint, Grammar
from atlaslab.synth.loops.integers import linear_formula
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ONE, RANGE_VARIABLES, ZERO, Loop, Term, apply, const, load, var

MOST_SPANS = 6
# An array's name, and "load" for its old values or "new" for those that the call leaves.
Source = tuple[str, str]
Covers = dict[Source, np.ndarray]
FIRST, SECOND = RANGE_VARIABLES


@dataclass(frozen=True, eq=False)
class _Filled:
    """A span with what can be read in it, what its main reads cover, and what sets it apart."""

    span: Span
    covers: dict[Term, np.ndarray]
    fingerprint: frozenset[bytes]

    def gain(self, wanted: Mapping[Source, np.ndarray]) -> float:
        """How much it covers. A second read of an array, or a second loop, must earn its place."""
        total = 0.0
        for (name, op), left in wanted.items():
            masks = [
                mask for read, mask in self.covers.items() if (read.name, read.op) == (name, op)
            ]
            total += (np.any(masks, axis=0) & left).sum() * 0.97 ** len(masks) if masks else 0
            total -= 0.1 * (masks[0] & ~left).sum() if masks else 0
        return total * 0.95 ** len(self.span.loops)


@dataclass(frozen=True, eq=False)
class SpanFinder:
    grammar: Grammar
    cells: Points
    matters: Mapping[Source, np.ndarray]
    needed: Mapping[Source, np.ndarray]
    journal: Journal

    @cached_property
    def footprints(self) -> dict[Source, Footprint]:
        return {
            source: Footprint(self.grammar, self.cells, source[0], matters)
            for source, matters in self.matters.items()
            if matters.any()
        }

    def spans(self, left: Covers) -> list[Span]:
        """The spans that cover most of `left`, which loses what they cover, and some spare ones."""
        found: dict[frozenset[bytes], _Filled] = {}
        for loops, where in sorted(dict.fromkeys(self._ranges()), key=_size):
            self.journal.check()
            if filled := self._fill(Span(loops, {}, where=where)):
                found.setdefault(filled.fingerprint, filled)
        nested = [each for each in found.values() if len(each.span.loops) == 2]
        chosen, spare = list[_Filled](), list(found.values())
        wanted = {source: mask.copy() for source, mask in left.items()}
        total = sum(mask.sum() for mask in left.values())
        while spare and len(chosen) < 3:
            best = max(spare, key=lambda each: each.gain(left))
            most = max((mask.sum(axis=1).max() for mask in left.values()), default=0)
            if best.gain(left) <= 0.03 * total or (most < 3 and best.span.where == ONE):
                break
            chosen.append(best)
            spare.remove(best)
            for read, mask in best.covers.items():
                if (read.name, read.op) in left:
                    left[read.name, read.op] &= ~mask
        # Ranges that seem apart may be one inside the other, as in a[k * n + l] * x[k] * x[l].
        pair = max(nested, key=lambda each: each.gain(wanted), default=None)
        if len(chosen) > 1 and pair and pair in spare and pair.gain(wanted) > 0.8 * total:
            return [pair.span, *_without_repeats(chosen)]
        spare.sort(key=lambda each: (each.span.where == ONE, -each.gain(self.needed)))
        others = [replace(each.span, cost=1 + (rank > 1)) for rank, each in enumerate(spare)]
        return (_without_repeats(chosen) + others)[:MOST_SPANS]

    def _fill(self, span: Span) -> "_Filled | None":
        lengths = self.cells[span.loops[0].stop] - self.cells[span.loops[0].start]
        counts = [each.matters.sum(axis=1) for each in self.footprints.values()]
        plain = span.where == ONE and not self.grammar.space.indices
        if not lengths.max() > 1 or (
            plain
            and not any((lengths <= each).mean() >= 1 - 12 * self.grammar.unseen for each in counts)
        ):
            return None
        if len(span.loops) > 1 and len(self.cells) * lengths.max() ** 2 > 300_000:
            return None
        inner, levels, _ = span.inside(self.cells)
        owners = levels[0] if len(levels) == 1 else levels[0][levels[1]]
        idle = ~np.any(counts, axis=0) if counts else np.zeros(len(self.cells), bool)
        if len(inner) < 6 or (span.where == ONE and idle[owners].mean() > self.grammar.unseen):
            return None
        covers: dict[Term, np.ndarray] = {}
        spare, prints = [], {np.bincount(owners).tobytes()}
        for (name, op), footprint in self.footprints.items():
            found = self.within(footprint, inner, owners, len(levels) == 1)
            masks = {index: footprint.cover(owners, values) for index, values in found.items()}
            reach = {index: _reach(inner, index) for index in found}
            left = np.ones_like(footprint.matters)
            while masks and len(covers) <= 8:
                best = max(masks, key=lambda index: ((masks[index] & left).sum(), reach[index]))
                if (masks[best] & left).sum() < 0.01 * len(owners):
                    break
                covers[load(name, best, op)] = masks[best]
                prints.add(found[best].tobytes() + name.encode())
                left &= ~masks.pop(best) & self.needed.get((name, op), False)
            for loop in span.loops if len(levels) == 2 else ():
                along = [
                    i
                    for i in masks
                    if {n for n in i.free if n in RANGE_VARIABLES} == {loop.variable}
                ]
                if along and not any(loop.variable in r.free for r in covers if r.name == name):
                    covers[load(name, along[0], op)] = masks.pop(along[0])
            spare += [load(name, index, op) for index in sorted(masks, key=lambda i: -reach[i])[:4]]
        reads = dict.fromkeys(covers, 1) | dict.fromkeys(spare, 2)
        used = frozenset[str]().union(
            span.where.free, span.loops[-1].start.free, *(r.free for r in reads)
        )
        if not all(loop.variable in used for loop in span.loops):
            return None
        return _Filled(replace(span, reads=reads), covers, frozenset(prints))

    def within(
        self, footprint: Footprint, inner: Points, owners: np.ndarray, wraps: bool
    ) -> dict[Term, np.ndarray]:
        """Indices that matter at every one of these points, simplest first, with their values."""
        variables = list(inner.variables)
        own = set(variables) - set(self.cells.variables)
        indices = footprint.always(inner, owners)
        few = np.random.default_rng(0).permutation(len(inner))[:40]
        some = inner.take(few)
        # A read that wraps around visits all of its array.
        wraps &= len(variables) == 2 and bool(
            (footprint.matters.sum(axis=1) >= np.bincount(owners).max()).any()
        )
        for index in self.grammar.irregular(some, wraps):
            if (not own or own & index.free) and footprint.all_matter(owners[few], some[index]):
                indices.append(index)
        found: dict[bytes, Term] = {}
        indices.sort(key=lambda index: (index.size, index.op == "sub"))
        for index in indices[:14]:
            if footprint.all_matter(owners, inner[index]):
                found.setdefault(inner[index].tobytes(), index)
        return {index: inner[index] for index in found.values()}

    def _ranges(self) -> Iterator[tuple[tuple[Loop, ...], Term]]:
        """Loops that a reduction might have, each with the condition on its turns."""
        space, vs = self.grammar.space, [var(name) for name in self.cells.variables]
        ps = [var(name) for name in space.extents]
        sizes = [
            size for size in map(space.extent, space.sizes) if not size.free & {*space.strides}
        ]
        whole = [
            (ZERO, stop) for stop in (*ps, *(s for s in sizes if s.op != "const" or s.value < 300))
        ]
        bounds = [
            *whole,
            *((ZERO, p - 1) for p in ps),
            *((ONE, p - last) for p in ps for last in (0, 1)),
        ]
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
                for count in (
                    size
                    for size in space.sizes.values()
                    if not space.range(name)[1] and size.size == 1
                ):
                    yield (
                        (Loop(FIRST, ZERO, space.sizes[name]),),
                        apply("eq", apply("rem", load(name, k), count), v),
                    )
                for a, b in ragged:
                    yield (
                        (Loop(FIRST, *a), Loop(SECOND, *b)),
                        apply("eq", load(name, var(SECOND)), key),
                    )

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
            stop = start and linear_formula(
                some, rows.shape[1] - rows[:, ::-1].argmax(axis=1), names
            )
            if start and stop:
                yield start, stop


def _without_repeats(chosen: list[_Filled]) -> list[Span]:
    """A read is only a spare one if the others of its array cover all that it does."""
    main = [(each, read) for each in chosen for read in each.covers]
    for each, read in sorted(main, key=lambda pair: -pair[1].size):
        others = [
            (e, r)
            for e, r in main
            if (r.name, r.op) == (read.name, read.op) and (e, r) != (each, read)
        ]
        rest = np.any([e.covers[r] for e, r in others], axis=0)
        twins = [
            r
            for e, r in others
            if e is each and r.free & {*RANGE_VARIABLES} == read.free & {*RANGE_VARIABLES}
        ]
        if twins and not (each.covers[read] & ~rest).any():
            main.remove((each, read))
    costs = [
        {read: 1 if (each, read) in main else 2 for read in each.span.reads} for each in chosen
    ]
    return [
        replace(each.span, reads=dict(sorted(reads.items(), key=lambda pair: pair[1])))
        for each, reads in zip(chosen, costs, strict=True)
    ]


def _reach(points: Points, index: Term) -> int:
    """How many different elements it names, over all the shapes."""
    at = np.clip(np.nan_to_num(points[index]), 0, 4095).astype(np.intp)
    return int(np.count_nonzero(np.bincount(at * (points.rows[-1] + 1) + points.rows)))


def _size(span: tuple[tuple[Loop, ...], Term]) -> float:
    return sum(3 + loop.start.size + loop.stop.size + (loop.start != ZERO) for loop in span[0])
