"""Where a dataflow graph's nodes and edges are drawn. A point is a complex number."""

import math
from dataclasses import dataclass

from atlaslab.cgra import Cgra, Dfg
from atlaslab.cgra.mapper.dependences import Dependences
from atlaslab.views.picture import POINTS_PER_INCH, graphviz_lock

NODE_WIDTH, NODE_HEIGHT = 62, 28
# Graphviz cannot be interrupted, and is slow on more than this.
MOST_FOR_DOT = 250
_MARGIN = 16 + 10j
_RANK_GAP = 20
_ASPECT = 1.3  # height over width of the pane that shows it


@dataclass(frozen=True)
class Diagram:
    width: float
    height: float
    centres: list[complex]
    curves: list[list[complex]]  # for each edge: a start, then three points for each Bézier piece

    @property
    def fit(self) -> float:
        """Its scale in a pane of width 1."""
        return min(1 / self.width, _ASPECT / self.height)


def lay_out(graph: Dfg) -> Diagram:
    order = Dependences(graph, Cgra()).order
    if len(order) <= MOST_FOR_DOT / 2 and len(graph.edges) <= MOST_FOR_DOT:
        tried = [
            (_by_dot(graph, order, direction, _RANK_GAP), direction) for direction in ("TB", "LR")
        ]
        # Top to bottom reads best, so the other way has to be a good deal larger on the screen.
        diagram, direction = max(tried, key=lambda t: t[0].fit * (1.3 if t[1] == "TB" else 1))
        ranks = len({centre.imag for centre in diagram.centres})
        spare = (diagram.width * _ASPECT - diagram.height) / ranks
        if direction == "TB" and spare > 4:
            return _by_dot(graph, order, direction, _RANK_GAP + min(spare, 36))
        return diagram
    # Too large to be read whole: fill the pane, in the order of the schedule.
    across, down = NODE_WIDTH + 14, NODE_HEIGHT + 22
    per_row = math.ceil((len(order) * down / across / _ASPECT) ** 0.5)
    centres = [0j] * len(order)
    for position, node in enumerate(order):
        centres[node] = complex(position % per_row * across, position // per_row * down)
    return _framed(centres, [_swoop(centres[e.src], centres[e.dst]) for e in graph.edges])


def _framed(centres: list[complex], curves: list[list[complex]]) -> Diagram:
    half = complex(NODE_WIDTH, NODE_HEIGHT) / 2
    points = [centre + side for centre in centres for side in (half, -half)]
    pieces = [curve[at : at + 4] for curve in curves for at in range(0, len(curve) - 1, 3)]
    points += [point for a, b, c, d in pieces for point in (a, (a + 3 * b + 3 * c + d) / 8)]
    corner = complex(min(p.real for p in points), min(p.imag for p in points)) - _MARGIN
    size = complex(max(p.real for p in points), max(p.imag for p in points)) + _MARGIN - corner
    curves = [[point - corner for point in curve] for curve in curves]
    return Diagram(size.real, size.imag, [centre - corner for centre in centres], curves)


def _by_dot(graph: Dfg, order: list[int], direction: str, gap: float) -> Diagram:
    import pygraphviz

    dot = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.14, nslimit=20)
    dot.graph_attr.update(rankdir=direction, ranksep=gap / POINTS_PER_INCH)
    size = {"width": NODE_WIDTH / POINTS_PER_INCH, "height": NODE_HEIGHT / POINTS_PER_INCH}
    dot.add_nodes_from(order, shape="box", fixedsize=True, label="", **size)
    # An edge that closes a recurrence is given to dot the other way round.
    rank = {node: position for position, node in enumerate(order)}
    downward = [sorted((e.src, e.dst), key=rank.__getitem__) for e in graph.edges]
    keys = [f"{edge.src} {edge.distance > 0}" for edge in graph.edges]
    for edge, ends, key in zip(graph.edges, downward, keys, strict=True):
        if edge.src != edge.dst:
            dot.add_edge(*ends, key=key, dir="none", weight=1 if edge.distance else 4)
    with graphviz_lock:
        dot.layout("dot")

    def points(item: pygraphviz.Node | pygraphviz.Edge) -> list[complex]:
        pairs = (word.split(",") for word in item.attr["pos"].split())
        return [complex(float(x), -float(y)) for x, y in pairs]

    centres = [points(dot.get_node(node))[0] for node in range(len(order))]
    curves = [
        points(dot.get_edge(*ends, key))[:: 1 if ends[0] == edge.src else -1]
        if edge.src != edge.dst
        else _swoop(centres[edge.src], centres[edge.src])
        for edge, ends, key in zip(graph.edges, downward, keys, strict=True)
    ]
    return _framed(centres, curves)


def _swoop(source: complex, target: complex) -> list[complex]:
    if source == target:
        side = source + NODE_WIDTH / 2
        return [side + 6j, side + 13 + 12j, side + 13 - 12j, side - 6j]
    start, end = source + 0.5j * NODE_HEIGHT, target - 0.5j * NODE_HEIGHT
    bend = 1j * max((end - start).imag / 2, NODE_HEIGHT)
    return [start, start + bend, end - bend, end]
