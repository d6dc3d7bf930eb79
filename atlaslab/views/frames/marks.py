"""A frame as badges on the graph and the source."""

from collections import defaultdict
from itertools import groupby, pairwise
from typing import Any

from atlaslab.frames.mining import Frame
from atlaslab.views.panes import Mark, marks_payload
from atlaslab.views.wording import clip


def frame_scene(frame: Frame) -> dict[str, Any]:
    """The panes' scene, with the numbers of the guards that each of its marks stands for."""
    drawn = [nodes.tolist() for nodes in frame.scope.nodes_of(list(frame.indices))]
    nodes = [node for path in drawn for node in path]  # one for each visit of the route
    starts, guards = defaultdict(list), defaultdict(list)
    for position, (path_id, path) in enumerate(zip(frame.paths, drawn, strict=True), 1):
        if path:
            starts[path[0], frame.scope.name_of(path_id)].append(position)
    for number, guard in enumerate(frame.guards, 1):
        guards[nodes[guard.visit]].append(number)

    marks = [
        Mark(node, f"{name}: {ranges(at)}", note=f"{name} starts here, as path {ranges(at)}")
        for (node, name), at in starts.items()
    ]
    marks += [
        Mark(node, f"guard {ranges(at)}", "warning", f"It assumes {frame.guards[at[0] - 1]}")
        for node, at in guards.items()
    ]
    edges = list(pairwise(nodes))
    if (last := frame.route.visits[-1:]) and last[0].exit == "branch":
        graph = frame.run.graph
        onward = graph.dst[graph.offsets[nodes[-1]] : graph.offsets[nodes[-1] + 1]]
        edges += [(nodes[-1], int(node)) for node in onward if graph.block[node] == last[0].target]
    return {
        "scene": marks_payload(frame.run, marks, edges),
        "guards": [[]] * len(starts) + list(guards.values()),
    }


def ranges(numbers: list[int]) -> str:
    """1–3, 5"""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    return clip(",".join(f"{r[0]}–{r[-1]}" if len(r) > 1 else str(r[0]) for r in runs), 12)
