"""What the animation shows of a mapping, whether the browser or a picture draws it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from atlaslab.cgra import Cgra, Mapping, Node
from atlaslab.cgra.architecture import MEMORY_OPS, Tile
from atlaslab.cgra.mapper.outcome import OBSTACLES, Bound
from atlaslab.cgra.mapper.replay import Moment, replay, shown_trials
from atlaslab.units import counted
from atlaslab.views.cgra.diagram import Diagram
from atlaslab.views.wording import clip

FAMILIES = ("arithmetic", "memory", "address", "control")
_CONTROL = {"br", "guard", "cmp", "icmp", "fcmp", "select", "phi", "liveout"}
_SHORT = {"getelementptr": "gep", "fmuladd": "fma", "liveout": "out"}
_BOUND_NAMES = {"recurrence": "RecMII", "links": "links"}
# Iterations that are shown in the steady state, between filling the pipeline and draining it.
STEADY = 8


def family(node: Node) -> int:
    """An index of FAMILIES, which is also the node's colour during the search."""
    kinds = (False, node.op in MEMORY_OPS, node.op == "getelementptr", node.op in _CONTROL)
    return kinds.index(True) if any(kinds) else 0


def memory_tiles(cgra: Cgra) -> list[Tile]:
    """The tiles to mark as able to load and store, which is none if all are."""
    tiles = [tile for tile in cgra.tiles if cgra.supports(tile, "load")]
    return tiles if tiles != cgra.tiles else []


def short_name(node: Node) -> str:
    return clip(_SHORT.get(node.op, node.op), 8)


def named_bounds(mapping: Mapping) -> dict[str, Bound]:
    """A loop's bounds by their textbook names, and the links' bound where it is higher."""
    if mapping.graph.once:
        return {}
    named: dict[str, Bound] = {}
    for bound in sorted(mapping.search.bounds, key=lambda bound: -bound.ii):
        if bound.kind != "links" or bound.ii > mapping.min_ii:
            named.setdefault(_BOUND_NAMES.get(bound.kind, "ResMII"), bound)
    return {name: named[name] for name in ("ResMII", "RecMII", "links") if name in named}


@dataclass(frozen=True)
class Film:
    mapping: Mapping
    diagram: Diagram

    @property
    def iterations(self) -> int:
        """How many to show, if the program has as many."""
        mapping = self.mapping
        return 1 if mapping.graph.once else -(-mapping.length // mapping.ii) + STEADY - 1

    @cached_property
    def transfers(self) -> list[tuple[int, int, Tile, Tile]]:
        """(cycle, producer, from, to) of each step that a value of iteration 0 takes or waits."""
        mapping, steps = self.mapping, set()
        for edge, route in zip(mapping.graph.edges, mapping.routes, strict=True):
            start = mapping.places[edge.src].cycle
            for age in range(mapping.cgra.latency(mapping.graph.nodes[edge.src].op), len(route)):
                steps.add((start + age - 1, edge.src, route[age - 1], route[age]))
        return sorted(steps)

    @cached_property
    def reach(self) -> int:
        """The side of the top left square in which everything happens, with some room around."""
        mapping = self.mapping
        sides = [max(place.tile) + 1 for place in mapping.places]
        sides += [max(there) + 1 for *_, there in self.transfers]
        sides += [max(trial.rows, trial.cols) for trial in shown_trials(mapping)]
        return max(8, max(sides) + 1)

    @cached_property
    def moments(self) -> list[Moment]:
        return list(replay(self.mapping))

    @property
    def headline(self) -> str:
        mapping = self.mapping
        if mapping.graph.once:
            return f"{counted(mapping.ii, 'cycle')} from start to finish"
        return "An iteration every " + ("cycle" if mapping.ii == 1 else f"{mapping.ii} cycles")

    def narrate(self, index: int) -> str:
        """What happens in a moment of the search."""
        moment, after = self.moments[index], self.moments[index + 1 : index + 2]
        trial, late = moment.trial, counted(len(moment.late), "edge")
        if not after or after[0].trial != trial:
            if trial.obstacle is None:
                return "Every value arrives in time and nothing is overloaded: mapped."
            then = "The solver takes over." if not after else f"Trying {after[0].trial.ii}."
            return f"Gave up at {trial.ii}: {OBSTACLES[trial.obstacle]}. {then}"
        if moment.phase == "place":
            placed = len(moment.places) - moment.places.count(None)
            return (
                f"Placing: {placed:,} of {len(moment.places):,} operations have a tile and a cycle."
            )
        if moment.phase == "anneal":
            return "Annealing to shorten the wires" + (f": {late} late." if moment.late else ".")
        links = sum(a != b for a, b in moment.congested)
        tiles = len(moment.congested) - links
        troubles = [
            f"{counted(links, 'link')} congested" * bool(links),
            f"{counted(tiles, 'tile')} out of registers" * bool(tiles),
            f"{late} late" * bool(moment.late),
        ]
        doing = "Routing" if moment.phase == "route" else "Ripping up and rerouting"
        return f"{doing}: {', '.join(filter(None, troubles))}."
