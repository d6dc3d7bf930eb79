"""Values as generated code holds them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from atlaslab.arrays.kinds import Array, Container, Kind, Opaque, Optional, Scalar, Tuple
from atlaslab.arrays.native.code import BIT, F32, F64, I8, I64, ONE, PTR, ZERO, Code, Value
from atlaslab.arrays.native.emitter import Emitter


class Tagged(NamedTuple):
    """A number whose class is known only at run time."""

    value: Value
    tag: Value


class Held(NamedTuple):
    """A Python object, or a list, set or dict."""

    meminfo: Value
    pointer: Value


class Position(NamedTuple):
    """A loop's counter, where its present segment starts, and whether it is of an outer loop."""

    value: Value
    start: Value
    outer: bool = False


Index = Sequence[Position]
ORIGIN = Position(ZERO, ZERO, True)


@dataclass(eq=False)
class Dense:
    """An array in memory. `roots` is what it may share that with; see passes/aliases.py."""

    kind: Array
    meminfo: Value
    parent: Value
    data: Value
    shape: list[Value]
    strides: list[Value]
    roots: frozenset[Any] = frozenset()

    def but(self, **changes: Any) -> "Dense":
        return replace(self, **changes)


@dataclass(eq=False)
class Lazy:
    """An array whose elements are computed where they are needed.

    `leaves` are the arrays that it reads, and whether each is read only at the same index.
    If one of `irregular` holds, an axis of length 1 is stretched that was not known to be.
    At `cuts`, an axis and a position, the index into a rolled array jumps.
    """

    kind: Array
    shape: list[Value]
    compute: Callable[[Index], Value]
    leaves: dict[Dense, bool] = field(default_factory=dict)
    irregular: dict[int, Value] = field(default_factory=dict)
    cuts: dict[tuple[int, int], Value] = field(default_factory=dict)
    slow: bool = False
    copies: Dense | None = None  # The array that it is a plain copy of.
    is_zero: bool = False


def as_lazy(e: Emitter, array: Dense | Lazy) -> Lazy:
    if isinstance(array, Lazy):
        return array
    return Lazy(array.kind, array.shape, lambda index: load(e, array, index), {array: True})


def llvm_type(dtype: np.dtype) -> Any:
    if dtype.kind == "c":
        return ir.LiteralStructType([F32 if dtype.itemsize == 8 else F64] * 2)
    if dtype.kind == "f":
        return F32 if dtype.itemsize == 4 else F64
    return BIT if dtype.kind == "b" else ir.IntType(8 * dtype.itemsize)


def split(c: Code, value: Value) -> list[Value]:
    """A complex number's two parts, or a real one alone."""
    if isinstance(value.type, ir.LiteralStructType):
        return [c.b.extract_value(value, part) for part in (0, 1)]
    return [value]


def joined(c: Code, parts: Sequence[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    pair = ir.LiteralStructType([parts[0].type] * 2)(ir.Undefined)
    return c.b.insert_value(c.b.insert_value(pair, parts[0], 0), parts[1], 1)


def part_types(kind: Kind) -> list[Any]:
    match kind:
        case Scalar():
            return [llvm_type(kind.dtype), I8][: 1 + kind.mixed]
        case Array():
            return [PTR] * 3 + [I64] * (2 * kind.ndim)
        case Tuple():
            return [each for item in kind.items for each in part_types(item)]
        case Optional():
            return [BIT, *part_types(kind.kind)]
    return [PTR, PTR] if isinstance(kind, Opaque | Container) else []


def flattened(value: Any) -> list[Value]:
    if isinstance(value, Dense):
        return [value.meminfo, value.parent, value.data, *value.shape, *value.strides]
    if isinstance(value, tuple):
        return [part for item in value for part in flattened(item)]
    return [] if value is None else [value]


def assembled(kind: Kind, parts: Iterator[Value], roots: frozenset[Any] = frozenset()) -> Any:
    match kind:
        case Scalar():
            return Tagged(next(parts), next(parts)) if kind.mixed else next(parts)
        case Array():
            meminfo, parent, data = (next(parts) for _ in range(3))
            shape, strides = ([next(parts) for _ in kind.dims] for _ in range(2))
            return settled(Dense(kind, meminfo, parent, data, shape, strides, roots))
        case Tuple():
            return tuple(assembled(item, parts, roots) for item in kind.items)
        case Optional():
            return next(parts), assembled(kind.kind, parts, roots)
    return Held(next(parts), next(parts)) if isinstance(kind, Opaque | Container) else None


def settled(array: Dense) -> Dense:
    """The array with constants for what its kind tells."""
    kind = array.kind
    array.shape = fixed(kind, array.shape)
    if kind.unit is not None:
        array.strides = list(array.strides)
        step = kind.dtype.itemsize
        inward = range(kind.unit, kind.ndim) if kind.fortran else range(kind.unit, -1, -1)
        for axis in inward:
            array.strides[axis] = I64(step)
            if not kind.packed or (length := kind.dims[axis]) is None:
                break
            step *= length
    return array


def fixed(kind: Array, shape: Sequence[Value]) -> list[Value]:
    pairs = zip(kind.dims, shape, strict=True)
    return [length if known is None else I64(known) for known, length in pairs]


def meminfos(value: Any) -> list[Value]:
    if isinstance(value, Dense | Held):
        return [value.meminfo]
    is_tuple = type(value) is tuple
    return [each for item in value for each in meminfos(item)] if is_tuple else []


def address(e: Emitter, array: Dense, index: Sequence[Value], stretch: bool = False) -> Value:
    b, pointer = e.b, array.data
    for axis in axis_order(array.kind):
        if array.kind.dims[axis] != 1 and index[axis] is not ZERO:
            stride = array.strides[axis]
            if stretch and array.kind.dims[axis] is None:
                stride = b.select(e.test(array.shape[axis], "==", 1), ZERO, stride)
            pointer = b.gep(pointer, [b.mul(index[axis], stride, flags=["nsw"])], inbounds=True)
    return pointer


def axis_order(kind: Array) -> list[int]:
    """The axes from the outermost loop to the innermost."""
    axes = range(kind.ndim)[::-1] if kind.fortran else range(kind.ndim)
    return sorted(axes, key=lambda axis: kind.dims[axis] != 1)


def _cells(e: Emitter, dtype: np.dtype, pointer: Value) -> list[Value]:
    kind = I8 if dtype.kind == "b" else llvm_type(dtype)
    if dtype.kind == "c":
        return [e.address(pointer, at, kind.elements[0]) for at in (0, dtype.itemsize // 2)]
    return [e.b.bitcast(pointer, kind.as_pointer())]


def _grouped(e: Emitter, access: Value, region: int | None) -> Value:
    if region is not None:  # To LLVM each is a type of its own, which no other aliases.
        add = e.module.add_metadata
        kind = add([f"region {region}", add(["arrays"]), ZERO])
        access.set_metadata("tbaa", add([kind, kind, ZERO]))
    if e.accesses is not None:
        access.set_metadata("llvm.access.group", e.accesses)
    return access


def read(e: Emitter, dtype: np.dtype, pointer: Value, region: int | None = None) -> Value:
    value = joined(e, [_grouped(e, e.b.load(cell), region) for cell in _cells(e, dtype, pointer)])
    return e.test(value, "!=", 0) if dtype.kind == "b" else value


def write(
    e: Emitter, dtype: np.dtype, pointer: Value, value: Value, region: int | None = None
) -> None:
    value = e.b.zext(value, I8) if dtype.kind == "b" else value
    for part, cell in zip(split(e, value), _cells(e, dtype, pointer), strict=True):
        _grouped(e, e.b.store(part, cell), region)


def load(e: Emitter, array: Dense, index: Index) -> Value:
    """An element. One that the innermost loop does not change is loaded before that loop."""
    steady = all(at.outer or known == 1 for at, known in zip(index, array.kind.dims, strict=True))
    with e.b.goto_block(e.before_inner if steady and e.before_inner else e.b.block):
        where = address(e, array, [at.value for at in index], e.stretching)
        return read(e, array.kind.dtype, where)


def packed_strides(e: Emitter, kind: Array, shape: Sequence[Value]) -> list[Value]:
    strides, step = [ZERO] * kind.ndim, I64(kind.dtype.itemsize)
    for axis in range(kind.ndim) if kind.fortran else reversed(range(kind.ndim)):
        strides[axis], step = step, e.b.mul(step, shape[axis])
    return strides


def disguised(e: Emitter, array: Dense) -> Dense:
    """For writing. If LLVM sees that an element may get its old value, it masks the store, which
    takes three times as long on some processors."""
    return array.but(data=e.b.gep(array.data, [e.hidden("zero", ZERO)]))


def extent(e: Emitter, array: Dense) -> tuple[Value, Value]:
    """The first byte of the array, and the one after its last."""
    b = e.b
    low = b.ptrtoint(array.data, I64)
    high = b.add(low, I64(array.kind.dtype.itemsize))
    for length, stride in zip(array.shape, array.strides, strict=True):
        reach = b.mul(b.sub(length, ONE), stride)
        low, high = b.add(low, e.least(reach, ZERO)), b.add(high, e.most(reach, ZERO))
    return low, b.select(e.test(e.product(array.shape), "==", 0), ZERO, high)


def overlap(e: Emitter, first: tuple[Value, Value], second: tuple[Value, Value]) -> Value:
    return e.b.and_(e.test(first[0], "<", second[1]), e.test(second[0], "<", first[1]))
