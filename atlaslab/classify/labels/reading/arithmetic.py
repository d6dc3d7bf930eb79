"""LLVM's pure instructions as terms of a few operations, which say little about types."""

import re
from collections.abc import Sequence
from functools import reduce

from atlaslab.classify.labels.reading.listing import Listing
from atlaslab.classify.labels.reading.terms import Term, Terms
from atlaslab.ir.grammar import CASTS
from atlaslab.ir.operation import Operation

Lanes = tuple[Term, ...]


def _table(**spellings: str) -> dict[str, str]:
    return {word: op for op, words in spellings.items() for word in words.split()}


_OPCODES = _table(
    add="add fadd", sub="sub fsub", mul="mul fmul", div="udiv sdiv fdiv", rem="urem srem frem",
    shl="shl", shr="lshr ashr", mask="and", join="or", xor="xor", neg="fneg", select="select",
    convert="fptoui fptosi uitofp sitofp", order="icmp fcmp",
)  # fmt: skip
_INTRINSICS = _table(
    extreme="smin smax umin umax minnum maxnum minimum maximum fmin fmax min max",
    abs="abs fabs", rotate="fshl fshr bswap bitreverse", add="sadd uadd add fadd",
    sub="ssub usub", mul="smul umul mul fmul pmulh pmulhu pmul", order="scmp ucmp", xor="xor",
    mask="and", join="or", shr="psrai psrli", shl="pslli", bits="ctpop ctlz cttz",
    convert="floor ceil round rint nearbyint trunc lrint lround", fused="fma fmuladd",
    same="expect threadlocal ssa", pairs="pmadd",
)  # fmt: skip
_PREDICATES = _table(equal="eq ne oeq one ueq une", defined="ord uno")
# Vector libraries write these in assembly, to fix the order of their operands.
_ASSEMBLY = re.compile(r'"v?(max|min)[ps][sd] ')


class Arithmetic:
    def __init__(self, listing: Listing, terms: Terms) -> None:
        self._listing, self._terms = listing, terms

    def apply(self, operation: Operation, given: Sequence[Lanes]) -> Lanes | None:
        """The result of an operation that has no effect, or None for any other."""
        opcode, lanes = operation.opcode, self._listing.lanes(operation.type)
        if not lanes or not given or not all(given):
            return None
        kind = lanes[0][1]
        if opcode == "getelementptr":
            return (self._address(operation, given),) * len(lanes)
        if op := _OPCODES.get(opcode):
            op = _PREDICATES.get(operation.predicate or "", op)
            op = "add" if "disjoint" in operation.flags else op
            if op == "mask" and given[1][0].number == (1 << 32) - 1:  # It only drops the sign.
                return given[0]
            return self._each(op, kind, given, len(lanes), operation.predicate or "")
        if opcode in CASTS or opcode == "freeze":
            return _spread(given[0], len(lanes))
        if (name := operation.function or "").startswith("llvm."):
            return self._intrinsic(name.split("."), kind, given, len(lanes))
        if operation.callee and operation.callee.kind == "other":  # Assembly, mostly a barrier.
            if len(given) == 2 and (found := _ASSEMBLY.search(operation.callee.text)):
                return self._each("extreme", kind, given, len(lanes), found[1])
            return _spread([lane for value in given for lane in value], len(lanes))
        return self._rearranged(operation, given, len(lanes))

    def _each(
        self, op: str, kind: str, given: Sequence[Lanes], width: int, variety: str = ""
    ) -> Lanes:
        make = self._terms.make
        if op == "xor" and given[1][0].number == -1:
            op, given = "sub", given[::-1]
        if width == 1:
            first, last = given[0][0], given[-1][0]
            if op == "shr" and first.op == "shl" and first.args[1].number == last.number == 32:
                return first.args[:1]  # It only extends the sign.
            return (make(op, kind, *[value[0] for value in given], variety=variety),)
        columns = zip(*(_spread(value, width) for value in given), strict=True)
        return tuple(make(op, kind, *args, variety=variety) for args in columns)

    def _address(self, operation: Operation, given: Sequence[Lanes]) -> Term:
        positions, detail = self._listing.scales(operation)
        if not positions:
            return self._terms.offset(given[0][0], detail[0])
        indices = [given[at][0] for at in positions]
        return self._terms.make("address", "pointer", given[0][0], *indices, detail=detail)

    def _intrinsic(self, words: list[str], kind: str, given: Sequence[Lanes], width: int) -> Lanes:
        op = next((_INTRINSICS[word] for word in words if word in _INTRINSICS), "function")
        if op == "same":
            return given[0]
        if "reduce" in words:
            lanes = (lane for value in given for lane in value)
            return (reduce(lambda a, b: self._terms.make(op, kind, a, b), lanes),)
        if op == "fused":
            return self._each(
                "add", kind, [self._each("mul", kind, given[:2], width), given[2]], width
            )
        if op == "pairs":
            products = self._each("mul", kind, given, 2 * width)
            return self._each("add", kind, [products[::2], products[1::2]], width)
        binary = op in ("add", "sub", "mul", "xor", "shl", "shr", "mask", "join")
        if binary and len(given) < 2:
            op = "function"
        return self._each(op, kind, given[: 1 if op in ("abs", "bits") else 2], width, words[1])

    def _rearranged(self, operation: Operation, given: Sequence[Lanes], width: int) -> Lanes | None:
        opcode, whole = operation.opcode, given[0]
        if opcode == "shufflevector":
            both = whole + given[1]
            return tuple(both[lane.number % len(both)] for lane in given[2])
        if opcode in ("extractelement", "insertelement"):
            at = given[-1][0].number % len(whole)
        elif opcode in ("extractvalue", "insertvalue"):
            at, type_, layout = 0, operation.operands[0].type, self._listing.layout
            for index in operation.indices:
                at += sum(len(self._listing.lanes(layout.member(type_, i))) for i in range(index))
                type_ = layout.member(type_, index)
        else:
            return None
        if opcode.startswith("extract"):
            return whole[at : at + width] or None
        return whole[:at] + given[1] + whole[at + len(given[1]) :]


def _spread(lanes: Sequence[Term], width: int) -> Lanes:
    return tuple(lanes[at * len(lanes) // width] for at in range(width))
