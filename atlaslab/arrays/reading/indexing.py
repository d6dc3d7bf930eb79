"""Subscripts: views, elements, index arrays and masks, read or written."""

import ast
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from atlaslab.arrays.kinds import (
    CLASSES,
    INT,
    INTP,
    Array,
    Container,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    fresh,
    is_integer,
    is_numeric,
    last_axis,
    scalar,
)
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import elementwise
from atlaslab.arrays.reading.reader import Reader, items, tuple_of

NONE = const(None)


class Slice(NamedTuple):
    start: Node = NONE
    stop: Node = NONE
    step: Node = NONE


def read_index(r: Reader, base: Any, tree: Any) -> tuple[Node, list[Any]]:
    """The value of `base`, and the nodes and Slices between its brackets."""
    trees = tree.elts if isinstance(tree, ast.Tuple) else [tree]
    parts = [
        part or ast.Constant(None)
        for each in trees
        for part in ((each.lower, each.upper, each.step) if type(each) is ast.Slice else [each])
    ]
    values = iter(
        r.in_order([partial(r.expression, base), *(partial(r.literal, p) for p in parts)])
    )
    owner = next(values)
    index: list[Any] = [
        Slice(next(values), next(values), next(values)) if type(each) is ast.Slice else next(values)
        for each in trees
    ]
    if isinstance(tree, ast.Tuple) and not owner.is_array:
        if isinstance(owner.kind, Container) and all(isinstance(each, Node) for each in index):
            return owner, [tuple_of(index)]
        raise UnsupportedError("only arrays are compiled with several indices")
    if owner.is_array and not isinstance(tree, ast.Tuple) and not isinstance(index[0], Slice):
        kind = index[0].kind
        if isinstance(kind, Tuple) and not kind.listed:
            index = items(r.let(index[0]))
    return owner, index


def dim(array: Node, axis: int) -> Node:
    if array.op == "var" and array.kind.dims[axis] is not None:
        return const(array.kind.dims[axis])
    return Node("dim", INT, (array,), axis % array.kind.ndim)


def subscript(r: Reader, base: Node, index: list[Any]) -> Node:
    index = [_as_index(each) for each in index]
    arrays = [at for at, each in enumerate(index) if isinstance(each, Node) and each.is_array]
    if not arrays:
        return view(base, index)
    advanced = [at for at, e in enumerate(index) if isinstance(e, Node) and is_numeric(e.kind)]
    if advanced != list(range(advanced[0], advanced[-1] + 1)):
        raise UnsupportedError("index arrays with a slice between them are not compiled")
    chosen = [index[at] for at in advanced]
    is_mask = any(each.kind.dtype == bool for each in chosen)
    if is_mask and len(chosen) > 1:
        raise UnsupportedError("a mask beside other indices is not compiled")
    axes = chosen[0].kind.ndim if is_mask else len(chosen)
    before, after = index[: advanced[0]], index[advanced[-1] + 1 :]
    spread = _spread(base, [*before, *[Slice()] * axes, *after])
    first = len(before)
    if any(_is(each, ...) for each in before):
        first = len(spread) - axes - len(after)
    base = view(base, spread)
    picked = (None,) if is_mask else elementwise.broadcast_dims(chosen)
    dims = base.kind.dims[:first] + picked + base.kind.dims[first + axes :]
    return Node("gather", fresh(base.kind.dtype, dims), (base, *chosen), first)


def _is(entry: Any, value: Any) -> bool:
    return isinstance(entry, Node) and entry.kind == Static(value)


def _as_index(entry: Any) -> Any:
    if isinstance(entry, Slice):
        if not all(_is(part, None) or _is_index(part) for part in entry):
            raise UnsupportedError("a slice's bound is not a whole number")
        return entry
    if isinstance(entry.kind, Container) or (type(entry.kind) is Tuple and entry.kind.items):
        entry = packed(entry)
    usable = entry.is_array and entry.kind.dtype.kind in "biu" and entry.kind.dtype != np.uint64
    if not (usable or _is_index(entry) or _is(entry, None) or _is(entry, ...)):
        raise UnsupportedError("an index is not a whole number, a slice or an array of them")
    return entry


def _is_index(node: Node) -> bool:
    return is_integer(node.kind) and node.kind.dtype.kind in "iu"


def _spread(base: Node, index: list[Any]) -> list[Any]:
    """The index with an entry for every axis, and no ellipsis."""
    dots = [at for at, each in enumerate(index) if _is(each, ...)]
    missing = base.kind.ndim - sum(not (_is(each, None) or _is(each, ...)) for each in index)
    if missing < 0 or len(dots) > 1:
        raise UnsupportedError("there are too many indices")
    at = dots[0] if dots else len(index)
    return [*index[:at], *[Slice()] * missing, *index[at + 1 :]]


def view(base: Node, index: list[Any]) -> Node:
    """The letters are i for an index, s for a slice, : for a whole axis and n for a new one."""
    kind, letters, args = base.kind, "", [base]
    dims: list[int | None] = []
    unit, axis, tight, opened = None, 0, kind.row_major, False
    for entry in _spread(base, index):
        if _is(entry, None):
            letters += "n"
            dims.append(1)
            continue
        if isinstance(entry, Node):
            letters += "i"
            args.append(entry)
            tight = tight and (not opened or kind.dims[axis] == 1)
        else:
            whole = all(_is(part, None) for part in entry)
            steady = entry.step.op == "const" and entry.step.kind.value in (None, 1)
            letters += ":" if whole else "s"
            args += () if whole else entry
            unit = len(dims) if axis == kind.unit and steady else unit
            dims.append(_sliced(kind.dims[axis], entry))
            tight, opened = tight and steady and (whole or not opened), True
        axis += 1
    if not dims:
        if any(_is(entry, ...) for entry in index):
            raise UnsupportedError("arrays without axes are not compiled")
        return Node("view", scalar(kind.dtype), tuple(args), letters)
    if set(letters) == {":"}:
        return base
    unit = last_axis(tuple(dims)) if tight else unit
    made = replace(kind, dims=tuple(dims), unit=unit, packed=tight)
    return Node("view", made, tuple(args), letters)


def _sliced(length: int | None, entry: Slice) -> int | None:
    if length is None or any(part.op != "const" for part in entry) or entry.step.data == 0:
        return None
    return len(range(length)[slice(*(part.kind.value for part in entry))]) or None


def with_new_axis(array: Node, axis: int) -> Node:
    return view(array, [*[Slice()] * axis, NONE])


def transposed(array: Node, order: tuple[int, ...] | None = None) -> Node:
    kind, backwards = array.kind, tuple(range(array.kind.ndim))[::-1]
    order = backwards if order is None else order
    if sorted(order) != sorted(backwards):
        raise UnsupportedError("the axes do not match the array")
    if kind.ndim == 1:
        return array
    unit = None if kind.unit is None else order.index(kind.unit)
    thin = sum(length != 1 for length in kind.dims) < 2
    tight = kind.packed and order == backwards and (kind.fortran or unit == 0 or thin)
    made = replace(kind, dims=tuple(kind.dims[axis] for axis in order), unit=unit, packed=tight)
    return Node("transpose", made, (array,), order)


def packed(value: Node, dtype: np.dtype | None = None) -> Node:
    """np.array of a list or tuple."""
    if isinstance(value.kind, Container):
        item = value.kind.item
        if value.kind.cls is not list or not isinstance(item, Scalar):
            raise UnsupportedError("only lists of numbers are compiled into arrays")
        if any(np.dtype(CLASSES[tag]) != item.dtype for tag in item.tags):
            raise UnsupportedError("an array's dtype depends on the path taken")
        # Of an empty list, NumPy makes floats.
        strict = dtype is None and item.dtype != np.float64
        made = Node("listed", fresh(item.dtype, (None,)), (value,), strict)
        return made if dtype is None or dtype == item.dtype else elementwise.cast(made, dtype)
    level, dims = [value], []
    while all(isinstance(each.kind, Tuple) for each in level):
        if len({len(each.kind.items) for each in level}) != 1 or not level[0].kind.items:
            raise UnsupportedError("the list is empty or ragged")
        dims.append(len(level[0].kind.items))
        level = [item for each in level for item in items(each)]
    if not all(isinstance(each.kind, Scalar) for each in level):
        raise UnsupportedError("only lists of numbers are compiled into arrays")
    if dtype is None:
        found = {
            np.result_type(*(CLASSES[pick(each.kind.tags)] for each in level))
            for pick in (min, max)
        }
        if len(found) > 1:
            raise UnsupportedError("an array's dtype depends on the path taken")
        dtype = found.pop()
    elements = tuple(elementwise.element(each, dtype) for each in level)
    return Node("pack", fresh(dtype, tuple(dims)), elements)


def store(r: Reader, target: Node, value: Node, name: str | None = None) -> None:
    """Write `value` into `target`, a subscript or an array. `name` is a ufunc for `ufunc.at`."""
    if isinstance(value.kind, Tuple):
        value = packed(value, target.kind.dtype)
    if not is_numeric(value.kind) or value.kind.ndim > target.kind.ndim:
        raise UnsupportedError("the value is not a number, or has more axes than its target")
    if value.kind.dtype.kind == "c" and target.kind.dtype.kind != "c":
        raise UnsupportedError("a cast drops an imaginary part")
    owner = target.args[0] if target.op in ("view", "gather") else target
    if owner.kind.readonly:
        raise UnsupportedError("the array is read-only")
    elementwise.broadcast_dims([target, value])
    if not value.is_array and value.kind.dtype != target.kind.dtype:
        wraps = target.op == "gather" and not value.kind.weak
        value = (elementwise.cast if wraps else elementwise.element)(value, target.kind.dtype)
    r.emit("store", target, value, name=name)


def update(r: Reader, target: Node, name: str, value: Node) -> None:
    """`target += value` and the like, where `target` is an array."""
    result = elementwise.operate(name, target, value)
    if not np.can_cast(result.kind.dtype, target.kind.dtype, "same_kind"):
        raise UnsupportedError(f"{result.kind.dtype} cannot be cast to {target.kind.dtype}")
    store(r, target, result)


def nonzero(mask: Node) -> Node:
    if not isinstance(mask.kind, Array):
        raise UnsupportedError("np.nonzero is compiled for arrays only")
    mask = mask if mask.kind.dtype == bool else elementwise.cast(mask, np.dtype(bool))
    return Node("nonzero", Tuple((fresh(INTP, (None,)),) * mask.kind.ndim), (mask,))
