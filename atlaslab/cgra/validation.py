"""The array's rules, checked on a finished mapping with none of the mapper's own tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .architecture import Tile

if TYPE_CHECKING:
    from .mapping import Mapping


def faults(mapping: Mapping) -> Iterator[str]:
    """A sentence for each broken rule."""
    graph, cgra = mapping.graph, mapping.cgra
    if (len(mapping.places), len(mapping.routes)) != (len(graph.nodes), len(graph.edges)):
        yield "It needs one place for each node and one route for each edge."
    elif mapping.ii < 1:
        yield "The interval is less than one cycle."
    else:
        if cgra.depth and not cgra.spatial and mapping.ii > cgra.depth:
            yield f"An interval of {mapping.ii} does not fit {cgra.depth} configuration words."
        if graph.once and mapping.ii < mapping.length:
            yield "The frame would start again before it has finished."
        yield from _of_units(mapping)
        yield from _of_values(mapping)


def _of_units(mapping: Mapping) -> Iterator[str]:
    graph, cgra = mapping.graph, mapping.cgra
    users: dict[tuple[Tile, int], str] = {}
    for index, place in enumerate(mapping.places):
        name = graph.describe(index)
        if not cgra.supports(place.tile, graph.nodes[index].op):
            yield f"Tile {place.tile} cannot run {name}."
        turn = place.tile, 0 if cgra.spatial else place.cycle % mapping.ii
        if turn in users:
            yield f"{users[turn]} and {name} both need the unit of tile {place.tile}."
        users[turn] = name


def _of_values(mapping: Mapping) -> Iterator[str]:
    graph, cgra, ii = mapping.graph, mapping.cgra, mapping.ii
    steps = {tile: {tile, *cgra.neighbours(tile)} for tile in set().union(*mapping.routes)}
    # (producer, cycle of arrival, from, to). Routes that agree on all four are one transfer.
    transfers: set[tuple[int, int, Tile, Tile]] = set()
    for edge, route in zip(graph.edges, mapping.routes, strict=True):
        made, used = mapping.places[edge.src], mapping.places[edge.dst]
        latency = cgra.latency(graph.nodes[edge.src].op)
        wait = used.cycle + edge.distance * ii - made.cycle
        name = f"{graph.describe(edge.src)} → {graph.describe(edge.dst)}"
        if wait < latency:
            yield f"In {name}, the second starts before the first has finished."
        elif not edge.routed:
            continue
        elif len(route) != wait + 1:
            yield f"The route of {name} takes {len(route) - 1} cycles where it has {wait}."
        elif set(route[:latency]) != {made.tile} or route[-1] != used.tile:
            yield f"The route of {name} does not lead from the finished result to its use."
        else:
            for age in range(latency, wait + 1):
                if route[age] not in steps[route[age - 1]]:
                    yield f"The route of {name} needs a link {route[age - 1]} → {route[age]}."
                transfers.add((edge.src, made.cycle + age, route[age - 1], route[age]))
    crossing = Counter((a, b, (cycle - 1) % ii) for _, cycle, a, b in transfers if a != b)
    for (a, b, slot), values in crossing.items():
        if values > 1:
            yield f"The link {a} → {b} carries {values} values in slot {slot}."
    held = {(producer, cycle, tile) for producer, cycle, _, tile in transfers}
    for (tile, slot), values in Counter((tile, cycle % ii) for _, cycle, tile in held).items():
        if values > cgra.registers:
            yield f"Tile {tile} holds {values} values in slot {slot}, more than its registers."
