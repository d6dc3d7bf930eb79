"""What holds of whole numbers on every path, so that compiled code need not check it.

A number is *tame* if it is below 2**62, as lengths and the Python integers among the inputs are,
or comes from such a one by *steps* of at most 256. To leave 64 bits it would have to take 2**54
of them, which is years of Python's time. So a counter needs no check for overflow.
"""

from collections import Counter

import numpy as np

from atlaslab.arrays.kinds import INT, Scalar
from atlaslab.arrays.nodes import (
    Node,
    Statement,
    bindings,
    names_assigned,
    nodes,
    nodes_in,
    statements,
)

_LONGEST_STEP = 256


def safe_arithmetic(body: list[Statement]) -> set[Node]:
    """The operations on integers that cannot overflow."""
    given = [(name, value) for name, value in bindings(body) if _is_whole(value)]
    given += [(s.name, end) for s in statements(body) if s.op == "for" for end in s.args[:2]]
    wild: set[str] = set()
    while more := {name for name, value in given if not _is_tame(value, wild)} - wild:
        wild |= more
    return {node for node in nodes_in(body) if node.op == "map" and _is_safe(node, wild)}


def _is_whole(value: Node) -> bool:
    kind = getattr(value.kind, "kind", value.kind)  # It may be None as well.
    return isinstance(kind, Scalar) and kind.dtype.kind in "biu"


def _is_safe(node: Node, wild: set[str]) -> bool:
    if node.data.name in ("negative", "absolute", "floor_divide"):
        return _is_tame(node.args[0], wild)
    return node.data.name in ("add", "subtract") and _is_tame(node, wild)


def _is_step(node: Node) -> bool:
    if not _is_whole(node):
        return False
    if node.op == "map" and node.data.name in ("remainder", "bitwise_and"):
        return node.args[1].op == "const" and 0 <= node.args[1].data <= _LONGEST_STEP
    if node.op == "choose":
        return all(map(_is_step, node.args[1:]))
    return node.kind.dtype.itemsize == 1 or (node.op == "const" and abs(node.data) <= _LONGEST_STEP)


def _is_tame(value: Node, wild: set[str]) -> bool:
    pending = [value]
    while pending:
        node = pending.pop()
        if not _is_whole(node) or (sources := _sources(node, wild)) is None:
            return False
        pending += sources
    return True


def _sources(node: Node, wild: set[str]) -> tuple[Node, ...] | None:
    """It is tame if these are, and never if there is None."""
    args, kind = node.args, getattr(node.kind, "kind", node.kind)
    if kind.dtype.itemsize < 8 or node.op == "dim" or _is_step(node.but(kind=kind)):
        return ()
    match node.op, node.data.name if node.op == "map" else node.data:
        case ("container", "len"):
            return ()
        case ("const" | "input", _) if kind.tags == INT.tags:
            return ()
        case ("var" | "maybe", name) if name not in wild:
            return ()
        case ("choose", _):
            return args[1:]
        case ("map", _) if any(arg.kind.dtype == np.uint64 for arg in (node, *args)):
            return None
        case ("map", "floor_divide") if args[1].op == "const" and args[1].data >= 2:
            return ()
        case ("map", "remainder"):
            return args[1:]
        case ("map", "add" | "subtract") if any(map(_is_step, args)):
            return args
        case ("convert" | "present", _):
            return args
        case ("map", "cast" | "negative" | "absolute" | "floor_divide" | "right_shift"):
            return args[:1]
    return None


def is_scan(loop: Statement) -> bool:
    """Whether a `while` walks along an array, so that it soon ends, if only by an IndexError."""
    body = loop.blocks[0]
    if any(each.op == "continue" for each in statements(body)):
        return False
    assigned = Counter(names_assigned(body))
    walking = {each.name for each in body if assigned[each.name] == 1 and _is_advance(each)}
    for each in body:
        always = list(nodes(each.args))
        if any(node.op in ("choose", "once") for node in always):
            continue
        views = (node for node in always if node.op == "view" and not node.is_array)
        if any(i.op == "var" and i.data in walking for view in views for i in view.args[1:]):
            return True
    return False


def _is_advance(statement: Statement) -> bool:
    match statement:
        case Statement("assign", _, (Node("map", kind, (Node("var") as old, step), loop),)):
            is_sum = loop.name in ("add", "subtract") and kind.dtype == INT.dtype
            return is_sum and old.data == statement.name and step.op == "const" and step.data != 0
    return False
