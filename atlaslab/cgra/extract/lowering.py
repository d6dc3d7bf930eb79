"""From LLVM's instructions, other than those of control flow, to terms."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from atlaslab import toolchain
from atlaslab.cgra import alu
from atlaslab.cgra.extract.terms import BOOL, Condition, Lanes, Term, Terms
from atlaslab.cgra.semantics import SCRATCH
from atlaslab.cgra.unmappable import Unmappable
from atlaslab.frames.effects import HINTS
from atlaslab.ir.grammar import BINARY, CASTS
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import POINTER, VOID, Layout, Type, integer
from atlaslab.kernels.capture.loop import ADDRESS_GETTERS

MAX_COPY = 256

_EXACT = frozenset({"nsw", "nuw", "disjoint", "nneg"})
_TYPE_SUFFIX = re.compile(r"(\.(v\d+)?[ifp]\d+)+$")
_PASS_THROUGH = frozenset({"expect", "expect.with.probability", "threadlocal.address", "ssa.copy"})
_ON_THE_HOST = "Move that out of the loop, or map another kernel."


class Lowering:
    def __init__(self, layout: Layout, terms: Terms) -> None:
        self.layout, self.terms = layout, terms
        self._scratch_end = SCRATCH

    def scalars(self, type_: Type) -> list[tuple[int, Type]]:
        """The parts of a value, each of a type that a tile can hold."""
        parts = self.layout.scalars(type_)
        for _, part in parts:
            if part.kind == "float" and part.bits not in (32, 64):
                name = "long double" if part.bits > 64 else "half precision"
                raise Unmappable(f"This uses {name}, which no tile has.", "Use float or double.")
        return parts

    def stored_scalars(self, type_: Type) -> list[tuple[int, Type]]:
        whole = self.layout.resolve(type_)
        if whole.kind == "vector" and whole.elements[0].bits % 8:
            raise Unmappable(f"This keeps a {whole} in memory, as packed bits.", _ON_THE_HOST)
        return self.scalars(type_)

    def input(self, name: str, type_: Type, definition: Term | None = None) -> Lanes:
        label = label_of(name)
        return tuple(
            self.terms.leaf("input", part, (name, offset), label=label, definition=definition)
            for offset, part in self.stored_scalars(type_)
        )

    def zero(self, type_: Type) -> Lanes:
        return tuple(self.terms.constant(part, 0) for _, part in self.scalars(type_))

    def scratch(self, size: int, label: str) -> Term:
        start, self._scratch_end = self._scratch_end, self._scratch_end + size + 64 - size % 64
        return self.terms.leaf("scratch", POINTER, start, label=label)

    def operand(self, value: Value, local: Callable[[Value], Lanes]) -> Lanes:
        if value.kind == "local":
            return local(value)
        if value.kind == "global":
            return self.input(value.text, value.type)
        if value.expression:
            # The linker works these out, so they are no work for the array.
            hoist, self.terms.hoist = self.terms.hoist, True
            lanes = self.apply(value.expression, local, ())
            self.terms.hoist = hoist
            return lanes
        if value.kind == "aggregate":
            return tuple(lane for part in value.elements for lane in self.operand(part, local))
        zero = self.zero(value.type)
        if value.kind == "other":
            raise Unmappable(f"This uses the constant {value.text[:40]}.", _ON_THE_HOST)
        if value.kind == "float":
            bits = alu.from_float(0.0 if value.number is None else value.number, value.type.bits)
            return (self.terms.constant(value.type, bits),)
        return (self.terms.constant(value.type, int(value.number)),) if value.number else zero

    def apply(self, op: Operation, local: Callable[[Value], Lanes], when: Condition) -> Lanes:
        """The result of one operation, whose effects take place only `when` its block runs."""
        if op.callee is not None:
            return self._call(op, local, when)
        if op.opcode in ("atomicrmw", "cmpxchg", "fence") or "atomic" in op.flags:
            reason = "This is an atomic operation, and the array cannot synchronise with threads."
            raise Unmappable(reason, _ON_THE_HOST)
        args = [self.operand(value, local) for value in op.operands]
        if op.opcode == "load":
            parts = self.stored_scalars(op.type)
            return tuple(self.load(part, args[0][0], at, when, op) for at, part in parts)
        if op.opcode == "store":
            parts = self.stored_scalars(op.operands[0].type)
            for (offset, _), lane in zip(parts, args[0], strict=True):
                self.store(lane, args[1][0], offset, when, op)
            return ()
        if op.opcode == "getelementptr" and op.type.kind == "pointer":
            offset, scaled = op.address_terms(self.layout)
            indices = [(self.operand(index, local)[0], scale) for index, scale in scaled]
            return (self.terms.address(args[0][0], offset, indices),)
        if op.opcode in ("bitcast", "freeze"):
            return self._reinterpret(args[0], op.type)
        if op.opcode in BINARY | CASTS | {"icmp", "fcmp", "fneg", "select"}:
            return self._by_lane(op.opcode, op, args)
        if op.opcode in ("extractvalue", "insertvalue"):
            return self._member(op, args)
        if op.opcode in ("extractelement", "insertelement", "shufflevector"):
            return self._element(op, args)
        what = {
            "alloca": "makes an array of variable length on the stack",
            "indirectbr": "jumps to a computed label",
            "va_arg": "reads variable arguments",
            "landingpad": "catches an exception",
        }.get(op.opcode, f"needs LLVM's {op.opcode}")
        raise Unmappable(f"This {what}, which only the host can do.", _ON_THE_HOST)

    def load(self, type_: Type, base: Term, offset: int, when: Condition, op: Operation) -> Term:
        """Loads run whether or not their block does, unless they are volatile."""
        args = (self.terms.address(base, offset), *(when if "volatile" in op.flags else ()))
        label = base.label and f"{base.label}[]"
        return self.terms.new("load", type_, args, access=op, label=label)

    def store(self, value: Term, base: Term, offset: int, when: Condition, op: Operation) -> None:
        args = (self.terms.address(base, offset), value, *when)
        self.terms.new("store", VOID, args, access=op, label=base.label and f"{base.label}[]")

    def copy(
        self, to: Term, source: Term, size: int | None, when: Condition, op: Operation
    ) -> None:
        """Copies memory or, if `source` is a byte, fills it."""
        if size is None or size > MAX_COPY:
            amount = "a length that varies" if size is None else f"{size:,} bytes"
            raise Unmappable(
                f"This copies or fills {amount}; the array does up to {MAX_COPY} bytes at a time.",
                "Write the copy as a loop and map that, or move it out of this one.",
            )
        words, done = [], 0
        while done < size:
            word = integer(8 * min(8, 1 << (size - done).bit_length() - 1))
            if source.type.bits == 8:
                ones = self.terms.constant(word, 0x0101010101010101)
                value = self.terms.make("mul", word, self._resize(source, word), ones)
            else:
                value = self.load(word, source, done, when, op)
            words.append((done, value))
            done += word.bits // 8
        for offset, value in words:
            self.store(value, to, offset, when, op)

    def _call(self, op: Operation, local: Callable[[Value], Lanes], when: Condition) -> Lanes:
        symbol = op.function
        if symbol is None:
            assembly = op.callee is not None and op.callee.text.startswith("asm ")
            what = "is inline assembly" if assembly else "calls a function through a pointer"
            raise Unmappable(f"This {what}, so what it does is not known.", _ON_THE_HOST)
        if symbol in ADDRESS_GETTERS:
            return self.input(symbol, POINTER)
        name = _intrinsic(symbol, op)
        if name is None:
            shown = toolchain.shorten(toolchain.demangle([symbol])[0])
            reason = f"This calls {shown}, whose code is not part of the program."
            raise Unmappable(reason, _ON_THE_HOST)
        if f"llvm.{name}".startswith((*HINTS, "llvm.invariant.start")):
            return self.zero(op.type)
        args = [self.operand(value, local) for value in op.operands]
        if name in _PASS_THROUGH:
            return args[0]
        if name.removesuffix(".inline") in ("memcpy", "memmove", "memset"):
            self.copy(args[0][0], args[1][0], args[2][0].number, when, op)
            return args[0][: len(self.zero(op.type))]
        if name.endswith(".with.overflow") and len(args[0]) == 1:
            a, b = args[0][0], args[1][0]
            overflow = self.terms.make(name.replace(".with", ""), BOOL, a, b)
            return self.terms.make(name[1:4], a.type, a, b), overflow
        if name == "modf" and len(args[0]) == 1:
            return tuple(
                self.terms.make(part, args[0][0].type, *args[0]) for part in ("fraction", "ftrunc")
            )
        if name == "load.relative":
            entry = self.terms.address(args[0][0], 0, [(args[1][0], 1)])
            distance = self.load(integer(32), entry, 0, when, op)
            return (
                self.terms.make(
                    "add", POINTER, args[0][0], self._resize(distance, POINTER, "sext")
                ),
            )
        if name not in alu.INTRINSICS:
            raise Unmappable(f"This needs {symbol}, which no tile has.", _ON_THE_HOST)
        # LLVM's own `trunc` narrows an integer.
        return self._by_lane("ftrunc" if name == "trunc" else name, op, args)

    def _by_lane(self, name: str, op: Operation, args: Sequence[Lanes]) -> Lanes:
        found = []
        for lane, (_, type_) in enumerate(self.scalars(op.type)):
            own = [arg[lane if len(arg) > 1 else 0] for arg in args]
            if name == "select":
                found.append(self.terms.select(*own))
            elif name in ("ptrtoint", "ptrtoaddr", "inttoptr", "addrspacecast"):
                found.append(self._resize(own[0], type_))
            else:
                flags = op.flags & _EXACT
                found.append(self.terms.make(name, type_, *own, detail=op.predicate, flags=flags))
        return tuple(found)

    def _resize(self, term: Term, type_: Type, widen: str = "zext") -> Term:
        if term.type.bits == type_.bits:
            return term
        return self.terms.make("trunc" if term.type.bits > type_.bits else widen, type_, term)

    def _reinterpret(self, lanes: Lanes, type_: Type) -> Lanes:
        """The same bits, cut into the lanes of another type."""
        terms, parts = self.terms, [part for _, part in self.scalars(type_)]
        if len(parts) != len(lanes):
            whole = integer(type_.bits)

            def shifted(op: str, term: Term, bits: int) -> Term:
                return terms.make(op, whole, term, terms.constant(whole, bits)) if bits else term

            joined = self._resize(lanes[0], whole)
            for at, lane in enumerate(lanes[1:], 1):
                piece = shifted("shl", self._resize(lane, whole), at * lane.type.bits)
                joined = terms.make("or", whole, joined, piece)
            lanes = tuple(
                self._resize(shifted("lshr", joined, at * part.bits), part)
                for at, part in enumerate(parts)
            )
        return tuple(
            lane if lane.type == part else terms.make("bitcast", part, lane)
            for lane, part in zip(lanes, parts, strict=True)
        )

    def _member(self, op: Operation, args: Sequence[Lanes]) -> Lanes:
        start, type_ = 0, op.operands[0].type
        for index in op.indices:
            start += sum(len(self.scalars(self.layout.member(type_, i))) for i in range(index))
            type_ = self.layout.member(type_, index)
        stop, whole = start + len(self.scalars(type_)), args[0]
        return whole[start:stop] if len(args) == 1 else (*whole[:start], *args[1], *whole[stop:])

    def _element(self, op: Operation, args: Sequence[Lanes]) -> Lanes:
        terms, whole, index = self.terms, args[0], args[-1][0]
        if op.opcode == "shufflevector":
            return tuple((*whole, *args[1])[choice.detail] for choice in args[2])
        chosen = [
            terms.make("icmp", BOOL, index, terms.constant(index.type, at), detail="eq")
            for at in range(len(whole))
        ]
        if op.opcode == "insertelement":
            return tuple(
                terms.select(c, args[1][0], old) for c, old in zip(chosen, whole, strict=True)
            )
        return terms.merge([((test,), (lane,)) for test, lane in zip(chosen, whole, strict=True)])


def _intrinsic(symbol: str, call: Operation) -> str | None:
    """The name of the intrinsic or the library function, whatever its types."""
    if symbol.startswith("llvm."):
        return _TYPE_SUFFIX.sub("", symbol.removeprefix("llvm."))
    if symbol in ("abs", "labs", "llabs"):
        return "abs"
    if symbol in ("memcpy", "memmove"):
        return symbol
    suffix = {32: "f", 64: ""}.get(call.operands[0].type.bits, "l") if call.operands else ""
    name = symbol.removesuffix(suffix)
    return name if name in alu.LIBM and symbol == name + suffix else None


def label_of(name: str | None) -> str:
    """What the source most likely calls an LLVM value: `sum` for `%sum.addr.013`."""
    stem = (name or "").lstrip("%@").strip('"')
    if stem.startswith("_Z"):
        return toolchain.shorten(toolchain.demangle([stem])[0])
    if (name or "").startswith("@"):
        return stem.rpartition(".")[2] if stem.rpartition(".")[2].isidentifier() else stem
    stem = stem.lstrip(".").partition(".")[0]
    return "" if stem.isdecimal() else stem
