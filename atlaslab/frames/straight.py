"""A frame as straight-line code, which `straightening.py` makes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from atlaslab import ir
from atlaslab.frames.route import Visit
from atlaslab.ir.bodies import reach
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import Layout
from atlaslab.trace.layout import Piece

COPY = "llvm.memcpy.p0.p0.i64"
ATTRIBUTE_GROUP = re.compile(r" #\d+$")


class Step(NamedTuple):
    operation: Operation
    kind: str  # "compute", "load", "store", "copy" (memcpy, memmove or memset) or "guard"
    expected: bool | None  # what a guard's operand must be
    visit: int
    path: int
    block: int
    instruction: ir.Instruction  # that it comes from
    origin: str | None  # the name of its result in the program
    file: str
    line: int


class Live(NamedTuple):
    """A value that passes between the host and the frame."""

    value: Value  # as the steps know it
    name: str  # as the program does
    function: str
    activation: int
    visit: int  # where a live-in is first read, or a live-out last defined
    #: "value"; "stack", the address of a variable of a function that the frame calls; "site", the
    #: block of the call that the activation returns to; or "label", the address of a block.
    kind: str = "value"
    site: int = -1  # what the frame expects of a "site"


class Point(NamedTuple):
    """A place in a function: just before an instruction of an LLVM block."""

    function: str
    label: str
    index: int  # type: ignore[assignment]


class Activation(NamedTuple):
    """One call of a function, as the frame leaves it."""

    function: str
    #: Where the host has it: the frame's start, or a call that returns. None for a new call.
    found: Point | None
    #: Where the host takes it up: a call under way, or the frame's end. None if it returned.
    left: Point | None


@dataclass(frozen=True, eq=False, repr=False)
class StraightLine:
    steps: tuple[Step, ...]
    live_ins: tuple[Live, ...]
    live_outs: tuple[Live, ...]
    visits: tuple[Visit, ...]
    activations: tuple[Activation, ...]
    layout: Layout
    #: The attribute that a function needs for these instructions, after a space; or "".
    features: str

    @property
    def guards(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.kind == "guard")

    @property
    def globals(self) -> tuple[str, ...]:
        """The variables and functions whose addresses it uses."""
        values = [value for step in self.steps for value in step.operation.operands]
        values += [live.value for live in self.live_outs]
        within = reach(values, lambda v: v.expression.operands if v.expression else v.elements)
        return tuple(dict.fromkeys(value.text for value in within if value.kind == "global"))

    def __repr__(self) -> str:
        counts = len(self.steps), len(self.guards), len(self.live_ins), len(self.live_outs)
        return "<StraightLine of {} steps: {} guards, {} live-ins, {} live-outs>".format(*counts)


def point_of(pieces: Sequence[Piece], block: int, offset: int) -> Point:
    """The place of one of a block's instructions. A negative offset counts from its end."""
    piece = pieces[block]
    before = sum(len(pieces[block - 1 - earlier].instructions) for earlier in range(piece.part))
    return Point(piece.function.name, piece.block.label, before + offset % len(piece.instructions))
