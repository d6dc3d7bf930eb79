"""A frame as badges on the graph and the source."""

from collections import defaultdict
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from atlaslab.frames.mining import Frame
from atlaslab.views.panes import Mark, marks_payload
from atlaslab.views.panes.chart import Chart
from atlaslab.views.wording import clip


def frame_scene(frame: Frame) -> dict[str, Any]:
    """The panes' scene, with the numbers of the guards that each of its marks stands for."""
    graph = frame.run.graph
    drawn = [nodes.tolist() for nodes in frame.scope.nodes_of(list(frame.indices))]
    nodes = [node for path in drawn for node in path]  # one for each visit of the route
    paths, guards = defaultdict(list), defaultdict(list)
    for position, (path_id, path) in enumerate(zip(frame.paths, drawn, strict=True), 1):
        if path:
            # Paths often share their first block. The rarest is the one that tells them apart.
            paths[min(path, key=graph.count.__getitem__), frame.scope.name_of(path_id)].append(
                position
            )
    for number, guard in enumerate(frame.guards, 1):
        guards[nodes[guard.visit]].append(number)

    marks = [
        Mark(node, f"{ranges(at)}: {name}", note=f"Path {ranges(at)} of the frame is {name}")
        for (node, name), at in paths.items()
    ]
    marks += [
        Mark(node, f"guard {ranges(at)}", "warning", f"It assumes {frame.guards[at[0] - 1]}")
        for node, at in guards.items()
    ]
    edges = list(pairwise(nodes))
    if (last := frame.route.visits[-1:]) and last[0].exit == "branch":
        onward = graph.dst[graph.offsets[nodes[-1]] : graph.offsets[nodes[-1] + 1]]
        edges += [(nodes[-1], int(node)) for node in onward if graph.block[node] == last[0].target]
    scene = marks_payload(frame.run, marks, edges)
    for mark, numbers in zip(scene["marks"][len(paths) :], guards.values(), strict=True):
        guard = frame.guards[numbers[0] - 1]
        mark |= {"file": guard.file, "line": guard.line}  # the end of its block, not the start
    scene["lines"] = Chart.of(frame.run).listing.lines_of(np.array(nodes, int), scene["file"])
    return {"scene": scene, "guards": [[]] * len(paths) + list(guards.values())}


def ranges(numbers: list[int]) -> str:
    """1–3, 5"""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    return clip(",".join(f"{r[0]}–{r[-1]}" if len(r) > 1 else str(r[0]) for r in runs), 12)
