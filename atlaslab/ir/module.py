"""A module's functions, blocks and instructions, read from the text that LLVM prints.

Names are kept as they are printed after their `%` or `@`, quotes included, so that they can be
pasted into new IR.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from atlaslab.ir.debug import DebugInfo, unescape

NAME = r'(?:[-\w$.]+|"[^"]*")'
_DEFINITION = re.compile(r"^(define [^\n]*) \{\n(.*?)^\}$", re.M | re.S)
_DECLARATION = re.compile(rf"^declare [^\n]*?@({NAME})\([^\n]*", re.M)
_TYPE = re.compile(rf"^%({NAME}) = type ([^\n]*)", re.M)
_GLOBAL = re.compile(rf"^@({NAME}) = ([^\n]*)", re.M)
_GROUP = re.compile(r"^attributes #(\d+) = \{ ([^\n]*) \}$", re.M)
_DEBUG_RECORD = re.compile(r"^ +#dbg_[^\n]*\n", re.M)
_CONTINUATION = re.compile(r"\n(?:    +|  (?=\]))")
_HEAD = re.compile(rf"(?:%({NAME}) = )?(?:(?:must|no)?tail )?(\w+)")
_LABEL = re.compile(rf"({NAME}):")
_STRING = re.compile(r'"[^"]*"')
# A leading string alternative steps over inline assembly and quoted names.
_TARGET = re.compile(rf'"[^"]*"|label %({NAME})')
_CALLEE = re.compile(rf'([@%]{NAME})\(|"[^"]*"|( asm )')
_NUMBERED_PARAMETER = re.compile(r" %\d+(?=[,)])")
_CALLS = frozenset({"call", "invoke", "callbr"})


@dataclass(frozen=True, slots=True)
class Instruction:
    """One instruction, on one line."""

    text: str
    opcode: str
    result: str | None

    @classmethod
    def parse(cls, text: str) -> "Instruction":
        head = _HEAD.match(text)
        if head is None:
            raise ValueError(f"not an instruction: {text!r}")
        return cls(text, head[2], head[1])

    @property
    def target(self) -> str | None:
        """What a call names: `@function`, `%pointer` or `asm`. None for other instructions."""
        if self.opcode not in _CALLS:
            return None
        for found in _CALLEE.finditer(self.text):
            if found.lastindex:
                return found[1] or "asm"
        return "%"  # a constant address

    @property
    def callee(self) -> str | None:
        """The function that a direct call names."""
        target = self.target
        return target[1:] if target and target[0] == "@" else None

    @property
    def tail(self) -> str | None:
        """`tail` or `musttail`, for a call marked so."""
        start = len(self.result) + 4 if self.result else 0
        word = self.text[start:].partition(" ")[0]
        return word if word in ("tail", "musttail") else None


@dataclass(frozen=True)
class Block:
    label: str
    instructions: tuple[Instruction, ...]

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @cached_property
    def successors(self) -> tuple[str, ...]:
        """A label for each edge, so a switch may repeat one."""
        return tuple(label for label in _TARGET.findall(self.terminator.text) if label)


@dataclass(frozen=True)
class Function:
    name: str
    header: str  # the `define` line, without its brace
    blocks: tuple[Block, ...]

    @cached_property
    def block(self) -> Mapping[str, Block]:
        return {block.label: block for block in self.blocks}

    def __str__(self) -> str:
        lines = [f"{self.header} {{"]
        for block in self.blocks:
            lines.append(f"{block.label}:")
            lines.extend(f"  {instruction.text}" for instruction in block.instructions)
        return "\n".join([*lines, "}"])


@dataclass(frozen=True, repr=False)
class Module:
    functions: tuple[Function, ...]  # those with a body
    rest: str  # all the other text: types, globals, declarations, attributes and metadata

    @cached_property
    def function(self) -> Mapping[str, Function]:
        return {function.name: function for function in self.functions}

    @cached_property
    def declarations(self) -> Mapping[str, str]:
        return {found[1]: found[0] for found in _DECLARATION.finditer(self.rest)}

    @cached_property
    def types(self) -> Mapping[str, str]:
        return dict(_TYPE.findall(self.rest))

    @cached_property
    def globals(self) -> Mapping[str, str]:
        """The text after the `=` of each variable, alias and ifunc."""
        return dict(_GLOBAL.findall(self.rest))

    @cached_property
    def debug(self) -> DebugInfo:
        return DebugInfo(self.rest)

    @cached_property
    def _groups(self) -> Mapping[str, frozenset[str]]:
        return {number: frozenset(words.split()) for number, words in _GROUP.findall(self.rest)}

    def attributes(self, line: str) -> frozenset[str]:
        """The function attributes of a call, a `define` line or a `declare` line."""
        group = re.search(r" #(\d+)", _STRING.sub("", line))
        return self._groups.get(group[1], frozenset()) if group else frozenset()

    def string_argument(self, call: Instruction) -> str | None:
        """The C string that a call of one argument passes, if it is a constant."""
        argument = re.search(rf"@({NAME})\)", call.text)
        value = argument and re.search(r'\] c"([^"]*)\\00"', self.globals.get(argument[1], ""))
        return unescape(value[1]) if value else None

    def resolvers(self) -> Iterator[str]:
        """The functions that the dynamic loader calls to choose an ifunc's body."""
        for text in self.globals.values():
            if found := re.match(rf"[\w ]*\bifunc .*, ptr @({NAME})", text):
                yield found[1]

    def __str__(self) -> str:
        return "\n".join([self.rest, *map(str, self.functions), ""])

    def __repr__(self) -> str:
        return f"<Module of {len(self.functions)} functions>"


def parse(text: str) -> Module:
    """Read a module that LLVM has printed."""
    pieces = _DEFINITION.split(text)
    functions = map(_parse_function, pieces[1::3], pieces[2::3])
    return Module(tuple(functions), "".join(pieces[::3]))


def plain(name: str) -> str:
    """A printed name without its quotes and escapes."""
    return unescape(name[1:-1]) if name.startswith('"') else name


def _parse_function(header: str, body: str) -> Function:
    name = next(found[1] for found in _CALLEE.finditer(header) if found[1])[1:]
    # An entry block without a name takes the number after those of the parameters.
    label = str(len(_NUMBERED_PARAMETER.findall(_STRING.sub("", header))))
    blocks: dict[str, list[Instruction]] = {}
    for line in _CONTINUATION.sub(" ", _DEBUG_RECORD.sub("", body)).split("\n"):
        if line.startswith("  "):
            blocks.setdefault(label, []).append(Instruction.parse(line[2:]))
        elif found := _LABEL.match(line):
            label = found[1]
    return Function(name, header, tuple(Block(key, tuple(code)) for key, code in blocks.items()))
