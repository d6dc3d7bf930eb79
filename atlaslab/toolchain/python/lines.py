"""Line tables and loop marks, for the user's functions alone.

Numba's own functions get none. Once inlined, their loops stand at the line that called them.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar

from llvmlite import ir
from numba.core import debuginfo
from numba.core.controlflow import CFGraph

from atlaslab.toolchain.python.freezing import file_of, nested

_FROM_BYTECODE = re.compile(r"B\d+")


class LineTables(debuginfo.DummyDIBuilder):
    """Takes the place of the builder that Numba uses when it is not debugging."""

    _codes: ClassVar[list[CodeType]] = []
    #: The Python name of each function that has lines, by its symbol.
    names: ClassVar[dict[str, str]] = {}

    @classmethod
    def install(cls, codes: Iterable[CodeType]) -> None:
        cls._codes[:] = codes
        debuginfo.DummyDIBuilder = cls  # type: ignore[misc]

    def __init__(self, module: ir.Module, filepath: str, **unused: Any) -> None:
        self._module, self._filepath = module, filepath
        self._lines: set[int | None] = set()
        self._unit: Any = None
        self._functions: list[ir.Function] = []

    def mark_subprogram(
        self, function: ir.Function, qualname: str, argnames: Any, argtypes: Any, line: int
    ) -> None:
        code = self._code_of(qualname, line)
        if code is None:
            return
        add, path = self._module.add_debug_info, Path(file_of(code))
        file = add("DIFile", {"directory": str(path.parent), "filename": path.name})
        if self._unit is None:
            kind = {"emissionKind": ir.DIToken("LineTablesOnly"), "producer": "Numba, then clang"}
            unit = {"language": ir.DIToken("DW_LANG_Python"), "file": file, **kind}
            self._unit = add("DICompileUnit", unit, is_distinct=True)
            self._module.add_named_metadata("llvm.dbg.cu", self._unit)
            for flag, version in (("Dwarf Version", 4), ("Debug Info Version", 3)):
                number = ir.IntType(32)
                self._module.add_named_metadata(
                    "llvm.module.flags", [number(2), flag, number(version)]
                )
        signature = add("DISubroutineType", {"types": self._module.add_metadata([])})
        place = {"scope": file, "file": file, "line": code.co_firstlineno, "unit": self._unit}
        about = {"name": code.co_name, "type": signature, "isDefinition": True}
        self._scope = add("DISubprogram", place | about, is_distinct=True)
        function.set_metadata("dbg", self._scope)
        self._lines = {line for each in nested(code) for *_, line in each.co_lines()}
        self.names[function.name] = code.co_name
        self._functions.append(function)

    def mark_location(self, builder: ir.IRBuilder, line: int) -> None:
        # Any other line is from code of Numba's that it has inlined already.
        if line in self._lines:
            place = {"line": line, "scope": self._scope}
            builder.debug_metadata = self._module.add_debug_info("DILocation", place)

    def finalize(self) -> None:
        for function in self._functions:
            _keep_loops(function)

    def _code_of(self, qualname: str, line: int) -> CodeType | None:
        named = [
            each
            for code in self._codes
            for each in nested(code)
            if each.co_filename == self._filepath and each.co_name == qualname.rpartition(".")[2]
        ]
        return min(named, key=lambda code: abs(code.co_firstlineno - line), default=None)


def _keep_loops(function: ir.Function) -> None:
    """Forbid unrolling the loops that the user wrote, but not Numba's, as over an array's axes."""
    module, graph = function.module, CFGraph()
    numbers = {block: number for number, block in enumerate(function.blocks)}
    for number in numbers.values():
        graph.add_node(number)
    for block, number in numbers.items():
        ending = block.terminator
        # The way from the entry to the first block of the bytecode is written last.
        targets = list(ending.operands) if ending else [function.blocks[1]]
        if isinstance(ending, ir.SwitchInstr):
            targets += [ending.default, *(target for _, target in ending.cases)]
        for target in targets:
            if isinstance(target, ir.Block):
                graph.add_edge(number, numbers[target])
    graph.set_entry_point(0)
    graph.process()
    for header, loop in graph.loops().items():
        if _FROM_BYTECODE.fullmatch(function.blocks[header].name):
            # A loop's node starts with itself, so it is first made unlike any other.
            node = module.add_metadata([f"{function.name} {header}"])
            node.operands = (node, module.add_metadata(["llvm.loop.unroll.disable"]))
            for latch in loop.body & {source for source, _ in graph.predecessors(header)}:
                function.blocks[latch].terminator.set_metadata("llvm.loop", node)
