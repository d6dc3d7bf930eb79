"""Masked updates and sums, rewritten to go through every element, which vectorises."""

from dataclasses import replace

from atlaslab.arrays.native.vector_math import FUNCTIONS
from atlaslab.arrays.nodes import Loop, Node, Statement, const, nodes, signature
from atlaslab.arrays.passes import costs
from atlaslab.arrays.reading import elementwise


def unmask(statement: Statement) -> None:
    """`x[m] = f(x[m], y[m])` becomes `x[:] = np.where(m, f(x, y), x)`."""
    statement.args = tuple(_sums_unmasked(arg) for arg in statement.args)
    if statement.op != "store" or statement.name or not _is_masked(target := statement.args[0]):
        return
    base, mask = target.args
    target = _checked(base, mask)
    value = _everywhere(statement.args[1], target)
    if value is not None and base.op == "var":
        if not value.is_array:
            value = elementwise.element(value, base.kind.dtype)
        elif value.kind.dtype != base.kind.dtype:
            value = elementwise.cast(value, base.kind.dtype)
        statement.args = (target, elementwise.where(mask, value, target))


def _sums_unmasked(node: Node) -> Node:
    """`x[m].sum()` becomes `np.where(m, x, 0).sum()`."""
    if not any(each.op == "gather" for each in nodes([node])) or node.op == "once":
        return node
    if node.op == "reduce" and node.data[0] == "sum" and not node.is_array:
        picked = node.args[0]
        if _is_masked(picked) and picked.args[0].op == "var":
            base, mask = picked.args
            zeroed = elementwise.where(mask, _checked(base, mask), const(base.kind.dtype.type(0)))
            return node.but(args=(zeroed,), data=("sum", tuple(range(base.kind.ndim)), False))
    args = tuple(map(_sums_unmasked, node.args))
    return (
        node if all(a is b for a, b in zip(args, node.args, strict=True)) else node.but(args=args)
    )


def _is_masked(node: Node) -> bool:
    if node.op != "gather":
        return False
    base, mask = node.args[:2]
    fixed = zip(base.kind.dims, mask.kind.dims, strict=False)
    alike = all(None in pair or pair[0] == pair[1] for pair in fixed)
    return bool(mask.kind.dtype == bool and mask.kind.ndim == base.kind.ndim and alike)


def _checked(array: Node, mask: Node) -> Node:
    """The array in the mask's shape. NumPy lets an empty mask pick nothing from any length."""
    is_alike = array.kind.dims == mask.kind.dims and not any(array.kind.dims)
    kind = replace(array.kind, dims=mask.kind.dims, packed=array.kind.packed and is_alike)
    return Node("mask", kind, (array, mask))


def _everywhere(value: Node, target: Node) -> Node | None:
    """The value at every element, if it is made cheaply of arrays that the same mask picks from."""
    base, mask = target.args
    if not value.is_array:
        return value
    if _is_masked(value) and signature(value.args[1]) == signature(mask):
        source = value.args[0]
        alike = source.kind.dims == base.kind.dims and base.op == "var"
        if alike and (source.op, source.data) == (base.op, base.data):
            return target
        return _checked(source, mask) if alike else None
    loop: Loop = value.data
    if value.op != "map" or loop.name in FUNCTIONS.keys() - {"power"}:
        return None
    if loop.name == "power" and costs.is_slow(value):
        return None
    args = [_everywhere(arg, target) for arg in value.args]
    kept = tuple(arg for arg in args if arg is not None)
    if len(kept) < len(args):
        return None
    return value.but(kind=elementwise.array_result(value.kind.dtype, kept), args=kept)
