"""A program's blocks, as far as path numbering needs to know them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Protocol, Self

ENTRY = -1  # the source of a function's first block


class Exit(IntEnum):
    """How a block ends."""

    FLOW = 0  # in a branch, so the path goes on
    CALL = 1
    SETJMP = 2  # in a call that may return twice
    TAIL = 3  # in a call whose result the function returns
    RETURN = 4
    UNWIND = 5  # by passing an exception on


class Vertex(Protocol):
    """A block. The blocks of a function stand together, in reverse postorder."""

    @property
    def exit(self) -> Exit: ...
    @property
    def successors(self) -> Sequence[int]: ...
    @property
    def splittable(self) -> bool:
        """Whether a new block can go on each edge that leaves this one."""

    def trips(self, header: Self, most: int) -> int:
        """The constant trip count of the loop that this block closes, or 0."""
