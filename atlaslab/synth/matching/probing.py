"""Calling a kernel or a model on imaginary arrays, to see what it touches and what it changes."""

from __future__ import annotations

import functools
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.errors import CompileError
from atlaslab.nests import syntax
from atlaslab.nests.syntax import Node
from atlaslab.outlining import uses
from atlaslab.outlining.building import Part, build_library, from_word
from atlaslab.outlining.call import encode
from atlaslab.outlining.parameters import Parameter
from atlaslab.outlining.text import Edit, edited
from atlaslab.synth.oracle import Oracle
from atlaslab.synth.signature import parse_signature
from atlaslab.toolchain.compiler import bundled
from atlaslab.toolchain.process import messages, run_tool

FOOTPRINT = (
    "cells",
    "first",
    "last",
    "written",
    "read_first",
    "change",
    "magnitude",
    "before",
    "after",
)
MOST_ARRAYS = 32
MOST_ACCESSES = 3_000_000
_PROBE = "void atlaslab_probe(int64_t *words, int64_t *setting, double *summary)"
_DECLARATIONS = """
void *atlaslab_touch(int, int, const void *), *atlaslab_memset(void *, int, unsigned long);
void *atlaslab_memcpy(void *, const void *, unsigned long);
"""

Values = Mapping[str, int | float]


class Role(IntEnum):
    """What an array holds, as in memory.c."""

    DATA = 0
    INDEX = 1
    ASCENDING = 2


class Data(NamedTuple):
    """Elements are multiples of 2**exponent / step, up to 4 * 2**exponent either side of 0."""

    seed: int = 0
    exponent: int = 0
    step: int = 8


class Case(NamedTuple):
    #: Each scalar, and each pointer's offset in elements if it has one.
    values: Values
    data: Data = Data()


class Stream(NamedTuple):
    """Arrays of the same stream have the same contents."""

    number: int
    role: Role = Role.DATA


class Probe:
    """A function whose every access to memory goes through memory.c, in a child process."""

    def __init__(
        self,
        text: str,
        name: str,
        parameters: Sequence[Parameter],
        returns: bool,
        flags: Sequence[str] = (),
    ) -> None:
        self.parameters = parameters
        self.arrays = [each for each in parameters if each.is_pointer]
        self.names = [each.name for each in self.arrays]
        call = f"{name}({', '.join(from_word(each, at) for at, each in enumerate(parameters))})"
        call += "" if returns else ", 0"
        entry = f"""
union atlaslab_word {{ long integer; double real; void *pointer; }};
double atlaslab_enter(const union atlaslab_word *words) {{ return {call}; }}
"""
        exact = ["-O1", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-fast-math"]
        code = Part(
            "probed.c", _DECLARATIONS + _instrumented(text, flags) + entry, [*flags, *exact]
        )
        memory = Part("memory.c", _memory(), ["-O2", "-fno-strict-aliasing"])
        self._oracle = Oracle(
            build_library([code, memory], (), None).library, parse_signature(_PROBE)
        )
        footprints = np.dtype([(field, "f8") for field in FOOTPRINT])
        self._summary = np.dtype(
            [("accesses", "f8"), ("result", "f8"), ("arrays", footprints, (len(self.arrays),))]
        )

    def close(self) -> None:
        self._oracle.close()

    def run(
        self, cases: Sequence[Case], streams: Mapping[str, Stream], fuel: float = MOST_ACCESSES
    ) -> NDArray[Any]:
        """A summary for each case. Its `accesses` are -1 if they would be more than `fuel`."""
        if not cases:
            return np.zeros(0, self._summary)
        arrays = [
            word
            for each in self.arrays
            if each.element is not None
            for word in (ord(each.element.kind), each.element.itemsize, *streams[each.name])
        ]
        arguments = {
            "words": np.array([[*self._words(each.values), 0] for each in cases], "u8").view("i8"),
            "setting": np.array(
                [[*each.data, int(fuel), len(self.arrays), *arrays] for each in cases], "i8"
            ),
            "summary": np.zeros((len(cases), self._summary.itemsize // 8)),
        }
        return self._oracle.run(arguments).after["summary"].view(self._summary)[:, 0]

    def _words(self, values: Values) -> Iterator[int]:
        number = 0
        for each in self.parameters:
            if each.is_pointer and each.element is not None:
                number += 1
                offset = int(values.get(each.name, 0)) * each.element.itemsize
                yield ((number << 40) + offset) % (1 << 64)
            else:
                value = values[each.name]
                yield encode(value if each.is_float or math.isfinite(value) else 0, each.is_float)


def preprocessed(text: str, flags: Sequence[str] = ()) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "probed.c")).write_text(text, encoding="utf-8")
        result = run_tool([*bundled().c, *flags, "-w", "-E", "-P", file])
    if result.returncode:
        raise CompileError(f"This C does not compile:\n{messages(result)}")
    return result.stdout


def _instrumented(text: str, flags: Sequence[str]) -> str:
    source = preprocessed(text, flags)
    edits = []
    for node in syntax.parse(source, flags).walk():
        if node.kind == "DeclRefExpr" and node.name in ("memset", "memcpy"):
            edits.append(Edit(node.start, node.stop, f"atlaslab_{node.name}"))
        elif _is_access(node):
            reads, writes = int(not uses.is_overwritten(node)), int(uses.is_stored(node))
            opening = f"(*({node.written_type} *)atlaslab_touch({reads}, {writes}, &("
            edits += [Edit(node.start, node.start, opening), Edit(node.stop, node.stop, ")))")]
    return edited(source, 0, len(source), edits)


def _is_access(node: Node) -> bool:
    through_pointer = node.kind == "UnaryOperator" and node.opcode == "*"
    is_place = through_pointer or node.kind == "ArraySubscriptExpr"
    return (
        is_place and "(" not in node.written_type and (uses.is_loaded(node) or uses.is_stored(node))
    )


@functools.cache
def _memory() -> str:
    return Path(__file__).with_name("memory.c").read_text(encoding="utf-8")
