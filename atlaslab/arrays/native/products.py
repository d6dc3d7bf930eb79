"""Dense and sparse products. Those of whole dense matrices are BLAS's."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from atlaslab.arrays.kinds import INTP, Array, Scalar, fresh
from atlaslab.arrays.native import lazies, loops, objects, reductions
from atlaslab.arrays.native.buffers import allocate
from atlaslab.arrays.native.casts import cast, compare, constant
from atlaslab.arrays.native.code import I8, I32, I64, ONE, PTR, ZERO, Distinct, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.loops import at, inner_loop, state, stored
from atlaslab.arrays.native.scalars import operate
from atlaslab.arrays.native.values import (
    ORIGIN,
    Dense,
    Index,
    Lazy,
    Position,
    address,
    as_lazy,
    llvm_type,
    read,
    write,
)
from atlaslab.arrays.nodes import Node
from atlaslab.arrays.runtime import Failure

# Up to so many multiplications, BLAS is called directly, which spares a microsecond. Beyond it
# NumPy calls its own, whose threads are the ones that the rest of the program uses.
DIRECT_BLAS = 1 << 18


def matmul(e: Emitter, node: Node, first: Any, second: Any) -> Any:
    kind, dtype = node.kind, node.kind.dtype
    lazies.check_same(e, first.shape[-1:], second.shape[:1], Failure.MISMATCH)
    if not node.is_array:
        return _dot(e, kind, first, second)
    if kind.ndim == 1 and type(first if first.kind.ndim == 2 else second) is Lazy:
        return _fused_product(e, kind, first, second)
    first, second = stored(e, first), stored(e, second)
    shape = [*first.shape[:-1], *second.shape[1:]]
    if node.data:
        return _sampled(e, kind, shape, first, second)
    target = allocate(e, kind, shape)
    if dtype.kind != "f" or None in (first.kind.unit, second.kind.unit):
        _by_numpy(e, first, second, target)
        return target
    size = e.product([*first.shape, *second.shape[1:]])
    usable = [e.test(size, ">", 0), e.test(size, "<", DIRECT_BLAS)]
    usable += [_leading(e, each)[1] for each in (first, second) if each.kind.ndim == 2]
    with e.b.if_else(e.all(usable)) as (small, large):
        with small:
            _by_blas(e, first, second, target)
        with large:
            _by_numpy(e, first, second, target)
    return target


def _fused_product(e: Emitter, kind: Array, first: Any, second: Any) -> Dense:
    """Of a vector and a matrix that is not in memory, and need not be."""
    axis = first.kind.ndim - 1
    matrix, vector = (first, second) if axis else (second, first)
    factors = as_lazy(e, stored(e, vector))

    def compute(index: Index) -> Value:
        pair = [at(e, matrix, index), at(e, factors, [index[axis]])]
        return operate(e, "multiply", kind.dtype, pair)

    terms = lazies.derived(matrix.kind, matrix.shape, compute, [matrix])
    return stored(e, reductions.reduce(e, terms, kind, "sum", [axis]))


def _dot(e: Emitter, kind: Scalar, first: Any, second: Any) -> Value:
    terms = _terms(e, kind.dtype, first, second, 0, 0)
    in_memory = all(isinstance(each, Dense) and each.kind.packed for each in (first, second))
    if not in_memory or kind.dtype.kind != "f" or terms.kind.dims != (None,):
        return reductions.reduce(e, terms, kind, "sum", [0])
    result = e.cell(llvm_type(kind.dtype))
    with e.b.if_else(e.test(terms.shape[0], "<", DIRECT_BLAS // 8)) as (small, large):
        with small:
            e.b.store(reductions.short_sum(e, terms, 4), result)
        with large, e.python():
            boxes = [objects.box(e, each, each.kind) for each in (first, second)]
            made = objects.call(e, e.constant(np.matmul), boxes)
            e.b.store(objects.open_number(e, made, kind)[0], result)
            objects.release(e, made)
    return e.b.load(result)


def _terms(e: Emitter, dtype: np.dtype, first: Any, second: Any, row: Any, column: Any) -> Lazy:
    """The terms of one element of a product."""
    left, right = as_lazy(e, first), as_lazy(e, second)

    def compute(index: Index) -> Value:
        factors = at(e, left, [row, *index]), at(e, right, [*index, column][: right.kind.ndim])
        return operate(e, "multiply", dtype, factors)

    kind = fresh(dtype, (left.kind.dims[-1] or right.kind.dims[0],))
    return lazies.derived(kind, left.shape[-1:], compute, [left, right] * (left.kind.ndim == 1))


def _sampled(e: Emitter, kind: Array, shape: list[Value], first: Dense, second: Dense) -> Lazy:
    def compute(index: Index) -> Value:
        # Either side may turn out to have one row or column, and be stretched.
        places = [
            e.b.select(e.test(length, "==", 1), ZERO, position.value)
            for length, position in zip(shape, index, strict=True)
        ]
        terms = _terms(e, kind.dtype, first, second, *(Position(each, each) for each in places))
        with state(e, stretching=False):
            return reductions.short_sum(e, terms, 1)

    return Lazy(kind, shape, compute, {first: False, second: False}, slow=True)


def _by_numpy(e: Emitter, *arrays: Dense) -> None:
    with e.python():
        boxes = [objects.box(e, array, array.kind) for array in arrays]
        objects.release(e, objects.call(e, e.constant(np.matmul), boxes))


def _leading(e: Emitter, matrix: Dense) -> tuple[Value, Value]:
    """The distance between rows, or between columns, in elements, and whether BLAS takes it."""
    unit = matrix.kind.unit or 0
    distance = e.b.sdiv(matrix.strides[1 - unit], I64(matrix.kind.dtype.itemsize))
    distance = e.b.select(e.test(matrix.shape[1 - unit], "==", 1), matrix.shape[unit], distance)
    fits = e.b.and_(e.test(distance, ">=", matrix.shape[unit]), e.test(distance, "<", 1 << 31))
    return distance, fits


def _by_blas(e: Emitter, first: Dense, second: Dense, target: Dense) -> None:
    """Through Numba's bindings. BLAS keeps matrices by columns, so it sees most transposed."""
    dtype = target.kind.dtype
    letter, flags = I8(ord("s" if dtype.itemsize == 4 else "d")), [I8(ord(each)) for each in "nt"]
    one, zero = (e.b.bitcast(e.cell(llvm_type(dtype), constant(n, dtype)), PTR) for n in (1, 0))
    if target.kind.ndim == 1:
        matrix, vector = (first, second) if first.kind.ndim == 2 else (second, first)
        unit = matrix.kind.unit or 0
        turned = flags[(unit == 1) == (matrix is first)]
        sizes = (matrix.shape[unit], matrix.shape[1 - unit])
        operands = (matrix.data, _leading(e, matrix)[0], vector.data)
        e.call("numba_xxgemv", I32, letter, turned, *sizes, one, *operands, zero, target.data)
        return
    turned = [flags[each.kind.unit == 0] for each in (second, first)]
    sizes = (second.shape[1], first.shape[0], first.shape[1])  # type: ignore[assignment]
    operands = (second.data, _leading(e, second)[0], first.data, _leading(e, first)[0])  # type: ignore[assignment]
    result = (zero, target.data, second.shape[1])
    e.call("numba_xxgemm", I32, letter, *turned, *sizes, one, *operands, *result)


def entries(e: Emitter, kind: Array, parts: Any) -> Lazy:
    data = parts[0]
    return Lazy(kind, list(parts[3:]), lambda _: read(e, kind.dtype, address(e, data, [e.entry])))


def _index(e: Emitter, array: Dense, place: Value) -> Value:
    return cast(e, read(e, array.kind.dtype, address(e, array, [place])), array.kind.dtype, INTP)


@contextlib.contextmanager
def _lines(e: Emitter, layout: str, parts: Any) -> Iterator[tuple[Any, tuple[Value, Value]]]:
    """Each row of a CSR matrix, or column of a CSC one, and where its entries lie."""
    data, major, _, rows, columns = parts
    if layout == "coo":
        yield None, (ZERO, data.shape[0])
        return
    with e.loop(ZERO, rows if layout == "csr" else columns) as line:
        yield line, (_index(e, major, line), _index(e, major, e.b.add(line, ONE)))


@contextlib.contextmanager
def _stored_values(
    e: Emitter, layout: str, parts: Any, values: Lazy, line: Any, span: tuple[Value, Value]
) -> Iterator[tuple[Value, list[Value], Value]]:
    """Each entry of a line: its number, its row and column, and its value."""
    with e.loop(*span) as entry:
        place = [
            _index(e, parts[1], entry) if layout == "coo" else line,
            _index(e, parts[2], entry),
        ]
        place = place[::-1] if layout == "csc" else place
        with state(e, entry=entry, stretching=True, memo={}, before_inner=None):
            value = at(e, values, [Position(each, each) for each in place])
        yield entry, place, value


def _check_unstretched(e: Emitter, parts: Any, values: Lazy) -> None:
    lazies.check_same(e, parts[3:], values.shape, Failure.SURPRISE)


def sparse_values(e: Emitter, node: Node, parts: Any, values: Lazy) -> Dense:
    _check_unstretched(e, parts, values)
    layout = node.data[0]
    lines = parts[3 if layout == "csr" else 4]
    count = parts[0].shape[0] if layout == "coo" else _index(e, parts[1], lines)
    target = allocate(e, node.kind, [count])
    with (
        _lines(e, layout, parts) as (line, span),
        _stored_values(e, layout, parts, values, line, span) as (entry, _, value),
    ):
        write(e, node.kind.dtype, address(e, target, [entry]), value)
    return target


def sparse_product(e: Emitter, node: Node, parts: Any, values: Lazy, dense: Any = None) -> Dense:
    """Without `dense`, the sum of each row."""
    _check_unstretched(e, parts, values)
    b, (layout, flipped, skips_zeros), dtype = e.b, node.data, node.kind.dtype
    rows, columns = parts[3:][::-1] if flipped else parts[3:]
    if dense is not None:
        lazies.check_same(e, [columns], dense.shape[:1], Failure.MISMATCH)
        dense = stored(e, dense)
    target = allocate(e, node.kind, [rows, *(dense.shape[1:] if dense else ())])
    in_register = target.kind.ndim == 1 and layout == ("csc" if flipped else "csr")
    if not in_register:
        loops.fill(e, target, lazies.spread(e, constant(0, dtype), target))

    def term(value: Value, *index: Value) -> Value:
        if dense is None:
            return value
        factor = cast(
            e, read(e, dense.kind.dtype, address(e, dense, index)), dense.kind.dtype, dtype
        )
        return operate(e, "multiply", dtype, [value, factor])

    def add(pointer: Value, value: Value) -> None:
        write(e, dtype, pointer, operate(e, "add", dtype, [read(e, dtype, pointer), value]))

    with _lines(e, layout, parts) as (line, span):
        total = e.cell(llvm_type(dtype), constant(0, dtype))
        with _stored_values(e, layout, parts, values, line, span) as (_, place, value):
            row, column = place[::-1] if flipped else place
            value = cast(e, value, values.kind.dtype, dtype)
            if in_register:
                b.store(operate(e, "add", dtype, [b.load(total), term(value, column)]), total)
            elif target.kind.ndim == 1:
                add(address(e, target, [row]), term(value, column))
            else:
                whole, across = as_lazy(e, target), (ZERO, target.shape[1])
                if skips_zeros:
                    is_zero = compare(e, "==", dtype, value, constant(0, dtype))
                    skips = b.and_(is_zero, e.test(across[1], ">", 1))
                    across = (ZERO, b.select(skips, ZERO, across[1]))
                with (
                    state(e, accesses=Distinct(e.module)),
                    inner_loop(e, whole, 1, [ORIGIN] * 2, across, 1) as (_, along),
                ):
                    add(address(e, target, [row, along.value]), term(value, column, along.value))
        if in_register:
            write(e, dtype, address(e, target, [line]), b.load(total))
    return target
