"""The order in which a nest's instances run, as a tree of loops that recipes rearrange."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import islpy as isl

from atlaslab.nests import sets
from atlaslab.nests.dependences import Dependence
from atlaslab.nests.expressions import Access
from atlaslab.nests.index import Index, apply
from atlaslab.nests.model import Model, Statement


@dataclass(eq=False)
class Leaf:
    """A statement, or the part of its instances that pass some tests."""

    statement: Statement
    # Its coordinate along each axis, as a function of its counters.
    axes: dict[str, Index]
    tests: tuple[Index, ...] = ()
    # The reads that come from a packed copy, each with the loop before which that is made.
    copies: dict[Access, str] = field(default_factory=dict)

    @property
    def domain(self) -> isl.Set:
        whole, counters = self.statement.domain, self.statement.counters
        return whole.intersect(sets.where(counters, self.tests)) if self.tests else whole

    def value(self, loop: Loop) -> Index:
        """Which of a loop's steps it is in. Sets count steps, since isl is slow at multiples."""
        return apply("floor", self.axes[loop.axis], loop.step)

    def along(self, *values: Index) -> isl.Map:
        return sets.mapping(self.statement.counters, values)

    def counters(self) -> dict[str, Index]:
        """Its counters as functions of its axes."""
        return _inverse(self.statement, tuple(self.axes.items()))


@dataclass(eq=False)
class Loop:
    """It runs along an axis in multiples of `step`. Tiling puts several loops on one axis."""

    name: str
    axis: str
    body: list[Node]
    step: int = 1
    # A loop with a count is written out that many times, or as that many lanes of a vector.
    count: int = 0
    vector: bool = False
    parallel: bool = False
    # How far the compiler is asked to unroll it.
    unroll: int = 0
    # The code generator's own loops: one that stands in for a written-out loop at an edge, and
    # one whose block is known to have points that need nothing of each other.
    edge: bool = False
    independent: bool = False


Node = Loop | Leaf
Path = tuple[Loop, ...]


def leaves(nodes: Sequence[Node], above: Path = ()) -> Iterator[tuple[Leaf, Path]]:
    waiting = [(node, above) for node in reversed(nodes)]
    while waiting:
        node, path = waiting.pop()
        if isinstance(node, Leaf):
            yield node, path
        else:
            waiting += [(child, (*path, node)) for child in reversed(node.body)]


def is_serial(node: Node) -> bool:
    """Whether it stays a loop in the C."""
    return isinstance(node, Loop) and not node.count


def pruned(nodes: Sequence[Node], kept: Collection[Leaf]) -> list[Node]:
    """New loops around only these leaves."""
    copies = (n if isinstance(n, Leaf) else replace(n, body=pruned(n.body, kept)) for n in nodes)
    return [node for node in copies if (node in kept if isinstance(node, Leaf) else node.body)]


def common(first: Path, second: Path) -> Path:
    pairs = itertools.takewhile(lambda pair: pair[0] is pair[1], zip(first, second, strict=False))
    return tuple(loop for loop, _ in pairs)


@dataclass(frozen=True)
class Link:
    """A dependence between two leaves."""

    dependence: Dependence
    source: Leaf
    sink: Leaf
    # The loops around both, and whether the source is written first within them.
    shared: Path
    in_order: bool

    def within(self, loops: Path) -> isl.Map | None:
        """The pairs that fall in one iteration of each of these loops."""
        return self._pairs(loops, None, 0)

    def forward(self, loops: Path, loop: Loop) -> isl.Map | None:
        """Those of them whose sink is in a later iteration of `loop`."""
        return self._pairs(loops, loop, 1)

    def backward(self, loops: Path, loop: Loop) -> isl.Map | None:
        return self._pairs(loops, loop, -1)

    def _pairs(self, loops: Path, loop: Loop | None, sign: int) -> isl.Map | None:
        tests = self.source.tests, self.sink.tests
        if (found := self.dependence.memo.get(tests)) is None:
            pairs = self.dependence.pairs
            if any(tests):
                pairs = pairs.intersect_domain(self.source.domain).intersect_range(self.sink.domain)
            found = self.dependence.memo[tests] = _Pairs.of(pairs)
        for each in loops:
            found = found.narrowed(self, each, 0)
        return (found.narrowed(self, loop, sign) if loop else found).pairs


@dataclass(frozen=True)
class _Pairs:
    """Some pairs of a dependence, or None, with the parts of them that have been asked for."""

    pairs: isl.Map | None
    parts: dict[object, _Pairs] = field(default_factory=dict)

    @staticmethod
    def of(pairs: isl.Map) -> _Pairs:
        return _Pairs(None if pairs.is_empty() else pairs)

    def narrowed(self, link: Link, loop: Loop, sign: int) -> _Pairs:
        if self.pairs is None:
            return self
        key = link.source.axes[loop.axis], link.sink.axes[loop.axis], loop.step, sign
        if key not in self.parts:
            first, second = (leaf.along(leaf.value(loop)) for leaf in (link.source, link.sink))
            relate = (isl.Map.lex_gt_map, _equal, isl.Map.lex_lt_map)[sign + 1]
            self.parts[key] = _Pairs.of(self.pairs.intersect(relate(first, second)))
        return self.parts[key]


def _equal(first: isl.Map, second: isl.Map) -> isl.Map:
    return first.apply_range(second.reverse())


@dataclass(eq=False)
class Schedule:
    model: Model
    dependences: tuple[Dependence, ...]
    body: list[Node]
    # Whether the terms of a sum may be added in another order.
    reassociate: bool = False

    @staticmethod
    def original(
        model: Model, dependences: tuple[Dependence, ...], reassociate: bool = False
    ) -> Schedule:
        top: list[Node] = []
        loops: dict[int, Loop] = {}
        for statement in model.statements:
            body = top
            for place, name in zip(statement.position, statement.counters, strict=False):
                if place not in loops:
                    loops[place] = Loop(name, name, [])
                    body.append(loops[place])
                body = loops[place].body
            body.append(
                Leaf(statement, dict(zip(statement.counters, statement.steps, strict=True)))
            )
        return Schedule(model, dependences, top, reassociate)

    def copy(self) -> Schedule:
        def copied(node: Node) -> Node:
            if isinstance(node, Leaf):
                return replace(node, axes=dict(node.axes), copies=dict(node.copies))
            return replace(node, body=[copied(child) for child in node.body])

        return replace(self, body=[copied(node) for node in self.body])

    def leaves(self) -> list[tuple[Leaf, Path]]:
        return list(leaves(self.body))

    def inside(self, path: Path) -> list[Node]:
        return path[-1].body if path else self.body

    def links(self, under: Loop | None = None, sums: bool = False) -> Iterator[Link]:
        """The dependences that must be kept, and with `sums` those that need not be as well."""
        places: dict[Statement, list[tuple[int, Leaf, Path]]] = {}
        for place, (leaf, path) in enumerate(self.leaves()):
            if under is None or under in path:
                places.setdefault(leaf.statement, []).append((place, leaf, path))
        for each in self.dependences:
            if sums or not (each.within_sum and self.reassociate):
                ends = itertools.product(places.get(each.source, ()), places.get(each.sink, ()))
                for (first, source, above), (second, sink, around) in ends:
                    yield Link(each, source, sink, common(above, around), first < second)

    def carried(self, loop: Loop, sums: bool = False) -> Iterator[tuple[Link, isl.Map]]:
        """The dependences from one iteration of a loop to another."""
        for link in self.links(loop, sums):
            outer = link.shared[: link.shared.index(loop)]
            for find in (link.forward, link.backward):
                if (pairs := find(outer, loop)) is not None:
                    yield link, pairs

    def is_parallel(self, loop: Loop) -> bool:
        return next(self.carried(loop, sums=True), None) is None


@functools.lru_cache(1024)
def _inverse(statement: Statement, axes: tuple[tuple[str, Index], ...]) -> dict[str, Index]:
    if dict(axes) == {name: Index.of(name) for name in statement.counters}:
        return dict(axes)
    forward = sets.mapping(statement.counters, tuple(value for _, value in axes))
    if not forward.is_injective():
        forward = forward.intersect_domain(statement.domain)
    names = [name for name, _ in axes]
    point = forward.intersect_range(sets.at(names)).domain()
    return {name: sets.extent(point, dim)[0] for dim, name in enumerate(statement.counters)}
