"""A run's graph as a static SVG, for saved notebooks and exports.

Graphviz places one box's items at a time. It is given sizes and numbers only, never text.
"""

import threading
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

from atlaslab.views.markup import Content, tag, xy
from atlaslab.views.palette import category_colour, heat_colour
from atlaslab.views.panes.outline import AGAIN, IN, OUT
from atlaslab.views.wording import clip, percent

INK, MUTED, BORDER, EDGE, PANEL = "#1c2128", "#59636e", "#c4cad2", "#959da7", "#f5f6f8"
TONES = {"accent": "#0067a3", "good": "#00775a", "warning": "#8f6200", "bad": "#b84a00"}
SANS = "system-ui, 'Liberation Sans', Arial, sans-serif"
MONO = "Menlo, DejaVu Sans Mono, monospace"

WIDTH, BAR, PADDING = 204, 24, 12
LEGIBLE_WIDTH, LEGIBLE_HEIGHT = 1100, 1400
POINTS_PER_INCH = 72

# Graphviz keeps its state in globals.
graphviz_lock = threading.Lock()


@dataclass(frozen=True)
class Figure:
    width: float
    height: float
    content: Content

    def at(self, x: float, y: float, scale: float = 1) -> str:
        return tag("g", self.content, transform=f"translate({x:.0f} {y:.0f}) scale({scale:.3g})")

    def document(self) -> str:
        width, height = round(self.width), round(self.height)
        return str(
            tag(
                "svg",
                tag("rect", width=width, height=height, fill="white"),
                self.content,
                xmlns="http://www.w3.org/2000/svg",
                width=width,
                height=height,
                viewBox=f"0 0 {width} {height}",
                font_family=SANS,
                font_size=11,
                fill=INK,
            )
        )


def label_room(width: int) -> str:
    """An empty label. Given text, Graphviz would load fonts, and print warnings about them."""
    cell = f'<td width="{width}" height="12" fixedsize="true"></td>'
    return f'<<table border="0"><tr>{cell}</tr></table>>'


def graph_figure(
    scene: dict[str, Any],
    kernels: Mapping[int, float] | None = None,
    left_out: Container[int] = (),
    selected: str = "",
) -> Figure:
    """Draw a scene with all its levels open, or as much round its target as can be read.

    `kernels` has the loops to colour, with their kernels' shares. By default all are coloured.
    """
    levels = scene["levels"]
    badges = defaultdict(list)
    for mark in scene["marks"]:
        shown = mark["id"]
        while (box := shown.rpartition(".")[0]) not in levels:
            shown = box
        badges[shown].append(mark)
    items = {item["id"]: item for level in levels.values() for item in level["items"]}
    colours = {}
    for name, item in items.items():
        if "loop" in item and (kernels is None or item["loop"] in kernels):
            colours[name] = category_colour(item["hue"])
            items[name] = item | ({"figure": percent(kernels[item["loop"]])} if kernels else {})

    def shape(name: str) -> Figure:
        inside, colour = insides.get(name), colours.get(name)
        figure = _shape(items[name], inside, colour, badges[name], name == selected)
        if items[name]["kind"] == "fold" or items[name]["node"] not in left_out:
            return figure
        faint = tag("g", figure.content, opacity=0.6, stroke_dasharray="4 3")
        return Figure(figure.width, figure.height, faint)

    insides: dict[str, Figure] = {}
    for box in sorted(levels, key=len, reverse=True):
        shapes = [shape(item["id"]) for item in levels[box]["items"]]
        insides[box] = _arrange(shapes, levels[box]["edges"], colours.get(box, EDGE))

    wanted = [mark["id"] for mark in scene["marks"]] or [selected or scene["target"]]
    around = [box for box in levels if box and all(f"{x}.".startswith(f"{box}.") for x in wanted)]
    figure = insides[""]
    for box in sorted(around, key=len):
        if figure.width > LEGIBLE_WIDTH or figure.height > LEGIBLE_HEIGHT:
            part = shape(box)
            outer = [
                items[each]["title"] for each in sorted(around, key=len) if len(each) < len(box)
            ]
            trail = clip(" › ".join(["Program", *outer])[::-1], int(part.width) // 7)[::-1]
            content = [tag("text", f"{trail} ›", x=4, y=16, fill=MUTED), part.at(4, BAR)]
            figure = Figure(part.width + 8, part.height + BAR + 4, content)
    return figure


def _shape(
    item: dict[str, Any], inside: Figure | None, colour: str | None, marks: list, selected: bool
) -> Figure:
    block = item["kind"] == "block"
    width, height = (inside.width, inside.height + BAR) if inside else (WIDTH, 34 if block else 42)
    body = {"width": width, "height": height, "rx": 4 if block else 7}
    cold = item["kind"] == "loop" and not colour
    border = {
        "stroke": INK if selected else colour or (EDGE if cold else BORDER),
        "stroke_width": 2.5 if selected else 1.5 if colour else None,
        "stroke_dasharray": "4 3" if cold else None,
    }
    parts: list[str] = [tag("rect", fill="white", **body, **border)]
    if block:
        parts.append(tag("rect", x=1, y=1, width=4, height=32, fill=heat_colour(item["heat"])))
    else:
        parts.append(tag("rect", fill=colour or EDGE, opacity=0.05 if inside else 0.18, **body))
    if inside:
        parts.append(tag("rect", width=width, height=BAR, rx=7, fill=colour or EDGE, opacity=0.17))
        parts.append(inside.at(0, BAR))
    else:
        y = height - (6 if block else 8)
        parts.append(tag("text", item["text"], x=11, y=y, font_family=MONO, font_size=10.5))
    title, y = clip(item["title"], int(width - 60) // 7), 14 if block else 16
    weight = None if item["kind"] in ("block", "fold") else "bold"
    parts.append(tag("text", title, x=11, y=y, font_weight=weight, fill=None if weight else MUTED))
    parts.append(tag("text", item["figure"], x=width - 7, y=y, text_anchor="end", fill=MUTED))
    right = width + 6
    for label, tone in reversed([*dict.fromkeys((m["label"], m["tone"]) for m in marks)][:5]):
        size = max(15, 7 + 6 * len(label))
        right -= size + 2
        parts.append(tag("rect", x=right, y=-11, width=size, height=15, rx=7, fill=TONES[tone]))
        parts.append(tag("text", label, x=right + size / 2, text_anchor="middle", fill="white"))
    return Figure(width, height, parts)


def _arrange(shapes: list[Figure], edges: list[dict[str, Any]], colour: str) -> Figure:
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.2, ranksep=0.22, nslimit=20)
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    graph.edge_attr.update(arrowsize=0.6)
    for index, shape in enumerate(shapes):
        inches = {"width": shape.width / POINTS_PER_INCH, "height": shape.height / POINTS_PER_INCH}
        graph.add_node(index, **inches)
    for port, rank in ((IN, "source"), (OUT, "sink")):
        graph.add_node(port, shape="point", width=0.01)
        graph.add_subgraph([port], rank=rank)
    ends = [(edge["from"], 0 if edge["to"] == AGAIN else edge["to"]) for edge in edges]
    for key, ((source, target), edge) in enumerate(zip(ends, edges, strict=True)):
        weight = round(4 * edge["width"]) if target > source else 1
        graph.add_edge(source, target, key=str(key), weight=weight)
    with graphviz_lock:
        graph.layout("dot")

    left, _, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> complex:
        x, y = map(float, text.split(",")[-2:])
        return complex(x - left + PADDING, top - y)

    parts: list[str] = []
    for key, (pair, edge) in enumerate(zip(ends, edges, strict=True)):
        tip, start, *curve = map(point, graph.get_edge(*pair, str(key)).attr["pos"].split())
        ink = colour if edge["to"] == AGAIN else EDGE
        path = f"M{xy(start)}C{xy(*curve)}" + (f"L{xy(tip)}" if edge["to"] == OUT else "")
        parts.append(tag("path", d=path, fill="none", stroke=ink, stroke_width=edge["width"]))
        if edge["to"] != OUT:
            base, side = curve[-1], (tip - curve[-1]) * 0.55j
            parts.append(tag("path", d=f"M{xy(tip, base + side, base - side)}z", fill=ink))
    for index, shape in enumerate(shapes):
        centre = point(graph.get_node(index).attr["pos"])
        parts.append(shape.at(centre.real - shape.width / 2, centre.imag - shape.height / 2))
    return Figure(max(right - left, WIDTH) + 2 * PADDING, top, parts)
