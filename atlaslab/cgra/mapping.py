"""A placement, schedule and routing of a dataflow graph on an array."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ..displayed import Displayed
from .architecture import Cgra, Tile
from .graph import Dfg
from .mapper.outcome import Search
from .validation import faults

if TYPE_CHECKING:
    import pandas as pd

    from .cost import Estimate
    from .simulation import Simulation


class Place(NamedTuple):
    """Where and when a node starts in iteration 0. Iteration i starts it i * ii cycles later."""

    row: int
    col: int
    cycle: int

    @property
    def tile(self) -> Tile:
        return self.row, self.col


@dataclass(frozen=True, repr=False)
class Mapping(Displayed):
    """A dataflow graph laid out on an array, starting an iteration every `ii` cycles.

    `places` has an entry for each node and `routes` one for each edge. `route[k]` is the tile that
    holds the value k cycles after its producer started, up to the cycle of its use. An ordering
    edge's route is empty.
    """

    graph: Dfg
    cgra: Cgra
    ii: int
    places: tuple[Place, ...]
    routes: tuple[tuple[Tile, ...], ...]
    search: Search = field(default=Search(), compare=False)

    @property
    def min_ii(self) -> int:
        """The largest of the bounds from recurrences, from the tiles and from each kind of unit."""
        return self.search.min_ii

    @property
    def limit(self) -> str:
        """What keeps the interval from being lower, in a sentence or two."""
        return self.search.explain(self.ii)

    @property
    def length(self) -> int:
        """Cycles from the start of an iteration to its last result."""
        timed = zip(self.places, self.graph.nodes, strict=True)
        return max(place.cycle + self.cgra.latency(node.op) for place, node in timed)

    def cycles(self, iterations: int) -> int:
        """Cycles that this many iterations take, from prologue to epilogue."""
        return (iterations - 1) * self.ii + self.length if iterations else 0

    def faults(self) -> list[str]:
        """Each way in which this breaks the array's rules. `map_to_cgra` returns none that do."""
        return list(faults(self))

    def simulate(self, **limits: Any) -> Simulation:
        """Run this cycle by cycle on real inputs. Capturing them runs the program again, once."""
        from .trial import simulate

        return simulate(self, **limits)

    def cost(self, **parameters: Any) -> Estimate:
        """Modelled speedup and energy. Parameters are those of `CostModel`, or `cost=` one."""
        from .cost import estimate

        return estimate(self, **parameters)

    def to_json(self) -> str:
        """{"rows", "cols", "ii", "nodes": {id: {"row", "col", "cycle"}}, "routes": [...]}."""
        ids = self.graph.ids
        nodes = {str(id): place._asdict() for id, place in zip(ids, self.places, strict=True)}
        paths = {
            (edge.src, edge.dst, edge.distance): route
            for edge, route in zip(self.graph.edges, self.routes, strict=True)
            if edge.routed
        }
        routes = [
            {"src": ids[src], "dst": ids[dst], "distance": distance, "path": path}
            for (src, dst, distance), path in paths.items()
        ]
        size = {"rows": self.cgra.rows, "cols": self.cgra.cols}
        return json.dumps({**size, "ii": self.ii, "nodes": nodes, "routes": routes})

    def to_pandas(self) -> pd.DataFrame:
        """A row for each operation: its source line, tile, cycle and slot in the interval."""
        import pandas as pd

        rows = [
            {"op": node.op, "label": node.label, "file": node.file, "line": node.line}
            | place._asdict()
            | {"slot": place.cycle % self.ii}
            for node, place in zip(self.graph.nodes, self.places, strict=True)
        ]
        return pd.DataFrame(rows, index=pd.Index(self.graph.ids, name="node"))

    def __repr__(self) -> str:
        kind = "length" if self.graph.once else "interval"
        return (
            f"<Mapping of {self.graph.name}, {len(self.places)} operations, on a {self.cgra}: "
            f"{kind} {self.ii} (at least {self.min_ii})>"
        )
