"""A run's graph as nested boxes: loops, calls, and folds of cold code.

The boxes depend on the run alone. Thresholds decide only which loops are kernels, so moving a
slider moves no box. The inside of a box is worked out when it is first wanted.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernels
from atlaslab.trace.graph import Edge
from atlaslab.views.panes.folding import fold, reverse_postorder
from atlaslab.views.panes.forest import TOP, Forest

# The ends of edges that are not items: the way in, the way out, and the way round a loop again.
IN, OUT, AGAIN = -1, -2, -3
# A call that passes this much of a box's work on to one other call gets no box of its own.
PASSED_ON = 0.9


@dataclass(frozen=True, eq=False)
class Item:
    """A block, or a box that opens. Its id is its path from the top: "3.0.12"."""

    id: str
    kind: Literal["block", "loop", "call", "fold"]
    nodes: np.ndarray
    node: int
    """The block itself, a loop's header, or the block at which another box starts."""
    loop: int
    """The innermost loop that holds it, which may be itself."""
    contexts: tuple[int, ...]
    """The calling contexts whose blocks lie directly in it."""


@dataclass(frozen=True, eq=False)
class Level:
    """The inside of a box. Only an edge that closes a cycle goes to an earlier item."""

    items: list[Item]
    edges: list[tuple[int, int, int]]
    """From, to, and the count."""
    graph_edges: np.ndarray
    """The edges of the run's graph that have an end in the box."""


class Outline:
    def __init__(self, loops: Kernels) -> None:
        """`loops` holds every cycle of a run, however cold."""
        self.loops, self.graph = loops, loops.run.graph
        self.loop_tree = Forest(loops.parents)
        self.headers = np.append(loops.headers, TOP)
        self._call_tree = Forest(self.graph.contexts.parent)
        self._levels: dict[str, Level] = {}
        self._lock = threading.RLock()
        # main needs no box of its own, unless constructors or threads stand beside it.
        outermost = self._call_tree.children([0]).tolist()
        contexts = (0, *outermost) if len(outermost) == 1 else (0,)
        self.top = Item("", "call", np.arange(len(self.graph)), 0, TOP, contexts)

    def item(self, item_id: str) -> Item:
        item = self.top
        for step in item_id.split(".") if item_id else ():
            inside = [] if item.kind == "block" else self.level(item).items
            if not step.isdecimal() or int(step) >= len(inside):
                raise AtlasError(f"The graph has no item {item_id!r}. Reload the page.")
            item = inside[int(step)]
        return item

    def descend(self, node: int) -> Iterator[Item]:
        """The boxes round a node, outermost first, and then its block."""
        item = self.top
        while item.kind != "block":
            item = next(each for each in self.level(item).items if _contains(each.nodes, node))
            yield item

    def block(self, node: int) -> Item:
        return [*self.descend(node)][-1]

    def loop_box(self, loop: int) -> Item:
        return next(item for item in self.descend(self.headers[loop]) if item.loop == loop)

    def level(self, box: Item) -> Level:
        with self._lock:
            if box.id not in self._levels:
                self._levels[box.id] = self._open(box)
            return self._levels[box.id]

    def _open(self, box: Item) -> Level:
        graph, nodes = self.graph, box.nodes
        if not len(nodes):
            return Level([], [], nodes)
        # A loop stays in one piece: all its nodes go where its header goes.
        loop = self.loop_tree.branch([box.loop], self.loops.owner[nodes])
        leader = np.where(loop == TOP, nodes, self.headers[loop])
        contexts = self._inlined(box, graph.context[leader])
        call = self._call_tree.branch(contexts, graph.context[leader])
        _, first, part = np.unique(
            np.where(call == TOP, leader, -1 - call), return_index=True, return_inverse=True
        )

        part_of = np.full(len(graph.count), -1)
        part_of[nodes] = part
        around = self._levels[box.id.rpartition(".")[0]].graph_edges if box.id else None
        edges = np.flatnonzero(graph.kind != Edge.UNWIND) if around is None else around
        source, target = part_of[graph.src[edges]], part_of[graph.dst[edges]]
        touching = (source >= 0) | (target >= 0)
        edges, source, target = edges[touching], source[touching], target[touching]

        # Only edges between parts are drawn, and those by which a block repeats itself.
        is_block = (call[first] == TOP) & (loop[first] == TOP)
        drawn = (source != target) | is_block[source]
        if box.kind == "loop":
            drawn |= graph.dst[edges] == box.node
        source, target, crossing = source[drawn], target[drawn], edges[drawn]
        heaviest = np.argsort(-graph.weight[crossing].astype(float), kind="stable")
        source, target, crossing = source[heaviest], target[heaviest], crossing[heaviest]
        entries = [int(part_of[box.node]), *target[source < 0].tolist()]
        inner = (source >= 0) & (target >= 0)
        links = list(zip(source[inner].tolist(), target[inner].tolist(), strict=True))

        group = fold(np.bincount(part, graph.instructions[nodes]), links, entries)
        grouped = group.tolist()
        order = reverse_postorder(
            max(grouped) + 1,
            dict.fromkeys((grouped[a], grouped[b]) for a, b in links),
            [grouped[entry] for entry in entries],
        )
        index_of = np.append(np.argsort(order)[group], IN)
        source, target = index_of[source], index_of[target]
        by_item = np.argsort(index_of[part], kind="stable")
        members = np.split(by_item, np.cumsum(np.bincount(index_of[part]))[:-1])
        arriving = (source != target) & (target >= 0)
        entered, at = np.unique(target[arriving], return_index=True)
        starts = dict(
            zip(entered.tolist(), graph.dst[crossing][arriving][at].tolist(), strict=True)
        )

        items = []
        parts_in = np.bincount(index_of[:-1])
        for index, held in enumerate(members):
            one = held[0]
            name, start = f"{box.id}.{index}".lstrip("."), starts.get(index, int(nodes[one]))
            if parts_in[index] > 1:
                items.append(Item(name, "fold", nodes[held], start, box.loop, contexts))
            elif loop[one] != TOP and (loop[held] == loop[one]).all():
                header = int(leader[one])
                context = (int(graph.context[header]),)
                items.append(Item(name, "loop", nodes[held], header, int(loop[one]), context))
            elif call[one] != TOP:
                items.append(Item(name, "call", nodes[held], start, box.loop, (int(call[one]),)))
            else:
                items.append(Item(name, "block", nodes[held], int(nodes[one]), box.loop, ()))

        target[target < 0] = OUT
        if box.kind == "loop":
            target[(source >= 0) & (graph.dst[crossing] == box.node)] = AGAIN
        counts: dict[tuple[int, int], int] = {}
        weights = graph.weight[crossing].tolist()
        for a, b, weight in zip(source.tolist(), target.tolist(), weights, strict=True):
            if a != b or items[a].kind == "block":
                counts[a, b] = counts.get((a, b), 0) + weight
        return Level(items, [(a, b, count) for (a, b), count in counts.items()], edges)

    def _inlined(self, box: Item, context: np.ndarray) -> tuple[int, ...]:
        """The box's own contexts, and the chain of mere wrappers on the way to its work."""
        tree = self._call_tree
        work = tree.totals(context, self.graph.instructions[box.nodes])
        chain = np.flatnonzero(work[:-1] >= PASSED_ON * work[TOP])
        wrappers = [int(each) for each in chain if each > max(box.contexts)][:-1]
        return (*box.contexts, *wrappers)


def _contains(ordered: np.ndarray, node: int) -> bool:
    at = np.searchsorted(ordered, node)
    return bool(at < len(ordered) and ordered[at] == node)
