"""Views, elements and index arrays, with NumPy's checks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from atlaslab.arrays.kinds import INTP, Array, fresh, scalar
from atlaslab.arrays.native import lazies, reductions
from atlaslab.arrays.native.buffers import allocate
from atlaslab.arrays.native.casts import cast
from atlaslab.arrays.native.code import I8, I64, ONE, VOID, ZERO, Code, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.loops import at, stored
from atlaslab.arrays.native.values import (
    Dense,
    Index,
    Lazy,
    address,
    as_lazy,
    packed_strides,
    read,
    settled,
)
from atlaslab.arrays.runtime import Failure

_POSITIONS = fresh(INTP, (None,))


def wrapped(e: Emitter, index: Value, length: Value) -> Value:
    if hasattr(index, "constant"):
        return e.b.add(index, length) if index.constant < 0 else index
    return e.b.select(e.test(index, "<", 0), e.b.add(index, length), index)


def checked_index(e: Emitter, index: Value, length: Value, failure: Failure) -> Value:
    """The index from the front. The usual one costs a single comparison."""
    b = e.b
    if hasattr(index, "constant"):
        place = wrapped(e, index, length)
        e.check(b.icmp_unsigned("<", place, length), failure, index, length)
        return place
    before = b.block
    with e.rarely(b.icmp_unsigned(">=", index, length)):
        from_back = b.add(index, length)
        e.check(b.icmp_unsigned("<", from_back, length), failure, index, length)
        unusual = b.block
    place = b.phi(I64)
    place.add_incoming(index, before)
    place.add_incoming(from_back, unusual)
    return place


def view(
    e: Emitter, base: Dense, letters: str, args: Iterator[Any], place: Callable[[int, Value], Value]
) -> tuple[Value, list[Value], list[Value]]:
    """The data, shape and strides. `place` checks the index on an axis."""
    b, data, shape, strides, axis = e.b, base.data, [], [], 0
    for letter in letters:
        if letter == "n":
            shape.append(ONE)
            strides.append(ZERO)
            continue
        length, stride, start = base.shape[axis], base.strides[axis], None
        if letter == "i":
            start = place(axis, next(args))
        elif letter == ":":
            shape.append(length)
            strides.append(stride)
        else:
            start, count, step = _slice(e, length, next(args), next(args), next(args))
            shape.append(count)
            strides.append(stride if step is ONE else b.mul(stride, step))
        if start is not None:
            offset = b.mul(start, stride, flags=["nsw"])
            data = b.gep(data, [offset], inbounds=letter == "i")
        axis += 1
    return data, shape, strides


def _slice(e: Emitter, length: Value, start: Any, stop: Any, step: Any) -> tuple[Value, ...]:
    b, step = e.b, ONE if step is None else step
    if getattr(step, "constant", 0) > 0:
        low, high = ZERO, length
        ends = [low, high]
    else:
        falls = e.test(step, "<", 0)
        low = b.sext(falls, I64)
        high = b.add(length, low)
        ends = [b.select(falls, high, low), b.select(falls, low, high)]
    for side, given in enumerate((start, stop)):
        if given is not None:
            ends[side] = e.least(e.most(wrapped(e, given, length), low), high)
    return ends[0], lazies.steps(e, ends[0], ends[1], step), step


def reshape(e: Emitter, base: Dense, kind: Array, lengths: Sequence[Value]) -> Dense:
    b, size = e.b, e.product(base.shape)
    unknown = [e.test(length, "<", 0) for length in lengths]
    given = e.product([b.select(test, ONE, n) for test, n in zip(unknown, lengths, strict=True)])
    count = ZERO
    for each in unknown:
        count = b.add(count, b.zext(each, I64))
    solvable = b.and_(e.test(count, "==", 1), e.test(given, "!=", 0))
    e.check(b.or_(e.test(count, "==", 0), solvable), Failure.MISMATCH, size, given)
    rest = b.udiv(size, e.most(given, ONE))
    shape = [b.select(test, rest, length) for test, length in zip(unknown, lengths, strict=True)]
    lazies.check_same(e, [size], [e.product(shape)], Failure.MISMATCH)
    return settled(base.but(kind=kind, shape=shape, strides=packed_strides(e, kind, shape)))


def flat_positions(e: Emitter, mask: Dense | Lazy) -> Dense:
    """Where a mask holds, counted along its rows."""
    is_ready = isinstance(mask, Dense) and mask.kind.row_major
    ready = stored(e, mask, None if is_ready else fresh(mask.kind.dtype, mask.kind.dims))
    size = e.product(ready.shape)
    count = e.shared(_count, I64, ready.data, size)
    positions = allocate(e, _POSITIONS, [e.b.add(count, ONE)])
    e.shared(_find, VOID, ready.data, size, e.b.bitcast(positions.data, I64.as_pointer()))
    return positions.but(shape=[count])


def _count(c: Code, mask: Value, size: Value) -> Value:
    b, count = c.b, c.cell(I64)
    with c.loop(ZERO, size, [("unroll.disable",)]) as place:
        b.store(b.add(b.load(count), b.zext(c.test(c.field(mask, place, I8), "!=", 0), I64)), count)
    return b.load(count)


def _find(c: Code, mask: Value, size: Value, positions: Value) -> None:
    """Eight falsehoods are skipped at once. Otherwise no branch depends on the mask."""
    b, count, words = c.b, c.cell(I64), c.b.lshr(size, I64(3))

    def note(place: Value) -> None:
        b.store(place, b.gep(positions, [found := b.load(count)]))
        b.store(b.add(found, b.zext(c.test(c.field(mask, place, I8), "!=", 0), I64)), count)

    with c.loop(ZERO, words) as word:
        start = b.shl(word, I64(3))
        with b.if_then(c.test(b.load(c.address(mask, start, I64), align=1), "!=", 0)):
            for place in range(8):
                note(b.add(start, I64(place)))
    with c.loop(b.shl(words, I64(3)), size) as place:
        note(place)


def nonzero(e: Emitter, shape: Sequence[Value], positions: Dense) -> list[Dense | Lazy]:
    """Flat positions as an index for each axis."""
    if len(shape) == 1:
        return [positions]
    flat = as_lazy(e, positions)

    def along(axis: int) -> Lazy:
        step = e.product(shape[axis + 1 :])

        def compute(index: Index) -> Value:
            return e.b.urem(e.b.udiv(at(e, flat, index), step), shape[axis])

        return lazies.derived(_POSITIONS, flat.shape, compute, [flat])

    return [along(axis) for axis in range(len(shape))]


@dataclass
class Picks:
    """The places of `base` that index arrays name. `places` gives the address of each."""

    base: Dense
    places: Lazy

    def values(self, e: Emitter) -> Lazy:
        places, dtype = self.places, self.base.kind.dtype
        made = lazies.derived(
            places.kind, places.shape, lambda index: read(e, dtype, at(e, places, index)), [places]
        )
        made.leaves[self.base] = False
        return made


def _check_mask(e: Emitter, mask: Dense | Lazy, lengths: Sequence[Value]) -> None:
    for ours, theirs in zip(mask.shape, lengths, strict=False):
        if ours is not theirs:
            fits = e.b.or_(e.test(ours, "==", theirs), e.test(ours, "==", 0))  # So it is in NumPy.
            e.check(fits, Failure.MASK, ours, theirs)


def shaped_as_mask(e: Emitter, kind: Array, array: Any, mask: Dense | Lazy) -> Any:
    _check_mask(e, mask, array.shape)
    if isinstance(array, Dense):
        return array.but(kind=kind, shape=list(mask.shape))
    return lazies.derived(kind, mask.shape, lambda index: at(e, array, index), [array])


def by_mask(e: Emitter, kind: Array, base: Dense, first: int, mask: Any, positions: Dense) -> Picks:
    last = first + mask.kind.ndim
    _check_mask(e, mask, base.shape[first:])
    if mask.kind.ndim > 1 and base.kind.row_major:
        dims = (*base.kind.dims[:first], None, *base.kind.dims[last:])
        shape = [*base.shape[:first], e.product(mask.shape), *base.shape[last:]]
        flat = fresh(kind.dtype, dims)
        base = settled(base.but(kind=flat, shape=shape, strides=packed_strides(e, flat, shape)))
        return _picks(e, kind, base, first, [positions], False)
    return _picks(e, kind, base, first, nonzero(e, mask.shape, positions), False)


def by_indices(e: Emitter, kind: Array, base: Dense, first: int, indices: Sequence[Any]) -> Picks:
    """All are checked beforehand, so that a failed store has written nothing."""
    picks = _picks(e, kind, base, first, indices, True)
    arrays = [each for each in indices if isinstance(each, Dense | Lazy)]
    used = e.all([e.test(e.product(each.shape), ">", 0) for each in arrays])
    for index, length in zip(indices, base.shape[first:], strict=False):
        if not isinstance(index, Dense | Lazy):
            checked_index(e, index, length, Failure.INDEX)
            continue
        source, dtype = as_lazy(e, index), index.kind.dtype
        reach = lazies.derived(
            fresh(dtype, source.kind.dims), source.shape, _reach(e, source), [source]
        )
        farthest = reductions.reduce(e, reach, scalar(dtype), "peak", range(source.kind.ndim))
        farthest = cast(e, farthest, dtype, INTP)
        e.check(e.b.or_(e.b.not_(used), e.test(farthest, "<", length)), Failure.PICK, length)
    return picks


def _reach(e: Emitter, source: Lazy) -> Any:
    """An index i fits a length n if i, or for a negative one -i - 1, is below n."""

    def compute(index: Index) -> Value:
        value = at(e, source, index)
        is_signed = source.kind.dtype.kind == "i"
        return (
            e.b.xor(value, e.b.ashr(value, value.type(value.type.width - 1)))
            if is_signed
            else value
        )

    return compute


def _picks(
    e: Emitter, kind: Array, base: Dense, first: int, indices: Sequence[Any], signed: bool
) -> Picks:
    sources = [as_lazy(e, each) if isinstance(each, Dense | Lazy) else each for each in indices]
    arrays = [each for each in sources if isinstance(each, Lazy)]
    count, last = max(each.kind.ndim for each in arrays), first + len(indices)
    picked = fresh(INTP, kind.dims[first : first + count])
    middle, irregular = lazies.broadcast(e, picked, arrays, Failure.INDICES)

    def compute(index: Index) -> Value:
        chosen = []
        for source, length in zip(sources, base.shape[first:], strict=False):
            if isinstance(source, Lazy):
                source = cast(e, at(e, source, index[: first + count]), source.kind.dtype, INTP)
            chosen.append(wrapped(e, source, length) if signed else source)
        plain = [position.value for position in index]
        return address(e, base, [*plain[:first], *chosen, *plain[first + count :]], e.stretching)

    shape = [*base.shape[:first], *middle, *base.shape[last:]]
    places = lazies.shuffled(lazies.derived(kind, shape, compute, arrays))
    places.irregular |= irregular
    return Picks(base, places)
