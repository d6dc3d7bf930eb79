"""The four constraints on a kernel, checked apart from the detectors: why is this loop a kernel,
or why not?"""

from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.kernels.find import loops
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.code import file_name
from atlaslab.trace.graph import Edge, Graph
from atlaslab.trace.ragged import Ints, totals


class Check(NamedTuple):
    name: str
    holds: bool
    detail: str  # a sentence with this loop's numbers
    node: int = -1  # the block that the sentence is about


@dataclass(frozen=True, repr=False)
class Explanation:
    title: str
    kernel: Kernel | None  # None if the loop is no kernel
    reason: str
    checks: tuple[Check, ...]

    def __repr__(self) -> str:
        lines = (f"{'✓' if c.holds else '✗'} {c.name}: {c.detail}" for c in self.checks)
        return "\n".join([f"{self.title}: {self.reason}", *lines])


def explain(kernels: Kernels, subject: Kernel | int) -> Explanation:
    """Why a kernel is one; or, for a node or a kernel of other thresholds, why the innermost loop
    around it is or is not."""
    graph = kernels.run.graph
    if isinstance(subject, Kernel) and subject.run is not kernels.run:
        raise AtlasError("That kernel is from another run. Pass the kernels of its own run.")
    node = subject.header if isinstance(subject, Kernel) else subject
    if not 0 <= node < len(graph):
        raise AtlasError(f"There is no node {node}: the graph has {len(graph):,}.")
    every = loops(kernels.run)
    written = graph.code.blocks[graph.block[node]].loop
    if written and not _went_round(graph, node) and node not in every.headers:
        detail = f"It was entered {graph.count[node]:,} times, and never went round."
        title = f"{written.function} at {file_name(written.file)}:{written.line}"
        check = Check("Strongly connected", False, detail, node)
        return Explanation(title, None, f"It is not a kernel. {detail}", (check,))
    if every.owner[node] < 0:
        check = Check(
            "Strongly connected", False, "No path that ran leads back to this block.", node
        )
        return Explanation(_describe(graph, node), None, "It is on no cycle.", (check,))
    loop = every[every.owner[node]]
    [same] = np.nonzero(np.isin(kernels.headers, (node, loop.header)))
    if len(same):
        kernel = kernels[same[-1]]
        return Explanation(kernel.name, kernel, "It is a kernel.", checks(kernels, kernel.nodes))
    found = checks(kernels, loop.nodes)
    failed = [check for check in found if not check.holds]
    if kernels.thresholds.method == "affinity":
        failed = [check for check in failed if check.name == "Hot"]
    reason = failed[0].detail if failed else _absorbed(kernels, loop)
    return Explanation(loop.name, None, f"It is not a kernel. {reason}", found)


def checks(kernels: Kernels, nodes: Ints) -> tuple[Check, ...]:
    """The constraints, and heat, for a set of nodes that stands beside `kernels`."""
    graph, thresholds = kernels.run.graph, kernels.thresholds
    member = np.zeros(len(graph), bool)
    member[nodes] = True
    # A recursion's returns belong to it, and to no loop inside it.
    internal = member[graph.src] & member[graph.dst] & member[graph.head]
    shared = kernels.forest.inclusive(
        np.bincount(kernels.owner[nodes] + 1, minlength=len(kernels) + 1)[1:]
    )
    sizes = kernels.forest.inclusive(np.bincount(kernels.owner + 1, minlength=len(kernels) + 1)[1:])
    children = np.append((shared == sizes) & (sizes < len(nodes)), False)
    crossing = np.flatnonzero((shared > 0) & (shared < sizes) & (shared < len(nodes)))
    return (
        _connected(graph, nodes, internal),
        _nested([kernels[index] for index in crossing], int(children.sum())),
        _recurring(graph, nodes, member, internal, thresholds.recur),
        _entrance(graph, member & ~children[kernels.owner], member),
        _hot(graph, nodes, thresholds.hot),
    )


def _connected(graph: Graph, nodes: Ints, internal: np.ndarray) -> Check:
    inner = nx.DiGraph(zip(graph.src[internal].tolist(), graph.dst[internal].tolist(), strict=True))
    holds = len(inner) == len(nodes) and nx.is_strongly_connected(inner)
    reach = f"Each of its {len(nodes):,} blocks leads to every other"
    detail = "Its one block leads to itself" if len(nodes) == 1 else reach
    return Check("Strongly connected", holds, f"{detail}." if holds else "Some block never recurs.")


def _nested(crossing: list[Kernel], inside: int) -> Check:
    if crossing:
        detail = f"It shares only some blocks with {crossing[0].name}."
    else:
        detail = f"It overlaps no kernel in part, and holds {inside or 'none'} whole."
    return Check("Nested or disjoint", not crossing, detail)


def _recurring(
    graph: Graph, nodes: Ints, member: np.ndarray, internal: np.ndarray, recur: float
) -> Check:
    leaving = member[graph.src] & ~internal & (graph.kind != Edge.RECURSE)
    stay = totals(graph.src[internal], graph.weight[internal], len(graph))[nodes]
    total = stay + totals(graph.src[leaving], graph.weight[leaving], len(graph))[nodes]
    weakest = int(np.argmin(stay / np.maximum(total, 1)))
    likelihood = stay[weakest] / max(total[weakest], 1)
    detail = (
        f"Its likeliest way out, {_describe(graph, nodes[weakest])}, stayed {stay[weakest]:,} of "
        f"{total[weakest]:,} times ({likelihood:.1%}); recur is {recur:g}."
    )
    return Check("Likely to recur", bool(likelihood >= recur), detail, int(nodes[weakest]))


def _entrance(graph: Graph, own: np.ndarray, member: np.ndarray) -> Check:
    entering = ~member[graph.src] & (graph.kind != Edge.UNWIND)
    arrivals = (
        totals(graph.dst[entering], graph.weight[entering], len(graph)) + graph.starts
    ) * own
    node = int(np.argmax(arrivals))
    if not arrivals[node]:
        return Check("Own entrance", False, "It is entered only through a kernel inside it.")
    times = "once" if arrivals[node] == 1 else f"{arrivals[node]:,} times"
    detail = f"It was entered {times} at {_describe(graph, node)}, which is in no kernel inside it."
    return Check("Own entrance", True, detail, node)


def _hot(graph: Graph, nodes: Ints, hot: int) -> Check:
    node = int(nodes[np.argmax(graph.count[nodes])])
    detail = f"Its busiest block ran {graph.count[node]:,} times; hot is {hot:,}."
    return Check("Hot", bool(graph.count[node] >= hot), detail, node)


def _went_round(graph: Graph, header: int) -> bool:
    """Whether control came back to a loop's header from its own function's later blocks, or from
    a call among them, whose nodes are later too."""
    return bool((graph.src[graph.dst == header] >= header).any())


def _absorbed(kernels: Kernels, loop: Kernel) -> str:
    own = kernels.run.graph.count[loop.kernels.owner == loop.index].max()
    if own < kernels.thresholds.hot:
        return f"None of its own blocks is a seed: the busiest ran {own:,} times."
    owner = kernels.owner[loop.header]
    around = kernels[owner].name if owner >= 0 else "the loop around it"
    return f"Its blocks run so close to those of {around} that they were gathered into one kernel."


def _describe(graph: Graph, node: int) -> str:
    block = graph.code.blocks[graph.block[node]]
    return f"block {block.label}" + (f" (line {block.lines[-1][1]})" if block.lines else "")
