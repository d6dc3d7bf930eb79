"""NumPy calls on small arrays in a loop, done here since the call would cost more than the work.

Each function below is compiled by Numba. It writes its result into `out`, or returns False to
leave the call to NumPy: for a large array, NaN, a tie or a singular matrix.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from atlaslab.arrays.kinds import Array, Scalar, fresh
from atlaslab.arrays.native.buffers import allocate
from atlaslab.arrays.native.code import I64, ONE, ZERO, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.values import Dense, llvm_type, read
from atlaslab.arrays.nodes import Node

_SORTED, _SELECTED, _SOLVED = 40, 2000, 24


def _sort(out: Any, x: Any) -> bool:
    for i in range(len(x)):
        if x[i] != x[i]:
            return False
        place = 0
        for j in range(len(x)):  # Counting has no branch to mispredict.
            place += (x[j] < x[i]) | ((x[j] == x[i]) & (j < i))
        out[place] = x[i]
    return True


def _argsort(out: Any, x: Any) -> bool:
    for i in range(len(x)):
        below = same = 0
        for j in range(len(x)):
            below += x[j] < x[i]
            same += x[j] == x[i]
        if same != 1:
            return False
        out[below] = i
    return True


def _median(out: Any, x: Any) -> bool:
    """Quickselect, in `out`."""
    low, high, middle = 0, len(x), len(x) // 2
    for i in range(len(x)):
        out[i] = x[i]
        if x[i] != x[i]:
            return False
    while high - low > 1:
        pivot, less = out[(low + high) // 2], low
        for i in range(low, high):
            value = out[i]
            out[i], out[less] = out[less], value
            less += value < pivot
        if middle < less:
            high = less
            continue
        for i in range(less, high):
            value = out[i]
            out[i], out[less] = out[less], value
            less += value == pivot
        low = less if middle >= less else high
    lower = out[middle]
    if len(x) % 2 == 0:
        lower = out[0]
        for i in range(middle):
            lower = max(lower, out[i])
        out[0] = lower + out[middle]
        lower = out[0] / 2
    out[0] = lower
    return len(x) > 0


def _searchsorted(out: Any, x: Any, value: Any) -> bool:
    low, high = 0, len(x)
    while low < high:
        middle = (low + high) >> 1
        less = x[middle] < value
        low, high = middle + 1 if less else low, high if less else middle
    out[0] = low
    return bool(value == value)


@register_jitable
def _eliminate(lu: Any, a: Any, right: Any) -> float:
    """Solve for `right` in place, with partial pivoting. Returns the determinant, or else 0."""
    n, product = len(a), 1.0
    if a.shape[1] != n or len(right) != n:
        return 0.0
    for i in range(n):
        for j in range(n):
            lu[i, j] = a[i, j]
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            best = i if abs(lu[i, k]) > abs(lu[best, k]) else best
        for rows in (lu, right):
            for j in range(rows.shape[1]):
                rows[k, j], rows[best, j] = rows[best, j], rows[k, j]
        product *= lu[k, k] if best == k else -lu[k, k]
        # NumPy decides whether a matrix that is all but singular is so.
        if not 1e-9 * abs(lu[0, 0]) < abs(lu[k, k]) < np.inf:
            return 0.0
        for i in range(k + 1, n):
            factor = lu[i, k] / lu[k, k]
            for j in range(k + 1, n):
                lu[i, j] -= factor * lu[k, j]
            for j in range(right.shape[1]):
                right[i, j] -= factor * right[k, j]
    for k in range(n - 1, -1, -1):
        for j in range(right.shape[1]):
            for i in range(k + 1, n):
                right[k, j] -= lu[k, i] * right[i, j]
            right[k, j] /= lu[k, k]
    return product if abs(product) < np.inf else 0.0


def _inv(out: Any, lu: Any, a: Any) -> bool:
    for i in range(len(out)):
        for j in range(out.shape[1]):
            out[i, j] = i == j
    return bool(_eliminate(lu, a, out))


def _solve(out: Any, lu: Any, a: Any, b: Any) -> bool:
    for i in range(len(out)):
        for j in range(out.shape[1]):
            out[i, j] = b[i, j]
    return bool(_eliminate(lu, a, out))


def _det(out: Any, lu: Any, a: Any) -> bool:
    product = _eliminate(lu, a, out)
    if product:
        out[0, 0] = product
    return bool(product)


def _cross(out: Any, a: Any, b: Any) -> bool:
    if len(a) != 3 or len(b) != 3:
        return False
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        out[i] = a[j] * b[k] - a[k] * b[j]
    return True


# For each function: ours, its arguments' numbers of axes, and the longest first axis.
_SHORTCUTS: dict[Any, tuple[Callable[..., bool], list[tuple[int, ...]], int]] = {
    np.sort: (_sort, [(1,)], _SORTED),
    np.argsort: (_argsort, [(1,)], _SORTED),
    np.ndarray.argsort: (_argsort, [(1,)], _SORTED),
    np.median: (_median, [(1,)], _SELECTED),
    np.searchsorted: (_searchsorted, [(1, 0)], 2**62),
    np.cross: (_cross, [(1, 1)], 3),
    np.linalg.inv: (_inv, [(2,)], _SOLVED),
    np.linalg.det: (_det, [(2,)], _SOLVED),
    np.linalg.solve: (_solve, [(2, 1), (2, 2)], _SOLVED),
}


def applies(call: Node) -> bool:
    found, kinds = _SHORTCUTS.get(call.args[0].kind.value), [arg.kind for arg in call.args[1:]]
    if not found or call.data.keywords or not all(isinstance(k, Array | Scalar) for k in kinds):
        return False
    dtype = kinds[0].dtype
    alike = all(kind.dtype == dtype and not getattr(kind, "mixed", False) for kind in kinds)
    usual = dtype == np.float64 or (kinds[0].ndim == 1 and dtype.kind in "if")
    usual = usual and (found[0] is not _median or dtype.kind == "f")
    return alike and usual and tuple(kind.ndim for kind in kinds) in found[1]


def take(e: Emitter, call: Node, args: Sequence[Any], done: Callable[[Any], None]) -> None:
    """If the shortcut serves, call `done` with the result, which must jump elsewhere."""
    function, _, longest = _SHORTCUTS[call.args[0].kind.value]
    first, dtype, b = args[0], call.kind.dtype, e.b
    length = first.shape[0]
    with b.if_then(b.and_(e.test(length, ">", 0), e.test(length, "<=", longest))):
        shape = args[-1].shape if call.is_array else [ONE if args[1:] else length]
        out = allocate(e, call.kind if call.is_array else fresh(dtype, (None,)), shape)
        given = [out, *args]
        if first.kind.ndim == 2:
            lu = allocate(e, fresh(dtype, (None, None)), [length, length])
            given = [_as_matrix(each) for each in (out, lu, *args)]
        with b.if_then(_call(e, function, given, call.args[-1].kind.dtype)):
            done(out if call.is_array else read(e, dtype, out.data))


def _as_matrix(array: Dense) -> Dense:
    if array.kind.ndim == 2:
        return array
    kind = fresh(array.kind.dtype, (None, None))
    return array.but(kind=kind, shape=[*array.shape, ONE], strides=[*array.strides, ZERO])


def _call(e: Emitter, function: Any, args: Sequence[Any], dtype: np.dtype) -> Value:
    from numba.np.arrayobj import populate_array

    e.context.refresh()
    kinds, values = [], []
    for arg in args:
        if not isinstance(arg, Dense):
            kinds.append(numba.from_dtype(dtype))
            values.append(arg)
            continue
        kinds.append(numba.types.Array(numba.from_dtype(arg.kind.dtype), arg.kind.ndim, "A"))
        record = e.context.make_array(kinds[-1])(e.context, e.b)
        data = e.b.bitcast(arg.data, llvm_type(arg.kind.dtype).as_pointer())
        size = I64(arg.kind.dtype.itemsize)
        populate_array(record, data, arg.shape, arg.strides, size, meminfo=None)
        values.append(record._getvalue())
    return e.context.compile_internal(e.b, function, numba.types.boolean(*kinds), values)
