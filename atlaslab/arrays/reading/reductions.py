"""Reductions and products. Means, variances and norms are spelled out in sums."""

import functools
from typing import Any

import numpy as np

from atlaslab.arrays.kinds import INTP, UnsupportedError, fresh
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import indexing
from atlaslab.arrays.reading.elementwise import apply, as_python, cast, operate, promoted
from atlaslab.arrays.reading.indexing import NONE
from atlaslab.arrays.reading.reader import Reader

FALSE, ZERO = const(False), const(0)


def axes_of(r: Reader, array: Node, axis: Node) -> tuple[int, ...]:
    if not array.is_array:
        raise UnsupportedError("the argument is not a NumPy array")
    given, ndim = r.constant(axis), array.kind.ndim
    axes = range(ndim) if given is None else given if isinstance(given, tuple) else [given]
    if not axes or not all(isinstance(a, int | np.integer) and -ndim <= a < ndim for a in axes):
        raise UnsupportedError("an axis is out of range")
    if len(found := sorted({int(each) % ndim for each in axes})) < len(axes):
        raise UnsupportedError("an axis is repeated")
    return tuple(found)


def dtype_of(r: Reader, dtype: Node, default: Any) -> np.dtype:
    given = r.constant(dtype)
    try:
        return np.dtype(default if given is None else given)
    except TypeError as error:
        raise UnsupportedError("the dtype is not understood") from error


def _reduced(name: str, array: Node, axes: tuple[int, ...], keep: bool, dtype: np.dtype) -> Node:
    if array.kind.dtype.kind == "c" and name != "sum":
        raise UnsupportedError(f"{name} is not compiled for complex numbers")
    dims = tuple(
        1 if axis in axes else length
        for axis, length in enumerate(array.kind.dims)
        if keep or axis not in axes
    )
    return Node("reduce", fresh(dtype, dims), (array,), (name, axes, keep))


def total(
    name: str, r: Reader, a: Node, axis: Node = NONE, dtype: Node = NONE, *, keepdims: Node = FALSE
) -> Node:
    """sum and prod"""
    axes = axes_of(r, a, axis)
    result = dtype_of(r, dtype, np.zeros(0, a.kind.dtype).sum().dtype)
    if result.kind == "b" or not np.can_cast(a.kind.dtype, result, "same_kind"):
        raise UnsupportedError(f"{name} is not compiled in {result}")
    return _reduced(name, a, axes, bool(r.constant(keepdims)), result)


def extreme(name: str, r: Reader, a: Node, axis: Node = NONE, *, keepdims: Node = FALSE) -> Node:
    """max, min, any and all"""
    axes = axes_of(r, a, axis)
    dtype = np.dtype(bool) if name in ("any", "all") else a.kind.dtype
    return _reduced(name, a, axes, bool(r.constant(keepdims)), dtype)


def place(name: str, r: Reader, a: Node, axis: Node = NONE, *, keepdims: Node = FALSE) -> Node:
    """argmax and argmin"""
    axes = axes_of(r, a, axis)
    if isinstance(r.constant(axis), tuple) or len(axes) > 1:
        raise UnsupportedError(f"{name} is compiled along one axis only")
    return _reduced(name, a, axes, bool(r.constant(keepdims)), INTP)


def count_nonzero(r: Reader, a: Node, axis: Node = NONE, *, keepdims: Node = FALSE) -> Node:
    if isinstance(np.count_nonzero([0]), int):  # As it was until NumPy 2.3.
        raise UnsupportedError("np.count_nonzero is NumPy's")
    return total("sum", r, cast(a, np.dtype(bool)), axis, keepdims=keepdims)


def _count(array: Node, axes: tuple[int, ...]) -> Node:
    lengths = (indexing.dim(array, axis) for axis in axes)
    return functools.reduce(functools.partial(operate, "multiply"), lengths)


def mean(
    r: Reader, a: Node, axis: Node = NONE, dtype: Node = NONE, *, keepdims: Node = FALSE
) -> Node:
    axes = axes_of(r, a, axis)
    result = dtype_of(r, dtype, a.kind.dtype if a.kind.dtype.kind in "fc" else float)
    if result.kind not in "fc":
        raise UnsupportedError("a mean is compiled in floats only")
    if a.op == "gather" and a.kind.ndim == 1 and a.args[1].kind.dtype == bool:
        # Counting the mask spares picking the elements out.
        mask = r.let(a.args[1])
        picked = total(
            "sum", r, a.but(args=(a.args[0], mask)), axis, const(result), keepdims=keepdims
        )
        return operate("divide", picked, as_python(total("sum", r, mask), int))
    a = r.let(a)
    return operate(
        "divide", total("sum", r, a, axis, const(result), keepdims=keepdims), _count(a, axes)
    )


def var(
    r: Reader, a: Node, axis: Node = NONE, *, ddof: Node = ZERO, keepdims: Node = FALSE
) -> Node:
    axes = axes_of(r, a, axis)
    if a.kind.dtype.kind == "c" or not getattr(ddof.kind, "weak", False):
        raise UnsupportedError("a variance is compiled for real numbers only")
    a = r.let(a)
    centre = mean(r, a, axis, keepdims=const(len(axes) < a.kind.ndim))
    squares = total(
        "sum", r, apply("square", operate("subtract", a, centre)), axis, keepdims=keepdims
    )
    free = _count(a, axes)
    if ddof.kind.value != 0:
        free = apply("maximum", operate("subtract", free, ddof), ZERO)
        free = cast(free, squares.kind.dtype)
    return operate("divide", squares, free)


def std(
    r: Reader, a: Node, axis: Node = NONE, *, ddof: Node = ZERO, keepdims: Node = FALSE
) -> Node:
    return apply("sqrt", var(r, a, axis, ddof=ddof, keepdims=keepdims))


def norm(r: Reader, x: Node, ord: Node = NONE, axis: Node = NONE, keepdims: Node = FALSE) -> Node:
    axes, order = axes_of(r, x, axis), r.constant(ord)
    x = x if x.kind.dtype.kind in "fc" else cast(x, np.dtype(float))
    whole = order is None and (r.constant(axis) is None or len(axes) <= 2)
    if whole or (order, len(axes)) in ((2, 1), ("fro", 2)):
        squares = apply("square", apply("absolute", x) if x.kind.dtype.kind == "c" else x)
        return apply("sqrt", total("sum", r, squares, axis, keepdims=keepdims))
    if (order, len(axes)) == (1, 1):
        return total("sum", r, apply("absolute", x), axis, keepdims=keepdims)
    if (order, len(axes)) == (np.inf, 1):
        x = apply("absolute", x)
        return _reduced("peak", x, axes, bool(r.constant(keepdims)), x.kind.dtype)
    raise UnsupportedError("this norm is NumPy's")


def cumsum(r: Reader, a: Node, axis: Node = NONE) -> Node:
    if len(axes_of(r, a, axis)) > 1 or a.kind.ndim > 1 or a.kind.dtype.kind == "c":
        raise UnsupportedError("cumsum is compiled for one axis of real numbers")
    return Node("cumsum", fresh(np.zeros(0, a.kind.dtype).sum().dtype, a.kind.dims), (a,))


def matmul(r: Reader, a: Node, b: Node) -> Node:
    if not (a.is_array and b.is_array and a.kind.ndim <= 2 and b.kind.ndim <= 2):
        raise UnsupportedError("products are compiled for vectors and matrices")
    if (dtype := promoted(a, b)).kind == "b":
        raise UnsupportedError("products of booleans are NumPy's")
    a, b = (each if each.kind.dtype == dtype else cast(each, dtype) for each in (a, b))
    return Node("matmul", fresh(dtype, a.kind.dims[:-1] + b.kind.dims[1:]), (a, b), False)
