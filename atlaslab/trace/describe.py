"""Describe laid-out IR in the terms of its source."""

from collections.abc import Sequence

from atlaslab import ir, toolchain
from atlaslab.ir.edit import without_metadata
from atlaslab.trace.code import Block, Code, Function, Loop
from atlaslab.trace.layout import MARKS, Piece
from atlaslab.trace.loops import find_loops
from atlaslab.trace.names import name_of, names_of
from atlaslab.trace.numbering import Exit, Numbering

_HINTS = ("llvm.lifetime.", "llvm.dbg.", "llvm.assume", "llvm.experimental.noalias.")


def describe(
    build: toolchain.Build, key: str, module: ir.Module, pieces: Sequence[Piece], paths: Numbering
) -> Code:
    loops = find_loops(module.debug, pieces, build.loops)
    functions: list[Function] = []
    blocks = []
    for index, piece in enumerate(pieces):
        if index == 0 or piece.function is not pieces[index - 1].function:
            functions.append(_function(module, piece.function, index))
        loop, function = loops.get(index), functions[-1]
        if loop and not loop.line:
            loop = Loop(function.name, function.file, function.line, function.line, "loop")
        blocks.append(_block(module, len(functions) - 1, piece, loop))
    scopes = {(name_of(s), s.file, s.line) for s in module.debug.scopes_seen}
    parts = (tuple(functions), tuple(blocks), tuple(sorted(scopes)))
    return Code(build.name, key, build.opt, *parts, build.texts, paths)


def _function(module: ir.Module, function: ir.Function, entry: int) -> Function:
    scope = module.debug.scope(function)
    short, full = names_of(function.name)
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
    callee = names_of(symbol)[0] if symbol else ""
    return Block(
        function, piece.block.label, piece.part, len(working), text, lines, loop, callee, mark
    )
