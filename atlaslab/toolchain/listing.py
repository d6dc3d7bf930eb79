"""Line tables for IR that came without any, so that its own text serves as its source."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from atlaslab.ir.module import NAME, Block, Function, Instruction, parse

_DEFINE = re.compile(rf"\s*define [^@]*@({NAME})\s*\(")
# Not blank, a comment, a label, a case of a switch, or the rest of an invoke or a landingpad.
_INSTRUCTION = re.compile(
    rf"\s*(?:{NAME}:\s*)?(?!{NAME}:|i\d+ |to label|cleanup\b|catch |filter )[%a-z]"
)


def with_lines(ir: str, listing: str, file: Path) -> str:
    """The printed module `ir` with each instruction at its line of `listing`, `file`'s text."""
    module = parse(ir)
    written = _instruction_lines(listing)
    first = 1 + max(map(int, re.findall(r"\n!(\d+) =", ir)), default=0)
    nodes: list[str] = []

    def node(text: str) -> str:
        nodes.append(f"!{first + len(nodes)} = {text}")
        return f"!{first + len(nodes) - 1}"

    source = node(f'!DIFile(filename: "{_escaped(str(file))}", directory: "")')
    kind = "language: DW_LANG_C, emissionKind: LineTablesOnly"
    unit = node(f"distinct !DICompileUnit(file: {source}, {kind})")
    signature = node("!DISubroutineType(types: !{})")

    def located(function: Function) -> Function:
        start, *lines = written.get(function.name, [1])
        count = sum(len(block.instructions) for block in function.blocks)
        # A function that is not written one instruction to a line stands at its first line.
        line: Iterator[int] = iter(lines if len(lines) == count else [start] * count)
        name = function.name.strip('"')
        scope = node(
            f'distinct !DISubprogram(name: "{name}", linkageName: "{name}", file: {source}, '
            f"line: {start}, type: {signature}, spFlags: DISPFlagDefinition, unit: {unit})"
        )

        def at_its_line(instruction: Instruction) -> Instruction:
            place = node(f"!DILocation(line: {next(line)}, scope: {scope})")
            return replace(instruction, text=f"{instruction.text}, !dbg {place}")

        blocks = (Block(b.label, tuple(map(at_its_line, b.instructions))) for b in function.blocks)
        return Function(function.name, f"{function.header} !dbg {scope}", tuple(blocks))

    functions = tuple(map(located, module.functions))
    named = [f"!llvm.dbg.cu = !{{{unit}}}"]
    if '!"Debug Info Version"' not in ir:
        version = node('!{i32 2, !"Debug Info Version", i32 3}')
        named.append(f"!llvm.module.flags = !{{{version}}}")
    return "\n".join([str(replace(module, functions=functions)), *named, *nodes])


def _instruction_lines(listing: str) -> dict[str, list[int]]:
    """For each function, the line of its `define` and then those of its instructions."""
    functions: dict[str, list[int]] = {}
    current = None
    for number, text in enumerate(listing.split("\n"), 1):
        if found := _DEFINE.match(text):
            current = functions[found[1]] = [number]
        elif text.lstrip().startswith("}"):
            current = None
        elif current and _INSTRUCTION.match(text):
            current.append(number)
    return functions


def _escaped(text: str) -> str:
    return "".join(f"\\{byte:02X}" for byte in text.encode(errors="surrogateescape"))
