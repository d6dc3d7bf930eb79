"""Which operations have a width, and the call of runtime.c that follows each."""

from collections.abc import Iterable
from typing import NamedTuple

from atlaslab.ir.bodies import Bodies
from atlaslab.ir.operation import Operation, Value
from atlaslab.kernels.capture.probes import Point, Probes

WIDEST = 64
# The low bits of these results depend only on the low bits of the operands, so a unit as wide as
# the result will do.
_BY_RESULT = "add sub mul shl and or xor select zext sext trunc fptosi fptoui load store"
_BY_OPERANDS_TOO = """icmp sdiv udiv srem urem lshr ashr smin smax umin umax abs scmp ucmp
    sadd.sat uadd.sat ssub.sat usub.sat ctpop ctlz cttz fshl fshr bswap bitreverse"""
_OPERANDS_COUNT = dict.fromkeys(_BY_RESULT.split(), False)
_OPERANDS_COUNT |= dict.fromkeys(_BY_OPERANDS_TOO.split(), True)
_DECLARATION = "declare void @atlaslab_capture_width(i32, i64, i64, i64, i64) nounwind"


class Site(NamedTuple):
    function: str
    operation: Operation
    name: str  # the opcode, or the intrinsic
    declared: int


def probe(bodies: Bodies, blocks: Iterable[tuple[str, str]]) -> tuple[str, list[Site]]:
    """The module with probes in these (function, label), and the site of each row."""
    probes, sites = Probes(bodies), list[Site]()
    for function, label in blocks:
        for index, operation in enumerate(bodies[function].blocks[label]):
            name = _name(operation)
            if values := _values(operation, name):
                _record(probes, (function, label, index + 1), len(sites), values)
                declared = max(_element_bits(value) for value in values)
                sites.append(Site(function, operation, name, declared))
    rows = f"@atlaslab_capture_rows = constant i64 {len(sites)}"
    return "\n".join([probes.module(), _DECLARATION, rows, ""]), sites


def _name(operation: Operation) -> str:
    words = (operation.function or "").split(".")
    if words[0] != "llvm":
        return operation.opcode
    return ".".join(words[1:3] if words[2:3] == ["sat"] else words[1:2])


def _values(operation: Operation, name: str) -> list[Value]:
    """The values whose range is reported, and then the others that must fit."""
    if name not in _OPERANDS_COUNT:
        return []
    operands = [value for value in operation.operands if _element_bits(value) > 1]
    if name in ("icmp", "store"):
        values = operands
    else:
        result = Value(operation.type, operation.result or "", "local")
        values = [result, *(operands if _OPERANDS_COUNT[name] else ())]
    return values if all(1 < _element_bits(value) <= WIDEST for value in values) else []


def _element_bits(value: Value) -> int:
    type_ = value.type.elements[0] if value.type.kind == "vector" else value.type
    return type_.bits if type_.kind == "int" else 0


def _record(probes: Probes, point: Point, row: int, values: list[Value]) -> None:
    """A vector counts as one operation for each lane."""

    def widened(value: Value, lane: int, how: str) -> str:
        bits, text = _element_bits(value), value.text
        if value.type.kind == "vector":
            text = probes.compute(point, f"extractelement {value}, i32 {lane}")
        # Code that was hoisted past its guard may make poison, which the probe must not spread.
        text = probes.compute(point, f"freeze i{bits} {text}")
        return text if bits == WIDEST else probes.compute(point, f"{how} i{bits} {text} to i64")

    for lane in range(values[0].type.count or 1):
        magnitudes = ones = "0"
        for value in values[1:]:
            signed = widened(value, lane, "sext")
            sign = probes.compute(point, f"ashr i64 {signed}, 63")
            magnitude = probes.compute(point, f"xor i64 {signed}, {sign}")
            magnitudes = probes.compute(point, f"or i64 {magnitudes}, {magnitude}")
            ones = probes.compute(point, f"or i64 {ones}, {widened(value, lane, 'zext')}")
        words = widened(values[0], lane, "sext"), widened(values[0], lane, "zext"), magnitudes, ones
        probes.call(point, "width", f"i32 {row}", *(f"i64 {word}" for word in words))
