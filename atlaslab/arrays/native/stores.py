"""Writes into arrays. As in NumPy, the value is as if computed before any of it is written."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from atlaslab.arrays.kinds import Array, fresh
from atlaslab.arrays.native import lazies, loops
from atlaslab.arrays.native.buffers import allocate
from atlaslab.arrays.native.casts import cast
from atlaslab.arrays.native.code import I64, ZERO, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.scalars import operate
from atlaslab.arrays.native.subscripts import Picks
from atlaslab.arrays.native.values import (
    Dense,
    Index,
    Lazy,
    address,
    as_lazy,
    disguised,
    extent,
    overlap,
    read,
    settled,
    write,
)
from atlaslab.arrays.runtime import Failure


def store(e: Emitter, target: Dense, value: Any) -> None:
    b = e.b
    if isinstance(value, Lazy) and value.slow and value.kind.ndim < target.kind.ndim:
        value = loops.stored(e, value)
    source = lazies.spread(e, value, target)
    risks = [
        (leaf, aligned)
        for leaf, aligned in source.leaves.items()
        if leaf.roots & target.roots and not (aligned and leaf is target)
    ]
    if not risks:
        is_updated = target in source.leaves and None in target.kind.dims
        loops.fill(e, disguised(e, target) if is_updated else target, source)
        return
    reach = extent(e, target)
    clashes = e.any([_clashes(e, target, reach, *each) for each in risks])
    # One loop nest serves both cases. It writes into the target, or else into a scratch array.
    kind, before = target.kind, b.block
    if kind.unit is None or any(length != 1 for length in kind.dims[kind.unit + 1 :]):
        kind = kind if kind.fortran else replace(kind, unit=None)
    layout = fresh(kind.dtype, kind.dims, kind.fortran)
    with b.if_then(clashes, likely=False):
        scratch, made = allocate(e, layout, target.shape), b.block
    parts = []
    for ours, theirs in zip(
        [target.data, *target.strides], [scratch.data, *scratch.strides], strict=True
    ):
        parts.append(b.phi(ours.type))
        parts[-1].add_incoming(ours, before)
        parts[-1].add_incoming(theirs, made)
    chosen = target.but(kind=replace(kind, packed=False), data=parts[0], strides=parts[1:])
    loops.fill(e, settled(chosen), source)
    with b.if_then(clashes, likely=False):
        loops.fill(e, target, as_lazy(e, chosen))


def _clashes(e: Emitter, target: Dense, reach: Any, leaf: Dense, aligned: bool) -> Value:
    """Whether writing one element of the target may change another one of `leaf`."""
    meets = overlap(e, reach, extent(e, leaf))
    if not aligned or leaf.kind.dtype != target.kind.dtype:
        return meets
    ours, theirs = ([each.data, *each.shape, *each.strides] for each in (target, leaf))
    same = e.all([e.test(first, "==", second) for first, second in zip(ours, theirs, strict=True)])
    return e.b.and_(meets, e.b.not_(same))


def scatter(e: Emitter, picks: Picks, value: Any, ufunc: str | None) -> None:
    """The last of repeated indices wins, unless `ufunc` takes them all in."""
    places, dtype = picks.places, picks.base.kind.dtype
    leaves = as_lazy(e, value).leaves if isinstance(value, Dense | Lazy) else {}
    if any(leaf.roots & picks.base.roots for leaf in leaves):
        value = loops.stored(e, value, fresh(value.kind.dtype, value.kind.dims))
    source = lazies.spread(e, value, places)

    def visit(index: Index) -> None:
        pointer = loops.at(e, places, index)
        element = cast(e, loops.at(e, source, index), source.kind.dtype, dtype)
        if ufunc:
            element = operate(e, ufunc, dtype, [read(e, dtype, pointer), element])
        write(e, dtype, pointer, element)

    both = lazies.derived(places.kind, places.shape, source.compute, [places, source])
    loops.sweep(e, both, visit, range(places.kind.ndim), free=False)


def pack(e: Emitter, kind: Array, elements: Sequence[Value]) -> Dense:
    target = allocate(e, kind, [I64(length) for length in kind.dims])
    for place, element in enumerate(elements):
        write(e, kind.dtype, e.address(target.data, place * kind.dtype.itemsize), element)
    return target


def join(e: Emitter, kind: Array, arrays: Sequence[Dense | Lazy], axis: int) -> Dense:
    shape, starts = list(arrays[0].shape), [ZERO]
    for array in arrays:
        ours, theirs = ([*each[:axis], *each[axis + 1 :]] for each in (shape, array.shape))
        lazies.check_same(e, ours, theirs, Failure.MISMATCH)
        starts.append(e.b.add(starts[-1], array.shape[axis]))
    shape[axis] = starts[-1]
    target = allocate(e, kind, shape)
    for array, start in zip(arrays, starts, strict=False):
        corner = address(e, target, [start if each == axis else ZERO for each in range(kind.ndim)])
        part = replace(kind, dims=array.kind.dims, packed=False)
        loops.fill(e, target.but(kind=part, data=corner, shape=array.shape), as_lazy(e, array))
    return target
