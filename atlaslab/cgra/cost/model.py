"""The parameters of the cost model, and what one iteration or one frame costs under them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from atlaslab.cgra.architecture import MEMORY_OPS
from atlaslab.cgra.graph import Edge, Node
from atlaslab.cgra.mapping import Mapping
from atlaslab.checks import known_fields
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.trace.run import Run

#: Nodes that only the array needs. A host predicts its branches and renames its registers.
_ARRAY_ONLY = frozenset({"br", "guard", "liveout", "mov"})
_ITERATIONS = 64
#: The energies are taken to be those of a word of this many bits, or of a wider operation's type.
_WORD = 32


@runtime_checkable
class ProfiledWidths(Protocol):
    """What the model needs of `al.profile_widths`."""

    @property
    def run(self) -> Run: ...

    def bits_at(self, file: str, line: int, opcode: str) -> int | None: ...


def _paper(default: float, meaning: str, *, positive: bool = False) -> Any:
    return field(
        default=default, metadata={"meaning": meaning, "source": "Deepframe", "positive": positive}
    )


def _assumed(default: float, meaning: str, *, positive: bool = False) -> Any:
    return field(
        default=default, metadata={"meaning": meaning, "source": "assumed", "positive": positive}
    )


@dataclass(frozen=True, kw_only=True)
class CostModel(Displayed):
    """The host and the energies of Deepframe's Table I, and our assumptions where it is silent."""

    host_ghz: float = _paper(2.0, "the host's clock", positive=True)
    width: float = _paper(4, "instructions that the host issues in a cycle", positive=True)
    rob: float = _paper(96, "instructions in the host's window", positive=True)
    lsq: float = _paper(32, "loads and stores in the host's window", positive=True)
    l1_cycles: float = _paper(3, "a load that hits the first cache")
    l2_cycles: float = _paper(25, "more for one that goes to the shared cache")
    memory_cycles: float = _paper(200, "more for one that goes to memory")
    array_ports: float = _paper(16, "the array's accesses a cycle: 8 banks of 2", positive=True)
    link_fj: float = _paper(600, "a value crossing a link")
    int_fj: float = _paper(500, "an integer operation")
    float_fj: float = _paper(1500, "a floating-point operation")
    load_fj: float = _paper(2500, "a load")
    store_fj: float = _paper(3500, "a store")
    may_fj: float = _paper(500, "keeping a may-alias edge in order")
    must_fj: float = _paper(250, "keeping a must-alias edge in order")
    array_ghz: float = _assumed(2.0, "the array's clock", positive=True)
    host_ports: float = _assumed(2, "the host's accesses a cycle", positive=True)
    l1_misses: float = _assumed(0.0, "the share of loads that miss the first cache")
    l2_misses: float = _assumed(0.0, "the share of those that miss the shared one too")
    invocation_cycles: float = _assumed(25, "predicting, starting the array and coming back")
    value_cycles: float = _assumed(0.25, "passing one live-in or live-out")
    rollback_cycles: float = _assumed(25, "more when a guard fails")
    configuration_cycles: float = _assumed(1, "loading one operation, once in a run")
    host_fj: float = _assumed(10_000, "fetching, renaming and retiring a host instruction")
    narrowing: float = _assumed(0.8, "the share of an integer's energy that follows its width")

    def __post_init__(self) -> None:
        for each in fields(self):
            value, positive = getattr(self, each.name), each.metadata["positive"]
            is_share = each.name.endswith("_misses") or each.name == "narrowing"
            number = float(value) if isinstance(value, Real) else math.nan
            if not 0 <= number <= (1 if is_share else 1e15) or (positive and not number):
                bound = "from 0 to 1" if is_share else "above 0" if positive else "of 0 or more"
                raise AtlasError(f"{each.name} is {value!r}. Give a number {bound}.")

    def replace(self, **changes: float) -> CostModel:
        """A copy with these parameters changed."""
        known_fields("The cost model", self, changes)
        return replace(self, **changes)

    @property
    def load_cycles(self) -> float:
        beyond = self.l2_cycles + self.l2_misses * self.memory_cycles
        return self.l1_cycles + self.l1_misses * beyond

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        rows = {
            each.name: (getattr(self, each.name), each.metadata["meaning"], each.metadata["source"])
            for each in fields(self)
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["value", "meaning", "default from"])


class Unit(NamedTuple):
    """One iteration of a graph, or one frame. Time is in the host's cycles, and energy in fJ."""

    host_cycles: float
    #: What limits the host.
    host_bound: str
    host_energy: float
    interval: float
    latency: float
    array_energy: float
    #: Of each start of the array, on top of its running.
    invocation: float
    invocation_energy: float


def unit_cost(
    mapping: Mapping, instructions: float, model: CostModel, widths: ProfiledWidths | None = None
) -> Unit:
    """`instructions` is how many the host runs for the same work."""
    graph, cgra = mapping.graph, mapping.cgra
    # Arithmetic takes as long on both sides, so that neither wins by an assumption. So do loads.
    own = [float(cgra.latency(node.op)) for node in graph.nodes]
    cached = [
        max(cycles, model.load_cycles) if node.op == "load" else cycles
        for node, cycles in zip(graph.nodes, own, strict=True)
    ]
    accesses = sum(node.op in MEMORY_OPS for node in graph.nodes)
    work = sum(_energy(node, model) for node in graph.nodes)

    # The host guesses right about branches and aliases.
    needed = [edge for edge in graph.edges if edge.kind == "data" or edge.note == "must alias"]
    delays = [
        model.load_cycles if node.op == "load" else 0.0 if node.op in _ARRAY_ONLY else cycles
        for node, cycles in zip(graph.nodes, own, strict=True)
    ]
    depth, recurrence = _timing(needed, delays)
    bounds = {
        "issue width": instructions / model.width,
        "memory ports": accesses / model.host_ports,
        "a recurrence": recurrence,
        "its window": depth * min(1, max(instructions / model.rob, accesses / model.lsq)),
    }
    host_bound = max(bounds, key=bounds.__getitem__)

    slow_depth, slow_recurrence = _timing(graph.edges, cached)
    interval = max(mapping.ii, slow_recurrence, accesses / model.array_ports)
    latency = mapping.length + slow_depth - _timing(graph.edges, own)[0]
    latency = max(latency, accesses / model.array_ports)
    hops = {
        (edge.src, age, route[age - 1], route[age])
        for edge, route in zip(graph.edges, mapping.routes, strict=True)
        for age in range(1, len(route))
        if route[age - 1] != route[age]
    }
    left = [1 - model.narrowing * (1 - width_share(node, widths)) for node in graph.nodes]
    computing = sum(_energy(n, model) * share for n, share in zip(graph.nodes, left, strict=True))
    moving = sum(left[source] for source, *_ in hops) * model.link_fj
    notes = Counter(edge.note == "must alias" for edge in graph.edges if not edge.routed)
    ordering = notes[True] * model.must_fj + notes[False] * model.may_fj
    passed = sum(term.op == "input" for term in graph.origin.configuration)
    passed += sum(node.op == "liveout" for node in graph.nodes)
    clock = model.host_ghz / model.array_ghz
    return Unit(
        bounds[host_bound],
        host_bound,
        instructions * (model.host_fj + work / len(graph.nodes)),
        interval * clock,
        latency * clock,
        computing + moving + ordering,
        model.invocation_cycles + passed * model.value_cycles,
        (1 + passed) * model.host_fj,
    )


def width_share(node: Node, widths: ProfiledWidths | None) -> float:
    """How much of a word an operation needs. Memory keeps the program's layout, so all of it."""
    if widths is None or node.op in MEMORY_OPS or not (node.file and node.line):
        return 1.0
    bits = widths.bits_at(node.file, node.line, node.op)
    type_ = node.semantics.operands[0].type if node.op == "icmp" else node.semantics.type
    if bits is None or type_.kind != "int":
        return 1.0
    return min(bits, type_.bits) / max(_WORD, type_.bits)


def _energy(node: Node, model: CostModel) -> float:
    if node.op in MEMORY_OPS:
        return model.load_fj if node.op == "load" else model.store_fj
    types = (node.semantics.type, node.semantics.operands[0].type)
    if node.op in _ARRAY_ONLY | {"select"} or all(type_.kind != "float" for type_ in types):
        return model.int_fj
    return model.float_fj * (2 if node.op in ("fmuladd", "fma") else 1)


def _timing(edges: Iterable[Edge], delays: list[float]) -> tuple[float, float]:
    """With all the units that it could use: an iteration's length, and the time between two."""
    edges = sorted(edges, key=lambda edge: edge.dst)  # Within an iteration, edges go forwards.
    done: list[list[float]] = []
    for iteration in range(_ITERATIONS if any(edge.distance for edge in edges) else 1):
        done.append(finish := delays.copy())
        for edge in edges:
            if edge.distance <= iteration:
                ready = done[iteration - edge.distance][edge.src] + delays[edge.dst]
                finish[edge.dst] = max(finish[edge.dst], ready)
    middle = len(done) // 2
    steps = (late - early for early, late in zip(done[middle - 1], done[-1], strict=True))
    return max(done[0]), max(steps) / max(middle, 1)
