"""Inserts the calls of runtime.c into a module."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import count

from atlaslab.ir import Block, Function, Instruction
from atlaslab.ir.bodies import Bodies, Body, is_lifetime
from atlaslab.ir.edit import rename_predecessors, rename_successors
from atlaslab.ir.grammar import FAST_MATH
from atlaslab.ir.operation import Operation
from atlaslab.ir.types import Type, integer
from atlaslab.kernels.capture.loop import ADDRESS_GETTERS

#: Before an instruction: a function, a block and an index. Past an invoke is where it returns to.
Point = tuple[str, str, int]

_COPIES = ("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")
_PINS = dict.fromkeys(FAST_MATH, "") | dict.fromkeys(["undef", "poison"], "zeroinitializer")
_DECLARATIONS = """
declare void @atlaslab_capture_memory(ptr, i64, i32) nounwind
declare ptr @atlaslab_capture_stack(ptr, i64) nounwind
declare i64 @atlaslab_capture_depth() nounwind
declare void @atlaslab_capture_calling(i64) nounwind
declare zeroext i1 @atlaslab_capture_at(i64) nounwind
declare zeroext i1 @atlaslab_capture_arrive(ptr, i1 zeroext) nounwind
declare void @atlaslab_capture_leave(ptr) nounwind
declare void @atlaslab_capture_drop() nounwind
declare void @atlaslab_capture_visit(i32) nounwind
declare void @atlaslab_capture_complete() nounwind
declare void @atlaslab_capture_attempt() nounwind
"""


class Use(IntEnum):
    READ = 0
    WROTE = 1
    PRIVATE = 2
    FRESH = 3


def after_phis(body: Body, label: str) -> Point:
    code = body.blocks[label]
    index = next(at for at, op in enumerate(code) if op.opcode not in ("phi", "landingpad"))
    return body.name, label, index


def before_branch(body: Body, label: str) -> Point:
    return body.name, label, len(body.blocks[label]) - 1


class Probes:
    """Collects insertions. Those at one point run in the order in which they were made."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies, self.layout = bodies, bodies.layout
        #: Where in a record's values each noted value lies.
        self.slots: dict[Hashable, slice] = {}
        self.size = 0
        self.trail: Sequence[int] = ()
        self._before: dict[Point, list[str]] = defaultdict(list)
        self._instead: dict[Point, list[str]] = {}
        self._names = (f"%atlaslab.{number}" for number in count())

    def compute(self, point: Point, instruction: str) -> str:
        """Inserts an instruction, and returns the name of its result."""
        name = next(self._names)
        self._before[point].append(f"{name} = {instruction}")
        return name

    def call(self, point: Point, function: str, *arguments: str) -> None:
        self._before[point].append(_call("void", function, *arguments))

    def ask(self, point: Point, function: str, *arguments: str) -> str:
        return self.compute(point, _call("zeroext i1", function, *arguments))

    def address(self, point: Point, name: str) -> str:
        """The operand for one of the names that `addresses_named` gives, or for any value."""
        return self.compute(point, f"call ptr @{name}()") if name in ADDRESS_GETTERS else name

    def note(self, point: Point, when: str, values: Iterable[tuple[Hashable, Type, str]]) -> None:
        """Records each (key, type, value) if the i1 `when` holds."""
        choice = f"select i1 {when}, ptr @atlaslab_capture_values, ptr @atlaslab_capture_spare"
        record = self.compute(point, choice)
        for key, type_, value in values:
            if key not in self.slots:
                self.slots[key] = slice(self.size, self.size + self.layout.store_size(type_))
                self.size += self.layout.size(type_)
            slot = self.compute(
                point, f"getelementptr i8, ptr {record}, i64 {self.slots[key].start}"
            )
            self._before[point].append(f"store {type_} {value}, ptr {slot}, align 1")

    def mark(self, point: Point, address: str, type_: Type, use: Use) -> None:
        self._before[point].append(_memory(address, f"i64 {self.layout.size(type_)}", use))

    def watch(self, body: Body, labels: Iterable[str], *, variables: bool) -> None:
        """Records the memory that these blocks use, local variables too if `variables`.

        What LLVM leaves open is pinned: floating point is rounded as written, and undef is 0.
        """
        for label in labels:
            for index, op in enumerate(body.blocks[label]):
                reads, writes = ([], []) if body.variable(op) and not variables else self._uses(op)
                self._instead[body.name, label, index] = [*reads, *self._pinned(op), *writes]
        # Otherwise slots could share an address, which the IR does not allow for.
        for label, code in body.blocks.items():
            self._instead |= {
                (body.name, label, i): [] for i, op in enumerate(code) if is_lifetime(op)
            }

    def separate_stack(self, body: Body) -> None:
        """Gives the slots made during a record addresses that no other call's slots have had."""
        for index, op in enumerate(body.blocks[body.entry]):
            count = op.operands[0].number if op.operands else 1
            if op.opcode == "alloca" and op.result and op.element_type and count is not None:
                own, size = next(self._names), count * self.layout.size(op.element_type)
                moved = f"{op.result} = " + _call("ptr", "stack", f"ptr {own}", f"i64 {size}")
                self._instead[body.name, body.entry, index] = [op.renamed({op.result: own}), moved]

    def _uses(self, op: Operation) -> tuple[list[str], list[str]]:
        """The probes that go before an instruction, and those that go after it."""

        def probe(position: int, type_: Type, use: Use) -> str:
            size = f"i64 {self.layout.store_size(type_)}"
            return _memory(op.operands[position].text, size, use)

        def inside(offset: str, type_: Type, use: Use, position: int = 0) -> list[str]:
            name, size = next(self._names), f"i64 {self.layout.store_size(type_)}"
            address = f"{name} = getelementptr i8, {op.operands[position]}, {offset}"
            return [address, _memory(name, size, use)]

        pointers = (value.type for value in op.operands if value.type.kind == "pointer")
        if any(type_.text != "ptr" for type_ in pointers):
            return [], []
        if op.opcode == "load":
            return [probe(0, op.type, Use.READ)], []
        if op.opcode == "store":
            stored = op.operands[0].type
            if stored.bits:
                return [], [probe(1, stored, Use.WROTE)]
            # Storing a struct leaves its padding alone.
            fields = self.layout.scalars(stored)
            return [], [line for at, t in fields for line in inside(f"i64 {at}", t, Use.WROTE, 1)]
        if op.opcode in ("atomicrmw", "cmpxchg"):
            type_ = op.operands[1].type
            return [probe(0, type_, Use.READ)], [probe(0, type_, Use.WROTE)]
        name = op.function or ""
        if name.startswith(_COPIES) or (name in ("memcpy", "memmove") and op.opcode == "call"):
            to, source, size = op.operands[:3]
            reads = [_memory(source.text, str(size), Use.READ)] * (source.type.kind == "pointer")
            return reads, [_memory(to.text, str(size), Use.WROTE)]
        if name.startswith("llvm.load.relative."):
            return inside(str(op.operands[1]), integer(32), Use.READ), []
        return [probe(position, type_, Use.READ) for position, type_ in op.by_value.items()], []

    def _pinned(self, op: Operation) -> list[str]:
        if (op.function or "").startswith("llvm.fmuladd."):
            (a, b, c), product = op.operands, next(self._names)
            return [f"{product} = fmul {a}, {b.text}", f"{op.result} = fadd {c}, {product}"]
        return [op.respelt(_PINS)]

    def module(self) -> str:
        module = self.bodies.module
        touched = {function for function, _, _ in (*self._before, *self._instead)}
        functions = tuple(self._edited(f) if f.name in touched else f for f in module.functions)
        trail = ", ".join(f"i32 {block}" for block in (*self.trail, 0))
        data = f"""
@atlaslab_capture_values = global [{self.size + 1} x i8] zeroinitializer
@atlaslab_capture_spare = internal global [{self.size + 1} x i8] zeroinitializer
@atlaslab_capture_size = constant i64 {self.size}
@atlaslab_capture_length = constant i64 {len(self.trail)}
@atlaslab_capture_trail = constant [{len(self.trail) + 1} x i32] [{trail}]
"""
        rest = module.rest + _DECLARATIONS + data
        return str(replace(module, functions=functions, rest=rest))

    def _edited(self, function: Function) -> Function:
        code: dict[str, list[str]] = {block.label: [] for block in function.blocks}
        for block in function.blocks:
            for index, instruction in enumerate(block.instructions):
                point = (function.name, block.label, index)
                code[block.label] += self._before.get(point, [])
                code[block.label] += self._instead.get(point, [instruction.text])
        for block in function.blocks:
            if after := self._before.get((function.name, block.label, len(block.instructions))):
                between, target = f"atlaslab.returned.{len(code)}", block.successors[0]
                code[between] = [*after, f"br label %{target}"]
                code[block.label][-1] = rename_successors(code[block.label][-1], {target: between})
                code[target] = [
                    rename_predecessors(x, {block.label: between}) for x in code[target]
                ]
        blocks = (Block(label, tuple(map(Instruction.parse, text))) for label, text in code.items())
        return replace(function, blocks=tuple(blocks))


def _call(result: str, function: str, *arguments: str) -> str:
    return f"call {result} @atlaslab_capture_{function}({', '.join(arguments)})"


def _memory(address: str, size: str, use: Use) -> str:
    return _call("void", "memory", f"ptr {address}", size, f"i32 {use.value}")
