"""Describe laid-out IR in the terms of its source."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from atlaslab import ir, toolchain
from atlaslab.ir.edit import without_metadata
from atlaslab.ir.module import plain
from atlaslab.trace.code import Block, Code, Function, Loop
from atlaslab.trace.layout import MARKS, Piece
from atlaslab.trace.numbering import Exit, Numbering

_HINTS = ("llvm.lifetime.", "llvm.dbg.", "llvm.assume", "llvm.experimental.noalias.")
# LLVM names the phis so when it turns a tail call into a loop.
_FROM_TAIL_CALL = re.compile(r"\.tr\d*(?:\.|$)")


def describe(
    build: toolchain.Build, key: str, module: ir.Module, pieces: Sequence[Piece], paths: Numbering
) -> Code:
    latches = defaultdict(list)
    for index, piece in enumerate(pieces):
        for successor in piece.successors:
            if successor <= index:
                latches[successor].append(piece)

    functions: list[Function] = []
    blocks = []
    for index, piece in enumerate(pieces):
        if index == 0 or piece.function is not pieces[index - 1].function:
            functions.append(_function(module, piece.function, index))
        loop = _loop(module, functions[-1], piece, latches[index]) if index in latches else None
        blocks.append(_block(module, len(functions) - 1, piece, loop))
    scopes = {(_name_of(s), s.file, s.line) for s in module.debug.scopes_seen}
    parts = (tuple(functions), tuple(blocks), tuple(sorted(scopes)))
    return Code(build.name, key, build.opt, *parts, build.texts, paths)


@cache
def _names(symbol: str) -> tuple[str, str]:
    [full] = toolchain.demangle([plain(symbol)])
    return toolchain.shorten(full), full


def _function(module: ir.Module, function: ir.Function, entry: int) -> Function:
    scope = module.debug.scope(function)
    short, full = _names(function.name)
    if scope and scope.name and function.name.startswith(scope.name + "."):
        short = scope.name  # LLVM numbers static functions whose names clash.
    file, line = (scope.file, scope.line) if scope else ("", 0)
    return Function(short, full, function.name, file, line, entry)


def _block(module: ir.Module, function: int, piece: Piece, loop: Loop | None) -> Block:
    working = [i for i in piece.instructions if not (i.callee or "").startswith(_HINTS)]
    working = [i for i in working if i.opcode != "phi"]
    located = filter(None, map(module.debug.location, working))
    lines = tuple(dict.fromkeys((location.file, location.line) for location in located))
    text = "\n".join(without_metadata(i.text) for i in piece.instructions)
    symbol = piece.call.callee if piece.exit in (Exit.CALL, Exit.SETJMP, Exit.TAIL) else None
    mark = None
    if symbol in MARKS:
        mark = (module.string_argument(piece.call) or "(unnamed)", MARKS[symbol])
    callee = _names(symbol)[0] if symbol else ""
    return Block(
        function, piece.block.label, piece.part, len(working), text, lines, loop, callee, mark
    )


def _loop(module: ir.Module, function: Function, header: Piece, latches: list[Piece]) -> Loop:
    debug = module.debug
    branches = [latch.instructions[-1] for latch in latches]
    if ranges := [found for found in map(debug.loop_range, branches) if found]:
        # Source loops that share a header are nested, and the outermost starts first.
        start, *_, end = min(ranges, key=lambda found: found[0][:3]) * 2
        return Loop(_name_of(start.scope), start.file, start.line, end.line, "loop", start.column)
    # A goto loop, or one whose metadata a pass has dropped.
    near = filter(None, map(debug.location, [*branches, *header.instructions]))
    if (first := next(near, None)) is None:
        return Loop(function.name, function.file, function.line, function.line, "loop")
    name, scope = _name_of(first.scope), first.scope
    if any(
        _FROM_TAIL_CALL.search(i.result or "") for i in header.instructions if i.opcode == "phi"
    ):
        return Loop(name, scope.file, scope.line, first.line, "tail recursion")
    lines = [first.line, *(at.line for at in near if (at.scope, at.file) == (scope, first.file))]
    return Loop(name, first.file, min(lines), max(lines), "loop")


def _name_of(scope: ir.Scope) -> str:
    return _names(scope.symbol)[0] if scope.symbol else scope.name
