"""Which instances of statements must keep their order, since they touch the same element."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import islpy as isl

from atlaslab.nests import sets
from atlaslab.nests.expressions import Access
from atlaslab.nests.index import Index
from atlaslab.nests.model import Model, Reference, Statement

_VERBS = {"flow": ("writes", "reads"), "anti": ("reads", "overwrites")}


@dataclass(frozen=True, eq=False, repr=False)
class Dependence:
    """Pairs of instances, the source's first, of which at least one writes what both touch."""

    kind: str
    source: Statement
    sink: Statement
    source_access: Access
    sink_access: Access
    pairs: isl.Map
    # Whether both only add to one sum, so that their order affects only its rounding.
    within_sum: bool
    # The parts of the pairs that schedules have asked for.
    memo: dict[object, Any] = field(default_factory=dict, repr=False)

    @property
    def array(self) -> str:
        return self.sink_access.array

    def __repr__(self) -> str:
        return f"<{self.describe(self.pairs)}>"

    def describe(self, pairs: isl.Map) -> str:
        first, second = _VERBS.get(self.kind, ("writes", "overwrites"))
        return (
            f"the {self.kind} dependence on `{self.array}` from {self.source.name} "
            f"(`{self.source.text}`), which {first} {self.source_access}, to {self.sink.name} "
            f"(`{self.sink.text}`), which then {second} it as {self.sink_access}"
            + (f", at distance {distance}" if (distance := self.distance(pairs)) else "")
        )

    def distance(self, pairs: isl.Map) -> str:
        """Along the loops that have the same name for both: a number, or else its sign."""
        shared = tuple(name for name in self.source.counters if name in self.sink.counters)
        if not shared:
            return ""
        names = tuple(map(Index.of, shared))
        first, second = (sets.mapping(s.counters, names) for s in (self.source, self.sink))
        deltas = pairs.apply_domain(first).apply_range(second).deltas()
        deltas = sets.without(deltas, sets.parameters(deltas))
        shown = []
        for dim in range(len(shared)):
            low, high = deltas.dim_min_val(dim), deltas.dim_max_val(dim)
            signs = {">0": low.is_pos(), "<0": high.is_neg(), ">=0": low.is_zero()}
            signs |= {"<=0": high.is_zero(), "any": True}
            shown.append(str(low) if low.eq(high) else next(s for s in signs if signs[s]))
        return f"({', '.join(shown)}) in ({', '.join(shared)})"


def shared_depth(a: Statement, b: Statement) -> int:
    """How many loops are around both."""
    same = (x == y for x, y in zip(a.position[:-1], b.position[:-1], strict=False))
    return sum(1 for _ in itertools.takewhile(bool, same))


def runs_before(a: Statement, b: Statement) -> isl.Map:
    depth = shared_depth(a, b)
    first, second = (
        sets.mapping(s.counters, (*s.steps[:depth], Index.of(place)))
        for s, place in ((a, 0), (b, int(a.position < b.position)))
    )
    return first.lex_lt_map(second)


def find_dependences(model: Model) -> tuple[Dependence, ...]:
    found = []
    for a, b in itertools.product(model.statements, repeat=2):
        order = None
        for first, second in _conflicts(a, b):
            if order is None:
                order = runs_before(a, b).intersect_params(model.context)
            pairs = first.elements.apply_range(second.elements.reverse()).intersect(order)
            if pairs.is_empty():
                continue
            kind = "anti" if not first.writes else "output" if second.writes else "flow"
            sums = a is b and a.addend is not None and first.access == second.access == a.target
            # Writes keep their order, so the nearest stands for the rest. A sum's may not keep it.
            if kind == "flow" and a.addend is None:
                pairs = _nearest(pairs.reverse(), a, -1).reverse()
            elif kind != "flow" and b.addend is None:
                pairs = _nearest(pairs, b, 1)
            found.append(
                Dependence(kind, a, b, first.access, second.access, pairs.coalesce(), sums)
            )
    return tuple(sorted(found, key=lambda each: (each.within_sum, each.kind != "flow")))


def _nearest(pairs: isl.Map, writer: Statement, sign: int) -> isl.Map:
    """Of the writer's instances that each is paired with, the first (1) or the last (-1)."""
    if sets.has_quotients(pairs.wrap()):
        return pairs
    in_order = sets.mapping(writer.counters, tuple(step * sign for step in writer.steps))
    nearest = pairs.apply_range(in_order).lexmin().apply_range(in_order).coalesce()
    return nearest if nearest.n_basic_map() <= pairs.n_basic_map() + 1 else pairs


def _conflicts(a: Statement, b: Statement) -> Iterator[tuple[Reference, Reference]]:
    for first, second in itertools.product(a.references, b.references):
        same = (first.access.array, first.access.member) == (
            second.access.array,
            second.access.member,
        )
        if same and (first.writes or second.writes):
            yield first, second
