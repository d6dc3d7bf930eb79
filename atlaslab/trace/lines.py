"""How often each source line ran, counted as gcov counts."""

import graphlib
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.trace.code import Code, Line
from atlaslab.trace.flow import ENTRY
from atlaslab.trace.profile import Paths
from atlaslab.trace.ragged import totals

Edges = dict[tuple[int, int], int]
# How clang labels the blocks of ?:, && and ||, of a call that may throw, and of an initialiser.
_INITIALISER = "arrayinit."
_MID_STATEMENT = ("cond.", "land.", "lor.", "invoke.cont", _INITIALISER)


def line_counts(code: Code, paths: Paths) -> dict[Line, int]:
    """A line runs when control comes to it from another line, or goes round a loop within it."""
    entering: Counter[Line] = Counter()
    within: dict[Line, Edges] = defaultdict(dict)
    edges = _edges(paths)
    lines = _lines(code, edges)
    if {source for source, _ in edges} - {ENTRY, *lines}:
        raise AtlasError("This run's file is damaged (its paths do not join). Save it again.")
    for (source, target), count in edges.items():
        if target <= source and code.blocks[target].label.startswith(_INITIALISER):
            continue
        for line in lines[target]:
            if source != ENTRY and line in lines[source]:
                within[line][source, target] = count
            else:
                entering[line] += count
    for line, inner in within.items():
        entering[line] += _cycles(inner)
    return dict(entering)


def _edges(paths: Paths) -> Edges:
    """The edges within functions, where a call leads to what follows it."""
    blocks, (offsets, values) = paths.blocks, paths.blocks
    # Each block's edge in, and then each path's edge to the cut that it reaches.
    before, filled = np.roll(values, 1), blocks.lengths > 0
    before[offsets[:-1][filled]] = paths.origin[filled]
    last = np.where(filled, np.append(values, 0)[offsets[1:] - 1], paths.origin)
    source, target = np.append(before, last), np.append(values, paths.next)
    real = (source >= ENTRY) & (target >= 0)
    pairs, index = np.unique((source << 32 | target)[real], return_inverse=True)
    counts = totals(index, np.append(blocks.spread(paths.count), paths.count)[real], len(pairs))
    ends = zip(*(column.tolist() for column in np.divmod(pairs, 1 << 32)), strict=True)
    return dict(zip(ends, counts.tolist(), strict=True))


def _lines(code: Code, edges: Edges) -> dict[int, set[Line]]:
    """The lines of each block that ran. A function's own line goes with its entry.

    A bare jump, or a block in the middle of a statement, keeps the lines of those before it, so
    that they count once.
    """
    sources = defaultdict(list)
    for source, target in edges:
        sources[target].append(source)
    lines: dict[int, set[Line]] = {}
    for index in sorted(sources):
        block = code.blocks[index]
        function = code.functions[block.function]
        lines[index] = set(block.lines)
        if index == function.entry and function.line:
            lines[index].add((function.file, function.line))
        if block.part or not block.lines or block.label.startswith(_MID_STATEMENT):
            lines[index] |= set.intersection(*(lines.get(s, set()) for s in sources[index]))
    return lines


def _cycles(edges: Edges) -> int:
    """How many trips round cycles these edges hold. Takes them out as it goes."""
    trips = 0
    while any(target <= source for source, target in edges):
        sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        for source, target in edges:
            sorter.add(target, source)
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            cycle = list(pairwise(error.args[1]))
        else:
            break
        least = min(edges[edge] for edge in cycle)
        trips += least
        for edge in cycle:
            edges[edge] -= least
            if not edges[edge]:
                del edges[edge]
    return trips
