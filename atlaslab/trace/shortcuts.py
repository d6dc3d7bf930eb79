"""Loops that need less than a record for each trip.

A *counted* loop has one path round it, so it records only how often it went round. A *fixed*
loop has one path and a small constant trip count too, as the loops of a 3 by 3 filter have. It
records nothing, and the reader replays its paths from a script.
"""

from collections.abc import Sequence
from typing import NamedTuple

from atlaslab.trace.flow import Exit, Vertex

# A crash inside a fixed loop loses the trips of that entry, so there must be few.
MAX_FIXED_TRIPS = 128
_MAX_SCRIPT = 48


class Line(NamedTuple):
    """The path that reaches `cut` by its first arrival (0) or its back edge (-1), `times` over."""

    cut: int
    arrival: int
    times: int


def has_one_cycle(header: int, blocks: Sequence[Vertex], sources: list[list[int]]) -> bool:
    if not _is_simple(header, blocks, sources):
        return False
    block = sources[header][-1]
    while block > header and blocks[block].exit == Exit.FLOW and len(sources[block]) == 1:
        block = sources[block][0]
    return block == header and blocks[block].exit == Exit.FLOW


def fixed_loops(
    cuts: list[int], blocks: Sequence[Vertex], sources: list[list[int]]
) -> tuple[set[int], dict[int, list[Line]]]:
    """The headers of fixed loops, and the script of each that no other is around."""
    fixed: dict[int, list[Line]] = {}
    nested: set[int] = set()
    for header in reversed(cuts):  # Inner loops come later.
        inner = _fixed_body(header, blocks, sources, fixed)
        latch = blocks[sources[header][-1]]
        if inner is None or not (trips := latch.trips(blocks[header], MAX_FIXED_TRIPS)):
            continue
        children = [cut for cut in inner if cut not in nested]
        body = [line for cut in children for line in (Line(cut, 0, 1), *fixed[cut])]
        if body:
            script = [*body, Line(header, -1, 1)] * (trips - 1) + body
        else:
            script = [Line(header, -1, trips - 1)]
        if trips > 1 and len(script) <= _MAX_SCRIPT and _trips(script) < MAX_FIXED_TRIPS:
            fixed[header] = script
            nested.update(inner)
    return set(fixed), {header: fixed[header] for header in fixed.keys() - nested}


def _trips(script: list[Line]) -> int:
    return sum(line.times for line in script)


def _is_simple(header: int, blocks: Sequence[Vertex], sources: list[list[int]]) -> bool:
    """Whether the loop has one back edge, and a probe can go on each edge that enters it."""
    *entering, latch = sources[header]
    return latch >= header and all(
        source < header and blocks[source].exit == Exit.FLOW and blocks[source].splittable
        for source in entering
    )


def _fixed_body(
    header: int, blocks: Sequence[Vertex], sources: list[list[int]], fixed: dict[int, list[Line]]
) -> list[int] | None:
    """The fixed loops inside this one, in order, if nothing else in it branches or calls."""
    if not _is_simple(header, blocks, sources):
        return None
    block, inner = sources[header][-1], list[int]()
    while block >= header and blocks[block].exit == Exit.FLOW:
        successors = blocks[block].successors
        if len(successors) > 1 and not any(
            (cut == header or cut in fixed) and sources[cut][-1] == block for cut in successors
        ):
            return None
        if block == header:
            return inner[::-1]
        if len(sources[block]) != 1 + (block in fixed):
            return None
        if block in fixed:
            inner.append(block)
        block = sources[block][0]
    return None
