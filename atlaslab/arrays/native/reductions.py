"""Reductions, which vectorise and are as accurate as NumPy's pairwise sums.

A sum of floats is taken in blocks, each in as many lanes as the vectoriser makes. The blocks'
sums are added in double precision, and the rounding errors of that are added back.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from atlaslab.arrays.inputs import SHORT_AXIS
from atlaslab.arrays.kinds import Array, Kind
from atlaslab.arrays.native import lazies, loops
from atlaslab.arrays.native.buffers import allocate
from atlaslab.arrays.native.casts import cast, compare, constant, is_finite, is_nan
from atlaslab.arrays.native.code import BIT, F64, FALSE, I32, I64, ZERO, Distinct, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.loops import at, inner_loop, outer_loops, segments, state
from atlaslab.arrays.native.scalars import operate
from atlaslab.arrays.native.values import (
    ORIGIN,
    Dense,
    Index,
    Lazy,
    Position,
    address,
    as_lazy,
    axis_order,
    disguised,
    joined,
    llvm_type,
    read,
    split,
    write,
)
from atlaslab.arrays.runtime import Failure

BLOCK = 512
# "peak" is the largest magnitude, which is 0 where there is none.
_UFUNCS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum", "peak": "maximum"}
_UFUNCS |= {"any": "add", "all": "multiply"}
_NO_NAN = ("nnan", "nsz")
_DOUBLE = np.dtype(float)


def _neutral(name: str, dtype: np.dtype) -> Value:
    if name not in ("max", "min"):
        return constant(name in ("prod", "all"), dtype)
    if dtype.kind in "fb":
        limits: Any = (-math.inf, math.inf) if dtype.kind == "f" else (False, True)
    else:
        limits = (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return constant(limits[name == "min"], dtype)


def reduce(e: Emitter, array: Dense | Lazy, kind: Kind, name: str, axes: Sequence[int]) -> Any:
    """The result keeps the reduced axes if `kind` has as many as `array`."""
    if name.startswith("arg") and getattr(array, "slow", False):
        array = loops.stored(e, array)  # Part of it is read twice.
    source, dtype = as_lazy(e, array), kind.dtype
    if name.endswith(("max", "min")):
        e.check(e.all([e.test(source.shape[axis], ">", 0) for axis in axes]), Failure.EMPTY)
    order = axis_order(source.kind)
    if not isinstance(kind, Array):
        result = e.cell(llvm_type(dtype))
        for _ in loops.versions(e, source):
            e.b.store(fold(e, source, name, dtype, [ORIGIN] * len(order), order), result)
        return e.b.load(result)
    kept = [axis for axis in range(len(order)) if kind.ndim == len(order) or axis not in axes]
    shape = [I64(1) if axis in axes else source.shape[axis] for axis in kept]
    lengths = [source.kind.dims[axis] or SHORT_AXIS + 1 for axis in axes]
    if math.prod(lengths) <= SHORT_AXIS and e.fuses and not name.startswith("arg"):
        return _unrolled(e, source, kind, name, axes, kept, shape)
    target = allocate(e, kind, shape)
    if name.startswith("arg"):
        order = sorted(order, key=lambda axis: axis in axes)
    inner = list(itertools.takewhile(lambda axis: axis in axes, reversed(order)))[::-1]
    accumulates = len(inner) < len(axes)
    if accumulates:
        loops.fill(e, target, lazies.spread(e, _neutral(name, dtype), target))

    selects = accumulates and name not in ("sum", "prod")
    output = disguised(e, target) if selects else target

    def put(index: Index, value: Value) -> None:
        place = [ZERO if axis in axes else index[axis].value for axis in kept]
        if accumulates:
            old = read(e, dtype, address(e, target, place))
            value = operate(e, _UFUNCS[name], dtype, [value, old], True)
        write(e, dtype, address(e, output, place), value)

    for _ in loops.versions(e, source):
        with outer_loops(e, source, order[: -max(len(inner), 1)]) as index:
            if inner:
                put(index, fold(e, source, name, dtype, index, inner))
                continue
            with (
                state(e, accesses=Distinct(e.module)),
                segments(e, source, order[-1]) as span,
                inner_loop(e, source, order[-1], index, span, 1) as index,
            ):
                put(index, cast(e, at(e, source, index), source.kind.dtype, dtype))
    return target


def _unrolled(
    e: Emitter,
    source: Lazy,
    kind: Array,
    name: str,
    axes: Sequence[int],
    kept: list[int],
    shape: list[Value],
) -> Lazy:
    """Along short axes a reduction is one more element-wise operation."""

    def compute(index: Index) -> Value:
        result, full = None, dict(zip(kept, index, strict=True))
        for places in itertools.product(*(range(source.kind.dims[axis] or 0) for axis in axes)):
            fixed = (Position(I64(place), I64(place), True) for place in places)
            full |= zip(axes, fixed, strict=True)
            value = at(e, source, [full[axis] for axis in sorted(full)])
            value = cast(e, value, source.kind.dtype, kind.dtype)
            result = (
                value if result is None else operate(e, _UFUNCS[name], kind.dtype, [result, value])
            )
        return result

    cuts = {(kept.index(a), key): cut for (a, key), cut in source.cuts.items() if a not in axes}
    leaves = dict.fromkeys(source.leaves, False)
    return Lazy(kind, shape, compute, leaves, dict(source.irregular), cuts, source.slow)


def fold(
    e: Emitter, source: Lazy, name: str, dtype: np.dtype, index: Index, axes: Sequence[int]
) -> Value:
    """The reduction along `axes`, outermost first, at `index` on the others."""
    with state(e, accesses=None):
        if name.startswith("arg"):
            return _place(e, source, name[3:], index, axes[-1])
        if name == "sum" and dtype.kind in "fc":
            return _float_sum(e, source, dtype, index, axes)
        result = e.cell(llvm_type(dtype), _neutral(name, dtype))
        decided = e.cell(BIT, FALSE) if name in ("any", "all") else None
        with (
            outer_loops(e, source, axes[:-1], index) as index,
            segments(e, source, axes[-1], 8 * BLOCK * bool(decided), decided) as span,
        ):
            _fold_span(e, source, name, dtype, index, axes[-1], span, result)
            if decided:
                e.b.store(e.test(e.b.load(result), "==", int(name == "any")), decided)
        return e.b.load(result)


def _fold_span(
    e: Emitter,
    source: Lazy,
    name: str,
    dtype: np.dtype,
    index: Index,
    axis: int,
    span: tuple[Value, Value],
    result: Value,
) -> None:
    """Fold one stretch into the cell `result`."""
    b, is_extreme = e.b, dtype.kind == "f" and name != "prod"
    if is_extreme:
        # NaN is counted aside, since only a comparison that never sees one is vectorised.
        neutral, mask = _neutral(name, dtype), llvm_type(np.dtype(f"i{dtype.itemsize}"))
        best, nans = e.cell(neutral.type, neutral), e.cell(mask, mask(0))
        worst = e.hidden(f"{name}.{dtype}", neutral)
    with inner_loop(e, source, axis, index, span, 1 if source.slow else 4) as index:
        value = cast(e, at(e, source, index), source.kind.dtype, dtype)
        if is_extreme:
            b.store(b.or_(b.load(nans), b.sext(is_nan(e, value), mask)), nans)
            relation, old = "<" if name == "min" else ">", b.load(best)
            value = b.select(b.fcmp_ordered(relation, value, worst), value, worst)
            better = b.fcmp_ordered(relation, value, old, flags=_NO_NAN)
            b.store(b.select(better, value, old, flags=_NO_NAN), best)
        else:
            b.store(operate(e, _UFUNCS[name], dtype, [b.load(result), value]), result)
    if is_extreme:
        found = b.select(e.test(b.load(nans), "==", 0), b.load(best), constant(math.nan, dtype))
        b.store(operate(e, _UFUNCS[name], dtype, [b.load(result), found]), result)


def _float_sum(
    e: Emitter, source: Lazy, dtype: np.dtype, index: Index, axes: Sequence[int]
) -> Value:
    b, real = e.b, np.finfo(dtype).dtype
    zero, count = constant(0, real), 1 + (dtype.kind == "c")
    totals, errors = ([e.cell(F64, F64(0)) for _ in range(count)] for _ in range(2))
    with (
        outer_loops(e, source, axes[:-1], index) as index,
        segments(e, source, axes[-1], BLOCK) as span,
    ):
        sums = [e.cell(zero.type, zero) for _ in range(count)]
        with inner_loop(e, source, axes[-1], index, span, 1 if source.slow else 4) as index:
            value = cast(e, at(e, source, index), source.kind.dtype, dtype)
            for cell, part in zip(sums, split(e, value), strict=True):
                b.store(b.fadd(b.load(cell), part, flags=["reassoc"]), cell)
        for cell, total, error in zip(sums, totals, errors, strict=True):
            old, part = b.load(total), cast(e, b.load(cell), real, _DOUBLE)
            b.store(new := b.fadd(old, part), total)
            if real == _DOUBLE:
                taken = b.fsub(new, old)
                lost = b.fadd(b.fsub(old, b.fsub(new, taken)), b.fsub(part, taken))
                b.store(b.fadd(b.load(error), lost), error)
    parts = [
        b.select(is_finite(e, total), b.fadd(total, b.load(error)), total)
        for total, error in zip(map(b.load, totals), errors, strict=True)
    ]
    return joined(e, [cast(e, part, _DOUBLE, real) for part in parts])


def _place(e: Emitter, source: Lazy, name: str, index: Index, axis: int) -> Value:
    """Find the first block with the best element, or with a NaN, and then its place there."""
    b, dtype = e.b, source.kind.dtype
    neutral = _neutral(name, dtype)
    best, low, high = e.cell(neutral.type, neutral), e.cell(I64, ZERO), e.cell(I64, ZERO)

    def matches(value: Value, wanted: Value, relation: str) -> Value:
        test = compare(e, relation, dtype, value, wanted)
        return b.or_(test, is_nan(e, value)) if dtype.kind == "f" else test

    decided = e.cell(BIT, FALSE)
    with segments(e, source, axis, BLOCK, decided) as span:
        here = e.cell(neutral.type, neutral)
        _fold_span(e, source, name, dtype, index, axis, span, here)
        better = matches(b.load(here), b.load(best), ">" if name == "max" else "<")
        better = b.or_(better, e.test(span[0], "==", 0))
        for cell, value in ((best, b.load(here)), (low, span[0]), (high, span[1])):
            b.store(b.select(better, value, b.load(cell)), cell)
        if dtype.kind == "f":
            b.store(is_nan(e, b.load(here)), decided)
    span, wanted = (b.load(low), b.load(high)), b.load(best)
    if source.kind.dims[axis] is not None:
        span = (ZERO, source.shape[axis])
    # Counted from the block's start, places fit 32 bits, whose minimum is quick.
    offset = e.cell(I32, I32(BLOCK))
    with inner_loop(e, source, axis, index, span, 1) as index:
        place = b.trunc(b.sub(index[axis].value, span[0]), I32)
        place = b.select(matches(at(e, source, index), wanted, "=="), place, I32(BLOCK))
        b.store(e.call("llvm.smin.i32", I32, b.load(offset), place), offset)
    return b.add(span[0], b.zext(b.load(offset), I64))


def cumsum(e: Emitter, array: Dense | Lazy, kind: Array) -> Dense:
    source, dtype = as_lazy(e, array), kind.dtype
    target, total = allocate(e, kind, source.shape), e.cell(llvm_type(dtype), constant(-0.0, dtype))

    def visit(index: Index) -> None:
        value = cast(e, at(e, source, index), source.kind.dtype, dtype)
        e.b.store(value := operate(e, "add", dtype, [e.b.load(total), value]), total)
        write(e, dtype, address(e, target, [index[0].value]), value)

    loops.sweep(e, source, visit, [0], free=False)
    return target


def short_sum(e: Emitter, source: Lazy, interleave: int) -> Value:
    """The sum along a vector, with no more care than BLAS takes."""
    b, dtype = e.b, source.kind.dtype
    total = e.cell(llvm_type(dtype), constant(0, dtype))
    with inner_loop(e, source, 0, [ORIGIN], (ZERO, source.shape[0]), interleave) as index:
        args = [b.load(total), at(e, source, index)]
        added = b.fadd(*args, flags=["reassoc"]) if dtype.kind == "f" else None
        b.store(added or operate(e, "add", dtype, args), total)
    return b.load(total)
