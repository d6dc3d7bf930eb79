"""The typed form of a run of statements, which the optimisations rewrite.

Expressions have no effects, so they may be moved and shared. What `args` and `data` hold:

    const, var, input     data: the value, the name, the Input
    map                   element by element; data: a Loop
    maybe                 a variable that may have no value
    convert, choose       a number kept another way; `b if a else c`
    pick, sized           the index, then the choices; an array that is unpacked into data names
    reduce                data: (name, axes, keepdims)
    view                  base, then indices and slice bounds; data: a letter for each index
    gather                base, then index arrays or one mask; data: their first axis
    transpose, roll       data: the order of the axes; the axis
    reshape, fill         an array or an element, then the lengths
    arange, pack, join    start, step and length; numbers; arrays, with the axis as data
    dim, item, tuple      data: the axis; the place
    matmul                data: whether its elements are computed on demand
    nonzero, cumsum       of one array
    listed, part, steps   np.array of a list; .real or .imag; the length of a range
    mask                  an array, checked against the mask that follows, or empty as that is
    call                  a call to Python: function, arguments; data: a Call
    container             of a list, set or dict; data: the operation
    invoke                a call to a routine; data: its name
    draw                  a random number: the stream, then the bounds; data: the routine
    present, absent       the value of an Optional; whether it is None
    once                  computed when first needed in a loop; data: its name
    entries, sparse_*     see passes/sparse.py

Statements are assign, store, if, for, loop, block, the jumps, and def, which is a routine.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from atlaslab.arrays.kinds import Array, Kind, Static, is_number, scalar

JUMPS = ("break", "continue", "leave", "exit")
LOOPS = ("for", "loop")
# How a compiled run of statements ends.
DONE, RETURN, BREAK, CONTINUE = range(4)


class Loop(NamedTuple):
    """An operation on elements: a ufunc's name, and the dtypes that it takes."""

    name: str
    dtypes: tuple[np.dtype, ...]
    python: bool = False  # It raises errors where Python's numbers do.
    tags: tuple[tuple[tuple[int, ...], int], ...] = ()  # The result's tag, by the operands'.


class Call(NamedTuple):
    """`label` is how it is written: `np.sort`, `.multiply` or `@`."""

    label: str
    keywords: tuple[str, ...] = ()
    aliases: bool = False
    effect: bool = False


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    kind: Kind
    args: tuple["Node", ...] = ()
    data: Any = None

    def but(self, **changes: Any) -> "Node":
        return replace(self, **changes)

    @property
    def is_array(self) -> bool:
        return isinstance(self.kind, Array)


@dataclass(eq=False)
class Statement:
    op: str
    place: int
    args: tuple[Node, ...] = ()
    name: Any = None
    blocks: list[list["Statement"]] = field(default_factory=list)
    resets: tuple[str, ...] = ()  # A loop's `once` values.
    deferred: int = 0  # If not 0, the value is not stored, and its last use is so far ahead.
    holds: tuple[str, ...] = ()  # The variables that it reads through deferred values.
    receives: bool = False  # It gives a variable the value that it came in with.
    converts: bool = False  # It only changes how a variable is kept, where paths meet.
    reuses: bool = False  # Its arrays go into the buffers of the iteration before.
    frees: tuple[str, ...] = ()  # The variables that nothing reads after it.


def const(value: Any) -> Node:
    if not is_number(value):
        return Node("const", Static(value))
    return Node("const", replace(scalar(type(value)), value=value), data=value)


def nodes(roots: Iterable[Node]) -> Iterator[Node]:
    """Every node under `roots`, parents first, once for each use."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        yield node
        pending += node.args[::-1]


def statements(block: Iterable[Statement]) -> Iterator[Statement]:
    pending = list(block)[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for inner in statement.blocks[::-1]:
            pending += inner[::-1]


def nodes_in(block: Iterable[Statement]) -> Iterator[Node]:
    return nodes(arg for statement in statements(block) for arg in statement.args)


def names_read(roots: Iterable[Node]) -> set[str]:
    return {node.data for node in nodes(roots) if node.op in ("var", "maybe")}


def names_assigned(block: Iterable[Statement]) -> list[str]:
    return [each.name for each in statements(block) if each.op in ("assign", "for")]


def bindings(body: list[Statement]) -> Iterator[tuple[str, Node]]:
    """Each value that a variable gets. A routine's name stands for its result."""
    routines = {each.name: each for each in body if each.op == "def"}
    yield from ((each.name, each.args[0]) for each in statements(body) if each.op == "assign")
    for node in nodes_in(body if routines else ()):
        if node.op == "invoke":
            yield from zip((arg.data for arg in routines[node.data].args), node.args, strict=True)
    for name, routine in routines.items():
        exits = (each for each in statements([routine]) if each.op == "exit")
        yield from ((name, value) for each in exits for value in each.args)


def has_effect(node: Node) -> bool:
    if node.op == "container":
        return node.data not in ("len", "get", "contains", "find", "entry", "unchanged")
    return node.op in ("draw", "invoke") or (node.op == "call" and node.data.effect)


def is_observable(node: Node) -> bool:
    """Whether it has an effect outside the compiled code, other than to raise an error."""
    if node.op != "call" or not has_effect(node):
        return node.op == "draw"
    function = node.args[0].kind.value
    return node.data.label not in ("raise", ".format") and not isinstance(function, type)


def signature(node: Node) -> tuple[Any, ...]:
    """Equal for expressions that are written alike."""
    return tuple((each.op, each.kind, len(each.args), repr(each.data)) for each in nodes([node]))


def copied(block: list[Statement]) -> list[Statement]:
    return [replace(each, blocks=[copied(inner) for inner in each.blocks]) for each in block]
