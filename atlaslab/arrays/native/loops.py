"""Loop nests over lazy arrays."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from atlaslab.arrays.kinds import Array, fresh
from atlaslab.arrays.native.buffers import allocate, clear
from atlaslab.arrays.native.casts import cast
from atlaslab.arrays.native.code import I32, I64, PTR, VOID, ZERO, Distinct, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.values import (
    ORIGIN,
    Dense,
    Index,
    Lazy,
    Position,
    address,
    as_lazy,
    axis_order,
    write,
)


def at(e: Emitter, array: Lazy, index: Index) -> Value:
    """An element, by the last axes of `index`. It is computed once however often it is used."""
    index = index[len(index) - array.kind.ndim :]
    key = (array, *(id(position.value) for position in index))
    if key not in e.memo:
        e.memo[key] = (array.compute(index), index)  # The index keeps its ids in use.
    return e.memo[key][0]


@contextlib.contextmanager
def state(e: Emitter, **changes: Any) -> Iterator[None]:
    old = {name: getattr(e, name) for name in changes}
    vars(e).update(changes)
    yield
    vars(e).update(old)


def versions(e: Emitter, source: Lazy) -> Iterator[None]:
    """Runs twice if an axis may turn out to be stretched: for that case, and the usual one."""
    if e.stretching or not source.irregular:
        yield
        return
    with e.b.if_else(e.any(list(source.irregular.values())), likely=False) as sides:
        for side, stretching in zip(sides, (True, False), strict=True):
            with side, state(e, stretching=stretching):
                yield


def _hints(e: Emitter, source: Lazy, axis: int, more: Sequence[Any]) -> Sequence[Any] | None:
    if source.kind.dims[axis] is not None and not e.stretching:
        return [("vectorize.width", I32(1))]  # It is unrolled, and the loop around it vectorised.
    independent = [("parallel_accesses", e.accesses)] if e.accesses else []
    return None if e.stretching else [("unroll.disable",), *independent, *more]


@contextlib.contextmanager
def outer_loops(
    e: Emitter, source: Lazy, axes: Sequence[int], index: Index | None = None
) -> Iterator[list[Position]]:
    index = list(index or [ORIGIN] * source.kind.ndim)
    with contextlib.ExitStack() as stack:
        for axis in axes:
            if source.kind.dims[axis] != 1:
                hints = _hints(e, source, axis, [("interleave.count", I32(1))])
                counter = stack.enter_context(e.loop(ZERO, source.shape[axis], hints))
                index[axis] = Position(counter, counter, True)
        yield index


@contextlib.contextmanager
def segments(
    e: Emitter, source: Lazy, axis: int, longest: int = 0, decided: Any = None
) -> Iterator[tuple[Value, Value]]:
    """An axis in stretches without a cut, until the cell `decided` is set."""
    b, length = e.b, source.shape[axis]
    cuts = [cut for (along, _), cut in source.cuts.items() if along == axis]
    if source.kind.dims[axis] is not None or not (cuts or longest):
        yield ZERO, length
        return
    start, head, body, after = e.cell(I64, ZERO), e.block(), e.block(), e.block()
    b.branch(head)
    b.position_at_end(head)
    low = b.load(start)
    more = e.test(low, "<", length)
    b.cbranch(b.and_(more, b.not_(b.load(decided))) if decided else more, body, after)
    b.position_at_end(body)
    high = e.least(length, b.add(low, I64(longest))) if longest else length
    for cut in cuts:
        high = b.select(e.test(cut, ">", low), e.least(cut, high), high)
    yield low, high
    b.store(high, start)
    b.branch(head)
    b.position_at_end(after)


@contextlib.contextmanager
def inner_loop(
    e: Emitter, source: Lazy, axis: int, index: Index, span: tuple[Value, Value], interleave: int
) -> Iterator[list[Position]]:
    before, index = e.b.block, list(index)
    hints = _hints(e, source, axis, [("interleave.count", I32(interleave))])
    with e.loop(*span, hints) as counter, state(e, memo=dict(e.memo), before_inner=before):
        unrolled = source.kind.dims[axis] is not None
        index[axis] = Position(counter, counter if unrolled else span[0])
        yield index


def sweep(
    e: Emitter, source: Lazy, visit: Callable[[Index], None], order: Sequence[int], free: bool
) -> None:
    """Visit every index. `free`, no visit reads or writes what another writes."""
    *outer, inner = order
    for _ in versions(e, source):
        with (
            state(e, accesses=Distinct(e.module) if free else None),
            outer_loops(e, source, outer) as index,
            segments(e, source, inner) as span,
            inner_loop(e, source, inner, index, span, 1) as index,
        ):
            visit(index)


def fill(e: Emitter, target: Dense, source: Lazy) -> None:
    """Write `source`, which has the target's shape and does not overlap it, into `target`."""
    dtype = target.kind.dtype

    def visit(index: Index) -> None:
        value = cast(e, at(e, source, index), source.kind.dtype, dtype)
        write(e, dtype, address(e, target, [position.value for position in index]), value)

    sweep(e, source, visit, axis_order(target.kind), free=True)


def stored(e: Emitter, array: Dense | Lazy, kind: Array | None = None) -> Dense:
    """The array in memory. Given a `kind`, it is a new one of that kind."""
    if isinstance(array, Dense) and kind is None:
        return array
    kind = kind or array.kind
    if not kind.packed:
        kind = fresh(kind.dtype, kind.dims)
    target = allocate(e, replace(kind, readonly=False), array.shape)
    source, size = as_lazy(e, array), e.product([I64(kind.dtype.itemsize), *array.shape])
    original = source.copies and replace(source.copies.kind, readonly=False)
    if source.copies and original == target.kind:
        e.call("memcpy", PTR, target.data, source.copies.data, size)
    elif source.is_zero and None in kind.dims:
        e.shared(clear, VOID, target.data, size)
    else:
        fill(e, target, source)
    return target
