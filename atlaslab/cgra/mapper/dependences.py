"""What a graph's edges demand of any schedule, whatever the tiles."""

from __future__ import annotations

from functools import cached_property

import networkx as nx
import numpy as np

from ...errors import AtlasError
from ..architecture import Cgra
from ..graph import Dfg


class Dependences:
    """A graph's edges as timing constraints, with the latencies of one array."""

    def __init__(self, graph: Dfg, cgra: Cgra) -> None:
        self.graph = graph
        self.latency = [cgra.latency(node.op) for node in graph.nodes]
        routed = {(e.src, e.dst, e.distance) for e in graph.edges if e.routed}
        # Edges between the same nodes at the same distance are one constraint and one route.
        self.keys = sorted({(e.src, e.dst, e.distance) for e in graph.edges})
        self.src, self.dst, self.distance = np.array(self.keys, np.int64).reshape(-1, 3).T.copy()
        self.routed = np.array([key in routed for key in self.keys], np.bool_)
        self.order, self.component = self._ordered()
        self._rank = {node: position for position, node in enumerate(self.order)}
        self._forward = sorted(self.keys, key=lambda key: self._rank[key[0]])
        self._starts: dict[tuple[int, int], np.ndarray] = {}

    def _ordered(self) -> tuple[list[int], np.ndarray]:
        """Nodes after what they need, each recurrence in one run; and each node's recurrence."""
        count = len(self.latency)
        whole, within = nx.DiGraph(), nx.DiGraph()
        whole.add_nodes_from(range(count))
        within.add_nodes_from(range(count))
        whole.add_edges_from((src, dst) for src, dst, _ in self.keys)
        within.add_edges_from((src, dst) for src, dst, distance in self.keys if not distance)
        if not nx.is_directed_acyclic_graph(within):
            cycle = " → ".join(self.graph.describe(src) for src, _ in nx.find_cycle(within)[:8])
            raise AtlasError(
                f"In {self.graph.name}, {cycle} wait for each other within one iteration. "
                "Give one of their edges a distance of 1 or more."
            )
        rank = {node: i for i, node in enumerate(nx.lexicographical_topological_sort(within))}
        condensed = nx.condensation(whole)
        members = {
            c: sorted(condensed.nodes[c]["members"], key=lambda n: rank[n]) for c in condensed
        }
        # Depth first from the results, so that a value is made shortly before its use.
        needs = nx.DiGraph()
        by_rank = sorted(condensed, key=lambda c: rank[members[c][-1]])
        needs.add_node(-1)
        needs.add_edges_from((-1, c) for c in by_rank if not condensed.out_degree(c))
        # The operand at the end of the longest chain goes first, or the others would wait for it.
        depth = {c: d for d, run in enumerate(nx.topological_generations(condensed)) for c in run}
        for c in sorted(by_rank, key=lambda c: -depth[c]):
            needs.add_edges_from((user, c) for user in condensed.successors(c))
        runs = _finish_early(condensed, list(nx.dfs_postorder_nodes(needs, -1))[:-1])
        component = np.array([condensed.graph["mapping"][node] for node in range(count)])
        return [node for c in runs for node in members[c]], component

    @cached_property
    def recurrence(self) -> tuple[int, tuple[int, ...]]:
        """The least interval that the graph's cycles allow, and the nodes of the tightest."""
        edges = [key for key in self._forward if self.component[key[0]] == self.component[key[1]]]
        ii, tightest = 0, []
        while cycle := self._late_cycle(edges, ii):
            cycles = sum(self.latency[src] for src, _, _ in cycle)
            ii, tightest = -(-cycles // sum(distance for _, _, distance in cycle)), cycle
        return ii, tuple(src for src, _, _ in tightest)

    def _late_cycle(self, edges: list[tuple[int, int, int]], ii: int) -> list[tuple[int, int, int]]:
        """A cycle that cannot keep up with this interval, if there is one (Bellman-Ford)."""
        time = [0] * len(self.latency)
        cause: dict[int, tuple[int, int, int]] = {}
        while self._push(edges, ii, time, self.latency, cause):
            reached_from: dict[int, int] = {}
            for start in cause:
                node = start
                while node in cause and node not in reached_from:
                    reached_from[node] = start
                    node = cause[node][0]
                if reached_from.get(node) == start:
                    cycle = [cause[node]]
                    while cycle[-1][0] != node:
                        cycle.append(cause[cycle[-1][0]])
                    return cycle[::-1]
        return []

    @staticmethod
    def _push(
        edges: list[tuple[int, int, int]], ii: int, time: list[int], delay: list[int], cause: dict
    ) -> bool:
        moved = False
        for edge in edges:
            src, dst, distance = edge
            if (ready := time[src] + delay[src] - distance * ii) > time[dst]:
                time[dst], cause[dst], moved = ready, edge, True
        return moved

    @cached_property
    def critical_path(self) -> tuple[int, tuple[int, ...]]:
        """The cycles that one iteration needs at least, and the nodes that need them."""
        time = [0] * len(self.latency)
        cause: dict[int, tuple[int, int, int]] = {}
        self._push([key for key in self._forward if not key[2]], 0, time, self.latency, cause)
        path = [max(range(len(time)), key=lambda node: time[node] + self.latency[node])]
        while path[-1] in cause:
            path.append(cause[path[-1]][0])
        return time[path[0]] + self.latency[path[0]], tuple(reversed(path))

    def starts(self, ii: int, spread: int) -> np.ndarray:
        """A schedule that ignores tiles: `order` paced over `spread` cycles, with short waits."""
        if (ii, spread) not in self._starts:
            time = [0] * len(self.order)
            for position, node in enumerate(self.order):
                time[node] = position * spread // len(time)
            while self._push(self._forward, ii, time, self.latency, {}):
                pass
            # A node with one operand or none gains nothing by starting before its users need it.
            operands = np.bincount(self.dst[self.routed], minlength=len(time))
            latest: dict[int, int] = {}
            for src, dst, distance in reversed(self._forward):
                if src != dst and operands[src] <= 1:
                    due = latest.get(dst, time[dst]) + distance * ii - self.latency[src]
                    latest[src] = min(latest.get(src, due), due)
            self._starts[ii, spread] = np.array([latest.get(n, t) for n, t in enumerate(time)])
        return self._starts[ii, spread]

    def slack(self, delay: np.ndarray) -> tuple[np.ndarray, int]:
        """With these delays, how far each edge of a frame is from critical; and the length."""
        head, tail = [0] * len(self.latency), list(self.latency)
        edges = list(zip(self.src.tolist(), self.dst.tolist(), delay.tolist(), strict=True))
        edges.sort(key=lambda edge: self._rank[edge[0]])
        for src, dst, cycles in edges:
            head[dst] = max(head[dst], head[src] + cycles)
        for src, dst, cycles in reversed(edges):
            tail[src] = max(tail[src], tail[dst] + cycles)
        return max(tail) - np.take(head, self.src) - delay - np.take(tail, self.dst), max(tail)


def _finish_early(dag: nx.DiGraph, order: list[int]) -> list[int]:
    """That order, except that a value's last user goes as soon as it can, to free a register."""
    position = {node: index for index, node in enumerate(order)}
    # A node without operands can be had at any moment, so it holds nobody up.
    missing = {node: sum(bool(dag.pred[each]) for each in dag.pred[node]) for node in order}
    users = dict(dag.out_degree)
    done: dict[int, None] = {}
    for first in order:
        stack = [first] if dag.pred[first] or not dag.succ[first] else []
        while stack:
            if (node := stack.pop()) in done:
                continue
            nearby = set(dag.succ[node])
            for user in nearby:
                missing[user] -= 1
            for operand in dag.pred[node]:
                done.setdefault(operand)
                users[operand] -= 1
                if users[operand] == 1:
                    nearby.update(dag.succ[operand])
            done[node] = None
            for user in sorted(nearby, key=position.__getitem__, reverse=True):
                if not missing[user] and any(users[n] == 1 and n in done for n in dag.pred[user]):
                    stack.append(user)
    return list(done)
