"""Pictures: a size model against its measurements, and the knowledge base's three layers."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from atlaslab.units import counted, format_seconds
from atlaslab.views.axes import logarithmic
from atlaslab.views.cards import card
from atlaslab.views.knowledge.cards import DEVICE_COLOURS
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.panel import Box, Panel
from atlaslab.views.picture import BORDER, EDGE, MUTED, PANEL, Figure
from atlaslab.views.wording import clip

if TYPE_CHECKING:
    from atlaslab.tune.knowledge import SizeModel
    from atlaslab.tune.knowledge.pipelines import Layers

Node = tuple[str, int]

MOST_NODES = 30
_SQUARE = Box(442, 400, left=72, top=56, right=70, bottom=44)
_BOX, _ROW, _COLUMN, _MARGIN = 200, 42, 300, 70


def show_size_model(shown: "SizeModel") -> dict[str, str] | str:
    if math.isnan(shown.error):
        return card(f"Size model of {shown.name}", "too few sizes were timed to judge it")
    axis = logarithmic([*shown.seconds, *shown.held_out], format_seconds)
    panel = Panel("", axis, axis, ("measured", "modelled, without that timing"), _SQUARE)
    panel.write(clip(f"Size model of {shown.name}", 64), 12, 20, "start", font_weight="bold")
    panel.write(_judgement(shown), 12, 38, "start")
    panel.line([(tick, tick) for tick in axis.ticks], EDGE, 1, stroke_dasharray="4 3")
    for measured, modelled in zip(shown.seconds, shown.held_out, strict=True):
        panel.dot(measured, modelled, category_colour(0), size=3, opacity=0.6)
    return {"image/svg+xml": Figure(_SQUARE.width, _SQUARE.height, panel.parts).document()}


def _judgement(model: "SizeModel") -> str:
    fitted = f"{model.parameters} parameters from {counted(len(model.sizes), 'size')}"
    return f"{fitted}; {model.error:.1%} mean error on sizes held out"


def show_layers(shown: "Layers") -> dict[str, str] | str:
    if not shown:
        return card("Knowledge graph", "empty: al.plan and al.autotune add to it")
    columns = _columns(shown)
    rows = max(map(len, columns))
    # A short column is spread over the height of the longest.
    where = {
        node: (_MARGIN + _COLUMN * column, 44 + _ROW * ((row + 0.5) * rows / len(nodes) - 0.5))
        for column, nodes in enumerate(columns)
        for row, node in enumerate(nodes)
    }
    parts: list[str] = [
        tag("text", title, x=_MARGIN + _COLUMN * column, y=26, font_weight="bold")
        for column, title in enumerate(("Steps of pipelines", "Kernels", "Hardware"))
    ]
    for source, target in dict.fromkeys(shown.edges()):
        if source in where and target in where:
            facts = list(shown[source][target].values())
            parts.append(_edge(where[source], where[target], facts, shown.nodes[target]))
    parts += [_box(shown.nodes[node], *place) for node, place in where.items()]
    key = "Solid to hardware: measured. Dashed: only modelled. The edges hold the figures."
    hidden = len(shown) - len(where)
    key += f" {counted(hidden, 'older node')} left out." * bool(hidden)
    height = 44 + _ROW * rows + 14
    parts.append(tag("text", key, x=_MARGIN, y=height - 4, fill=MUTED))
    width = _MARGIN + 2 * _COLUMN + _BOX + 12
    return {"image/svg+xml": Figure(width, height + 8, parts).document()}


def _columns(graph: "Layers") -> list[list[Node]]:
    """The latest of each layer, with the kernels in the order of their steps."""
    steps = sorted(graph.layer("step"))[-MOST_NODES:]
    linked = [node for step in steps for node in graph[step] if node[0] == "kernel"]
    kernels = list(dict.fromkeys([*linked, *reversed(graph.layer("kernel"))]))[:MOST_NODES]
    used = {node for kernel in kernels for node in graph[kernel]}
    return [steps, kernels, sorted(used)[-MOST_NODES:]]


def _edge(
    start: tuple[float, float],
    end: tuple[float, float],
    facts: Sequence[dict[str, Any]],
    target: dict[str, Any],
) -> str:
    (x1, y1), (x2, y2) = start, end
    y1, y2, style = y1 + 17, y2 + 17, {"stroke": EDGE}
    path = f"M{x1 + _BOX} {y1:.0f}C{x2 - 50} {y1:.0f} {x2 - 50} {y2:.0f} {x2} {y2:.0f}"
    if target["layer"] == "step":
        bulge, y1, y2 = round(x1 - min(_MARGIN, 14 + abs(y2 - y1) / 4)), y1 + 6, y2 - 6
        path = f"M{x1} {y1:.0f}C{bulge} {y1:.0f} {bulge} {y2:.0f} {x2} {y2:.0f}m-6 -4l6 4l-6 4"
    elif target["layer"] == "hardware":
        style = {"stroke": DEVICE_COLOURS[target["device"]]}
        if all(each["basis"] != "measured" for each in facts):
            style["stroke_dasharray"] = "5 4"
    return tag("path", d=path, fill="none", stroke_width=1.5, **style)


def _box(facts: dict[str, Any], x: float, y: float) -> str:
    title, _, detail = facts["name"].partition(" at ")
    if facts["layer"] == "step":
        detail = f"{facts['pipeline']}, step {facts['position'] + 1}"
    elif facts["layer"] == "hardware":
        loading = facts["reconfiguration_seconds"]
        detail = facts["device"].upper() + f", {format_seconds(loading)} to set up" * bool(loading)
    outline = DEVICE_COLOURS.get(facts.get("device", ""), BORDER)
    content = [
        tag("rect", width=_BOX, height=34, rx=6, fill=PANEL, stroke=outline),
        tag("text", clip(title, 28), x=9, y=14, font_weight="bold"),
        tag("text", clip(detail, 33), x=9, y=28, fill=MUTED),
    ]
    return Figure(_BOX, 34, content).at(x, y)
