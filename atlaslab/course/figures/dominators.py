"""A function's graph beside its dominator tree."""

import networkx as nx

from atlaslab.course.figures.drawing import Drawing
from atlaslab.course.figures.flowchart import Arrow, Flowchart, Subject, arrange
from atlaslab.units import counted
from atlaslab.views.picture import EDGE, TONES


def draw_dominators(subject: Subject, function: str | None = None) -> Drawing:
    """Draw a function's graph, its back edges and irreducible cycles, and its dominator tree.

    The function is the one named, the one that holds a kernel, or else the busiest.
    """
    chart = Flowchart(subject, function)
    graph = _whole_blocks(chart)
    above = nx.immediate_dominators(graph, chart.blocks[0])
    tree = nx.DiGraph((parent, block) for block, parent in above.items() if parent != block)
    tree.add_nodes_from(graph)
    back = [(source, target) for source, target in graph.edges if nx.has_path(tree, target, source)]
    # A graph is reducible if cutting its back edges leaves no cycle.
    rest = nx.restricted_view(graph, [], back)
    tangles = [blocks for blocks in nx.strongly_connected_components(rest) if len(blocks) > 1]

    inks = {block: TONES["bad"] for blocks in tangles for block in blocks}
    inks |= {header: TONES["accent"] for _, header in back}
    arrows = []
    for edge in graph.edges:
        tangled = any(blocks.issuperset(edge) for blocks in tangles)
        colour = TONES["accent"] if edge in back else TONES["bad"] if tangled else EDGE
        arrows.append(Arrow(edge[0], edge[1], colour=colour))
    headers = sorted({header for _, header in back})
    boxes = {b: chart.box(b, "header" * (b in headers), inks.get(b, EDGE)) for b in graph}
    plates = {block: chart.name_plate(block, inks.get(block, EDGE)) for block in graph}

    notes = ["First the graph, then the tree that has each block under its immediate dominator."]
    found = f"{counted(len(back), 'back edge')} and {counted(len(headers), 'natural loop')}"
    notes.append(f"Blue: {found}." if back else "There is no back edge, and so no natural loop.")
    for blocks in tangles:
        doors = [b for b in sorted(blocks) if not blocks.issuperset(rest.predecessors(b))]
        names = " and ".join(map(chart.label, doors))
        notes.append(f"Orange: an irreducible cycle, which can be entered at {names}.")
    return Drawing.of(
        f"Dominators of {chart.name}",
        notes,
        arrange(boxes, arrows),
        arrange(plates, [Arrow(*edge) for edge in sorted(tree.edges)], gap=28),
    )


def _whole_blocks(chart: Flowchart) -> nx.DiGraph:
    """The graph as a compiler has it, in which a call does not end a block."""
    part = {block: chart.code.blocks[block].part for block in chart.blocks}
    graph = nx.DiGraph()
    graph.add_nodes_from(block for block in chart.blocks if not part[block])
    graph.add_edges_from((a - part[a], b) for a, b in chart.edges if not part[b])
    return graph
