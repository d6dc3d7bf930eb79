"""What holds of whole numbers on every path, so that compiled code need not check it.

A number is *tame* if it is below 2**62, as lengths and the Python integers among the inputs are,
or comes from such a one by *steps* of at most 256. To leave 64 bits it would have to take 2**54
of them, which is years of Python's time. So a counter needs no check for overflow.
"""

from collections import Counter

import numpy as np

from atlaslab.arrays.kinds import INT, Kind, Optional, Scalar
from atlaslab.arrays.nodes import (
    Loop,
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


def _number(value: Node) -> Kind:
    return value.kind.kind if isinstance(value.kind, Optional) else value.kind


def _is_whole(value: Node) -> bool:
    kind = _number(value)
    return isinstance(kind, Scalar) and kind.dtype.kind in "biu"


def _is_safe(node: Node, wild: set[str]) -> bool:
    if node.data.name in ("negative", "absolute", "floor_divide"):
        return _is_tame(node.args[0], wild)
    return node.data.name in ("add", "subtract") and _is_tame(node, wild)


def _is_step(node: Node) -> bool:
    if not _is_whole(node) or isinstance(node.kind, Optional):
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
    args, kind = node.args, _number(node)
    if kind.dtype.itemsize < 8 or node.op == "dim" or _is_step(node):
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


def _always_updated(loop: Statement, *operations: str) -> dict[str, int]:
    """The integers that each iteration updates once, by a constant, and by how much: 0 if not."""
    body, found = loop.blocks[0], {}
    assigned = Counter(names_assigned(body))
    for each in () if any(each.op == "continue" for each in statements(body)) else body:
        match each:
            case Statement("assign", _, (Node("map", kind, (Node("var") as old, by), how),), name):
                is_plain = kind.dtype == INT.dtype and how.name in operations and by.op == "const"
                if is_plain and old.data == name and assigned[name] == 1:
                    found[name] = by.data - (how.name == "floor_divide")
    return found


def shrinking(loop: Statement) -> Node | None:
    """The variable of `while n: n //= 10` and its like, which soon end if it is not negative."""
    match loop.blocks[0]:
        case [Statement("if", _, (Node("map", _, (test,), Loop("logical_not")),), _, sides), *_]:
            if test.op != "map" or [each.op for each in sides[0]] != ["break"]:
                return None
            variable, *others = test.args
            ends = test.data.name in ("cast", "not_equal", "greater")
            ends = ends and all(each.op == "const" and each.data == 0 for each in others)
            halved = _always_updated(loop, "right_shift", "floor_divide")
            if ends and variable.op == "var" and halved.get(variable.data, 0) > 0:
                return variable if variable.kind.dtype == INT.dtype else None
    return None


def is_scan(loop: Statement) -> bool:
    """Whether a `while` walks along an array, so that it soon ends, if only by an IndexError."""
    body = loop.blocks[0]
    walking = {name for name, step in _always_updated(loop, "add", "subtract").items() if step}
    for each in body:
        always = list(nodes(each.args))
        if any(node.op in ("choose", "once") for node in always):
            continue
        views = (node for node in always if node.op == "view" and not node.is_array)
        if any(i.op == "var" and i.data in walking for view in views for i in view.args[1:]):
            return True
    return False
