"""What the nodes of a graph made from real code mean: `Node.semantics` and `Dfg.origin`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab.ir.types import Type

if TYPE_CHECKING:
    from atlaslab.cgra.extract.terms import Term
    from atlaslab.frames.mining import Frame
    from atlaslab.frames.straight import StraightLine
    from atlaslab.kernels.capture.loop import Loop
    from atlaslab.kernels.kernel import Kernel
    from atlaslab.trace.program import Program

#: The result that says which of a loop's exits was taken.
EXIT = "exit"
#: No user process has addresses from here up. The stack slots of inlined functions are given them.
SCRATCH = 0xFFFF_8000_0000_0000


class Operand(NamedTuple):
    """Where a node gets one operand.

    That is the result of `node` from `distance` iterations ago or, before there is one, an entry
    of `preloaded`. With no node it is `preloaded[0]`, always. The host works out preloaded terms
    from constants and live-ins, and writes them into the configuration.
    """

    type: Type
    node: int | None
    distance: int
    preloaded: tuple[Term, ...]


class Action(NamedTuple):
    """What a node does. A load's operands are its address and any predicates, a store's its
    address, value and predicates, and a liveout's its value and predicates.
    """

    type: Type
    operands: tuple[Operand, ...]
    detail: Any


@dataclass(frozen=True)
class Origin:
    #: What the host works out before the array starts, each term after its arguments.
    configuration: tuple[Term, ...]
    #: Results by (name, byte offset): the liveout node that latches each, or the host's own term.
    results: Mapping[tuple[str, int], Operand]
    program: Program


@dataclass(frozen=True)
class LoopOrigin(Origin):
    kernel: Kernel
    loop: Loop
    unroll: int
    #: What an iteration starts with, for checking an entry that is cut short.
    carried: Mapping[tuple[str, int], Operand]


@dataclass(frozen=True)
class FrameOrigin(Origin):
    frame: Frame
    line: StraightLine
