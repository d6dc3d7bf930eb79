"""A function that calls itself hands the trace's cursor down and back in a register.

Its body moves to a function of its own, with one more argument and result. Every other caller
reaches that through a wrapper of the old name, which goes through the thread-local variable.

    %r = call i64 @f(i32 %n)    =>    %both = call { ptr, i64 } @f.atlas(ptr %cursor, i32 %n)
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from atlaslab import ir
from atlaslab.ir.edit import without_metadata
from atlaslab.ir.grammar import parse_operation, parse_signature
from atlaslab.trace.flow import Exit
from atlaslab.trace.layout import Piece

GIVEN = "%atlas.given"  # the cursor that the body starts with
_RESULTS = re.compile(r"void|ptr|float|double|i(?:1|8|16|32|64)")
# These tie a function to its frame, its address, its result or the places of its arguments.
_FIXED_HEADER = re.compile(r"\.\.\.|\b(?:sret|byval|inalloca|returned|alloc\w+)\b")
_FIXED_BODY = re.compile(r"callbr |blockaddress\(|@llvm\.\w*(?:return|frame)address")


class Recursion(NamedTuple):
    function: ir.Function
    result: str  # its type

    @classmethod
    def of(cls, module: ir.Module, pieces: Sequence[Piece]) -> "Recursion | None":
        """For the pieces of one function, if it calls itself and its signature may change."""
        function = pieces[0].function
        if not any(piece.exit == Exit.CALL and _calls_itself(piece) for piece in pieces):
            return None
        if (
            any(piece.exit == Exit.TAIL for piece in pieces)  # It would no longer be a jump.
            or _FIXED_HEADER.search(
                " ".join([function.header, *module.attributes(function.header)])
            )
            or _FIXED_BODY.search(str(function))
            or f"blockaddress(@{function.name}," in module.rest
        ):
            return None
        result = parse_signature(function.header).type.text
        return cls(function, result) if _RESULTS.fullmatch(result) else None

    @property
    def header(self) -> str:
        """Of the body's function."""
        rest = self._with_cursor(self.function.header, GIVEN)
        return "define internal " + re.sub(r" comdat(?:\([^)]*\))?(?= |$)", "", rest)

    def wrapper(self) -> str:
        signature = parse_signature(self.function.header)
        arguments = (
            " ".join([value.type.text, *attributes, value.text])
            for value, attributes in zip(signature.operands, signature.attributes, strict=True)
        )
        call = self._with_cursor(f"@{self.function.name}({', '.join(arguments)})", GIVEN)
        void = self.result == "void"
        lines = [
            re.sub(r" !dbg !\d+", "", self.function.header) + " {",
            f"{GIVEN} = load ptr, ptr @__atlas_cursor",
            f"%atlas.both = call {call} noinline",  # Inlined here, the body would lose its lines.
            *self._unpack("%atlas.both", "%atlas.cursor", None if void else "atlas.result"),
            "store ptr %atlas.cursor, ptr @__atlas_cursor",
            "ret void" if void else f"ret {self.result} %atlas.result",
        ]
        return "\n".join([*lines, "}"])

    def takes(self, piece: Piece) -> bool:
        """Whether the piece ends in a call that can go straight to the body."""
        direct = piece.exit == Exit.CALL and _calls_itself(piece)
        return direct and f" {self.result} @{self.function.name}(" in piece.call.text

    def call(self, call: ir.Instruction, cursor: str, after: str) -> list[str]:
        """In place of `call`. It defines `after`, the cursor that comes back."""
        text = self._with_cursor(without_metadata(call.text), cursor) + _location(call)
        return [f"{after}.both = call {text}", *self._unpack(f"{after}.both", after, call.result)]

    def leave(self, ret: ir.Instruction, cursor: str, name: str) -> list[str]:
        """In place of `ret`. It may define values whose names start with `name`."""
        lines = [f"{name} = insertvalue {self._both} poison, ptr {cursor}, 0"]
        for value in parse_operation(ret.text).operands:
            lines.append(f"{name}.both = insertvalue {self._both} {name}, {value}, 1")
            name += ".both"
        return [*lines, f"ret {self._both} {name}{_location(ret)}"]

    @property
    def _both(self) -> str:
        return "{ ptr }" if self.result == "void" else f"{{ ptr, {self.result} }}"

    def _unpack(self, both: str, cursor: str, result: str | None) -> list[str]:
        names = [cursor, f"%{result}"] if result else [cursor]
        return [f"{name} = extractvalue {self._both} {both}, {n}" for n, name in enumerate(names)]

    def _with_cursor(self, text: str, cursor: str) -> str:
        """A call or a header from its calling convention on, turned into the body's."""
        name = self.function.name
        rest = text.partition(f"@{name}(")[2]
        own = f'{name[:-1]}.atlas"' if name.endswith('"') else f"{name}.atlas"
        return f"fastcc {self._both} @{own}(ptr {cursor}{'' if rest[0] == ')' else ', '}{rest}"


def _calls_itself(piece: Piece) -> bool:
    return piece.call.opcode == "call" and piece.call.callee == piece.function.name


def _location(instruction: ir.Instruction) -> str:
    return "".join(re.findall(r", !dbg !\d+", instruction.text))
