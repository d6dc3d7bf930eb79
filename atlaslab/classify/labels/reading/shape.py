"""The blocks of a nest, in an order that has each loop's together and definitions first."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from atlaslab.kernels.forest import Forest
from atlaslab.trace.graph import Edge, Graph


class Arc(NamedTuple):
    src: int
    dst: int
    weight: int
    kind: int


class Shape:
    def __init__(self, graph: Graph, forest: Forest, root: int) -> None:
        self.forest, self.root = forest, root
        nodes = np.flatnonzero(forest.members(root)).tolist()
        self.owner = dict(zip(nodes, forest.owner[nodes].tolist(), strict=True))
        self.cycle_at = {int(forest.header[c]): c for c in range(root, forest.stop[root])}
        self._stop = {cycle: int(forest.stop[cycle]) for cycle in self.cycle_at.values()}
        self.out: dict[int, list[Arc]] = {}
        for node in nodes:
            edges = slice(graph.offsets[node], graph.offsets[node + 1])
            columns = (column[edges].tolist() for column in (graph.dst, graph.weight, graph.kind))
            arcs = (Arc(node, *row) for row in zip(*columns, strict=True))
            self.out[node] = [arc for arc in arcs if arc.kind != Edge.UNWIND]
        self.order = self._ordered()
        position = {node: at for at, node in enumerate(self.order)}
        #: For each node the arcs from earlier ones, and from later ones, the heaviest first.
        self.forward: dict[int, list[Arc]] = defaultdict(list)
        self.back: dict[int, list[Arc]] = defaultdict(list)
        for arc in sorted(
            (a for node in self.order for a in self.out[node]), key=lambda a: -a.weight
        ):
            if arc.dst in position:
                side = self.forward if position[arc.src] < position[arc.dst] else self.back
                side[arc.dst].append(arc)

    def holds(self, cycle: int, node: int) -> bool:
        return cycle <= self.owner.get(node, -1) < self._stop[cycle]

    def _ordered(self) -> list[int]:
        start = int(self.forest.header[self.root])
        finished: dict[int, int] = {}
        seen, stack = {start}, [(start, iter(self.out[start]))]
        while stack:
            arcs = stack[-1][1]
            arc = next((a for a in arcs if a.dst in self.owner and a.dst not in seen), None)
            if arc:
                seen.add(arc.dst)
                stack.append((arc.dst, iter(self.out[arc.dst])))
            else:
                finished[stack.pop()[0]] = -len(finished)
        prefix: dict[int, tuple[int, ...]] = {}
        for header, cycle in self.cycle_at.items():
            around = prefix.get(int(self.forest.parent[cycle]), ())
            prefix[cycle] = (*around, finished.get(header, 0))
        return sorted(
            finished,
            key=lambda node: (
                prefix[self.owner[node]] + (finished[node],) * (node not in self.cycle_at)
            ),
        )
