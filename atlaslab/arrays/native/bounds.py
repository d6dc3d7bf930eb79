"""Bounds checks that an innermost loop makes before it starts, so that it can be vectorised.

An index that is linear in the counter is in range throughout if it is at both ends.
"""

from llvmlite import ir

from atlaslab.arrays.kinds import INTP, Scalar
from atlaslab.arrays.native import numbers
from atlaslab.arrays.native.emitter import Value
from atlaslab.arrays.native.expressions import Expressions
from atlaslab.arrays.nodes import (
    LOOPS,
    Node,
    Statement,
    names_assigned,
    nodes,
    nodes_in,
    statements,
)

_WIDE = ir.IntType(128)
_OPERATIONS = {"add": "add", "subtract": "sub", "multiply": "mul"}
_LONGEST_INDEX = 16


def linear_indices(loop: Statement) -> list[tuple[Node, int, Node]]:
    """Subscripts, each with an axis and the index on it."""
    body = loop.blocks[0]
    assigned = set(names_assigned(body))
    has_loops = any(each.op in LOOPS for each in statements(body))
    if has_loops or loop.name in assigned or any(_makes_array(node) for node in nodes_in(body)):
        return []
    found = []
    for node in dict.fromkeys(nodes_in(body)):
        if node.op == "view" and not node.is_array and _is_steady(node.args[0], assigned):
            for axis, index in enumerate(node.args[1:]):
                short = sum(1 for _ in nodes([index])) <= _LONGEST_INDEX
                negative = index.op == "const" and index.data < 0
                if short and not negative and _degree(index, loop.name, assigned) <= 1:
                    found.append((node, axis, index))
    return found


def _makes_array(node: Node) -> bool:
    return node.is_array and node.op not in ("var", "input", "view")


def _is_steady(node: Node, assigned: set[str]) -> bool:
    return node.op in ("input", "const") or (node.op == "var" and node.data not in assigned)


def _degree(node: Node, counter: str, assigned: set[str]) -> int:
    """In the counter; 2 for anything but a linear index."""
    if not (isinstance(node.kind, Scalar) and node.kind.dtype.kind == "i"):
        return 2
    if _is_steady(node.args[0] if node.op == "dim" else node, assigned):
        return int(node.op == "var" and node.data == counter)
    is_exact = node.kind.dtype == INTP and not node.kind.mixed
    if node.op != "map" or node.data.name not in _OPERATIONS or not is_exact:
        return 2
    degrees = [_degree(arg, counter, assigned) for arg in node.args]
    if node.data.name == "multiply" and any(arg.op == "map" for arg in node.args):
        # One product of two numbers cannot overflow 128 bits.
        inner = [each for each in nodes(node.args) if each.op == "map"]
        degrees.append(2 * any(each.data.name == "multiply" for each in inner))
    return sum(degrees) if node.data.name == "multiply" else max(degrees)


def in_range(
    x: Expressions, found: list[tuple[Node, int, Node]], counter: str, ends: list[Value]
) -> Value:
    b = x.e.b

    def exactly(node: Node, end: Value) -> Value:
        if node.op == "map":
            return getattr(b, _OPERATIONS[node.data.name])(*(exactly(a, end) for a in node.args))
        is_counter = node.op == "var" and node.data == counter
        return b.sext(end if is_counter else numbers.whole(x.e, x.value(node), node), _WIDE)

    tests = [
        b.icmp_unsigned("<", exactly(index, end), b.zext(x.value(node.args[0]).shape[axis], _WIDE))
        for node, axis, index in found
        for end in ends
    ]
    return x.e.all(tests)


def trust(found: list[tuple[Node, int, Node]]) -> dict[Node, list[int]]:
    trusted: dict[Node, list[int]] = {}
    for node, axis, index in found:
        trusted.setdefault(node, []).append(axis)
        trusted |= {each: [] for each in nodes([index]) if each.op == "map"}
    return trusted
