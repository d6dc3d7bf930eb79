"""The order that loads and stores must keep. Only the code is consulted, never a profile."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from atlaslab import progress
from atlaslab.cgra.extract.addresses import MAYBE, Addresses
from atlaslab.cgra.extract.terms import Term
from atlaslab.cgra.graph import MAX_DISTANCE, Edge
from atlaslab.ir.aliasing import UNKNOWN, Root, apart
from atlaslab.ir.bodies import reach
from atlaslab.ir.operation import Operation

#: What an input may be derived from. Each of several such views can prove two pointers apart.
RootsOf = Callable[[Term], frozenset[Root]]


class Aliases:
    """Tells which accesses cannot overlap, whatever their offsets."""

    def __init__(
        self, views: Sequence[RootsOf], promised: Callable[[Operation, Operation], bool]
    ) -> None:
        self._views, self._promised = views, promised
        self._roots = cache(self._find_roots)

    def apart(self, first: Term, second: Term) -> bool:
        assert first.access and second.access
        roots = zip(self._roots(first.args[0]), self._roots(second.args[0]), strict=True)
        return any(apart(*pair) for pair in roots) or self._promised(first.access, second.access)

    def _find_roots(self, address: Term) -> list[frozenset[Root]]:
        leaves = [term for term in reach([address], _derived_from) if not _derived_from(term)]
        return [frozenset().union(*(_roots(leaf, view) for leaf in leaves)) for view in self._views]


def _derived_from(term: Term) -> Sequence[Term]:
    if term.following:
        return term.args[0], term.following
    through = {"getelementptr": term.args[:1], "mov": term.args, "select": term.args[1:]}
    return through.get(term.op, ())


def _roots(leaf: Term, view: RootsOf) -> frozenset[Root]:
    if leaf.op == "input" and leaf.type.kind == "pointer":
        return view(leaf)
    return frozenset([Root("local", str(leaf.detail)) if leaf.op == "scratch" else UNKNOWN])


def order_edges(
    nodes: Sequence[Term], data: Sequence[Edge], addresses: Addresses, aliases: Aliases, once: bool
) -> list[Edge]:
    """The edges that keep memory in order, less those that others imply.

    `nodes` are in program order, and `data` holds the edges that carry their values.
    """
    accesses = [at for at, node in enumerate(nodes) if node.access]
    needed = [
        edge
        for count, second in enumerate(accesses)
        for first in reversed(accesses[:count])
        for edge in _between(first, second, nodes, addresses, aliases)
        if not (once and edge.distance)
    ]
    # Bit j of before[i]: within an iteration, node j is done before node i starts.
    before, kept = [0] * len(nodes), []
    for edge in sorted((e for e in (*data, *needed) if not e.distance), key=lambda e: e.dst):
        if not edge.routed and not before[edge.dst] >> edge.src & 1:
            kept.append(edge)
        before[edge.dst] |= before[edge.src] | 1 << edge.src

    def implies(one: Edge, other: Edge) -> bool:
        starts = one.src == other.src or before[one.src] >> other.src & 1
        return bool(starts and (one.dst == other.dst or before[other.dst] >> one.dst & 1))

    # An edge between iterations can follow only from one that is no longer, starts later and ends
    # earlier, and that comes first in this order.
    carried: list[Edge] = []
    for edge in sorted(
        (e for e in needed if e.distance), key=lambda e: (e.distance, e.dst - e.src)
    ):
        if not any(implies(other, edge) for other in carried):
            carried.append(edge)
    return kept + carried


def _between(
    first: int, second: int, nodes: Sequence[Term], addresses: Addresses, aliases: Aliases
) -> Iterator[Edge]:
    progress.check()
    one, other = nodes[first], nodes[second]
    if all(node.access and "volatile" in node.access.flags for node in (one, other)):
        overlap, note = MAYBE, "volatile"
    elif "store" not in (one.op, other.op) or aliases.apart(one, other):
        return
    else:
        overlap = addresses.overlap(one, other)
        note = "must alias" if overlap.certain else "may alias"
    for src, dst, distance in ((first, second, overlap.forward), (second, first, overlap.backward)):
        if distance is not None:
            yield Edge(src, dst, min(distance, MAX_DISTANCE), "order", note)
