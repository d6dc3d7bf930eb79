"""Reads the text of one instruction, as LLVM prints it, into an `Operation`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from atlaslab.ir import types
from atlaslab.ir.operands import OperandReader
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import POINTER, VOID, Layout, Type, read_type


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BINARY = _words("add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem")
CASTS = _words(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr "
    "bitcast addrspacecast"
)
FAST_MATH = _words("nnan ninf nsz arcp contract afn reassoc fast")
_FLAGS = FAST_MATH | _words(
    "nuw nsw nusw exact disjoint nneg samesign inbounds volatile atomic weak inalloca swifterror"
)
_CALL_MARKERS = _words("tail musttail notail")
_NO_NAMED_TYPES = Layout()

Fields = dict[str, Any]


def parse_operation(text: str, layout: Layout = _NO_NAMED_TYPES) -> Operation:
    """Parses one instruction, written on one line. Raises ValueError if it is not one.

    `layout` is needed only for the type of an extractvalue from a named struct.
    """
    return _Reader(text, layout).instruction()


def parse_signature(header: str) -> Operation:
    """A `define` line, read as a call whose arguments are the function's parameters."""
    reader = _Reader(header, _NO_NAMED_TYPES)
    return Operation(header, reader.take(), **reader.call("define"))


class _Reader(OperandReader):
    __slots__ = ("layout",)
    expressions = (
        BINARY | CASTS | _words("getelementptr extractelement insertelement shufflevector")
    )

    def __init__(self, text: str, layout: Layout) -> None:
        super().__init__(text)
        self.layout = layout

    def instruction(self) -> Operation:
        result = None
        if self.peek(1) == "=":
            result = self.name()
            self.at += 1
        marker = {self.take()} if self.peek() in _CALL_MARKERS else set()
        opcode = self.peek()
        if opcode not in _FORMS:
            raise self.error("an opcode")
        self.at += 1
        flags = self.flags() | marker
        fields = _FORMS[opcode](self, opcode)
        words = self.words
        metadata = tuple(
            (words[at], words[at + 1])
            for at in range(self.at + 1, len(words) - 2)
            if words[at][0] == "!" and words[at - 1] == "," and words[at + 1][:1] == "!"
        )
        return Operation(
            self.text, opcode, result, flags=flags, metadata=metadata,
            name_positions=tuple(self.names), **fields,
        )  # fmt: skip

    def flags(self) -> frozenset[str]:
        start = self.at
        while self.words[self.at] in _FLAGS:
            self.at += 1
        return frozenset(self.words[start : self.at])

    def label(self) -> str:
        self.expect("label")
        return self.name()

    def expression(self, opcode: str, start: int) -> Operation:
        flags = self.flags()
        if self.accept("inrange"):
            self.skip_brackets()
        self.expect("(")
        fields = self.uniform(opcode) if opcode in BINARY else _FORMS[opcode](self, opcode)
        self.expect(")")
        return Operation(self.since(start), opcode, flags=flags, **fields)

    # Each method below reads what follows an opcode and its flags.

    def binary(self, opcode: str) -> Fields:
        predicate = self.take() if opcode in ("icmp", "fcmp") else None
        left = self.typed()
        self.expect(",")
        type_ = _shaped_like(left.type, types.integer(1)) if predicate else left.type
        return {"type": type_, "operands": (left, self.value(left.type)), "predicate": predicate}

    def cast(self, opcode: str) -> Fields:
        operand = self.typed()
        self.expect("," if opcode == "va_arg" else "to")
        return {"type": read_type(self), "operands": (operand,)}

    def uniform(self, opcode: str) -> Fields:
        predicate = self.take() if opcode == "atomicrmw" else None
        operands = self.typed_list()
        given = [operand.type for operand in operands]
        type_ = given[0] if opcode in BINARY else _RESULT_TYPES[opcode](given)
        return {"type": type_, "operands": operands, "predicate": predicate}

    def load(self, opcode: str) -> Fields:
        type_ = read_type(self)
        self.expect(",")
        return {"type": type_, "operands": (self.typed(),)}

    def address(self, opcode: str) -> Fields:
        element = read_type(self)
        operands = self.typed_list() if self.another() else ()
        type_ = operands[0].type if opcode == "getelementptr" and operands else POINTER
        for index in operands[1:]:
            if type_.kind == "pointer":
                type_ = _shaped_like(index.type, type_)
        return {"type": type_, "operands": operands, "element_type": element}

    def member(self, opcode: str) -> Fields:
        operands, indices = self.typed_list(), []
        type_ = operands[0].type
        while self.peek() == "," and self.peek(1).isdecimal():
            self.at += 1
            indices.append(int(self.take()))
            if opcode == "extractvalue":
                type_ = self.layout.member(type_, indices[-1])
        return {"type": type_, "operands": operands, "indices": tuple(indices)}

    def phi(self, opcode: str) -> Fields:
        type_, operands, labels = read_type(self), [], []
        while self.accept("["):
            operands.append(self.value(type_))
            self.expect(",")
            labels.append(self.name())
            self.expect("]")
            if self.peek(1) == "[":
                self.expect(",")
        return {"type": type_, "operands": tuple(operands), "labels": tuple(labels)}

    def jump(self, opcode: str) -> Fields:
        operands, labels = [], []
        while (word := self.peek()) and word[0] != "!" and word != ";":
            if word == "label":
                labels.append(self.label())
            elif word in (",", "[", "]", "void"):
                self.at += 1
            else:
                operands.append(self.typed())
        self.at -= self.words[self.at - 1] == ","
        return {"operands": tuple(operands), "labels": tuple(labels)}

    def call(self, opcode: str) -> Fields:
        while not types.starts_type(self.peek()):
            self.attribute()
        type_ = read_type(self)
        callee, arguments = self.value(POINTER), []
        self.expect("(")
        while not self.accept(")"):
            if not self.accept("..."):
                arguments.append(self.argument())
            self.accept(",")
        bundled: list[Value] = []
        labels = []
        while opcode != "define" and (word := self.peek()):
            if word == "," and self.peek(1)[:1] == "!":
                break
            if word == "label":
                labels.append(self.label())
            elif self.take()[0] == '"' and self.accept("("):
                bundled += self.enclosed(")")
        return {
            "type": type_.elements[0] if type_.kind == "function" else type_,
            "callee": callee,
            "operands": tuple(value for value, _ in arguments),
            "attributes": tuple(attributes for _, attributes in arguments),
            "bundled": tuple(bundled),
            "labels": tuple(labels),
        }

    def landingpad(self, opcode: str) -> Fields:
        type_, clauses = read_type(self), []
        self.accept("cleanup")
        while self.accept("catch") or self.accept("filter"):
            clauses.append(self.typed())
        return {"type": type_, "operands": tuple(clauses)}


def _shaped_like(model: Type, element: Type) -> Type:
    return types.vector(model.count, element) if model.kind == "vector" else element


_RESULT_TYPES: dict[str, Callable[[list[Type]], Type]] = {
    **dict.fromkeys(["fneg", "freeze", "insertelement"], lambda given: given[0]),
    **dict.fromkeys(["select", "atomicrmw"], lambda given: given[1]),
    "store": lambda given: VOID,
    "cmpxchg": lambda given: types.struct([given[1], types.integer(1)]),
    "extractelement": lambda given: given[0].elements[0],
    "shufflevector": lambda given: types.vector(given[2].count, given[0].elements[0]),
}
_FORMS: dict[str, Callable[[_Reader, str], Fields]] = {
    **dict.fromkeys(BINARY | {"icmp", "fcmp"}, _Reader.binary),
    **dict.fromkeys(CASTS | {"va_arg"}, _Reader.cast),
    **dict.fromkeys(_RESULT_TYPES, _Reader.uniform),
    **dict.fromkeys(["getelementptr", "alloca"], _Reader.address),
    **dict.fromkeys(["extractvalue", "insertvalue"], _Reader.member),
    **dict.fromkeys(["br", "switch", "indirectbr", "ret", "resume"], _Reader.jump),
    **dict.fromkeys(["call", "invoke", "callbr"], _Reader.call),
    **dict.fromkeys(["unreachable", "fence"], lambda *_: {}),
    "load": _Reader.load,
    "phi": _Reader.phi,
    "landingpad": _Reader.landingpad,
}
