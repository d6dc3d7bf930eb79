"""Rough costs of expressions, for choosing between storing a value and computing it again."""

from collections.abc import Iterator

from atlaslab.arrays.native.vector_math import FUNCTIONS
from atlaslab.arrays.nodes import Node

# These are computed an element at a time, where the element is needed.
LAZY = ("map", "fill", "arange", "roll", "gather")
_SLOW = {*FUNCTIONS, "divide", "floor_divide", "remainder", "sqrt"}


def is_lazy(node: Node) -> bool:
    is_empty = node.op == "fill" and node.args[0].op == "const" and node.args[0].data is None
    return node.is_array and node.op in LAZY and not is_empty


def is_slow(node: Node) -> bool:
    """Whether an element takes much longer to compute than to load."""
    if node.op != "map":
        return node.op == "gather"
    if node.data.name == "power":
        return node.args[1].op != "const" or node.args[1].data not in (1, 2, 3)
    return node.data.name in _SLOW or node.data.dtypes[0].kind == "c"


def is_stretched(operand: Node, result: Node) -> bool:
    """Whether broadcasting repeats the operand's elements."""
    dims = (1,) * (result.kind.ndim - operand.kind.ndim) + operand.kind.dims
    return any(ours == 1 != theirs for ours, theirs in zip(dims, result.kind.dims, strict=True))


def is_streamed(operand: Node, result: Node) -> bool:
    """Whether a product reads each of the operand's elements just once."""
    return result.op == "matmul" and operand.kind.ndim > result.kind.ndim


def per_element(value: Node) -> Iterator[Node]:
    """The operations done for each element of `value`, and the full-size arrays that they load."""
    pending = [value]
    while pending:
        yield (node := pending.pop())
        if node.op in ("map", "roll"):
            pending += [arg for arg in node.args if arg.is_array and not is_stretched(arg, node)]


def loads(value: Node) -> int:
    stored = [node for node in per_element(value) if not is_lazy(node)]
    return len({node.data if node.op == "var" else node for node in stored})


def operations(value: Node) -> int:
    return sum(node.op == "map" for node in per_element(value))
