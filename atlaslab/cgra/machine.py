"""A cycle-level model of the array. It loads a mapping as a configuration, and runs that.

An operation reads only the registers of its own tile, and a value gets into one only from the
tile's unit, from the cycle before, or over a link. So a wrong mapping cannot give a right answer
by way of the graph.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab import progress
from atlaslab.cgra import alu
from atlaslab.cgra.architecture import Tile
from atlaslab.cgra.extract.terms import Term
from atlaslab.cgra.semantics import SCRATCH, Action, Operand
from atlaslab.ir.types import Type

if TYPE_CHECKING:
    from atlaslab.cgra.mapping import Mapping

#: A place for the result of a node, so many cycles after it started, on a tile.
Cell = tuple[int, int, Tile]


class Fault(Exception):
    """The array cannot do what the mapping asks."""


class Issue(NamedTuple):
    """What a tile's unit does in one slot of the interval."""

    node: int
    stage: int  # how many intervals after its iteration's start
    cells: tuple[int, ...]  # where its operands are, or -1 for one in the configuration


class Slot(NamedTuple):
    """One cycle of the interval. Its state is a value for each cell, and then for each issue."""

    moves: tuple[int, ...]  # for each cell, where in the last cycle's state its value comes from
    issues: tuple[Issue, ...]


def configure(mapping: Mapping) -> list[Slot]:
    """Sets each tile's switches and unit for each cycle of the interval, or raises Fault."""
    graph, cgra, ii, places = mapping.graph, mapping.cgra, mapping.ii, mapping.places
    if len(places) != len(graph.nodes) or len(mapping.routes) != len(graph.edges):
        raise Fault("The mapping lacks a place for some operation, or a route for some edge.")
    if ii < 1 or (not graph.once and cgra.depth is not None and ii > cgra.depth):
        raise Fault(f"The tiles cannot hold a configuration of {ii} cycles.")
    units = _claim_units(mapping)
    feeds = _lay_routes(mapping)
    index: dict[Cell, int] = {}
    cells: list[list[Cell]] = [[] for _ in range(ii)]
    results = [(node, 0, place.tile) for node, place in enumerate(places)]
    for cell in (*feeds, *results):
        slot = cells[(places[cell[0]].cycle + cell[1]) % ii]
        index[cell] = len(slot)
        slot.append(cell)

    def find(node: int, operand: Operand) -> int:
        if operand.node is None:
            return -1
        age = places[node].cycle + operand.distance * ii - places[operand.node].cycle
        cell = (operand.node, age, places[node].tile)
        if age < cgra.latency(graph.nodes[operand.node].op) or cell not in feeds:
            raise Fault(
                f"When {graph.describe(node)} starts, in cycle {places[node].cycle}, "
                f"tile {cell[2]} does not hold the result of {graph.describe(operand.node)}."
            )
        return index[cell]

    def issue(node: int) -> Issue:
        operands = graph.nodes[node].semantics.operands
        return Issue(node, places[node].cycle // ii, tuple(find(node, each) for each in operands))

    return [
        Slot(tuple(index[feeds[cell]] for cell in held if cell[1]), tuple(map(issue, units[slot])))
        for slot, held in enumerate(cells)
    ]


def _claim_units(mapping: Mapping) -> dict[int, list[int]]:
    """The nodes that start in each slot."""
    graph, cgra = mapping.graph, mapping.cgra
    owners: dict[tuple[Tile, int], int] = {}
    units = defaultdict(list)
    for node, place in enumerate(mapping.places):
        if place.cycle < 0 or not cgra.supports(place.tile, graph.nodes[node].op):
            raise Fault(
                f"Tile {place.tile} cannot run {graph.describe(node)} in cycle {place.cycle}."
            )
        slot = place.cycle % mapping.ii
        if (other := owners.setdefault((place.tile, 0 if cgra.spatial else slot), node)) != node:
            both = f"{graph.describe(other)} and {graph.describe(node)}"
            raise Fault(f"Tile {place.tile} cannot run both {both}.")
        units[slot].append(node)
    return units


def _lay_routes(mapping: Mapping) -> dict[Cell, Cell]:
    """Each cell that a route uses, and the one that feeds it."""
    graph, cgra, ii, places = mapping.graph, mapping.cgra, mapping.ii, mapping.places
    feeds: dict[Cell, Cell] = {}
    links: dict[tuple[Tile, Tile, int], tuple[int, int]] = {}
    for edge, route in zip(graph.edges, mapping.routes, strict=True):
        start, latency = places[edge.src], cgra.latency(graph.nodes[edge.src].op)
        wait = places[edge.dst].cycle + edge.distance * ii - start.cycle
        ends = f"{graph.describe(edge.src)} to {graph.describe(edge.dst)}"
        if wait < latency:
            raise Fault(f"The {edge.note or edge.kind} edge from {ends} is given too little time.")
        if not edge.routed:
            continue
        route = tuple((row, col) for row, col in route)
        if route[:latency] != (start.tile,) * latency or route[wait:] != (places[edge.dst].tile,):
            raise Fault(f"The route from {ends} does not join their tiles in the {wait} cycles.")
        for age in range(1, len(route)):
            here, there, slot = route[age - 1], route[age], (start.cycle + age - 1) % ii
            feeds.setdefault((edge.src, age, there), (edge.src, age - 1, here))
            if here == there:
                continue
            if there not in cgra.neighbours(here):
                raise Fault(f"The route from {ends} needs a link from {here} to {there}.")
            if links.setdefault((here, there, slot), (edge.src, age)) != (edge.src, age):
                raise Fault(f"The link from {here} to {there} is given two values in cycle {slot}.")
    held = Counter(
        (tile, (places[node].cycle + age) % ii)
        for node, age, tile in feeds
        if age >= cgra.latency(graph.nodes[node].op)
    )
    for (tile, slot), count in held.most_common(1):
        if count > cgra.registers:
            raise Fault(f"Tile {tile} has no room for {count} values in cycle {slot}.")
    return feeds


@dataclass
class Machine:
    """One run of a configuration."""

    mapping: Mapping
    slots: Sequence[Slot]
    preloaded: dict[Term, int]
    #: What loads see, by byte. Any other address, whose load can only be speculative, holds 0.
    memory: dict[int, int]
    #: The store buffer: what the program's memory is to be given, unless a guard fails.
    written: dict[int, int] = field(default_factory=dict)
    stored_types: dict[int, Type] = field(default_factory=dict)
    latched: dict[int, int] = field(default_factory=dict)
    #: What each node gave, in the iterations that were to be watched.
    watched: dict[int, dict[int, int | None]] = field(default_factory=lambda: defaultdict(dict))
    iterations: int = 0
    cycles: int = 0
    left: bool = False
    _iteration: int = 0
    _landing: dict[int, list[tuple[int, int, Type]]] = field(default_factory=dict)

    def run(self, most: int, watch: Callable[[int], bool]) -> None:
        """Starts an iteration every interval, until the loop's exit is known or `most` have."""
        mapping, nodes = self.mapping, self.mapping.graph.nodes
        actions: list[Action] = [node.semantics for node in nodes]
        units = [self._unit(at, node.op, node.semantics) for at, node in enumerate(nodes)]
        settings = [[[self.preloaded[t] for t in o.preloaded] for o in a.operands] for a in actions]
        reach = [max(operand.distance for operand in action.operands) for action in actions]
        exit_test = next((at for at, node in enumerate(nodes) if node.op == "br"), None)
        self.iterations, end = most, mapping.cycles(most)
        state: list[Any] = [None] * max(max(slot.moves, default=0) + 1 for slot in self.slots)
        while self.cycles < end:
            interval, slot = divmod(self.cycles, mapping.ii)
            moves, issues = self.slots[slot]
            state = [state[source] for source in moves]
            for node, stage, cells in issues:
                iteration = interval - stage
                if not 0 <= iteration < most:
                    state.append(None)
                    continue
                pairs = zip(cells, settings[node], strict=False)
                if iteration < reach[node]:
                    operands = [
                        own[0]
                        if cell < 0
                        else own[iteration]
                        if iteration < len(own)
                        else state[cell]
                        for cell, own in pairs
                    ]
                else:
                    operands = [own[0] if cell < 0 else state[cell] for cell, own in pairs]
                self._iteration = iteration
                state.append(result := units[node](*operands))
                if watch(iteration):
                    self.watched[iteration][node] = result
                if node == exit_test and not result and not self.left:
                    self.left, self.iterations = True, iteration + 1
                    end = mapping.cycles(self.iterations)
            for address, value, type_ in self._landing.pop(self.cycles, ()):
                self._write(address, value, type_)
            self.cycles += 1
            if not self.cycles % 4096:
                progress.check()

    def roll_back(self, guard: int) -> None:
        """Throws away the store buffer and the results, as of when this guard failed."""
        mapping = self.mapping
        self.cycles = mapping.places[guard].cycle + mapping.cgra.latency("guard")
        self.written, self.latched = {}, {}
        started = (at for at, place in enumerate(mapping.places) if place.cycle < self.cycles)
        self.watched[0] = {node: self.watched[0][node] for node in started}

    def _located(self, address: int) -> int:
        """An inlined function's stack starts as zeros in each iteration, as it does in capture."""
        return address if address < SCRATCH else address + (self._iteration << 64)

    def _write(self, address: int, value: int, type_: Type) -> None:
        data = dict(enumerate(value.to_bytes(_size(type_), "little"), address))
        self.memory |= data
        if address < SCRATCH:
            self.written |= data
            self.stored_types[address] = type_

    def _unit(self, node: int, op: str, action: Action) -> Callable[..., int | None]:
        types = tuple(operand.type for operand in action.operands)
        delay = self.mapping.cgra.latency(op) - 1
        size, mask, find = _size(action.type), (1 << action.type.bits) - 1, self.memory.get

        def load(address: int, *predicates: int) -> int:
            if not all(predicates):
                return 0
            address = self._located(address)
            data = [find(at, 0) for at in range(address, address + size)]
            return int.from_bytes(data, "little") & mask

        def store(address: int, value: int, *predicates: int) -> int | None:
            if not all(predicates):
                return None
            landing = self._landing.setdefault(self.cycles + delay, [])
            landing.append((self._located(address), value, types[1]))
            return value

        def liveout(value: int, *predicates: int) -> int | None:
            if not all(predicates):
                return None
            self.latched[node] = value
            return value

        special: dict[str, Callable[..., int | None]] = {
            "load": load,
            "store": store,
            "liveout": liveout,
            "br": lambda running, stay: running & stay,
            "guard": lambda test: int(test == action.detail[1]),
        }
        return special.get(op) or alu.unit(op, action.type, types, action.detail)


def _size(type_: Type) -> int:
    return (type_.bits + 7) // 8
