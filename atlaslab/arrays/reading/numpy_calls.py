"""NumPy's functions and methods that are compiled. Each takes the arguments that NumPy's does.

One that raises UnsupportedError is left to NumPy, as is any call with further arguments.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from atlaslab.arrays.inputs import SHORT_AXIS
from atlaslab.arrays.kinds import (
    INT,
    INTP,
    Container,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    fresh,
    is_integer,
    is_numeric,
)
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import elementwise, indexing, reductions
from atlaslab.arrays.reading.elementwise import apply, cast, operate, promoted
from atlaslab.arrays.reading.indexing import NONE, Slice, dim, transposed, view, with_new_axis
from atlaslab.arrays.reading.reader import Reader, items, tuple_of
from atlaslab.arrays.reading.reductions import ZERO, axes_of, dtype_of

ONE, LAST = const(1), const(-1)


def need_array(value: Node, ndim: int | None = None) -> Node:
    if not value.is_array or ndim not in (None, value.kind.ndim):
        raise UnsupportedError("an argument is not a NumPy array of the usual shape")
    return value


def _lengths(r: Reader, shape: Node) -> list[Node]:
    lengths = items(r.let(shape)) if isinstance(shape.kind, Tuple) else [shape]
    if not lengths or not all(is_integer(each.kind) for each in lengths):
        raise UnsupportedError("a shape is not made of whole numbers")
    return lengths


def _known(lengths: list[Node]) -> tuple[int | None, ...]:
    return tuple(
        int(each.data) if each.op == "const" and 0 < each.data <= SHORT_AXIS else None
        for each in lengths
    )


def shape_of(r: Reader, a: Node) -> Node:
    a = r.let(need_array(a))
    return tuple_of(dim(a, axis) for axis in range(a.kind.ndim))


def size_of(r: Reader, a: Node) -> Node:
    return functools.reduce(partial(operate, "multiply"), shape_of(r, a).args)


def _filled(lengths: list[Node], value: Node | None, dtype: np.dtype, fortran: bool) -> Node:
    if value is not None and not isinstance(value.kind, Scalar):
        raise UnsupportedError("the value to fill with is not a number")
    kind = fresh(dtype, _known(lengths), fortran)
    if value is None:
        return Node("fill", kind, (NONE, *lengths))
    element = (elementwise.element if value.kind.tags == INT.tags else cast)(value, dtype)
    return Node("fill", kind, (element, *lengths))


def filled(value: Node | None, r: Reader, shape: Node, dtype: Node = NONE) -> Node:
    return _filled(_lengths(r, shape), value, dtype_of(r, dtype, float), False)


def full(r: Reader, shape: Node, fill_value: Node, dtype: Node = NONE) -> Node:
    chosen = promoted(fill_value) if r.constant(dtype) is None else dtype_of(r, dtype, None)
    return _filled(_lengths(r, shape), fill_value, chosen, False)


def like(value: Node | None, r: Reader, a: Node, dtype: Node = NONE) -> Node:
    lengths = items(shape_of(r, a))
    return _filled(lengths, value, dtype_of(r, dtype, a.kind.dtype), a.kind.fortran)


def arange(r: Reader, *bounds: Node, dtype: Node = NONE) -> Node:
    whole = all(is_integer(each.kind) and each.kind.dtype.kind == "i" for each in bounds)
    if not (whole and 1 <= len(bounds) <= 3):
        raise UnsupportedError("np.arange is compiled for whole numbers")
    start, stop, step = (ZERO, *bounds, ONE) if len(bounds) == 1 else (*bounds, ONE)[:3]
    made = Node("arange", fresh(INTP, (None,)), (start, stop, step))
    if (wanted := dtype_of(r, dtype, INTP)) not in (INTP, np.float64, np.int32):
        raise UnsupportedError(f"np.arange is NumPy's in {wanted}")
    return made if wanted == INTP else cast(made, wanted)


def eye(r: Reader, n: Node, *, dtype: Node = NONE) -> Node:
    if not is_integer(n.kind):
        raise UnsupportedError("a shape is not made of whole numbers")
    n = r.let(n)
    rows, columns = arange(r, n), arange(r, n)
    same = operate("equal", with_new_axis(rows, 1), columns)
    # The zeros bring the check that n is not negative.
    return operate("add", filled(ZERO, r, tuple_of([n, n]), dtype), same)


def array(r: Reader, value: Node, dtype: Node = NONE) -> Node:
    if value.is_array:
        return cast(value, dtype_of(r, dtype, value.kind.dtype))
    if not isinstance(value.kind, Tuple | Container):
        raise UnsupportedError("only arrays, lists and tuples are compiled into arrays")
    chosen = None if r.constant(dtype) is None else dtype_of(r, dtype, None)
    if isinstance(value.kind, Tuple) and any(each.is_array for each in items(value)):
        return stack(r, value) if chosen is None else cast(stack(r, value), chosen)
    return indexing.packed(r.let(value), chosen)


def asarray(r: Reader, a: Node, dtype: Node = NONE) -> Node:
    if a.is_array and dtype_of(r, dtype, a.kind.dtype) == a.kind.dtype:
        return a
    return array(r, a, dtype)


def copy(r: Reader, a: Node) -> Node:
    """The method, which lays its result out by rows."""
    return cast(need_array(a), a.kind.dtype).but(kind=fresh(a.kind.dtype, a.kind.dims))


def contiguous(r: Reader, a: Node) -> Node:
    if not need_array(a).kind.row_major:
        raise UnsupportedError("the array is not laid out by rows")
    return a


def limits(cls: Any, r: Reader, dtype: Node) -> Node:
    try:
        return const(cls(dtype_of(r, dtype, object)))
    except ValueError as error:
        raise UnsupportedError("the dtype has no such limits") from error


def reshape(r: Reader, a: Node, *shape: Node) -> Node:
    lengths = _lengths(r, shape[0] if len(shape) == 1 else tuple_of(shape))
    if need_array(a).kind.ndim == 1 and sorted(each.kind.value or 0 for each in lengths) == [-1, 1]:
        return with_new_axis(a, int(lengths[1].data == 1))
    a = contiguous(r, a)
    kind = replace(fresh(a.kind.dtype, _known(lengths)), readonly=a.kind.readonly)
    return Node("reshape", kind, (a, *lengths))


def transpose(r: Reader, a: Node, *axes: Node) -> Node:
    order = r.constant(axes[0] if len(axes) == 1 else tuple_of(axes)) or None
    if not isinstance(order, tuple | None):
        raise UnsupportedError("the axes do not match the array")
    return transposed(need_array(a), order and tuple(axes_of(r, a, const(e))[0] for e in order))


def expand_dims(r: Reader, a: Node, axis: Node) -> Node:
    return with_new_axis(a, one_axis(r, with_new_axis(need_array(a), 0), axis))


def one_axis(r: Reader, a: Node, axis: Node) -> int:
    if len(axes := axes_of(r, a, axis)) > 1:
        raise UnsupportedError("it is compiled along one axis only")
    return axes[0]


def _along(a: Node, axis: int, entry: Slice) -> Node:
    return view(a, [*[Slice()] * axis, entry])


def diff(r: Reader, a: Node, *, axis: Node = LAST) -> Node:
    if r.constant(axis) is None:
        raise UnsupportedError("the axis is missing")
    along, a = one_axis(r, a, axis), r.let(a)
    name = "not_equal" if a.kind.dtype == bool else "subtract"
    return apply(name, _along(a, along, Slice(ONE)), _along(a, along, Slice(stop=LAST)))


def roll(r: Reader, a: Node, shift: Node, axis: Node = NONE) -> Node:
    along = one_axis(r, a, axis)
    if not is_integer(shift.kind):
        raise UnsupportedError("np.roll is compiled for one shift")
    return Node("roll", elementwise.array_result(a.kind.dtype, [a]), (a, shift), along)


def arrays_in(r: Reader, arrays: Node) -> list[Node]:
    if not (isinstance(arrays.kind, Tuple) and arrays.kind.items):
        raise UnsupportedError("the arrays are not written out in a list or tuple")
    given = items(arrays if arrays.op == "tuple" else r.let(arrays))
    return [indexing.packed(e) if isinstance(e.kind, Tuple) else need_array(e) for e in given]


def concatenate(r: Reader, arrays: Node, axis: Node = ZERO) -> Node:
    given = arrays_in(r, arrays)
    along = one_axis(r, given[0], axis)
    dims = list(given[0].kind.dims)
    sizes = [need_array(each, len(dims)).kind.dims[along] for each in given]
    dims[along] = None if None in sizes or sum(sizes) > SHORT_AXIS else sum(sizes)
    return Node("join", fresh(promoted(*given), tuple(dims)), tuple(given), along)


def stack(r: Reader, arrays: Node, axis: Node = ZERO) -> Node:
    return concatenate(r, tuple_of(expand_dims(r, e, axis) for e in arrays_in(r, arrays)), axis)


def clip(r: Reader, a: Node, a_min: Node = NONE, a_max: Node = NONE) -> Node:
    bounds = [(n, b) for n, b in (("maximum", a_min), ("minimum", a_max)) if b.kind != NONE.kind]
    if not (bounds and is_numeric(a.kind)):
        raise UnsupportedError("np.clip is compiled with a bound")
    a = a if a.is_array else cast(a, promoted(a))
    dtype = promoted(a, *(bound for _, bound in bounds))
    if dtype.kind in "iu" and dtype != INTP and any(b.op != "const" for _, b in bounds):
        raise UnsupportedError("np.clip takes bounds beyond a narrow dtype")
    a = a if a.kind.dtype == dtype else cast(a, dtype)
    for name, bound in bounds:
        a = apply(name, a, bound)
    return a


def where(r: Reader, condition: Node, *sides: Node) -> Node:
    if len(sides) == 1 or len(sides) > 2:
        raise UnsupportedError("np.where takes one argument or three")
    return elementwise.where(condition, *sides) if sides else indexing.nonzero(condition)


def trace(r: Reader, a: Node) -> Node:
    a = r.let(need_array(a, 2))
    places = arange(r, apply("minimum", dim(a, 0), dim(a, 1)))
    return reductions.total("sum", r, indexing.subscript(r, a, [places, places]))


def rounded(r: Reader, a: Node) -> Node:
    if not is_numeric(a.kind) or a.kind.dtype.kind != "f" or getattr(a.kind, "mixed", False):
        raise UnsupportedError("np.round is compiled for floats")
    return apply("rint", a)


def fill(r: Reader, a: Node, value: Node) -> Node:
    if not isinstance(value.kind, Scalar):
        raise UnsupportedError("the value to fill with is not a number")
    indexing.store(r, a, value)
    return Node("const", Static(None))


def outer(name: str, r: Reader, a: Node, b: Node) -> Node:
    return apply(name, with_new_axis(need_array(a, 1), 1), need_array(b, 1))


_BOTH: dict[str, Callable[..., Node]] = {
    **{name: partial(reductions.total, name) for name in ("sum", "prod")},
    **{name: partial(reductions.extreme, name) for name in ("max", "min", "any", "all")},
    **{name: partial(reductions.place, name) for name in ("argmax", "argmin")},
    **{name: getattr(reductions, name) for name in ("mean", "var", "std", "cumsum")},
    "dot": reductions.matmul,
    "clip": clip,
    "trace": trace,
    "round": rounded,
    "reshape": reshape,
    "transpose": transpose,
    "ravel": lambda r, a: reshape(r, a, LAST),
    "nonzero": lambda r, a: indexing.nonzero(a),
}
METHODS: dict[str, Callable[..., Node]] = _BOTH | {
    "copy": copy,
    "fill": fill,
    "astype": lambda r, a, dtype: cast(a, dtype_of(r, dtype, float)),
    "flatten": lambda r, a: reshape(r, copy(r, a), LAST),
    "conj": lambda r, a: apply("conjugate", a) if a.kind.dtype.kind == "c" else a,
}
FUNCTIONS: dict[Any, Callable[..., Node]] = {getattr(np, n): each for n, each in _BOTH.items()} | {
    np.amax: _BOTH["max"],
    np.amin: _BOTH["min"],
    np.reshape: lambda r, a, shape: reshape(r, a, shape),
    np.transpose: lambda r, a, axes=NONE: transpose(r, a, axes),
    np.matmul: reductions.matmul,
    np.linalg.norm: reductions.norm,
    np.count_nonzero: reductions.count_nonzero,
    np.zeros: partial(filled, ZERO),
    np.ones: partial(filled, ONE),
    np.empty: partial(filled, None),
    np.ndarray: partial(filled, None),
    np.zeros_like: partial(like, ZERO),
    np.ones_like: partial(like, ONE),
    np.empty_like: partial(like, None),
    np.full_like: lambda r, a, fill_value, dtype=NONE: like(fill_value, r, a, dtype),
    np.copy: lambda r, a: array(r, need_array(a)),
    np.ascontiguousarray: contiguous,
    np.finfo: partial(limits, np.finfo),
    np.iinfo: partial(limits, np.iinfo),
    np.outer: partial(outer, "multiply"),
    np.inner: lambda r, a, b: reductions.matmul(r, need_array(a, 1), need_array(b, 1)),
    np.flatnonzero: lambda r, a: items(indexing.nonzero(need_array(a, 1)))[0],
    np.real: lambda r, val: elementwise.part(need_array(val), "real"),
    np.imag: lambda r, val: elementwise.part(need_array(val), "imag"),
    np.shape: shape_of,
    np.size: size_of,
    **{
        getattr(np, each.__name__): each
        for each in (full, arange, eye, array, asarray, expand_dims, diff, roll, where)
    },
    np.concatenate: concatenate,
    np.stack: stack,
}
