"""Where each loop of the IR is written in the source."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from atlaslab import ir
from atlaslab.trace.code import Loop
from atlaslab.trace.layout import Piece
from atlaslab.trace.names import name_of

Extent = tuple[str, int, int, int, int]
# LLVM names the phis so when it turns a tail call into a loop.
_FROM_TAIL_CALL = re.compile(r"\.tr\d*(?:\.|$)")
_WORK = frozenset({"add", "sub", "mul", "fadd", "fsub", "fmul", "fdiv", "call"})


def find_loops(
    debug: ir.DebugInfo, pieces: Sequence[Piece], extents: Iterable[Extent], python: bool
) -> dict[int, Loop]:
    """By header. `extents` are those of the source's loops, from before any optimisation."""
    sources: dict[int, list[int]] = defaultdict(list)
    for index, piece in enumerate(pieces):
        for successor in piece.successors:
            sources[successor].append(index)
    by_file = defaultdict(list)
    for extent in extents:
        by_file[extent[0]].append(extent)

    loops = {}
    for header in [index for index, listed in sources.items() if listed[-1] >= index]:
        latches = [source for source in sources[header] if source >= header]
        ranges = [debug.loop_range(pieces[latch].instructions[-1]) for latch in latches]
        if any(ranges):
            # Source loops that share a header are nested, and the outermost starts first.
            start, *_, end = min(filter(None, ranges), key=lambda found: found[0][:3]) * 2
            loop = Loop(
                name_of(start.scope), start.file, start.line, end.line, "loop", start.column
            )
        else:
            body = [pieces[index] for index in _body(header, latches, sources)]
            loop = _recovered(debug, body, by_file, python)
        loops[header] = loop
    return loops


def _body(header: int, latches: list[int], sources: dict[int, list[int]]) -> list[int]:
    body, waiting = {header}, list(latches)
    while waiting:
        if (block := waiting.pop()) > header and block not in body:
            body.add(block)
            waiting += sources[block]
    return sorted(body)


def _recovered(
    debug: ir.DebugInfo, body: list[Piece], extents: dict[str, list[Extent]], python: bool
) -> Loop:
    """For a loop without metadata, which a pass has dropped or a goto never had: the smallest
    source loop around its branches and stores, in the innermost function that holds them all."""
    header = body[0]
    # Other instructions may have been moved here from outside the loop.
    anchors = [piece.instructions[-1] for piece in body if len(piece.successors) > 1]
    anchors += [i for piece in body for i in piece.instructions if i.opcode == "store"]
    if python:  # Any statement may hold a loop, so `if x: break` alone would seem to be one.
        anchors += [i for piece in body for i in piece.instructions if i.opcode in _WORK]
    anchored = [frames for frames in map(debug.frames, anchors) if frames]
    opening = [frames for frames in map(debug.frames, header.instructions) if frames]
    if not (evidence := anchored or opening):
        return Loop("", "", 0, 0, "loop")
    depth = sum(len({call for call, _ in level}) == 1 for level in zip(*evidence, strict=False))
    call = evidence[0][depth - 1][0]

    def places(chains: list[list[tuple[str, ir.Location | None]]]) -> list[ir.Location]:
        frames = (chain[depth - 1] for chain in chains if len(chain) >= depth)
        return [location for key, location in frames if location and key == call]

    if not (located := places(opening) + places(evidence)):
        return Loop("", "", 0, 0, "loop")
    first = located[0]
    name, scope = name_of(first.scope), first.scope
    lines = [at.line for at in located if at.file == first.file]
    if any(
        _FROM_TAIL_CALL.search(i.result or "") for i in header.instructions if i.opcode == "phi"
    ):
        return Loop(name, scope.file, scope.line, max(lines), "tail recursion")
    spots = [at[1:3] for at in places(evidence) or located if at.file == first.file]
    around = [e for e in extents[first.file] if all(e[1:3] <= spot <= e[3:5] for spot in spots)]
    if not around or not spots:
        return Loop(name, first.file, first.line, max(lines), "loop")
    file, line, column, end_line, _ = max(around)
    return Loop(name, file, line, end_line, "loop", column)
