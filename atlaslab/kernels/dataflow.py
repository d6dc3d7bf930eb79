"""Which kernel produces what another consumes, from a run with `memory=True`."""

import json
import weakref
from functools import cached_property
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from atlaslab.checks import whole_number
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError, worded
from atlaslab.kernels.export import dot_string, printable, table
from atlaslab.kernels.find import loops
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.kernels.recurrences import Recurrences, find_recurrences
from atlaslab.kernels.traffic import Flows, Traffic
from atlaslab.trace.memory.tables import Tables
from atlaslab.trace.ragged import Ints, totals
from atlaslab.trace.run import Run
from atlaslab.units import format_bytes

if TYPE_CHECKING:
    import pandas as pd

INCOMPLETE = "The memory tracer's tables filled up, so bytes and footprints are lower bounds."
_LOOPS = ("loop", "tail recursion")


class Dataflow(Displayed, nx.DiGraph):
    """A frozen `networkx.DiGraph` of kernels, from producer to consumer.

    Edges have "bytes" and "copied". Nodes have "footprint", "other_bytes", "dependent", "distance"
    and "recurrences". docs/dataflow.md defines them.
    """

    @property
    def kernels(self) -> Kernels:
        return self.graph["kernels"]

    @property
    def complete(self) -> bool:
        """False if the tracer ran out of room, which makes bytes and footprints lower bounds."""
        return self.graph["complete"]

    def to_pandas(self, what: str = "edges") -> "pd.DataFrame":
        """A row for each of the "edges", or for each of the "kernels"."""
        import pandas as pd

        if what == "kernels":
            columns = ["kernel", "name", *_NODE_FACTS]
            frame = pd.DataFrame(self._kernel_rows(), columns=columns)
            return frame.astype({"distance": "Int64"}).set_index("kernel")
        if what != "edges":
            raise AtlasError(f'to_pandas lists "edges" or "kernels", not {what!r}.')
        columns = ["producer", "consumer", "producer_name", "consumer_name", "bytes", "copied"]
        return pd.DataFrame(self._edge_rows(), columns=columns)

    def to_json(self) -> str:
        head = {"program": self.kernels.run.name, "thresholds": self.kernels.thresholds.used()}
        rows = {"kernels": self._kernel_rows(), "edges": self._edge_rows()}
        return json.dumps(head | {"complete": self.complete} | rows, indent=2)

    def to_dot(self) -> str:
        lines = [f"digraph {dot_string(self.kernels.run.name)} {{", "node [shape=box];"]
        for kernel, facts in self.nodes(data=True):
            label = dot_string(kernel.name, f"footprint {format_bytes(facts['footprint'])}")
            lines.append(f"{kernel.index} [label={label}];")
        for producer, consumer, size in self.edges(data="bytes"):
            lines.append(f'{producer.index} -> {consumer.index} [label="{format_bytes(size)}"];')
        return "\n".join([*lines, "}", ""])

    def to_text(self, top: int | None = None) -> str:
        """The `top` largest kernels, and as many of the largest flows."""
        title = f"Dataflow of {printable(self.kernels.run.name)}"
        if not self:
            return f"{title}: there is no kernel. Lower `hot`, or give the program a larger input."
        shown = sorted(sorted(self, key=lambda k: -k.share)[:top], key=lambda k: k.index)
        kernels = [
            (
                str(k.index),
                format_bytes(self.nodes[k]["footprint"]),
                f"{'  ' * k.depth}{k.name}: {describe_dependence(self.nodes[k])}",
            )
            for k in shown
        ]
        flows = [
            (f"{size:,}", str(a.index), str(b.index), f"{a.name} → {b.name}")
            for a, b, size in sorted(self.edges(data="bytes"), key=lambda edge: -edge[2])[:top]
        ]
        lines = [title, *table(("#", "footprint", "kernel"), kernels), ""]
        lines += table(("bytes", "from", "to", "flow"), flows) if flows else [_NO_FLOWS]
        hidden = len(self) - len(kernels), self.number_of_edges() - len(flows)
        lines += ["... and {:,} smaller kernels and {:,} smaller flows".format(*hidden)] * any(
            hidden
        )
        return "\n".join(lines + [INCOMPLETE] * (not self.complete))

    def _kernel_rows(self) -> list[dict[str, Any]]:
        return [{"kernel": k.index, "name": k.name, **facts} for k, facts in self.nodes(data=True)]

    def _edge_rows(self) -> list[dict[str, Any]]:
        return [
            {"producer": a.index, "consumer": b.index}
            | {"producer_name": a.name, "consumer_name": b.name, **facts}
            for a, b, facts in self.edges(data=True)
        ]

    def __repr__(self) -> str:
        return self.to_text(top=30)

    __str__ = __repr__


_NODE_FACTS = ("footprint", "other_bytes", "dependent", "distance", "recurrences")
_NO_FLOWS = "No kernel reads what another wrote."


def dataflow(kernels: Kernels, depth: int | None = None) -> Dataflow:
    """The task graph: an edge's "bytes" were written by one kernel and read by the other.

    A written byte counts once for each kernel that reads it, however often. An access belongs to
    the innermost kernel around it; with `depth`, deeper kernels are folded into their ancestors,
    so `depth=0` connects the outermost ones.
    """
    if not isinstance(kernels, Kernels):
        raise AtlasError(
            f"al.dataflow needs kernels, not a {type(kernels).__name__}. Call it as "
            "al.dataflow(al.find_kernels(program.run(memory=True)))."
        )
    if depth is not None:
        depth = whole_number("depth", depth, least=0)
    memory = KernelMemory(kernels)
    shown = np.array(kernels.depths, np.int64) <= (len(kernels) if depth is None else depth)
    flows = memory.flows(shown)
    outside = flows.producer < 0
    other = totals(flows.consumer[outside], flows.bytes[outside], len(kernels) + 1).tolist()
    graph = Dataflow(kernels=kernels, depth=depth, complete=memory.complete)
    for index in np.flatnonzero(shown).tolist():
        graph.add_node(kernels[index], other_bytes=other[index], **memory.facts(kernels[index]))
    for producer, consumer, size, copied in zip(
        *(c[~outside].tolist() for c in flows), strict=True
    ):
        graph.add_edge(kernels[producer], kernels[consumer], bytes=size, copied=copied)
    return nx.freeze(graph)


class KernelMemory:
    """What the memory tracer recorded, in terms of one set of kernels."""

    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels
        self._summary = _summary_of(kernels.run)
        self.complete = not self._summary.traffic.tables.full[0]

    def flows(self, shown: np.ndarray) -> Flows:
        """Between the kernels that `shown` marks, each standing for those hidden inside it."""
        forest, index = self.kernels.forest.keeping(shown), np.append(np.flatnonzero(shown), -1)
        flows = self._summary.traffic.flows(forest.owner, forest.stop)
        return flows._replace(producer=index[flows.producer], consumer=index[flows.consumer])

    @cached_property
    def footprints(self) -> Ints:
        return self._summary.traffic.footprints(self.kernels.forest)

    def facts(self, kernel: Kernel) -> dict[str, Any]:
        dependent, distance, recurrences = None, 0, Recurrences()
        if kernel.kind in _LOOPS:
            distance, recurrences = self._summary.dependences(kernel)
            dependent = distance > 0
        return {
            "footprint": int(self.footprints[kernel.index]),
            "dependent": dependent,
            "distance": distance or None,
            "recurrences": recurrences.names,
        }


def describe_dependence(facts: dict[str, Any]) -> str:
    """A node's dependences between iterations, in a few words."""
    if facts["dependent"] is None:
        return "not a loop, so no distance"
    words = f"depends at distance {facts['distance']:,}" if facts["dependent"] else _INDEPENDENT
    return f"{words}; carries {', '.join(facts['recurrences'])}" if facts["recurrences"] else words


_INDEPENDENT = "no dependence through memory"


class _Summary:
    """Made once for a run. It holds no reference to the run, so that it is freed with it."""

    def __init__(self, run: Run) -> None:
        if run.memory is None:
            advice = worded(
                "Run the program again with memory=True: "
                "al.find_kernels(program.run(..., memory=True)).",
                shell="Save it with `atlaslab run --memory`, or give the sources.",
            )
            raise AtlasError(f"This run did not record memory. {advice}")
        tables = Tables.checked(run.memory, run.code)
        self.traffic = Traffic(tables, run.graph)
        self._loops = loops(run).forest
        found = (tables.place_distance > 0) & (self.traffic.nodes >= 0)
        self._distances: dict[int, int] = {}
        pairs = zip(tables.place_distance[found], self.traffic.nodes[found], strict=True)
        for distance, node in sorted(pairs, reverse=True):
            self._distances[int(self._loops.owner[node])] = int(distance)
        self._recurrences: dict[bytes, Recurrences] = {}

    def dependences(self, kernel: Kernel) -> tuple[int, Recurrences]:
        """The shortest distance through memory, or 0, and what the loop keeps in registers."""
        graph, loop = kernel.run.graph, int(self._loops.owner[kernel.header])
        context = graph.context[kernel.header]
        own = slice(*np.searchsorted(graph.context, [context, context + 1]))
        owners = self._loops.owner[own]
        blocks = graph.block[own][(owners >= loop) & (owners < self._loops.stop[loop])]
        if (key := blocks.tobytes()) not in self._recurrences:
            code = graph.code.blocks
            header = code[graph.block[kernel.header]]
            self._recurrences[key] = find_recurrences(header, (code[block] for block in blocks))
        recurrences = self._recurrences[key]
        return 1 if recurrences.forwarded else self._distances.get(loop, 0), recurrences


_known: weakref.WeakKeyDictionary[Run, _Summary] = weakref.WeakKeyDictionary()


def _summary_of(run: Run) -> _Summary:
    return _known.get(run) or _known.setdefault(run, _Summary(run))
