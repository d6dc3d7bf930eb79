"""Reads the operands of an instruction: names, constants, and arguments with their attributes."""

import struct
from abc import ABC, abstractmethod

from atlaslab.ir import types
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.tokens import Tokens
from atlaslab.ir.types import Type, read_type

_KEYWORDS: dict[str, tuple[str, int | None]] = {
    "true": ("int", 1), "false": ("int", 0), "null": ("zero", 0), "zeroinitializer": ("zero", None),
    "undef": ("undef", None), "poison": ("undef", None), "none": ("other", None),
}  # fmt: skip
_VALUE_WORDS = {*_KEYWORDS, "splat", "blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth"}


class OperandReader(Tokens, ABC):
    __slots__ = ("names",)
    # The opcodes that may start a constant expression.
    expressions: frozenset[str]

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.names: list[int] = []

    @abstractmethod
    def expression(self, opcode: str, start: int) -> Operation: ...

    def name(self) -> str:
        self.names.append(self.at)
        return self.take()

    def another(self) -> bool:
        """Moves past a comma if an operand follows it, rather than `align` or an attachment."""
        return self.peek() == "," and types.starts_type(self.peek(1)) and self.accept(",")

    def typed(self) -> Value:
        return self.value(read_type(self))

    def typed_list(self) -> tuple[Value, ...]:
        found = [self.typed()]
        while self.another():
            found.append(self.typed())
        return tuple(found)

    def enclosed(self, closer: str) -> tuple[Value, ...]:
        found = () if self.peek() == closer else self.typed_list()
        self.expect(closer)
        return found

    def value(self, type_: Type) -> Value:
        start, word = self.at, self.take()
        if word[0] in "%@":
            self.names.append(start)
            return Value(type_, word, "local" if word[0] == "%" else "global")
        if word[0] in "-0123456789":
            if type_.kind == "float":
                return Value(type_, word, "float", _float(word))
            return Value(type_, word, "int", int(word))
        if word in _KEYWORDS:
            return Value(type_, word, *_KEYWORDS[word])
        if word in self.expressions:
            expression = self.expression(word, start)
            return Value(type_, expression.text, "expression", expression=expression)
        if word in ("[", "{", "<", "splat"):
            elements = self.aggregate(word, type_)
            return Value(type_, self.since(start), "aggregate", elements=elements)
        if word == "asm":
            while self.take()[0] != '"':
                pass
            self.expect(",")
            self.take()
        elif word in ("dso_local_equivalent", "no_cfi"):
            self.name()
        elif word in ("blockaddress", "ptrauth"):
            self.skip_brackets()
        elif not word.startswith('c"'):
            self.at = start
            raise self.error("a value")
        return Value(type_, self.since(start), "other")

    def aggregate(self, opener: str, type_: Type) -> tuple[Value, ...]:
        if opener == "splat":
            self.expect("(")
            return self.enclosed(")") * type_.count
        if opener == "<" and self.accept("{"):
            fields = self.enclosed("}")
            self.expect(">")
            return fields
        return self.enclosed({"[": "]", "{": "}", "<": ">"}[opener])

    def attribute(self) -> str:
        start, word = self.at, self.take()
        if self.peek() == "(":
            self.skip_brackets()
        elif word in ("align", "cc") or self.accept("="):
            self.take()
        return self.since(start)

    def argument(self) -> tuple[Value, tuple[str, ...]]:
        type_, attributes = read_type(self), []
        if type_.text == "metadata":
            start = self.at
            while self.peek() not in (",", ")"):
                if self.peek() in ("(", "{", "[", "<"):
                    self.skip_brackets()
                else:
                    self.take()
            return Value(type_, self.since(start), "other"), ()
        while (word := self.peek())[:1] == '"' or word.isidentifier():
            if word in _VALUE_WORDS or word in self.expressions:
                break
            attributes.append(self.attribute())
        return self.value(type_), tuple(attributes)


def _float(word: str) -> float | None:
    if not word.startswith("0x"):
        return float(word)
    if word[2] == "H":
        return struct.unpack(">e", bytes.fromhex(word[3:]))[0]
    if word[2] == "R":
        return struct.unpack(">f", bytes.fromhex(word[3:] + "0000"))[0]
    if word[2] in "KLM":
        return None
    # A `float` is printed as the double of the same value.
    return struct.unpack(">d", bytes.fromhex(word[2:].zfill(16)))[0]
