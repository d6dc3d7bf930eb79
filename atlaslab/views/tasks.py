"""A task graph as plain values with positions, for the browser and for the static picture."""

import math
import textwrap
from collections.abc import Collection
from typing import Any

import numpy as np

from atlaslab.kernels.dataflow import INCOMPLETE, KernelMemory, describe_dependence
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.units import counted, format_bytes
from atlaslab.views.markup import tag, xy
from atlaslab.views.panes.listing import Listing
from atlaslab.views.picture import (
    BORDER,
    EDGE,
    PANEL,
    POINTS_PER_INCH,
    TONES,
    Figure,
    graphviz_lock,
    label_room,
)
from atlaslab.views.wording import clip, percent, place

MOST_TASKS, MOST_FLOWS, MOST_PARTNERS, MOST_LINES = 24, 40, 8, 14
WIDTH, HEIGHT, MARGIN = 216, 58, 10
OPEN_SHARE = 0.3

Scene = dict[str, Any]


def first_opened(kernels: Kernels) -> list[int]:
    """A large kernel starts open if it has stages. A plain nest of loops is one task."""
    children = np.bincount(kernels.parents + 1, minlength=len(kernels) + 1)[1:]
    staged = (children > 1) & (kernels.shares >= OPEN_SHARE)
    stages = np.flatnonzero(staged)[:2]
    return [k for k, stop in enumerate(kernels.forest.stop) if any(k <= s < stop for s in stages)]


def task_scene(memory: KernelMemory, opened: Collection[int]) -> Scene:
    """The outermost kernels, and the children of those that are `opened`."""
    kernels, opened = memory.kernels, set(opened)
    visible = np.zeros(len(kernels), bool)
    for index, parent in enumerate(kernels.parents.tolist()):
        visible[index] = parent < 0 or (visible[parent] and parent in opened)
    # A parent's share is at least its child's, so the largest make a whole tree.
    largest = np.argsort(-kernels.shares * visible - visible, kind="stable")[:MOST_TASKS]
    shown = np.isin(np.arange(len(kernels)), largest) & visible
    rows = sorted(zip(*(c.tolist() for c in memory.flows(shown)), strict=True), key=lambda r: -r[2])
    between = [row for row in rows if min(row[:2]) >= 0]
    listing = Listing(kernels.run)
    tasks = [
        _task(memory, kernels[index], rows, listing) | {"open": bool(index in opened)}
        for index in np.flatnonzero(shown).tolist()
    ]
    heaviest = max((row[2] for row in between), default=1)
    flows = [
        {"from": a, "to": b, "label": format_bytes(size), "copied": 2 * copied > size}
        | {"width": round(1 + 4 * math.sqrt(size / heaviest), 1)}
        for a, b, size, copied in between[:MOST_FLOWS]
    ]
    hidden = {
        "smaller kernel": visible.sum() - shown.sum(),
        "smaller flow": len(between) - len(flows),
    }
    notes = [f"{counted(int(n), noun)} not drawn." for noun, n in hidden.items() if n]
    notes += [INCOMPLETE] * (not memory.complete)
    notes += ["No kernel here reads what another wrote."] * (bool(tasks) and not flows)
    notes += ["There is no kernel at these thresholds."] * (not tasks)
    return {"tasks": tasks, "flows": flows, "note": " ".join(notes)} | _lay_out(tasks, flows)


def _task(memory: KernelMemory, kernel: Kernel, rows: list[Any], listing: Listing) -> Scene:
    facts, kernels = memory.facts(kernel), memory.kernels

    def partners(own: int, other: int) -> list[tuple[int, str, int]]:
        mine = (row for row in rows if row[own] == kernel.index)
        named = ((r[other], kernels[r[other]].name if r[other] >= 0 else "", r[2]) for r in mine)
        return [(index, clip(name, 120), size) for index, name, size in named][:MOST_PARTNERS]

    last = min(max(kernel.line, kernel.end_line), kernel.line + MOST_LINES - 1)
    source = listing.lines(kernel.file)[max(kernel.line - 1, 0) : last]
    where, dependence = clip(place(kernel.file, kernel.line), 300), describe_dependence(facts)
    tone = "warning" if facts["dependent"] else "accent" if facts["recurrences"] else "good"
    return {
        "index": kernel.index,
        "parent": int(kernels.parents[kernel.index]),
        "children": len(kernel.children),
        "name": clip(kernel.name, 200),
        "lines": [
            clip(kernel.function, 22),
            f"{where if len(where) <= 16 else '…' + where[-15:]} · {percent(kernel.share)}",
            clip(dependence.partition("; ")[2] if tone == "accent" else dependence, 31),
        ],
        "tone": None if facts["dependent"] is None else tone,
        "footprint": facts["footprint"],
        "size": format_bytes(facts["footprint"]),
        "dependence": dependence,
        "reads": partners(1, 0),
        "feeds": partners(0, 1),
        "source": textwrap.dedent("\n".join(line[:160].expandtabs(4) for line in source)),
    }


def _lay_out(tasks: list[Scene], flows: list[Scene]) -> Scene:
    """Add a position to each task and a curve to each flow. An open kernel gets a box."""
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, strict=False, newrank=True, nslimit=20)
    graph.graph_attr.update(nodesep=0.3, ranksep=0.3)
    inches = {"width": WIDTH / POINTS_PER_INCH, "height": HEIGHT / POINTS_PER_INCH}
    holders = {-1: graph}
    for task in tasks:
        holder = holders[task["parent"]]
        if task["open"]:
            holder = holders[task["index"]] = holder.add_subgraph(name=f"cluster{task['index']}")
        holder.add_node(task["index"], shape="box", fixedsize=True, label="", **inches)
        if task["parent"] >= 0:  # An open kernel stands at the top of its box.
            graph.add_edge(task["parent"], task["index"], "inside", style="invis", weight=0)
    # Kernels are numbered in the order that they first ran, so ranking by number reads downwards.
    ends = [sorted((flow["from"], flow["to"])) for flow in flows]
    label = label_room(46)
    for key, (pair, flow) in enumerate(zip(ends, flows, strict=True)):
        way = "forward" if pair[0] == flow["from"] else "back"
        graph.add_edge(*pair, str(key), dir=way, label=label, weight=round(flow["width"]))
    with graphviz_lock:
        graph.layout("dot")
    *_, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> complex:
        x, y = map(float, text.split(",")[-2:])
        return complex(x + MARGIN, top - y + MARGIN)

    for task in tasks:
        centre = point(graph.get_node(task["index"]).attr["pos"])
        task["x"], task["y"] = round(centre.real - WIDTH / 2), round(centre.imag - HEIGHT / 2)
    for key, (pair, flow) in enumerate(zip(ends, flows, strict=True)):
        attributes = graph.get_edge(*pair, str(key)).attr
        tip, *curve = map(point, attributes["pos"].split())
        base = curve[-1 if pair[0] == flow["from"] else 0]
        side, at = (tip - base) * (0.3j + 0.07j * flow["width"]), point(attributes["lp"])
        flow["path"] = f"M{xy(curve[0])}C{xy(*curve[1:])}"
        flow["head"] = f"M{xy(tip, base + side, base - side)}z"
        flow["x"], flow["y"] = round(at.real), round(at.imag) + 4
    boxes = []
    for holder in list(holders.values())[1:]:
        left, low, far, high = map(float, holder.graph_attr["bb"].split(","))
        corner = point(f"{left},{high}")
        boxes.append(
            {"x": corner.real, "y": corner.imag, "width": far - left, "height": high - low}
        )
    return {"boxes": boxes, "width": right + 2 * MARGIN, "height": top + 2 * MARGIN}


def task_figure(scene: Scene) -> Figure:
    parts: list[str] = [
        tag("rect", rx=8, fill=PANEL, stroke=BORDER, **box) for box in scene["boxes"]
    ]
    for flow in scene["flows"]:
        stroke = {
            "stroke_width": flow["width"],
            "stroke_dasharray": "7 3" if flow["copied"] else None,
        }
        parts.append(tag("path", d=flow["path"], fill="none", stroke=EDGE, **stroke))
        parts.append(tag("path", d=flow["head"], fill=EDGE))
        parts.append(tag("text", flow["label"], x=flow["x"], y=flow["y"], text_anchor="middle"))
    for task in scene["tasks"]:
        colour, (name, where, dependence) = TONES.get(task["tone"], EDGE), task["lines"]
        card = [
            tag("rect", width=WIDTH, height=HEIGHT, rx=6, fill="white", stroke=colour),
            tag("text", name, x=10, y=18, font_size=12, font_weight="bold"),
            tag("text", where, x=10, y=34),
            tag("text", task["size"], x=WIDTH - 10, y=34, text_anchor="end"),
            tag("text", dependence, x=10, y=50, fill=colour),
        ]
        parts.append(Figure(WIDTH, HEIGHT, card).at(task["x"], task["y"]))
    parts.append(tag("text", scene["note"], x=MARGIN, y=scene["height"] + 10))
    return Figure(max(scene["width"], 6 * len(scene["note"]) + 20), scene["height"] + 20, parts)
