"""What a run needs to know of its program: functions, blocks, sources and path numbers."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.trace.numbering import Numbering

Line = tuple[str, int]
_NOTEBOOK_CELL = re.compile(r"/ipykernel_\d+/\d+\.py$")


def file_name(file: str) -> str:
    """For people to read. A Jupyter kernel names each cell by a hash."""
    return "cell" if _NOTEBOOK_CELL.search(file) else PurePath(file).name


class Function(NamedTuple):
    name: str  # short, for views
    full_name: str  # demangled
    symbol: str  # as the IR prints it
    file: str  # "" without debug information
    line: int
    entry: int  # its first block; the others follow
    parameters: tuple[str, ...] | None = None  # as the IR prints them; a saved run may lack them


class Loop(NamedTuple):
    """Where a loop is written, which for inlined code is not the function that holds its blocks."""

    function: str
    file: str
    line: int
    end_line: int
    kind: str  # "loop", or "tail recursion" where the compiler made it out of a call
    column: int = 0


class Block(NamedTuple):
    function: int
    label: str  # of the LLVM block
    part: int  # which piece of that block, counting from 0
    size: int  # instructions, without phis and hints to the optimiser
    ir: str
    lines: tuple[Line, ...]
    loop: Loop | None  # for a loop's header
    callee: str  # what the call at its end names, or ""
    mark: tuple[str, bool] | None  # the region that this call starts (True) or stops


@dataclass(frozen=True, eq=False, repr=False)
class Code:
    name: str
    key: str  # the same for every run of one program
    opt: int
    functions: tuple[Function, ...]
    blocks: tuple[Block, ...]
    scopes: tuple[tuple[str, str, int], ...]  # name, file and line of inlined functions too
    sources: Mapping[str, str]
    numbering: Numbering
    types: Mapping[str, str] = field(default_factory=dict)  # the named struct types

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return np.array([block.size for block in self.blocks], np.int64)

    @cached_property
    def function_of(self) -> NDArray[np.int32]:
        return np.array([block.function for block in self.blocks], np.int32)

    def function_at(self, line: Line) -> str:
        """The function that a line is written in: the last to start at or before it."""
        starts = ((at, name) for name, file, at in self.scopes if file == line[0] and at <= line[1])
        return max(starts, default=(0, ""))[1]

    def to_json(self) -> str:
        numbering = {name: column.tolist() for name, column in self.numbering._asdict().items()}
        fields = ("name", "key", "opt", "functions", "blocks", "scopes", "sources", "types")
        return json.dumps({name: getattr(self, name) for name in fields} | {"numbering": numbering})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Code":
        data = json.loads(text)
        functions = tuple(
            Function(*(tuple(part) if isinstance(part, list) else part for part in each))  # type: ignore[arg-type]
            for each in data["functions"]
        )
        blocks = tuple(
            Block._make(
                (
                    *head,
                    tuple(map(tuple, lines)),
                    loop and Loop(*loop),
                    callee,
                    mark and tuple(mark),
                )
            )
            for *head, lines, loop, callee, mark in data["blocks"]
        )
        columns = {name: np.array(values, np.int32) for name, values in data["numbering"].items()}
        head = (data["name"], data["key"], data["opt"])
        scopes = tuple(map(tuple, data["scopes"]))
        tail = (data["sources"], Numbering(**columns), data.get("types", {}))
        return cls(*head, functions, blocks, scopes, *tail)

    def __repr__(self) -> str:
        return f"<Code of {self.name}: {len(self.functions)} functions, {len(self.blocks)} blocks>"
