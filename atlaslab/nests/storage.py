"""Where temporaries and packed copies live, and how statements then read and write them."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import islpy as isl

from atlaslab.nests import sets
from atlaslab.nests.blocks import Code, root_of
from atlaslab.nests.expressions import (
    BYTES,
    Access,
    Expr,
    Literal,
    Name,
    Operation,
    is_product,
    parts,
    rewrite,
    substitute,
)
from atlaslab.nests.index import Index, apply, round_down
from atlaslab.nests.model import Statement, between, unique
from atlaslab.nests.schedule import Leaf, Loop, Node, Path, Schedule, common, is_serial

MOST_STACK_BYTES = 16 << 10


@dataclass(frozen=True)
class Buffer:
    name: str
    element: str
    # None for a scalar.
    length: Index | None
    # The parallel loop whose threads each need their own.
    private_to: Loop | None

    @property
    def on_heap(self) -> bool:
        length = 1 if self.length is None else self.length.constant
        return length is None or length * BYTES[self.element] > MOST_STACK_BYTES


@dataclass(frozen=True)
class Packing:
    """Loops that fill a buffer with what the `reader` will need along some of its axes."""

    reader: Leaf
    writer: Leaf
    loops: Node


def bind(leaf: Leaf, points: isl.Set, loops: Sequence[Loop]) -> isl.Set:
    """The instances in one iteration of some loops, whose values become parameters."""
    there = sets.at([loop.name for loop in loops])
    return points.intersect(leaf.along(*map(leaf.value, loops)).intersect_range(there).domain())


class Storage:
    def __init__(self, schedule: Schedule, sizes: Sequence[str], fixed: Mapping[str, int]) -> None:
        self.schedule, self._sizes = schedule, sizes
        self.fixed = {name: Index.of(value) for name, value in fixed.items()}
        known = sets.given(*(apply("==", name, value) for name, value in fixed.items()))
        self._paths = dict(schedule.leaves())
        self.context = sets.without(schedule.model.context & known, fixed)
        self.domains = {
            leaf: sets.without(leaf.domain.intersect_params(known), fixed) for leaf in self._paths
        }
        self.names = {*schedule.model.names, *(e.name for p in self._paths.values() for e in p)}
        # Sizes of buffers that are too long to repeat in every subscript.
        self.lengths: dict[str, Index] = {}
        self.buffers: list[Buffer] = []
        self.packings: dict[Loop, list[Packing]] = {}
        # For each scalar: its users, and within how many loops each value is made and used.
        self.lifetimes: dict[str, tuple[list[Leaf], int]] = {}
        self._layouts = {
            array.name: self._lay_out(array.name, array.element)
            for array in schedule.model.arrays.values()
            if array.local
        }
        self.codes: dict[Leaf, Code] = {}
        for leaf in self._paths:
            self.codes[leaf] = self._code(leaf)

    def stored(self, leaf: Leaf, expr: Expr) -> Expr:
        """Part of a leaf's statement, in terms of its loops and of arrays as they are stored."""
        points = {loop.axis: Index.of(loop.name) for loop in self._paths[leaf]}
        counters = {name: at.substitute(points) for name, at in leaf.counters().items()}

        def change(part: Expr) -> Expr | None:
            if isinstance(part, Name) and part.text in self._sizes:
                return Name(part.type, f"({part.type}){part.text}")
            if not isinstance(part, Access):
                return None
            if part.array not in self._layouts:
                return self.schedule.model.arrays[part.array].as_written(part)
            moves = zip(part.subscripts, self._layouts[part.array], strict=True)
            offsets = [(subscript - first) * stride for subscript, (first, stride) in moves]
            is_array = any(stride.terms for _, stride in self._layouts[part.array])
            return replace(part, subscripts=(sum(offsets, Index()),) * is_array)

        return substitute(rewrite(substitute(expr, counters), change), self.fixed)

    def _code(self, leaf: Leaf) -> Code:
        statement, packed = leaf.statement, {}
        for read, before in leaf.copies.items():
            for term in _terms(statement.value, read):
                packed[term] = self._pack(leaf, read, term, before)

        def change(part: Expr) -> Expr | None:
            if part in packed or not isinstance(part, Operation):
                return packed.get(part) or self.stored(leaf, part)
            return None

        target = self.stored(leaf, statement.target)
        assert isinstance(target, Access)
        guard = statement.guard and self.stored(leaf, statement.guard)
        adds = self.schedule.reassociate and statement.addend is not None
        return Code(target, rewrite(statement.value, change), guard, adds)

    def _lay_out(self, name: str, element: str) -> list[tuple[Index, Index]]:
        """The first subscript and the stride of each dimension. One that never varies has none."""
        uses = [
            (leaf, leaf.along(*use.access.subscripts))
            for leaf in self._paths
            for use in leaf.statement.references
            if use.access.array == name
        ]
        if not uses:
            return []
        scope = self._scope(name, [leaf for leaf, _ in uses])
        was_scalar = all(
            use.access.subscripts == user.steps[: len(use.access.subscripts)]
            for user, use in self.schedule.model.references(name)
        )
        if was_scalar and not any(read.array == name for leaf, _ in uses for read in leaf.copies):
            self.lifetimes[name] = [leaf for leaf, _ in uses], len(scope)
        ever = sets.union(self.domains[leaf].apply(use) for leaf, use in uses)
        now = sets.union(bind(leaf, self.domains[leaf], scope).apply(use) for leaf, use in uses)
        layout, length = [], Index.of(1)
        for dim in reversed(range(ever.dim(sets.DIM))):
            line = sets.along(now, dim)
            if line.is_singleton():
                layout.append((Index(), Index()))
                continue
            tile = next((loop for loop in reversed(scope) if line.is_subset(_span(loop))), None)
            if tile is None:
                first, count = self._range(name, sets.along(ever, dim), 1)
            else:
                first, count = Index.of(tile.name), Index.of(tile.step)
            layout.append((first, length))
            length *= count
        is_array = any(stride.terms for _, stride in layout)
        self.buffers.append(Buffer(name, element, length if is_array else None, _parallel(scope)))
        return layout[::-1]

    def _scope(self, name: str, users: Sequence[Leaf]) -> Path:
        """The loops that pass none of an array's values from one iteration to another."""
        shared = functools.reduce(common, (self._paths[leaf] for leaf in users))
        for depth, loop in enumerate(shared):
            flows = (
                link.forward(shared[:depth], loop)
                for link in self.schedule.links(loop, sums=True)
                if link.dependence.array == name and link.dependence.kind == "flow"
            )
            if not is_serial(loop) or any(pairs is not None for pairs in flows):
                return shared[:depth]
        return shared

    def _range(self, name: str, steps: isl.Set, step: int) -> tuple[Index, Index]:
        """Where the first of some steps starts, and how many there are, whatever the loops do."""
        first, last = sets.extent(steps, 0, self.context)
        first, count = self._named(f"{name}_first", first), last - first + 1
        return first * step, self._named(f"{name}_length", count)

    def _named(self, name: str, value: Index) -> Index:
        if all(isinstance(factor, str) for product, _ in value.terms for factor in product):
            return value
        self.lengths[name := self._fresh(name)] = value
        return Index.of(name)

    def _fresh(self, name: str) -> str:
        self.names.add(name := unique(name, self.names))
        return name

    def _pack(self, leaf: Leaf, read: Access, term: Expr, before: str) -> Access:
        path = self._paths[leaf]
        depth = [loop.name for loop in path].index(before)
        source, element = self.stored(leaf, term), self.stored(leaf, read)
        assert isinstance(element, Access)
        points = {e.axis: e for e in path[depth:] if e.step == 1 and element.depends_on(e.name)}
        roots = {root_of(path, axis) for axis in points}
        loops = [e for e in path[depth:] if e in roots or (e.count and e.axis in points)]
        name = self._fresh(f"{read.array}_packed")
        offset, block, panels = Index(), 1, Index.of(1)
        for axis in reversed(dict.fromkeys(loop.axis for loop in loops if loop.count)):
            root = root_of(path, axis)
            offset += (Index.of(points[axis].name) - root.name) * block
            block *= root.step
        for loop in filter(is_serial, reversed(loops)):
            first, count = self._panels(name, leaf, loop, path[:depth])
            offset += (Index.of(loop.name) - first) * panels * (block // loop.step)
            panels *= count
        self.buffers.append(Buffer(name, term.type, panels * block, _parallel(path[:depth])))
        target = Access(term.type, name, (offset,))
        axes = {axis: Index.of(axis) for axis in points}
        filler = Statement(
            name, "", tuple(axes), (), (), sets.where(tuple(axes), ()), target, source
        )
        node: Node = (writer := Leaf(filler, axes))
        self.codes[writer] = Code(target, source)
        # The source is read row by row, whatever order the buffer has.
        loops.sort(key=lambda e: 2 if e.count else element.stride(points[e.axis].name) is not None)
        for loop in reversed(loops):
            node = replace(loop, body=[node], parallel=False, unroll=0)
        self.packings.setdefault(path[depth], []).append(Packing(leaf, writer, node))
        return target

    def _panels(self, name: str, leaf: Leaf, loop: Loop, outer: Path) -> tuple[Index, Index]:
        """A loop's first value in one iteration of the outer loops, and the most that it takes."""
        tile = next((each for each in reversed(outer) if each.axis == loop.axis), None)
        if tile is None:
            values = self.domains[leaf].apply(leaf.along(leaf.value(loop)))
            return self._range(name, values, loop.step)
        if tile.step % loop.step:
            return round_down(Index.of(tile.name), loop.step), Index.of(tile.step // loop.step + 2)
        return Index.of(tile.name), Index.of(tile.step // loop.step)


def _span(loop: Loop) -> isl.Set:
    return sets.where(["0"], [within_step(loop, "0")])


def within_step(loop: Loop, coordinate: str) -> Index:
    first = Index.of(loop.name) * loop.step
    return between(first, Index.of(coordinate), first + loop.step - 1)


def _parallel(loops: Path) -> Loop | None:
    return next((loop for loop in loops if loop.parallel), None)


def _terms(value: Expr, read: Access) -> list[Expr]:
    """A read with the arithmetic on it that no loop changes: the `alpha * A[i][k]` of a product."""
    found, waiting = [], [(value, False)]
    while waiting:
        part, added = waiting.pop()
        inside = list(parts(part))
        if read not in inside:
            continue
        steady = all(each == read or _is_steady(each) for each in inside)
        # Taking a product out of its sum would stop the compiler from fusing the two.
        if part == read or (steady and not (added and is_product(part))):
            found.append(part)
        elif isinstance(part, Operation):
            waiting += [(arg, part.op in ("+", "-")) for arg in part.args]
    return list(dict.fromkeys(found))


def _is_steady(part: Expr) -> bool:
    if isinstance(part, Operation):
        return part.op in ("+", "-", "*", "cast", "convert")
    return isinstance(part, Literal | Name)
