"""NumPy's functions that are a few compiled operations put together, so that they fuse."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from atlaslab.arrays.kinds import UnsupportedError, is_integer, is_numeric
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import elementwise, indexing, numpy_calls, reductions
from atlaslab.arrays.reading.elementwise import apply, as_python, operate, promoted
from atlaslab.arrays.reading.indexing import NONE, Slice, dim, with_new_axis
from atlaslab.arrays.reading.numpy_calls import LAST, ONE, arange, concatenate, need_array
from atlaslab.arrays.reading.reader import Reader, tuple_of
from atlaslab.arrays.reading.reductions import ZERO

RTOL, ATOL = const(1e-5), const(1e-8)


def hstack(r: Reader, tup: Node) -> Node:
    given = numpy_calls.arrays_in(r, tup)
    return concatenate(r, tuple_of(given), ZERO if given[0].kind.ndim == 1 else ONE)


def stacked(axis: int, r: Reader, tup: Node) -> Node:
    """vstack and column_stack"""
    given = numpy_calls.arrays_in(r, tup)
    matrices = [with_new_axis(each, axis) if each.kind.ndim == 1 else each for each in given]
    return concatenate(r, tuple_of(matrices), const(axis))


def append(r: Reader, arr: Node, values: Node) -> Node:
    values = tuple_of([values]) if is_numeric(values.kind) and not values.is_array else values
    return concatenate(r, tuple_of([need_array(arr, 1), values]))


def diag(r: Reader, v: Node) -> Node:
    v = r.let(need_array(v, 1))
    on_diagonal = operate("equal", with_new_axis(arange(r, dim(v, 0)), 1), arange(r, dim(v, 0)))
    return elementwise.where(on_diagonal, v, const(v.kind.dtype.type(0)))


def triangle(relation: str, r: Reader, m: Node, k: Node = ZERO) -> Node:
    if not is_integer(k.kind):
        raise UnsupportedError("a diagonal's number is not whole")
    m = r.let(need_array(m, 2))
    rows = operate("add", with_new_axis(arange(r, dim(m, 0)), 1), as_python(k, int))
    inside = operate(relation, arange(r, dim(m, 1)), rows)
    return elementwise.where(inside, m, const(m.kind.dtype.type(0)))


def isclose(r: Reader, a: Node, b: Node, rtol: Node = RTOL, atol: Node = ATOL) -> Node:
    if any(promoted(each).kind != "f" for each in (a, b)) or not (a.is_array or b.is_array):
        raise UnsupportedError("np.isclose is compiled for arrays of floats")
    a, b = r.let(a), r.let(b)
    bound = operate("add", atol, operate("multiply", rtol, operate("absolute", b)))
    near = operate("less_equal", apply("absolute", operate("subtract", a, b)), bound)
    near = operate("bitwise_and", near, apply("isfinite", b))
    return operate("bitwise_or", near, operate("equal", a, b))


def allclose(r: Reader, a: Node, b: Node, rtol: Node = RTOL, atol: Node = ATOL) -> Node:
    return as_python(reductions.extreme("all", r, isclose(r, a, b, rtol, atol)), bool)


def flip(r: Reader, m: Node, axis: Node = NONE) -> Node:
    axes = reductions.axes_of(r, m, axis)
    return indexing.view(m, [Slice(step=LAST if a in axes else NONE) for a in range(m.kind.ndim)])


def swapaxes(r: Reader, a: Node, axis1: Node, axis2: Node) -> Node:
    first, second = (numpy_calls.one_axis(r, a, each) for each in (axis1, axis2))
    order = list(range(a.kind.ndim))
    order[first], order[second] = second, first
    return indexing.transposed(a, tuple(order))


def nansum(r: Reader, a: Node, axis: Node = NONE) -> Node:
    a = r.let(need_array(a))
    known = elementwise.where(apply("isnan", a), const(a.kind.dtype.type(0)), a)
    return reductions.total("sum", r, known, axis)


FUNCTIONS: dict[Any, Callable[..., Node]] = {
    np.vstack: partial(stacked, 0),
    np.column_stack: partial(stacked, 1),
    np.triu: partial(triangle, "greater_equal"),
    np.tril: partial(triangle, "less_equal"),
    **{
        getattr(np, each.__name__): each
        for each in (hstack, append, diag, isclose, allclose, flip, swapaxes, nansum)
    },
}
