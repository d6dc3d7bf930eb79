"""Arrays that are not stored: element-wise results, rolls, fills and ranges."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from atlaslab.arrays.kinds import INTP, Array
from atlaslab.arrays.native import numbers
from atlaslab.arrays.native.casts import cast
from atlaslab.arrays.native.code import F64, ONE, ZERO, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.loops import at, stored
from atlaslab.arrays.native.scalars import operate
from atlaslab.arrays.native.values import Dense, Index, Lazy, Position, as_lazy, fixed
from atlaslab.arrays.nodes import Node
from atlaslab.arrays.passes import costs
from atlaslab.arrays.runtime import Failure


def derived(
    kind: Array, shape: Sequence[Value], compute: Callable[[Index], Value], sources: Sequence[Lazy]
) -> Lazy:
    """An array whose element is made of those of `sources`, at the same last axes."""
    made = Lazy(kind, fixed(kind, shape), compute)
    for source in sources:
        shift = kind.ndim - source.kind.ndim
        same = not shift and [n == 1 for n in kind.dims] == [n == 1 for n in source.kind.dims]
        for leaf, aligned in source.leaves.items():
            made.leaves[leaf] = made.leaves.get(leaf, True) and aligned and same
        made.irregular |= source.irregular
        made.cuts |= {(axis + shift, key): cut for (axis, key), cut in source.cuts.items()}
        made.slow |= source.slow
    return made


def shuffled(made: Lazy) -> Lazy:
    """For an array that reads its sources at other indices than its own."""
    made.leaves = dict.fromkeys(made.leaves, False)
    return made


def broadcast(
    e: Emitter, kind: Array, arrays: Sequence[Any], failure: Failure = Failure.BROADCAST
) -> tuple[list[Value], dict[int, Value]]:
    """The shape that `arrays` make together, and the tests for its being irregular."""
    b, shape, irregular = e.b, [], {}
    for back in range(-kind.ndim, 0):
        lengths = {
            id(each.shape[back]): each.shape[back]
            for each in arrays
            if each.kind.ndim >= -back and each.kind.dims[back] != 1
        }
        result, *others = list(lengths.values()) or [ONE]
        for length in others:
            if hasattr(result, "constant") and hasattr(length, "constant"):
                continue
            differs, is_one = e.test(result, "!=", length), e.test(result, "==", 1)
            agree = e.any([b.not_(differs), is_one, e.test(length, "==", 1)])
            e.check(agree, failure, result, length)
            result, irregular[id(differs)] = b.select(is_one, length, result), differs
        shape.append(result)
    return shape, irregular


def elementwise(e: Emitter, node: Node, values: Sequence[Any]) -> Lazy:
    dtypes, operands = node.data.dtypes, []
    for value, arg, dtype in zip(values, node.args, dtypes, strict=True):
        if not arg.is_array:
            operands.append(numbers.operand(e, value, arg, dtype))
        elif isinstance(value, Lazy) and value.leaves and costs.is_stretched(arg, node):
            operands.append(as_lazy(e, stored(e, value)))  # It is smaller, and used many times.
        else:
            operands.append(as_lazy(e, value))
    arrays = [each for each in operands if isinstance(each, Lazy)]

    def compute(index: Index) -> Value:
        args = [
            cast(e, at(e, each, index), each.kind.dtype, dtype) if isinstance(each, Lazy) else each
            for each, dtype in zip(operands, dtypes, strict=True)
        ]
        return numbers.calculate(e, node, args, wide=True)

    shape, irregular = broadcast(e, node.kind, arrays)
    made = derived(node.kind, shape, compute, arrays)
    made.irregular |= irregular
    made.slow |= costs.is_slow(node)
    if node.data.name == "cast" and isinstance(values[0], Dense):
        made.copies = values[0]
    return made


def spread(e: Emitter, value: Any, like: Any) -> Lazy:
    """A number or an array, broadcast to the shape of `like` as an assignment does."""
    kind = replace(like.kind, dtype=value.kind.dtype) if hasattr(value, "kind") else like.kind
    if not isinstance(value, Dense | Lazy):
        return Lazy(kind, like.shape, lambda index: value)
    source = as_lazy(e, value)
    made = derived(kind, like.shape, lambda index: at(e, source, index), [source])
    for back in range(-source.kind.ndim, 0):
        length, wanted = source.shape[back], like.shape[back]
        if source.kind.dims[back] != 1 and length is not wanted:
            differs = e.test(length, "!=", wanted)
            agree = e.b.or_(e.b.not_(differs), e.test(length, "==", 1))
            e.check(agree, Failure.BROADCAST, length, wanted)
            made.irregular[id(differs)] = differs
    return made


def check_same(
    e: Emitter, first: Sequence[Value], second: Sequence[Value], failure: Failure
) -> None:
    for pair in zip(first, second, strict=True):
        if pair[0] is not pair[1]:
            e.check(e.test(pair[0], "==", pair[1]), failure, *pair)


def steps(e: Emitter, start: Value, stop: Value, step: Value) -> Value:
    """How many numbers a range has."""
    b = e.b
    if getattr(step, "constant", None) == 1:
        return e.most(b.sub(stop, start), ZERO)
    e.check(e.test(step, "!=", 0), Failure.STEP)
    rises = e.test(step, ">", 0)
    span = b.select(rises, b.sub(stop, start), b.sub(start, stop))
    count = b.add(b.udiv(b.sub(span, ONE), b.select(rises, step, b.neg(step))), ONE)
    return b.select(e.test(span, ">", 0), count, ZERO)


def arange(e: Emitter, kind: Array, start: Value, stop: Value, step: Value) -> Lazy:
    e.check(e.test(step, "!=", 0), Failure.DIVISION)
    length = steps(e, start, stop, step)

    def compute(index: Index) -> Value:
        stride = e.b.select(e.test(length, "==", 1), ZERO, step) if e.stretching else step
        return e.b.add(start, e.b.mul(index[0].value, stride))

    return Lazy(kind, [length], compute)


def roll(e: Emitter, node: Node, array: Dense | Lazy, shift: Value) -> Lazy:
    b, axis = e.b, node.data
    if isinstance(array, Lazy) and any(along == axis for along, _ in array.cuts):
        array = stored(e, array)
    source, length = as_lazy(e, array), array.shape[axis]
    cut = operate(e, "remainder", INTP, [shift, length])

    def compute(index: Index) -> Value:
        position = index[axis]
        wraps = e.test(position.start, "<", cut)
        moved = b.add(
            position.value, b.select(wraps, b.sub(length, cut), b.neg(cut)), flags=["nsw"]
        )
        return at(e, source, [*index[:axis], Position(moved, moved), *index[axis + 1 :]])

    made = shuffled(derived(node.kind, source.shape, compute, [source]))
    made.cuts[axis, id(cut)] = cut
    return made


def flipped(e: Emitter, kind: Array, array: Dense | Lazy) -> Lazy:
    source = as_lazy(e, array)
    made = derived(kind, source.shape[::-1], lambda index: at(e, source, index[::-1]), [source])
    return shuffled(made)


def lengths(e: Emitter, kind: Array, given: Sequence[Value]) -> list[Value]:
    """A shape that the program asks for."""
    size = F64(kind.dtype.itemsize)
    for length in given:
        e.check(e.test(length, ">=", 0), Failure.NEGATIVE, length)
        size = e.b.fmul(size, e.b.sitofp(length, F64))
    e.check(e.b.fcmp_ordered("<", size, F64(2.0**62)), Failure.VAST)
    return fixed(kind, given)
