"""A kernel's first act: to find its inputs, and check that it was compiled for such as these."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import Array, Opaque, Scalar, Static, Tuple, last_axis
from atlaslab.arrays.native import objects
from atlaslab.arrays.native.casts import compare, constant
from atlaslab.arrays.native.code import I32, I64, NULL, PTR, VOID, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.objects import BY_COLUMNS, BY_ROWS, WRITEABLE, has_flag, is_instance
from atlaslab.arrays.native.values import Dense, Held, extent, overlap, settled
from atlaslab.arrays.passes.aliases import Aliases
from atlaslab.arrays.runtime import Unbound

_EQUALS = I32(2)


def constants(inputs: list[Input]) -> Iterator[Any]:
    for each in inputs:
        yield each.value if each.how == "function" else each.key
        if isinstance(each.kind, Static):
            yield each.kind.value
        if each.kind is not None:
            yield type(each.value)


def enter(e: Emitter, inputs: list[Input], aliases: Aliases) -> dict[Input, Any]:
    """The inputs' values. If any is not as expected, the kernel returns None."""
    missed, values = e.block(), {}
    found: dict[Any, Value] = {}
    with e.b.goto_block(missed):
        e.call("PyErr_Clear", VOID)
        e.b.store(objects.shared_again(e, e.constant(None)), e.result)
        e.b.branch(e.done)
    count = sum(each.how == "argument" for each in inputs)
    e.unless(e.test(e.function.args[-1], "==", count), missed)
    for each in inputs:
        found[each] = _find(e, each, found.get(each.parent), missed)
        if each.kind is not None:
            values[each] = _open(e, each, found[each], missed)
            if isinstance(values[each], Dense):
                values[each].roots = frozenset([aliases.groups[each]])
    pairs = aliases.apart()
    reach = {each: extent(e, values[each]) for each in dict.fromkeys(sum(pairs, ()))}
    if pairs:
        e.unless(e.b.not_(e.any([overlap(e, reach[a], reach[b]) for a, b in pairs])), missed)
    return values


def _find(e: Emitter, wanted: Input, parent: Value, missed: Any) -> Value:
    if wanted.how == "argument":
        return e.field(e.function.args[-2], 8 * wanted.key, PTR)
    if wanted.how == "function":
        return e.constant(wanted.value)
    if wanted.how == "itself":
        return parent
    key = e.constant(wanted.key)
    if wanted.how == "global":
        value = e.call("PyDict_GetItem", PTR, parent, key)
        value = e.b.select(e.test(value, "==", NULL), e.constant(Unbound), value)
        objects.shared_again(e, value)
    elif wanted.how == "call":
        value = e.call("PyObject_CallOneArg", PTR, key, parent)
    else:
        getter = "PyObject_GetAttr" if wanted.how == "attribute" else "PyObject_GetItem"
        value = e.call(getter, PTR, parent, key)
    e.b.store(value, e.holder(of_objects=True))
    e.unless(e.test(value, "!=", NULL), missed)
    return value


def _open(e: Emitter, wanted: Input, given: Value, missed: Any) -> Any:
    kind = wanted.kind
    if isinstance(kind, Array):
        e.unless(objects.is_array_of(e, given, kind), missed)
        array = objects.open_array(e, given, kind)
        e.unless(e.all(_layout(e, array, given)), missed)
        return settled(array)
    if isinstance(kind, Static) and not isinstance(kind.value, str | tuple | np.dtype):
        e.unless(e.test(given, "==", e.constant(kind.value)), missed)
        return None
    e.unless(is_instance(e, given, type(wanted.value)), missed)
    match kind:
        case Static():
            same = e.call("PyObject_RichCompareBool", I32, given, e.constant(kind.value), _EQUALS)
            e.unless(e.test(same, "==", 1), missed)
        case Tuple():
            e.unless(e.test(e.field(given, objects.PAYLOAD, I64), "==", len(kind.items)), missed)
        case Opaque():
            return Held(NULL, given)
        case Scalar():
            number, fits = objects.open_number(e, given, kind)
            if kind.value is not None:
                pinned = compare(e, "==", kind.dtype, number, constant(kind.value, kind.dtype))
                fits = e.b.and_(fits, pinned)
            e.unless(fits, missed)
            return number
    return None


def _layout(e: Emitter, array: Dense, given: Value) -> list[Value]:
    """The tests mirror `kinds.array_kind`, so that an array gets the version made for it."""
    kind, b = array.kind, e.b
    tests = [e.test(has_flag(e, given, WRITEABLE), "!=", int(kind.readonly))]
    pairs = zip(array.shape, kind.dims, strict=True)
    tests += [e.test(length, "==", known) for length, known in pairs if known]
    if kind.packed:
        by_rows = kind.unit == last_axis(kind.dims)
        return [*tests, has_flag(e, given, BY_ROWS if by_rows else BY_COLUMNS)]
    tests.append(b.not_(has_flag(e, given, BY_ROWS | BY_COLUMNS)))
    axes = (0, -1) if kind.unit is None else (kind.unit,)
    relation = "!=" if kind.unit is None else "=="
    return tests + [e.test(array.strides[axis], relation, kind.dtype.itemsize) for axis in axes]
