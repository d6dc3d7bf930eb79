"""What each instruction of a function does to memory."""

import re
from collections import Counter
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from atlaslab import ir
from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.module import NAME
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import Layout, integer

RUNTIME = Path(__file__).with_name("runtime")
# The C library's functions that the runtime has wrappers for.
WRAPPED = frozenset(
    "".join(names)
    for names in re.findall(
        r"(?m)^(?:WRAP\([^,]+, (\w+)|int __atlas_library_(\w+))",
        (RUNTIME / "library.c").read_text(encoding="utf-8"),
    )
)
_LOCAL = re.compile(f"%{NAME}")
_ACCESSES = ("load", "store", "atomicrmw", "cmpxchg", "alloca")
_INTRINSICS = ("llvm.mem", "llvm.lifetime.", "llvm.va_start")


class Kind(Enum):
    READ = "read"
    WRITE = "write"
    COPY = "copy"
    FORGET = "forget"  # A variable begins its life, on whatever was there before.
    VA_START = "va_start"


class Effect(NamedTuple):
    """`size` times `number` bytes at `address`."""

    kind: Kind
    address: Value
    size: int = 1
    number: Value | None = None
    source: Value | None = None


def effects_of(function: ir.Function, layout: Layout) -> dict[int, list[Effect]]:
    """The effects of each instruction that has any, by its `id`.

    Scalar variables whose address is never taken are left out. An optimised program keeps them in
    registers, and with them every loop would depend on its own counter.
    """
    code = [i for block in function.blocks for i in block.instructions]
    operations = {id(i): parse_operation(i.text, layout) for i in code if _may_matter(i)}
    variables = {op.result: op for op in operations.values() if op.opcode == "alloca"}
    scalars = _private_scalars(code, list(operations.values()), variables) if variables else set()
    marked = {op.operands[-1].text for op in operations.values() if _is_lifetime(op, "start")}
    effects = {}
    for key, op in operations.items():
        if op.result in marked:
            continue
        found = [e for e in _effects(op, variables, layout) if e.address.text not in scalars]
        # Other address spaces, such as a segment register's, have no shadow.
        if found := [e for e in found if e.address.type.text == "ptr"]:
            effects[key] = found
    return effects


def by_value_parameters(function: ir.Function, layout: Layout) -> list[Effect]:
    """A structure passed by value is a new variable, which no store of the function has filled."""
    parameters = re.findall(rf"byval\((.+?)\)[^%]*(%{NAME})", function.header)
    copies = (parse_operation(f"{name} = alloca {kind}", layout) for kind, name in parameters)
    return [_birth(copy, layout) for copy in copies]


def _may_matter(instruction: ir.Instruction) -> bool:
    if instruction.opcode not in ("call", "invoke"):
        return instruction.opcode in _ACCESSES
    return (instruction.callee or "").startswith(_INTRINSICS) or " byval(" in instruction.text


def _is_lifetime(op: Operation, end: str = "") -> bool:
    return (op.function or "").startswith(f"llvm.lifetime.{end}")


def _private_scalars(
    code: list[ir.Instruction], operations: list[Operation], variables: dict[str | None, Operation]
) -> set[str]:
    mentions = Counter(name for i in code for name in _LOCAL.findall(i.text))
    direct = (op for op in operations if op.opcode in ("load", "store") or _is_lifetime(op))
    mentions.subtract(op.operands[-1].text for op in direct)
    return {
        name
        for name, op in variables.items()
        if name and mentions[name] == 1 and op.element_type and op.element_type.is_scalar
    }


def _effects(op: Operation, variables: dict[str | None, Operation], layout: Layout) -> list[Effect]:
    operands, callee = op.operands, op.function or ""
    match op.opcode:
        case "load":
            return [Effect(Kind.READ, operands[0], layout.store_size(op.type))]
        case "store":
            return [Effect(Kind.WRITE, operands[1], layout.store_size(operands[0].type))]
        case "atomicrmw" | "cmpxchg":
            size = layout.store_size(operands[1].type)
            return [Effect(kind, operands[0], size) for kind in (Kind.READ, Kind.WRITE)]
        case "alloca":
            return [_birth(op, layout)]
    if callee.startswith(("llvm.memcpy.", "llvm.memmove.")):
        return [Effect(Kind.COPY, operands[0], 1, operands[2], operands[1])]
    if callee.startswith("llvm.memset."):
        return [Effect(Kind.WRITE, operands[0], 1, operands[2])]
    if callee.startswith("llvm.va_start"):
        return [Effect(Kind.VA_START, operands[0])]
    if _is_lifetime(op, "start") and operands[-1].text in variables:
        return [_birth(variables[operands[-1].text], layout)]
    return [Effect(Kind.READ, operands[at], layout.size(t)) for at, t in op.by_value.items()]


def _birth(variable: Operation, layout: Layout) -> Effect:
    address = Value(variable.type, variable.result or "", "local")
    size = layout.size(variable.element_type or integer(8))
    return Effect(Kind.FORGET, address, size, *variable.operands[:1])
