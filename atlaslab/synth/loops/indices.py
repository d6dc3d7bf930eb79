"""Index expressions that agree with which elements of an array matter to each cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, permutations, product

import numpy as np

from atlaslab.synth.calls import Table
from atlaslab.synth.evaluation import Points
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.loops.integers import bases
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import RANGE_VARIABLES, ZERO, Term, apply, const, load, var

MOST_SLOPES = 6
MOST_FOUND = 7


@dataclass(frozen=True, eq=False)
class Grammar:
    """Affine indices: a slope for each loop variable, and an offset. Both vary with the shape."""

    space: Space
    shapes: Table
    unseen: float  # the share of influences that the probes may have missed

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*self.space.extents, *self.space.strides)

    def _per_shape(self, terms: Sequence[Term]) -> np.ndarray:
        return Points(self.shapes, np.arange(len(self.shapes.batches))).matrix(terms).astype(int)

    @cached_property
    def slopes(self) -> tuple[list[Term], np.ndarray]:
        ps = [var(name) for name in self.names]
        terms = [*map(const, (0, 1, -1)), *ps, const(2), *(ZERO - p for p in ps)]
        terms += [
            *map(const, (-2, 3, 4, 8)),
            *(p + d for p in ps for d in (1, -1)),
            *(p * 2 for p in ps),
        ]
        terms += [p * q for p, q in combinations_with_replacement(ps, 2)] if len(ps) <= 4 else []
        terms += [p - q + 1 for p, q in permutations(ps, 2)] if len(ps) <= 3 else []
        terms += [p + q - 1 for p, q in permutations(ps, 2)] if len(ps) <= 3 else []
        return terms, self._per_shape(terms)

    @cached_property
    def offsets(self) -> tuple[list[tuple[Term, int]], np.ndarray]:
        terms = bases(self.names)
        pairs = [(0, shift) for shift in range(-40, 65)]
        pairs += [(base, shift) for base in range(1, len(terms)) for shift in range(-3, 4)]
        pairs.sort(
            key=lambda p: (terms[p[0]].size + 2 if p[0] else 0) + min(abs(p[1]), 4) + abs(p[1]) / 99
        )
        chosen, shifts = np.array(pairs).T
        values = self._per_shape(terms)[chosen] + shifts[:, None]
        return [(terms[base], shift) for base, shift in pairs], values

    def index(self, variables: Sequence[str], slopes: Sequence[int], offset: int) -> Term:
        base, shift = self.offsets[0][offset]
        parts = (var(name) * self.slopes[0][s] for name, s in zip(variables, slopes, strict=True))
        whole = tidy(sum(parts, base) + shift)
        # (i + k) * (n + r - 1) + j is plainer as it stands than multiplied out.
        for slope in {s for s in slopes if self.slopes[0][s].size > 3}:
            along = sum(
                (var(name) for name, s in zip(variables, slopes, strict=True) if s == slope), ZERO
            )
            scaled = along * self.slopes[0][slope]
            return min(whole, scaled + tidy(whole - scaled), key=lambda index: index.size)
        return whole

    def irregular(self, points: Points, wraps: bool) -> Iterator[Term]:
        """Indices that are not affine: read from index arrays, wrapped around, or divided."""
        vs, ps = [var(name) for name in points.variables], [var(name) for name in self.names]
        arrays = [name for name in self.space.indices if name not in self.space.ascending]
        flat = [v * p + w for v, w in permutations(vs, 2) for p in ps]
        flat += [v * 2 + d for v in vs for d in (0, 1)]
        read = [load(name, at) for name in arrays for at in (*vs, *flat)]
        read += [load(name, load(other, v)) for name, other in product(arrays, arrays) for v in vs]
        read += [load(name, v) for name in self.space.ascending for v in vs]
        for each in read:
            if not np.isfinite(points[each]).all():
                continue
            yield from (each, each - 1, each + 1)
            for v in vs:
                yield each + v
                yield from (index for p in ps for index in (each * p + v, v * p + each))
        for v, p in product(vs if wraps else (), map(var, self.space.extents)):
            for w in vs if RANGE_VARIABLES[0] in points.variables else (*vs, *ps, const(1)):
                if w not in (v, p):
                    back = v - w if w in vs or w.op == "const" else v - apply("rem", w, p)
                    yield from (apply("rem", v + w, p), apply("rem", back + p, p))


@dataclass(frozen=True, eq=False)
class Footprint:
    """For each cell of a domain, in each probed shape, the elements of one array that matter."""

    grammar: Grammar
    cells: Points
    array: str
    matters: np.ndarray  # [cell, element], with a last column that is all false

    def has(self, owners: np.ndarray, index: np.ndarray) -> np.ndarray:
        inside = (index >= 0) & (index < self.matters.shape[1])
        return self.matters[owners, np.where(inside, index, -1).astype(np.intp)]

    def all_matter(self, owners: np.ndarray, index: np.ndarray) -> np.ndarray:
        """Along the last axis, but for the few that probes may have missed."""
        misses = (~self.has(owners, index)).sum(axis=-1)
        if not self.grammar.unseen:
            return misses == 0
        lengths = self.grammar.shapes.array(self.array).lengths[self.cells.rows[owners]]
        inside = ((index >= 0) & (index < lengths)).all(axis=-1)
        return inside & (misses <= 1 + self.grammar.unseen * len(owners))

    def cover(self, owners: np.ndarray, index: np.ndarray) -> np.ndarray:
        covered = np.zeros_like(self.matters)
        hit = self.has(owners, index)
        covered[owners[hit], index[hit].astype(np.intp)] = True
        return covered

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Some of the (cell, element) that matter."""
        owners, elements = np.nonzero(self.matters)
        keep = np.random.default_rng(0).permutation(len(owners))[:1500]
        return owners[keep], elements[keep]

    def _likely_slopes(self, following: np.ndarray) -> list[int]:
        """The steps that most often lead from an element of a cell to one of the `following`."""
        owners, elements = self._pairs
        valid = following[owners] >= 0
        owners, elements = owners[valid], elements[valid]
        steps = self.grammar.slopes[1][:, self.cells.rows[owners]]
        hits = self.has(following[owners], elements + steps).sum(axis=1)
        first = np.unique(self.grammar.slopes[1], axis=0, return_index=True)[1]
        order = sorted(first, key=lambda slope: (-hits[slope], slope))
        likely = [slope for slope in order[:MOST_SLOPES] if hits[slope] > hits[order[1]] / 3]
        size = self.grammar.space.sizes[self.array]
        widths = [
            self.grammar.slopes[0].index(w)
            for w in size.args
            if size.op == "mul" and w in self.grammar.slopes[0]
        ]
        return sorted({0, 1, *likely, *widths})

    @cached_property
    def cell_slopes(self) -> list[list[int]]:
        return [
            self._likely_slopes(neighbours(self.cells, name, 1)) for name in self.cells.variables
        ]

    @cached_property
    def range_slopes(self) -> list[int]:
        return self._likely_slopes(np.arange(len(self.cells)))

    def _turned(self, points: Points, choices: np.ndarray, at: np.ndarray) -> np.ndarray:
        """[choice, point]: the index without its offset."""
        total = np.zeros((len(choices), len(at)), int)
        slopes = self.grammar.slopes[1][:, points.rows[at]]
        for column, each in zip(choices.T, points.variables.values(), strict=True):
            total += slopes[column] * each.values[at].astype(int)
        return total

    def always(self, inner: Points, owners: np.ndarray) -> list[Term]:
        """The affine indices that matter at every point of some loops inside the cells."""
        depth = len(inner.variables) - len(self.cells.variables)
        options = list(product(*self.cell_slopes, *[self.range_slopes] * depth))
        choices = np.array(options, int).reshape(len(options), -1)
        choices = choices[choices[:, -depth:].any(axis=1)] if depth else choices
        order = np.random.default_rng(0).permutation(len(inner))
        shape = np.bincount(inner.rows).argmax()
        here = order[inner.rows[order] == shape]
        # In one shape an offset is only a number, and the first point leaves few of those.
        elements = np.flatnonzero(self.matters[owners[here[0]]])
        numbers = (elements - self._turned(inner, choices, here[:1])).ravel()
        choices = np.repeat(choices, len(elements), axis=0)
        for at in (here[1:4], here[4:16], here[16:80]):
            kept = self.all_matter(owners[at], self._turned(inner, choices, at) + numbers[:, None])
            choices, numbers = choices[kept], numbers[kept]
        table = self.grammar.offsets[1]
        offsets, picked = np.nonzero(table[:, shape, None] == numbers)
        choices = choices[picked]
        for at in (order[:6], order[6:40], order[40:400]):
            index = self._turned(inner, choices, at) + table[offsets][:, inner.rows[at]]
            kept = self.all_matter(owners[at], index)
            choices, offsets = choices[kept], offsets[kept]
        plain = np.argsort(np.log1p(offsets) + np.log1p(choices).sum(axis=1))[:400]
        if len(plain) > MOST_FOUND:
            # Where all of an array matters, many indices fit. The likely ones visit all of it.
            visits = np.sort(self._turned(inner, choices[plain], here), axis=1)
            widest = np.argsort(-np.count_nonzero(np.diff(visits), axis=1), kind="stable")[:4]
            plain = plain[np.union1d(np.arange(MOST_FOUND), widest)]
        return [self.grammar.index(list(inner.variables), choices[i], offsets[i]) for i in plain]

    def commonest(self, left: np.ndarray) -> Term | None:
        """The affine index that explains most of the (cell, element) pairs in `left`."""
        owners, elements = np.nonzero(left)
        keep = np.random.default_rng(0).permutation(len(owners))[:3000]
        owners, elements = owners[keep], elements[keep]
        options = list(product(*self.cell_slopes))
        choices = np.array(options, int).reshape(len(options), -1)
        table, rows = self.grammar.offsets[1], self.cells.rows[owners]
        numbers = elements - self._turned(self.cells, choices, owners)
        low, high = table.min() - 1, table.max() + 1
        width = high - low + 1
        votes = np.empty((len(choices), len(table)))
        slots = table - low + width * np.arange(table.shape[1])
        for choice, found in enumerate(numbers):
            counts = np.bincount(
                np.clip(found, low, high) - low + width * rows, minlength=width * table.shape[1]
            )
            votes[choice] = counts[slots].sum(axis=1)
        plainness = 1e-3 * (
            np.log1p(np.arange(len(table))) + np.log1p(choices).sum(axis=1)[:, None]
        )
        choice, offset = divmod(int(np.argmax(votes - plainness)), len(table))
        if votes[choice, offset] < min(3, len(np.unique(self.cells.rows))):
            return None
        return self.grammar.index(list(self.cells.variables), choices[choice], int(offset))


def neighbours(cells: Points, name: str, step: int) -> np.ndarray:
    """For each cell, the one whose variable `name` is greater by `step`, or -1."""
    keys, wanted = cells.rows.astype(float), cells.rows.astype(float)
    for other, each in cells.variables.items():
        width = np.ptp(each.values) + 2 * abs(step) + 1
        keys, wanted = (
            keys * width + each.values,
            wanted * width + each.values + step * (other == name),
        )
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, -1)
