"""One function's whole control-flow graph, with the blocks that never ran."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.flow import ENTRY
from atlaslab.trace.run import Run
from atlaslab.views.cgra.shapes import arrowhead, box, text
from atlaslab.views.explorer import Explorer
from atlaslab.views.markup import tag, xy
from atlaslab.views.panes.listing import Listing
from atlaslab.views.picture import (
    EDGE,
    MUTED,
    PANEL,
    POINTS_PER_INCH,
    Figure,
    graphviz_lock,
    label_room,
)
from atlaslab.views.wording import clip

if TYPE_CHECKING:
    import pygraphviz

Subject = Run | Kernel | Kernels | Explorer
MOST_BLOCKS = 60


class Arrow(NamedTuple):
    source: int
    target: int
    label: str = ""
    colour: str = EDGE
    dashed: bool = False


class Flowchart:
    """Blocks are numbered as in `run.code.blocks`, where a call ends one."""

    def __init__(self, subject: Subject, function: str | None = None) -> None:
        if not isinstance(subject, Subject):
            raise AtlasError(f"{subject!r} has no graph. Pass a run, a kernel or an explorer.")
        self.run = subject if isinstance(subject, Run) else subject.run
        self.code = code = self.run.code
        index = self._choose(subject, function)
        self.name = code.functions[index].name
        self.blocks: list[int] = np.flatnonzero(code.function_of == index).tolist()
        if len(self.blocks) > MOST_BLOCKS:
            raise AtlasError(
                f"{self.name} has {len(self.blocks):,} blocks, and a figure holds {MOST_BLOCKS}. "
                "Name a smaller one with function=, or see this one with al.explore."
            )
        self.numbering = numbering = code.numbering.as_lists()
        #: What a path's number gains along each edge, and along the way in from ENTRY.
        self.offsets = {
            (int(numbering.source[arrival]), block): int(numbering.offset[arrival])
            for block in self.blocks
            for arrival in range(numbering.arrivals[block], numbering.arrivals[block + 1])
        }
        self.edges = [edge for edge in self.offsets if edge[0] != ENTRY]
        self._listing = Listing(self.run)

    def _choose(self, subject: Subject, function: str | None) -> int:
        code, graph = self.code, self.run.graph
        owners = code.function_of[graph.block]
        if function is None and isinstance(subject, Kernel):
            return int(owners[subject.header])
        work = np.bincount(owners, graph.instructions, len(code.functions))
        busiest = np.argsort(-work, kind="stable").tolist()
        for index in busiest:
            if function in (None, code.functions[index].name):
                return index
        names = ", ".join(code.functions[index].name for index in busiest[:8])
        inlined = " A function that was inlined has no graph: build with opt=0." * bool(code.opt)
        raise AtlasError(f"There is no function {function!r}. Choose from: {names}.{inlined}")

    def label(self, block: int) -> str:
        piece = self.code.blocks[block]
        return clip(piece.label, 18) + "′" * piece.part

    def box(self, block: int, aside: str = "", ink: str = EDGE) -> Figure:
        """A block with its line of source."""
        source = clip(self._listing.text(*self._listing.place_of_block(block)), 26)
        return _plate(
            184,
            34,
            ink,
            text(self.label(block), -85 - 7j, 12, text_anchor="start", font_weight="bold"),
            text(aside, 85 - 7j, 11, MUTED, text_anchor="end"),
            text(source, -85 + 8j, 10.5, mono=True, text_anchor="start"),
        )

    def name_plate(self, block: int, ink: str = EDGE) -> Figure:
        label = self.label(block)
        return _plate(7.5 * len(label) + 14, 22, ink, text(label, 0j, 12, text_anchor="middle"))


def _plate(width: float, height: float, ink: str, *words: str) -> Figure:
    """It is drawn round the origin."""
    frame = box(0j, complex(width, height), 4, fill=PANEL, stroke=ink)
    return Figure(width, height, [frame, *filter(None, words)])


def arrange(boxes: Mapping[int, Figure], arrows: Sequence[Arrow], gap: float = 20) -> Figure:
    """Boxes with lower numbers stand higher."""
    import pygraphviz

    dot = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.25)
    dot.graph_attr["ranksep"] = gap / POINTS_PER_INCH
    for key, figure in boxes.items():
        size = {"width": figure.width / POINTS_PER_INCH, "height": figure.height / POINTS_PER_INCH}
        dot.add_node(key, shape="box", fixedsize=True, label="", **size)
    for key, (source, target, label, *_) in enumerate(arrows):
        way = {"dir": "forward", "weight": 4} if source < target else {"dir": "back"}
        room = {"label": label_room(8 * len(label) + 4)} if label else {}
        dot.add_edge(*sorted((source, target)), str(key), arrowsize=0.7, **way, **room)
    with graphviz_lock:
        dot.layout("dot")
    *_, width, height = map(float, dot.graph_attr["bb"].split(","))

    def points(item: "pygraphviz.Node | pygraphviz.Edge", name: str = "pos") -> list[complex]:
        pairs = (word.split(",")[-2:] for word in item.attr[name].split())
        return [complex(float(x), height - float(y)) for x, y in pairs]

    parts: list[str] = []
    for key, (source, target, label, colour, dashed) in enumerate(arrows):
        edge = dot.get_edge(*sorted((source, target)), str(key))
        tip, *curve = points(edge)
        stroke = {"stroke": colour, "stroke_width": 1.2 if colour == EDGE else 2}
        course = f"M{xy(curve[0])}C{xy(*curve[1:])}"
        parts.append(
            tag("path", d=course, fill="none", stroke_dasharray=dashed * "4 3" or None, **stroke)
        )
        parts.append(arrowhead(tip, curve[-1 if source < target else 0], colour, 8))
        if label:
            [at] = points(edge, "lp")
            parts.append(text(label, at, 12, colour, text_anchor="middle", font_weight="bold"))
    for key, figure in boxes.items():
        [centre] = points(dot.get_node(key))
        parts.append(figure.at(centre.real, centre.imag))
    return Figure(width, height, parts)
