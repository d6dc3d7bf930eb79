"""Write the memory probes into a program's blocks, before the path probes go in.

A function finds its context and the innermost running loop when it starts, and keeps them as SSA
values. Every probe works from those, so an exception or a longjmp has nothing to undo.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from atlaslab import ir
from atlaslab.ir.types import Layout
from atlaslab.trace.flow import Exit
from atlaslab.trace.layout import Piece
from atlaslab.trace.memory.effects import WRAPPED, Effect, Kind, by_value_parameters
from atlaslab.trace.memory.plan import Loop, Plan

# Inlined probes are quicker to run and slower to compile. The deepest loops get them first.
MOST_INLINED, MOST_INLINED_IN_ONE = 1500, 150
# Habits live through the whole function. In an interpreter's, they take the register allocator
# many minutes.
MOST_BLOCKS_WITH_HABITS = 300

# These mirror the structures of runtime/memory.h.
_LOOP_BYTES, _CALL_BYTES, _CONTEXT_BYTES, _CONTEXT_PLACE = 80, 24, 24, 4
_THREAD = {"call": ("ptr", 0), "loop": ("ptr", 8), "place": ("i64", 16)}
_NO_HABIT = "{ i64, ptr } { i64 -1, ptr @__atlas_no_memos }"
_PLANES = {1: 0, 2: 1, 4: 2, 8: 3}
_ITERATE = "(ptr, i64, i1 zeroext, i1 zeroext, i1 zeroext)"
_DECLARATIONS = "\n".join(
    [
        "@__atlas_thread = external dso_local thread_local(localexec) global [64 x i8]",
        "@__atlas_no_memos = external dso_local global [64 x i8]",
        *(
            f"declare {signature} nounwind"
            for signature in (
                *(f"preserve_mostcc void @__atlas_read{n}(ptr, i64, ptr)" for n in range(4)),
                *(f"preserve_mostcc void @__atlas_write{n}(ptr, i64, ptr)" for n in range(4)),
                f"preserve_mostcc void @__atlas_iterate{_ITERATE}",
                "preserve_mostcc ptr @__atlas_enter(i32, i32, i32)",
                "preserve_mostcc void @__atlas_forget(ptr, i64)",
                "void @__atlas_read(ptr, i64, i64, ptr)",
                "void @__atlas_write(ptr, i64, i64, ptr)",
                "void @__atlas_copy(ptr, ptr, i64, i64, ptr)",
                "void @__atlas_va_start(ptr)",
                "void @__atlas_read_inline(ptr, i32, i64, ptr, ptr)",
                "void @__atlas_write_inline(ptr, i32, i64, ptr, ptr)",
                f"void @__atlas_iterate_inline{_ITERATE}",
                "ptr @__atlas_enter_inline(i32, i32, i32)",
            )
        ),
    ]
)


def add_probes(
    module: ir.Module, pieces: Sequence[Piece], plans: Mapping[str, Plan], inline: bool
) -> tuple[ir.Module, list[Piece]]:
    """The module and its pieces, with the same control flow and with memory probes."""
    wrapped = WRAPPED & module.declarations.keys()
    inlined = _inlined_blocks(pieces, plans.values()) if inline else set()
    layout = Layout(module.types)
    probed: list[Piece] = []
    for plan in plans.values():
        probed += _FunctionProbes(pieces, plan, wrapped, inlined, layout).pieces()
    # The optimiser knows nothing of a wrapper, so its type does not matter.
    wrappers = (f"declare void @__atlas_library_{name}()" for name in sorted(wrapped))
    return replace(module, rest="\n".join([module.rest, _DECLARATIONS, *wrappers])), probed


def _inlined_blocks(pieces: Sequence[Piece], plans: Iterable[Plan]) -> set[int]:
    ranked = []
    for plan in plans:
        own = []
        for block in plan.blocks:
            loop = plan.loop_of.get(block)
            probes = sum(id(i) in plan.effects for i in pieces[block].instructions)
            probes += block == (loop.header if loop else plan.blocks[0])
            own.append((*((-loop.depth, len(loop.blocks)) if loop else (0, 0)), block, probes))
        ranked += _best(own, MOST_INLINED_IN_ONE)
    return {block for _, _, block, _ in _best(ranked, MOST_INLINED)}


def _best(rows: list[tuple[int, int, int, int]], budget: int) -> list[tuple[int, int, int, int]]:
    totals = itertools.accumulate(probes for *_, probes in sorted(rows))
    return [row for row, total in zip(sorted(rows), totals, strict=True) if total <= budget]


class _FunctionProbes:
    def __init__(
        self,
        pieces: Sequence[Piece],
        plan: Plan,
        wrapped: frozenset[str] | set[str],
        inlined: set[int],
        layout: Layout,
    ) -> None:
        self.original, self.plan = pieces, plan
        self.wrapped, self.inlined, self.layout = wrapped, inlined, layout
        self.names = (f"%memory.{n}" for n in itertools.count())
        self.call_of = {block: index for index, block in enumerate(plan.calls)}
        self.slots: list[str] = []  # a `struct habit` for each access that is inlined in a loop
        self.code: list[ir.Instruction] = []  # of the piece being written
        self.block = 0
        # For each LLVM block: each edge's source label, and the piece that it leaves, if reachable.
        last = {pieces[block].block.label: block for block in plan.blocks}
        self.sources: dict[str, list[tuple[str, int | None]]] = defaultdict(list)
        for source in plan.function.blocks if plan.loops else ():
            for target in source.successors:
                self.sources[target].append((source.label, last.get(source.label)))

    def pieces(self) -> list[Piece]:
        written = [self._piece(block) for block in self.plan.blocks]
        slots = [ir.Instruction.parse(f"{slot} = alloca {{ i64, ptr }}") for slot in self.slots]
        unknown = [ir.Instruction.parse(f"store {_NO_HABIT}, ptr {slot}") for slot in self.slots]
        written[0][:0] = slots + unknown
        originals = [self.original[block] for block in self.plan.blocks]
        code: dict[str, list[ir.Instruction]] = defaultdict(list)
        for piece, instructions in zip(originals, written, strict=True):
            code[piece.block.label] += instructions
        blocks = tuple(
            ir.Block(block.label, tuple(code[block.label])) if block.label in code else block
            for block in self.plan.function.blocks
        )
        function = replace(self.plan.function, blocks=blocks)
        return [
            replace(
                p, function=function, block=function.block[p.block.label], instructions=tuple(i)
            )
            for p, i in zip(originals, written, strict=True)
        ]

    def _piece(self, block: int) -> list[ir.Instruction]:
        piece = self.original[block]
        self.block, self.code = block, []
        opening = ("alloca",) if block == self.plan.blocks[0] else ("phi", "landingpad")
        head = list(itertools.takewhile(lambda i: i.opcode in opening, piece.instructions))
        tail = -2 if piece.exit == Exit.TAIL else -1
        self.code += head
        if block == self.plan.blocks[0]:
            self._start_function()
        elif piece.part == 0:
            self._enter_loops(piece)
        for instruction in head:
            self._probe(instruction)
        # A probe follows its access, so that a bad pointer crashes the program's own line.
        for instruction in piece.instructions[len(head) : tail]:
            self._copy(instruction)
            self._probe(instruction)
        last, *rest = piece.instructions[tail:]
        self._probe(last)
        self._end(piece)
        self._copy(last)
        return self.code + rest

    def _start_function(self) -> None:
        plan = self.plan
        if not plan.plain:  # This comes first, since a thread's first call sets up its state.
            facts = f"i32 {plan.number}, i32 {len(plan.places)}, i32 {len(plan.calls)}"
            self._emit(f"%memory.context = {self._call('ptr', 'enter', facts)}")
        for field in _THREAD:
            self._emit(f"%memory.{field} = load {_thread(field, '')}")
        if plan.plain:
            self._emit("%memory.first = add i64 %memory.place, 0")
        else:
            first = self._value(f"getelementptr i8, ptr %memory.context, i64 {_CONTEXT_PLACE}")
            self._emit(f"%memory.first = zext i32 {self._value(f'load i32, ptr {first}')} to i64")
        for effect in by_value_parameters(plan.function, self.layout):
            self._effect(effect)

    def _enter_loops(self, piece: Piece) -> None:
        """A loop starts wherever an edge comes in from outside, and iterates at its header."""
        around, loop = [], self.plan.loop_of.get(self.block)
        while loop:
            around.append(loop)
            loop = loop.parent
        edges = self.sources[piece.block.label]
        for loop in reversed(around):
            outside = [source not in loop.blocks for _, source in edges]
            if not loop.timed or not any(outside):
                continue
            arms = (f"[ {int(new)}, %{edge[0]} ]" for new, edge in zip(outside, edges, strict=True))
            entering = next(self.names)
            self.code.insert(0, ir.Instruction.parse(f"{entering} = phi i1 {', '.join(arms)}"))
            facts = (entering, int(loop.header == self.block), int(loop.logged))
            flags = ", ".join(f"i1 zeroext {fact}" for fact in facts)
            where = f"ptr {self._loop(loop)}, i64 {self._place(loop)}"
            self._emit(self._call("void", "iterate", f"{where}, {flags}"))

    def _end(self, piece: Piece) -> None:
        loop = self.plan.loop_of.get(self.block)
        if self.block in self.call_of:
            offset = _CONTEXT_BYTES + _CALL_BYTES * self.call_of[self.block]
            call = self._value(f"getelementptr i8, ptr %memory.context, i64 {offset}")
            self._leave(call=call, loop=self._loop(loop))
        elif piece.exit in (Exit.CALL, Exit.TAIL) and not self.plan.plain:
            self._leave(place=self._place(loop), loop=self._loop(loop))
        elif piece.exit in (Exit.RETURN, Exit.UNWIND) and self.plan.exposed and not self.plan.plain:
            # A library may call back again, and a signal may have come between a call's stores.
            self._leave(**{field: f"%memory.{field}" for field in _THREAD})

    def _copy(self, instruction: ir.Instruction) -> None:
        if (callee := instruction.callee) in self.wrapped:
            loop = self.plan.loop_of.get(self.block)
            self._leave(place=self._place(loop), loop=self._loop(loop))
            text = re.sub(rf"@{callee}\(", f"@__atlas_library_{callee}(", instruction.text, count=1)
            instruction = replace(instruction, text=text)
        self.code.append(instruction)

    def _probe(self, instruction: ir.Instruction) -> None:
        for effect in self.plan.effects.get(id(instruction), ()):
            self._effect(effect)

    def _effect(self, effect: Effect) -> None:
        kind, address = effect.kind, effect.address
        loop = self.plan.loop_of.get(self.block)
        if kind == Kind.VA_START:
            self._emit(f"call void @__atlas_va_start({address})")
            return
        if kind == Kind.FORGET:
            self._emit(
                f"call preserve_mostcc void @__atlas_forget({address}, {self._size(effect)})"
            )
            return
        where = f"i64 {self._place(loop)}, ptr {self._loop(loop)}"
        plane = None if effect.number else _PLANES.get(effect.size)
        if plane is None:
            operands = ", ".join(str(each) for each in (address, effect.source) if each)
            self._emit(
                f"call void @__atlas_{kind.value}({operands}, {self._size(effect)}, {where})"
            )
        elif self.block not in self.inlined:
            self._emit(
                f"call preserve_mostcc void @__atlas_{kind.value}{plane}({address}, {where})"
            )
        else:
            habit = "null"
            if loop and len(self.plan.blocks) <= MOST_BLOCKS_WITH_HABITS:
                self.slots.append(habit := next(self.names))
            self._emit(
                self._call("void", kind.value, f"{address}, i32 {plane}, {where}, ptr {habit}")
            )

    def _size(self, effect: Effect) -> str:
        if effect.number is None:
            return f"i64 {effect.size}"
        count = effect.number.text
        if effect.number.type.bits != 64:
            count = self._value(f"zext {effect.number} to i64")
        return f"i64 {self._value(f'mul i64 {count}, {effect.size}')}"

    def _call(self, result: str, probe: str, arguments: str) -> str:
        if self.block in self.inlined:
            return f"call {result} @__atlas_{probe}_inline({arguments})"
        return f"call preserve_mostcc {result} @__atlas_{probe}({arguments})"

    def _place(self, loop: Loop | None) -> str:
        return self._value(f"add i64 %memory.first, {loop.place}") if loop else "%memory.first"

    def _loop(self, loop: Loop | None) -> str:
        if not (loop and loop.level):
            return "%memory.loop"
        return self._value(f"getelementptr i8, ptr %memory.loop, i64 {_LOOP_BYTES * loop.level}")

    def _leave(self, **fields: str) -> None:
        for field, value in fields.items():
            self._emit(f"store {_thread(field, value)}")

    def _value(self, expression: str) -> str:
        name = next(self.names)
        self._emit(f"{name} = {expression}")
        return name

    def _emit(self, text: str) -> None:
        self.code.append(ir.Instruction.parse(text))


def _thread(field: str, value: str) -> str:
    """The operands of a store of `value` to a field of the thread's state, or of a load."""
    kind, offset = _THREAD[field]
    return f"{kind} {value}, ptr getelementptr (i8, ptr @__atlas_thread, i64 {offset})"
