"""Cut a module's LLVM blocks at the calls that may run traced code or never return."""

from collections.abc import Iterator
from dataclasses import dataclass

from atlaslab import ir
from atlaslab.ir.edit import returns_result
from atlaslab.ir.trips import constant_trips
from atlaslab.trace.flow import Exit

# The functions of atlaslab.h, and whether each starts a region.
MARKS = {"atlaslab_kernel_start": True, "atlaslab_kernel_stop": False}
# The code generator calls these where the IR shows no call, so they must not write to the trace.
_CALLED_UNSEEN = frozenset({"memcpy", "memmove", "memset", "memcmp", "bcmp"})
_ENDINGS = {"ret": Exit.RETURN, "resume": Exit.UNWIND}


@dataclass(slots=True)
class Piece:
    """What the rest of AtlasLab calls a block: an LLVM block, up to and including such a call."""

    function: ir.Function
    block: ir.Block
    part: int  # 0 for the LLVM block's first piece
    instructions: tuple[ir.Instruction, ...]
    exit: Exit
    successors: tuple[int, ...] = ()

    @property
    def splittable(self) -> bool:
        labels = self.block.successors
        return self.block.terminator.opcode in ("br", "switch") and len(set(labels)) == len(labels)

    def trips(self, header: "Piece", most: int) -> int:
        return constant_trips(header.block, self.block, most)

    @property
    def call(self) -> ir.Instruction:
        """The call that it ends in."""
        return self.instructions[-2 if self.exit == Exit.TAIL else -1]


def lay_out(module: ir.Module) -> list[Piece]:
    """The reachable pieces of each traced function, in reverse postorder."""
    untraced = {*MARKS, *_CALLED_UNSEEN, *module.resolvers()}
    pieces: list[Piece] = []
    for function in module.functions:
        if (
            function.name in untraced
            or "naked" in module.attributes(function.header)
            or function.header.startswith("define available_externally ")
        ):
            continue
        start, first = len(pieces), {}
        for block in _reverse_postorder(function):
            first[block.label] = len(pieces)
            pieces.extend(_cut(module, function, block))
        for index in range(start, len(pieces)):
            piece = pieces[index]
            if piece.instructions[-1] is piece.block.terminator:
                piece.successors = tuple(first[s] for s in dict.fromkeys(piece.block.successors))
            else:
                piece.successors = (index + 1,)
    return pieces


def _reverse_postorder(function: ir.Function) -> list[ir.Block]:
    # Taking later blocks first leaves the result close to the order of the source.
    position = {block.label: index for index, block in enumerate(function.blocks)}

    def visit(block: ir.Block) -> tuple[ir.Block, list[str]]:
        seen.add(block.label)
        return block, sorted(block.successors, key=position.__getitem__)

    seen: set[str] = set()
    order = []
    stack = [visit(function.blocks[0])]
    while stack:
        block, waiting = stack[-1]
        if not waiting:
            order.append(block)
            stack.pop()
        elif (label := waiting.pop()) not in seen:
            stack.append(visit(function.block[label]))
    return order[::-1]


def _cut(module: ir.Module, function: ir.Function, block: ir.Block) -> Iterator[Piece]:
    code = block.instructions
    start = part = 0
    ending = _ENDINGS.get(block.terminator.opcode, Exit.FLOW)
    for index, instruction in enumerate(code):
        if instruction.opcode == "invoke":
            ending = Exit.CALL
        elif instruction.opcode == "call":
            kind = _exit_of(module, instruction, code[index + 1])
            if kind == Exit.TAIL:
                ending = kind
            elif kind != Exit.FLOW:
                yield Piece(function, block, part, code[start : index + 1], kind)
                start, part = index + 1, part + 1
    yield Piece(function, block, part, code[start:], ending)


def _exit_of(module: ir.Module, call: ir.Instruction, after: ir.Instruction) -> Exit:
    target = call.target or ""
    if call.tail == "musttail":
        return Exit.TAIL
    if target == "asm":
        return Exit.FLOW
    name = target[1:] if target[0] == "@" else ""
    declared = module.attributes(module.declarations.get(name, ""))
    if name.startswith("llvm."):
        # llvm.floor may become a call of the program's own floor.
        lowered = {name.split(".")[1] + suffix for suffix in ("", "f", "l")} - _CALLED_UNSEEN
        own = any(symbol in module.function for symbol in lowered)
        return Exit.CALL if own or "noreturn" in declared else Exit.FLOW
    if {"nocallback", "willreturn"} <= declared:
        return Exit.FLOW
    if "returns_twice" in declared:
        return Exit.SETJMP
    # A library that calls back does so from this function, which must then stay on the stack.
    library = name in module.declarations or name in MARKS
    return Exit.TAIL if call.tail and not library and returns_result(call, after) else Exit.CALL
