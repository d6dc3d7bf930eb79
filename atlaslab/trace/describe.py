"""Describe laid-out IR in the terms of its source."""

from collections.abc import Sequence
from itertools import groupby

from atlaslab import ir, toolchain
from atlaslab.ir.edit import without_metadata
from atlaslab.ir.grammar import parse_signature
from atlaslab.trace.code import Block, Code, Function, Line, Loop
from atlaslab.trace.flow import Exit
from atlaslab.trace.layout import MARKS, Piece
from atlaslab.trace.loops import find_loops
from atlaslab.trace.names import name_of, names_of
from atlaslab.trace.numbering import Numbering

_HINTS = ("llvm.lifetime.", "llvm.dbg.", "llvm.assume", "llvm.experimental.noalias.")


def describe(
    build: toolchain.Build, key: str, module: ir.Module, pieces: Sequence[Piece], paths: Numbering
) -> Code:
    loops = find_loops(module.debug, pieces, build.loops, build.is_python)
    functions: list[Function] = []
    blocks: list[Block] = []
    for _, group in groupby(pieces, lambda piece: piece.function.name):
        members, entry = list(group), len(blocks)
        function = _function(module, members[0].function, entry)
        unplaced = Loop(function.name, function.file, function.line, function.line, "loop")
        for piece, lines in zip(members, _lines(module.debug, members, entry), strict=True):
            loop = loops.get(len(blocks))
            loop = unplaced if loop and not loop.line else loop
            blocks.append(_block(module, len(functions), piece, lines, loop))
        functions.append(function)
    scopes = {(name_of(s), s.file, s.line) for s in module.debug.scopes_seen}
    parts = (tuple(functions), tuple(blocks), tuple(sorted(scopes)))
    return Code(build.name, key, build.opt, *parts, build.texts, paths, module.types)


def _working(piece: Piece) -> list[ir.Instruction]:
    code = (i for i in piece.instructions if i.opcode != "phi")
    return [i for i in code if not (i.callee or "").startswith(_HINTS)]


def _lines(debug: ir.DebugInfo, pieces: list[Piece], entry: int) -> list[tuple[Line, ...]]:
    """The lines of each piece of a function, in the order that it is done with them.

    A jump borrows the position of some statement nearby, so it counts only for a line that has
    nothing else, such as `break;`. On a line like `for (;;)`, only the jumps back do.
    """
    ranked = []
    for index, piece in enumerate(pieces, entry):
        ranks: dict[Line, int] = {}
        for instruction in _working(piece):
            if location := debug.location(instruction):
                jumps = instruction.opcode == "br" and len(piece.block.successors) == 1
                rank = (piece.successors[0] <= index) if jumps else 2
                ranks[location[:2]] = max(rank, ranks.pop(location[:2], 0))
        ranked.append(ranks)
    best = dict(sorted(pair for ranks in ranked for pair in ranks.items()))
    return [tuple(line for line in ranks if ranks[line] == best[line]) for ranks in ranked]


def _function(module: ir.Module, function: ir.Function, entry: int) -> Function:
    scope = module.debug.scope(function)
    short, full = names_of(function.name)
    if scope and scope.name and function.name.startswith(scope.name + "."):
        short = scope.name  # LLVM numbers static functions whose names clash.
    file, line = (scope.file, scope.line) if scope else ("", 0)
    parameters = tuple(value.text for value in parse_signature(function.header).operands)
    return Function(short, full, function.name, file, line, entry, parameters)


def _block(
    module: ir.Module, function: int, piece: Piece, lines: tuple[Line, ...], loop: Loop | None
) -> Block:
    text = "\n".join(without_metadata(i.text) for i in piece.instructions)
    symbol = piece.call.callee if piece.exit in (Exit.CALL, Exit.SETJMP, Exit.TAIL) else None
    mark = None
    if symbol in MARKS:
        mark = (module.string_argument(piece.call) or "(unnamed)", MARKS[symbol])
    callee, size = names_of(symbol)[0] if symbol else "", len(_working(piece))
    return Block(function, piece.block.label, piece.part, size, text, lines, loop, callee, mark)
