"""Constants, comparisons and conversions of single numbers."""

import math
from typing import Any

import numpy as np

from atlaslab.arrays.native.code import I32, I64, Code, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.values import joined, llvm_type, split
from atlaslab.arrays.runtime import Failure


def constant(value: Any, dtype: np.dtype) -> Value:
    kind = llvm_type(dtype)
    if dtype.kind == "c":
        return kind([float(value.real), float(value.imag)])
    return kind(float(value) if dtype.kind == "f" else int(value))


def intrinsic(c: Code, name: str, *args: Value) -> Value:
    return c.call(f"llvm.{name}.{args[0].type.intrinsic_name}", args[0].type, *args)


def is_nan(c: Code, value: Value) -> Value:
    return c.b.fcmp_unordered("uno", value, value)


def is_finite(c: Code, value: Value) -> Value:
    return c.b.fcmp_ordered("<", intrinsic(c, "fabs", value), value.type(math.inf))


def compare(c: Code, relation: str, dtype: np.dtype, first: Value, second: Value) -> Value:
    b = c.b
    if dtype.kind in "fc":
        test = b.fcmp_unordered if relation == "!=" else b.fcmp_ordered
        tests = [
            test(relation, *pair) for pair in zip(split(c, first), split(c, second), strict=True)
        ]
        return c.any(tests) if relation == "!=" else c.all(tests)
    return (b.icmp_signed if dtype.kind == "i" else b.icmp_unsigned)(relation, first, second)


def cast(e: Emitter, value: Value, old: np.dtype, new: np.dtype, checked: bool = False) -> Value:
    """`checked`, a number that an integer dtype does not hold is an error."""
    b, kind = e.b, llvm_type(new)
    if old == new:
        return value
    if new.kind == "b":
        return compare(e, "!=", old, value, constant(0, old))
    if "c" in (old.kind, new.kind):
        before, after = (np.finfo(each).dtype if each.kind == "c" else each for each in (old, new))
        parts = [cast(e, part, before, after) for part in split(e, value)]
        return joined(e, [*parts, constant(0, after)][: 1 + (new.kind == "c")])
    if new.kind == "f":
        if old.kind == "f":
            return (b.fpext if new.itemsize > old.itemsize else b.fptrunc)(value, kind)
        return (b.sitofp if old.kind == "i" else b.uitofp)(value, kind)
    if checked and old.kind != "b":
        check_range(e, value, old, new)
    if old.kind == "f":
        return _truncated(e, value, new)
    if value.type.width >= kind.width:
        return b.trunc(value, kind)
    return (b.sext if old.kind == "i" else b.zext)(value, kind)


def check_range(e: Emitter, value: Value, old: np.dtype, new: np.dtype) -> None:
    low, high = np.iinfo(new).min, np.iinfo(new).max
    if old.kind == "f":
        e.check(e.b.not_(is_nan(e, value)), Failure.NAN)
        whole = intrinsic(e, "trunc", value)
        tests = [compare(e, ">=", old, whole, constant(low, old))]
        tests.append(compare(e, "<", old, whole, constant(high + 1, old)))
    else:
        limits = ((">=", max(low, np.iinfo(old).min)), ("<=", min(high, np.iinfo(old).max)))
        tests = [compare(e, side, old, value, constant(limit, old)) for side, limit in limits]
    e.check(e.all(tests), Failure.RANGE)


def _truncated(e: Emitter, value: Value, new: np.dtype) -> Value:
    """What does not fit becomes the least integer, as x86 makes it."""
    b, wide = e.b, I32 if np.can_cast(new, np.int32) else I64
    limit = 2 ** (wide.width - 1)
    inside = b.fcmp_ordered("<", intrinsic(e, "fabs", value), value.type(limit))
    result = b.select(inside, b.fptosi(value, wide), wide(-limit))
    if new == np.uint64:
        upper = b.fcmp_ordered(">=", value, value.type(limit))
        below = b.fcmp_ordered("<", value, value.type(2 * limit))
        result = b.select(upper, b.select(below, b.fptoui(value, wide), wide(0)), result)
    return b.trunc(result, llvm_type(new))
