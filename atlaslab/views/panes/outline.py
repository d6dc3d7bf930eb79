"""A run's graph as nested boxes: loops, calls, and folds of cold code.

The boxes depend on the run alone. Thresholds decide only which loops are kernels, so moving a
slider moves no box. The inside of a box is worked out when it is first wanted.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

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


class _Parts(NamedTuple):
    """A box's nodes as its own blocks, its loops and its calls, before any is folded."""

    # For each node: its part, and the child loop and the call that hold it, or TOP.
    of: np.ndarray
    loop: np.ndarray
    call: np.ndarray
    contexts: tuple[int, ...]


class _Links(NamedTuple):
    """Edges between parts or items, heaviest first. An end outside the box is IN."""

    source: np.ndarray
    target: np.ndarray
    node: np.ndarray  # at which it arrives
    weight: np.ndarray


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
        if not len(box.nodes):
            return Level([], [], box.nodes)
        parts = self._parts(box)
        touching, links = self._links(box, parts)
        entries = [int(parts.of[np.searchsorted(box.nodes, box.node)])]
        weights = np.bincount(parts.of, self.graph.instructions[box.nodes])
        if box.kind == "loop":
            weights[entries[0]] = weights.max()  # so that the header is never folded away
        item_of = np.append(_arrange(weights, links, entries), IN)
        links = links._replace(source=item_of[links.source], target=item_of[links.target])
        items = self._items(box, parts, item_of[:-1], links)

        counts: Counter[tuple[int, int]] = Counter()
        for source, target, node, count in zip(*(column.tolist() for column in links), strict=True):
            if source != IN and box.kind == "loop" and node == box.node:
                counts[source, AGAIN] += count
            elif source != target or items[source].kind == "block":
                counts[source, OUT if target == IN else target] += count
        return Level(items, [(*ends, count) for ends, count in counts.items()], touching)

    def _parts(self, box: Item) -> _Parts:
        loop = self.loop_tree.branch([box.loop], self.loops.owner[box.nodes])
        # A loop stays in one piece: all its nodes go where its header goes.
        leader = np.where(loop == TOP, box.nodes, self.headers[loop])
        contexts = self._inlined(box, self.graph.context[leader])
        call = self._call_tree.branch(contexts, self.graph.context[leader])
        part = np.unique(np.where(call == TOP, leader, -1 - call), return_inverse=True)[1]
        return _Parts(part, loop, call, contexts)

    def _links(self, box: Item, parts: _Parts) -> tuple[np.ndarray, _Links]:
        """The graph's edges that touch a box, and those of them that its level shows."""
        graph = self.graph
        if box.id:
            edges = self._levels[box.id.rpartition(".")[0]].graph_edges
        else:
            edges = np.flatnonzero(graph.kind != Edge.UNWIND)
        position = np.full(len(graph), -1)
        position[box.nodes] = np.arange(len(box.nodes))
        edges = edges[(position[graph.src[edges]] >= 0) | (position[graph.dst[edges]] >= 0)]
        part_of = np.append(parts.of, IN)
        is_block = np.append((parts.call == TOP) & (parts.loop == TOP), False)
        source, target = position[graph.src[edges]], position[graph.dst[edges]]
        shown = (part_of[source] != part_of[target]) | is_block[source]
        if box.kind == "loop":
            shown |= graph.dst[edges] == box.node
        order = np.flatnonzero(shown)[np.argsort(-graph.weight[edges[shown]], kind="stable")]
        ends = part_of[source[order]], part_of[target[order]]
        return edges, _Links(*ends, graph.dst[edges[order]], graph.weight[edges[order]])

    def _items(self, box: Item, parts: _Parts, item_of: np.ndarray, links: _Links) -> list[Item]:
        arriving = links.source != links.target
        # Of an item's ways in, the heaviest comes last here and so stays.
        ways_in = (column[arriving][::-1].tolist() for column in (links.target, links.node))
        starts = dict(zip(*ways_in, strict=True))
        owner, items = item_of[parts.of], []
        for index, size in enumerate(np.bincount(item_of)):
            held = np.flatnonzero(owner == index)
            nodes, loop, call = box.nodes[held], int(parts.loop[held[0]]), int(parts.call[held[0]])
            name, start = f"{box.id}.{index}".lstrip("."), starts.get(index, int(nodes[0]))
            if size > 1:
                items.append(Item(name, "fold", nodes, start, box.loop, parts.contexts))
            elif loop != TOP and (parts.loop[held] == loop).all():
                header = int(self.headers[loop])
                context = int(self.graph.context[header])
                items.append(Item(name, "loop", nodes, header, loop, (context,)))
            elif call != TOP:
                items.append(Item(name, "call", nodes, start, box.loop, (call,)))
            else:
                items.append(Item(name, "block", nodes, start, box.loop, ()))
        return items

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


def _arrange(weights: np.ndarray, links: _Links, entries: list[int]) -> np.ndarray:
    """Fold the parts into items, and give each part its item's place in reading order."""
    entries = entries + links.target[links.source == IN].tolist()
    inner = (links.source != IN) & (links.target != IN)
    pairs = list(zip(links.source[inner].tolist(), links.target[inner].tolist(), strict=True))
    group = fold(weights, pairs, entries).tolist()
    between = dict.fromkeys((group[source], group[target]) for source, target in pairs)
    order = reverse_postorder(max(group) + 1, between, [group[entry] for entry in entries])
    return np.argsort(order)[group]
