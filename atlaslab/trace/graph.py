"""The executed graph, with calls inlined: a node is a block in a calling context."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from atlaslab.trace.code import Code
from atlaslab.trace.ragged import Ints

if TYPE_CHECKING:
    import networkx as nx


class Edge(IntEnum):
    """A folded call has three edges, since its callee's blocks are already in the graph: RECURSE
    to the entry, UNWIND from the return back to the call, and FLOW on to what follows the call."""

    FLOW = 0
    CALL = 1
    RETURN = 2
    RECURSE = 3
    UNWIND = 4
    JUMP = 5  # an exception or a longjmp


class Contexts(NamedTuple):
    """The tree of calls. Context 0 is the root, and parents come before their children."""

    parent: Ints
    function: Ints  # -1 for the root
    call: Ints  # the calling node, or -1 for main, a constructor, a thread or a signal handler


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes are in order of context and then of block, and edges in order of source."""

    code: Code
    contexts: Contexts
    # For each node.
    block: Ints
    context: Ints
    count: Ints
    starts: Ints  # how often it was reached along no edge, as a thread's first block is
    # For each edge.
    src: Ints
    dst: Ints
    weight: Ints
    kind: Ints
    head: Ints  # the entry node of the recursion that an UNWIND edge belongs to; otherwise `dst`

    @cached_property
    def instructions(self) -> Ints:
        """How many instructions each node executed."""
        return self.count * self.code.sizes[self.block]

    @cached_property
    def offsets(self) -> Ints:
        """The edges out of node `n` are `offsets[n] : offsets[n + 1]`."""
        return np.searchsorted(self.src, np.arange(len(self.block) + 1))

    @cached_property
    def recursive(self) -> np.ndarray:
        """Marks the entry nodes that recursive calls fold onto."""
        return np.bincount(self.dst[self.kind == Edge.RECURSE], minlength=len(self)) > 0

    def call_chain(self, node: int) -> list[int]:
        """The calling nodes that lead to `node`, outermost first."""
        chain = []
        while (node := int(self.contexts.call[self.context[node]])) >= 0:
            chain.append(node)
        return chain[::-1]

    def to_networkx(self) -> "nx.DiGraph":
        import networkx as nx

        graph = nx.DiGraph(name=self.code.name)
        columns = (self.block.tolist(), self.context.tolist(), self.count.tolist())
        for node, (index, context, count) in enumerate(zip(*columns, strict=True)):
            block = self.code.blocks[index]
            function = self.code.functions[block.function]
            file, line = block.lines[0] if block.lines else (function.file, 0)
            graph.add_node(
                node,
                count=count,
                function=function.name,
                label=block.label,
                part=block.part,
                block=index,
                context=context,
                size=block.size,
                file=file,
                line=line,
            )
        names = [kind.name.lower() for kind in Edge]
        edges = (column.tolist() for column in (self.src, self.dst, self.weight, self.kind))
        for src, dst, count, kind in zip(*edges, strict=True):
            graph.add_edge(src, dst, kind=names[kind])
            graph[src][dst]["count"] = graph[src][dst].get("count", 0) + count
        return nx.freeze(graph)

    def __len__(self) -> int:
        return len(self.block)

    def __repr__(self) -> str:
        return f"<Graph of {len(self):,} nodes in {len(self.contexts.parent) - 1:,} contexts>"
