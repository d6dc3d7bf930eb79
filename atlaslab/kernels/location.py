"""Where in the source a kernel is written."""

import numpy as np

from atlaslab.kernels.forest import Forest
from atlaslab.trace.code import Loop
from atlaslab.trace.graph import Graph


def locate(graph: Graph, forest: Forest, kernel: int) -> Loop:
    header = int(forest.header[kernel])
    index = int(graph.block[header])
    block = graph.code.blocks[index]
    if block.loop:
        return block.loop
    function = graph.code.functions[block.function]
    # A context's nodes stand together.
    context = graph.context[header]
    nodes = np.arange(*np.searchsorted(graph.context, [context, context + 1]))
    owners = forest.owner[nodes]
    inside = nodes[(owners >= kernel) & (owners < forest.stop[kernel])]
    lines = [
        line
        for node in inside
        for file, line in graph.code.blocks[graph.block[node]].lines
        if file == function.file and line >= function.line
    ]
    if index == function.entry:
        kind = "recursion" if graph.recursive[header] else "callback"
        return Loop(function.name, function.file, function.line, max(lines, default=0), kind)
    # An irreducible loop that was entered elsewhere than the compiler's header, or a longjmp.
    for node in nodes[owners == kernel]:
        if loop := graph.code.blocks[graph.block[node]].loop:
            return loop
    file, line = block.lines[0] if block.lines else (function.file, min(lines, default=0))
    end = max([line, *lines]) if file == function.file else line
    return Loop(graph.code.function_at((file, line)) or function.name, file, line, end, "loop")
