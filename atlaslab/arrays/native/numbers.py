"""Expressions of single numbers: their classes at run time, and the errors that Python raises."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from atlaslab.arrays.kinds import (
    CLASSES,
    INT,
    INTP,
    LARGEST_INT,
    PYTHON_CLASSES,
    Array,
    Kind,
    Optional,
    Scalar,
    Static,
)
from atlaslab.arrays.native import scalars, vector_math
from atlaslab.arrays.native.casts import (
    cast,
    check_range,
    compare,
    constant,
    intrinsic,
    is_finite,
    is_nan,
)
from atlaslab.arrays.native.code import F64, I8, I64, TRUE, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.values import Tagged, assembled, part_types
from atlaslab.arrays.nodes import Node
from atlaslab.arrays.runtime import Failure

_OVERFLOWING = {"add": "sadd", "subtract": "ssub", "multiply": "smul"}
_LEAST = I64(-(2**63))


@dataclass
class Proven:
    """What need not be checked."""

    safe: set[Node]  # Operations that cannot overflow.
    # Subscripts and axes that are in range, and whether the index may count from the back.
    indices: dict[tuple[Node, int], bool] = field(default_factory=dict)
    near: set[Node] = field(default_factory=set)  # Remainders that may well be their dividends.

    def copy(self) -> "Proven":
        return Proven(set(self.safe), dict(self.indices), set(self.near))


def may_overflow(node: Node) -> bool:
    is_python = node.op == "map" and node.data.python and node.data.dtypes[0] == INTP
    return is_python and node.data.name in (*_OVERFLOWING, "negative", "absolute")


def plain(value: Any) -> Value:
    return value.value if isinstance(value, Tagged) else value


def tag_of(value: Any, kind: Scalar) -> Value:
    return value.tag if isinstance(value, Tagged) else I8(kind.tags[0])


def converted(e: Emitter, value: Any, old: Kind, new: Kind) -> Any:
    if isinstance(new, Optional):
        if isinstance(old, Static):
            return assembled(new, (part(None) for part in part_types(new)))
        is_there, value, old = (
            (*value, old.kind) if isinstance(old, Optional) else (TRUE, value, old)
        )
        return is_there, converted(e, value, old, new.kind)
    if isinstance(new, Array):
        return value
    number = cast(e, plain(value), old.dtype, new.dtype)
    return Tagged(number, tag_of(value, old)) if new.mixed else number


def operand(e: Emitter, value: Any, arg: Node, dtype: np.dtype) -> Value:
    """A number in a ufunc's dtype. NumPy refuses a Python integer that does not fit."""
    if arg.op == "const" and dtype.kind in "iu":
        return constant(arg.data, dtype)
    return _cast(e, value, arg.kind, dtype, arg.kind.weak)


def _cast(e: Emitter, value: Any, kind: Scalar, dtype: np.dtype, checked: bool) -> Value:
    """A number that is Python's on some paths is checked on those."""
    may_not_fit = dtype.kind in "iu" and not np.can_cast(kind.dtype, dtype)
    if may_not_fit and isinstance(value, Tagged) and not checked:
        with e.b.if_then(e.test(value.tag, "<", PYTHON_CLASSES)):
            check_range(e, value.value, kind.dtype, dtype)
    return cast(e, plain(value), kind.dtype, dtype, checked)


def calculate(e: Emitter, node: Node, args: Sequence[Value], wide: bool) -> Value:
    """The map `node` on operands that have its dtypes."""
    name, dtype, exponent = node.data.name, node.data.dtypes[-1], node.args[-1]
    is_simple = exponent.op == "const" and vector_math.is_simple_power(exponent.data)
    if name == "power" and dtype.kind == "f" and is_simple:
        return scalars.simple_power(e, args[0], float(exponent.data), wide)
    return scalars.operate(e, name, dtype, args, wide)


def scalar_map(e: Emitter, node: Node, values: Sequence[Any], proven: Proven) -> Any:
    loop, kind = node.data, node.kind
    if loop.name == "cast":
        old = node.args[0].kind.dtype
        if loop.python and kind.weak and kind.dtype == np.int64 and old.kind == "f":
            size = intrinsic(e, "fabs", plain(values[0]))
            vast = e.b.fcmp_ordered(">=", size, size.type(LARGEST_INT))
            e.check(e.b.not_(e.b.and_(vast, is_finite(e, size))), Failure.BIG)
        return _cast(e, values[0], node.args[0].kind, kind.dtype, loop.python)
    args = [operand(e, *each) for each in zip(values, node.args, loop.dtypes, strict=True)]
    is_safe = node in proven.safe and loop.dtypes[0] == INTP
    if is_safe and loop.name in _OVERFLOWING:
        result = getattr(e.b, _OVERFLOWING[loop.name][1:])(*args, flags=["nsw"])
    elif loop.name in ("floor_divide", "remainder") and loop.dtypes[0] == INTP:
        result = _divided(e, node, args, node in proven.near)
    else:
        result = calculate(e, node, args, wide=False)
    if loop.name == "power" and kind.dtype.kind == "i":
        failure = Failure.SURPRISE if loop.python else Failure.NEGATIVE_POWER
        e.check(e.test(args[1], ">=", 0), failure)
    if loop.python:
        pairs = zip(values, node.args, strict=True)
        tests = [
            e.test(value.tag, "<", PYTHON_CLASSES) for value, arg in pairs if not arg.kind.weak
        ]
        with e.b.if_then(e.all(tests)) if tests else contextlib.nullcontext():
            _check_as_python(e, node, args, result, is_safe)
    return _tagged(e, node, values, result) if kind.mixed else result


def _divided(e: Emitter, node: Node, args: Sequence[Value], is_near: bool) -> Value:
    """Without signs, which is usual, the processor's result is the one wanted."""
    b, (first, second) = e.b, args
    if hasattr(second, "constant"):
        return calculate(e, node, args, wide=False)
    result = e.cell(I64, first)
    is_less = b.icmp_unsigned("<", first, e.most(second, I64(0)))
    with b.if_then(b.not_(is_less)) if is_near else contextlib.nullcontext():
        is_usual = b.and_(e.test(first, ">=", 0), e.test(second, ">", 0))
        with b.if_else(is_usual, likely=True) as (usual, signed):
            with usual:
                b.store((b.urem if node.data.name == "remainder" else b.udiv)(*args), result)
            with signed:
                b.store(calculate(e, node, args, wide=False), result)
    return b.load(result)


def _tagged(e: Emitter, node: Node, values: Sequence[Any], result: Value) -> Tagged:
    """The result with its class, and rounded or wrapped as that class would be."""
    b, kind = e.b, node.kind
    tags = [tag_of(value, arg.kind) for value, arg in zip(values, node.args, strict=True)]
    tag = I8(kind.tags[0])
    for choice, outcome in node.data.tags:
        is_it = e.all(
            [e.test(ours, "==", theirs) for ours, theirs in zip(tags, choice, strict=True)]
        )
        tag = b.select(is_it, I8(outcome), tag)
        dtype = np.dtype(CLASSES[outcome])
        if (
            dtype.kind in "iu"
            and dtype not in (INTP, node.data.dtypes[0])
            and INT.tags[0] in choice
        ):
            place = choice.index(
                INT.tags[0]
            )  # NumPy refuses it if the other's dtype cannot hold it.
            with b.if_then(is_it):
                check_range(e, plain(values[place]), node.args[place].kind.dtype, dtype)
    for each in kind.tags:
        dtype = np.dtype(CLASSES[each])
        if dtype.itemsize < kind.dtype.itemsize and "c" not in (dtype.kind, kind.dtype.kind):
            narrowed = cast(e, cast(e, result, kind.dtype, dtype), dtype, kind.dtype)
            result = b.select(e.test(tag, "==", each), narrowed, result)
    return Tagged(result, tag)


def _check_as_python(
    e: Emitter, node: Node, args: Sequence[Value], result: Value, is_safe: bool
) -> None:
    b, name, dtype = e.b, node.data.name, node.data.dtypes[0]
    if name in ("divide", "floor_divide", "remainder"):
        e.check(compare(e, "!=", dtype, args[1], constant(0, dtype)), Failure.DIVISION)
    if dtype.kind == "i":
        _check_whole(e, node, args, result, is_safe)
    elif dtype.kind == "f" and (name in vector_math.FUNCTIONS or name == "sqrt"):
        with b.if_then(b.not_(is_finite(e, result)), likely=False):
            _check_real(e, node, args, result)


def _check_real(e: Emitter, node: Node, args: Sequence[Value], result: Value) -> None:
    b, name, is_operator = e.b, node.data.name, bool(node.data.tags)
    had_nan = e.any([is_nan(e, arg) for arg in args])
    failure = Failure.SURPRISE if is_operator else Failure.DOMAIN
    e.check(b.or_(had_nan, b.not_(is_nan(e, result))), failure)
    was_endless = b.not_(e.all([is_finite(e, arg) for arg in args]))
    if name == "power":
        is_pole = b.fcmp_ordered("==", args[0], F64(0))
        failure = Failure.DIVISION if is_operator else Failure.DOMAIN
        e.check(b.or_(was_endless, b.not_(is_pole)), failure)
    e.check(was_endless, Failure.DOMAIN if name.startswith("log") else Failure.RANGE)


def _check_whole(
    e: Emitter, node: Node, args: Sequence[Value], result: Value, is_safe: bool
) -> None:
    b, name = e.b, node.data.name
    if name in _OVERFLOWING and not is_safe:
        outcome = getattr(b, f"{_OVERFLOWING[name]}_with_overflow")(*args)
        e.note_overflow(b.extract_value(outcome, 1))
    elif name in ("negative", "absolute", "floor_divide") and not is_safe:
        e.note_overflow(
            e.all([e.test(args[0], "==", _LEAST), *(e.test(a, "==", -1) for a in args[1:])])
        )
    elif name in ("left_shift", "right_shift"):
        e.check(e.test(args[1], ">=", 0), Failure.SURPRISE)
        if name == "left_shift":
            back = scalars.operate(e, "right_shift", np.dtype(np.int64), [result, args[1]])
            e.check(e.test(back, "==", args[0]), Failure.BIG)
    elif name == "power":
        base, exponent = (b.sitofp(arg, F64) for arg in args)
        size = intrinsic(e, "pow", intrinsic(e, "fabs", base), exponent)
        e.check(b.fcmp_ordered("<", size, F64(2.0**63)), Failure.BIG)


def whole(e: Emitter, value: Any, arg: Node) -> Value:
    """An index or a length."""
    if arg.op == "const":
        return I64(int(arg.data))
    return cast(e, plain(value), arg.kind.dtype, np.dtype(np.int64))
