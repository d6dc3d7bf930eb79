"""Operations on single numbers, with NumPy's results, or Python's errors for its own numbers."""

import math
from collections.abc import Sequence

import numpy as np
from llvmlite import ir

from atlaslab.arrays.native import vector_math
from atlaslab.arrays.native.casts import (
    cast,
    compare,
    constant,
    intrinsic,
    is_finite,
    is_nan,
)
from atlaslab.arrays.native.code import BIT, I64, Code, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.values import joined, split

RELATIONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
RELATIONS |= {"equal": "==", "not_equal": "!="}
_BITWISE = {"and": "and_", "or": "or_", "xor": "xor"}
_ARITHMETIC = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div"}
_INTRINSICS = {
    name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign", "fabs")
}
_INTRINSICS |= {"absolute": "fabs"}
_ANGLES = {"deg2rad": math.pi / 180, "radians": math.pi / 180}
_ANGLES |= {"rad2deg": 180 / math.pi, "degrees": 180 / math.pi}
BOOL = np.dtype(bool)


def operate(
    e: Emitter, name: str, dtype: np.dtype, args: Sequence[Value], wide: bool = False
) -> Value:
    """The ufunc `name` on operands of `dtype`. `wide`, it is part of a loop over an array."""
    b, first = e.b, args[0]
    if name in ("cast", "positive") or (name == "conjugate" and dtype.kind != "c"):
        return first
    if name == "where":
        sides = zip(split(e, args[1]), split(e, args[2]), strict=True)
        return joined(e, [b.select(first, *pair) for pair in sides])
    if name == "complex":
        return joined(e, args)
    if name == "square":
        return operate(e, "multiply", dtype, [first, first], wide)
    if name in RELATIONS:
        return compare(e, RELATIONS[name], dtype, *args)
    if name.startswith("logical_"):
        truths = [cast(e, arg, dtype, BOOL) for arg in args]
        return b.not_(*truths) if name == "logical_not" else getattr(b, _BITWISE[name[8:]])(*truths)
    if dtype.kind == "c":
        return _complex(e, name, dtype, args, wide)
    if name in ("maximum", "minimum", "fmax", "fmin"):
        best = b.select(compare(e, ">" if "max" in name else "<", dtype, *args), *args)
        if dtype.kind != "f":
            return best
        return b.select(is_nan(e, args[name.startswith("f")]), first, best)
    if name == "sign":
        zero = constant(0, dtype)
        rest = b.select(compare(e, "==", dtype, first, zero), zero, first)
        rest = b.select(compare(e, "<", dtype, first, zero), first.type(-1), rest)
        return b.select(compare(e, ">", dtype, first, zero), first.type(1), rest)
    is_narrow = dtype.kind != "f" and np.can_cast(dtype, np.int32)
    if (
        wide
        and is_narrow
        and name in ("floor_divide", "remainder")
        and not hasattr(args[1], "constant")
    ):
        return _narrow_divmod(e, dtype, *args)[name == "remainder"]
    return _real(e, name, dtype, args, wide) if dtype.kind == "f" else _whole(e, name, dtype, args)


def _real(e: Emitter, name: str, dtype: np.dtype, args: Sequence[Value], wide: bool) -> Value:
    b, first, kind = e.b, args[0], args[0].type
    if name in _ARITHMETIC:
        return getattr(b, f"f{_ARITHMETIC[name]}")(*args)
    if name in _INTRINSICS:
        return intrinsic(e, _INTRINSICS[name], *args)
    if name in _ANGLES:
        return b.fmul(first, kind(_ANGLES[name]))
    match name:
        case "negative":
            return b.fneg(first)
        case "isnan":
            return is_nan(e, first)
        case "isfinite":
            return is_finite(e, first)
        case "isinf":
            return b.fcmp_ordered("==", intrinsic(e, "fabs", first), kind(math.inf))
        case "signbit":
            return e.test(b.bitcast(first, ir.IntType(8 * dtype.itemsize)), "<", 0)
        case "floor_divide" | "remainder":
            return _real_divmod(e, *args)[name == "remainder"]
    if wide:
        return b.call(vector_math.function(e.module, name, dtype, kind), args)
    return b.call(
        vector_math.pure(e.module, vector_math.c_name(name, dtype), kind, len(args)), args
    )


def simple_power(e: Emitter, base: Value, exponent: float, is_root: bool) -> Value:
    """`is_root`, the power 0.5 is a square root even of -inf, as it is for NumPy's arrays."""
    b, kind = e.b, base.type
    whole, has_half = divmod(int(abs(2 * exponent)), 2)
    result, square = intrinsic(e, "sqrt", base) if has_half else kind(1), base
    for bit in range(whole.bit_length()):
        result = b.fmul(result, square) if whole >> bit & 1 else result
        square = b.fmul(square, square)
    if has_half and not (exponent == 0.5 and is_root):
        result = intrinsic(e, "fabs", result)
        result = b.select(b.fcmp_ordered("==", base, kind(-math.inf)), kind(math.inf), result)
    return b.fdiv(kind(1), result) if exponent < 0 else result


def _real_divmod(e: Emitter, first: Value, second: Value) -> tuple[Value, Value]:
    b, zero, one = e.b, first.type(0), first.type(1)
    rest = b.frem(first, second)
    quotient = b.fdiv(b.fsub(first, rest), second)
    exact = b.fcmp_ordered("==", rest, zero)
    unlike = b.xor(b.fcmp_ordered("<", second, zero), b.fcmp_ordered("<", rest, zero))
    shifts = b.and_(b.not_(exact), unlike)
    rest = b.select(shifts, b.fadd(rest, second), rest)
    rest = b.select(exact, intrinsic(e, "copysign", zero, second), rest)
    quotient = b.select(shifts, b.fsub(quotient, one), quotient)
    floor = intrinsic(e, "floor", quotient)
    short = b.fcmp_ordered(">", b.fsub(quotient, floor), first.type(0.5))
    floor, plain = b.select(short, b.fadd(floor, one), floor), b.fdiv(first, second)
    nothing = b.fcmp_ordered("==", quotient, zero)
    floor = b.select(nothing, intrinsic(e, "copysign", zero, plain), floor)
    return b.select(b.fcmp_ordered("==", second, zero), plain, floor), rest


def _whole(e: Emitter, name: str, dtype: np.dtype, args: Sequence[Value]) -> Value:
    b, first, kind, signed = e.b, args[0], args[0].type, dtype.kind == "i"
    match name:
        case "add" | "multiply" if kind == BIT:
            return (b.or_ if name == "add" else b.and_)(*args)
        case "add" | "subtract" | "multiply":
            return getattr(b, _ARITHMETIC[name])(*args)
        case "bitwise_and" | "bitwise_or" | "bitwise_xor":
            return getattr(b, _BITWISE[name[8:]])(*args)
        case "invert":
            return b.not_(first)
        case "negative":
            return b.neg(first)
        case "absolute" if signed:
            return b.select(e.test(first, "<", 0), b.neg(first), first)
        case "isnan" | "isinf" | "isfinite":
            return BIT(name == "isfinite")
        case "floor_divide" | "remainder":
            return _whole_divmod(e, signed, *args)[name == "remainder"]
        case "left_shift" | "right_shift":
            fits = b.icmp_unsigned("<", args[1], kind(kind.width))
            if name == "right_shift" and signed:
                return b.ashr(first, b.select(fits, args[1], kind(kind.width - 1)))
            return b.select(fits, (b.shl if name == "left_shift" else b.lshr)(*args), kind(0))
        case "power":
            return _whole_power(e, *args)
    assert name in ("absolute", "floor", "ceil", "trunc"), name
    return first


def _whole_divmod(e: Emitter, signed: bool, first: Value, second: Value) -> tuple[Value, Value]:
    """Division by zero gives zero, as in NumPy."""
    b, kind, known = e.b, first.type, getattr(second, "constant", 0)
    if known > 0 and known.bit_count() == 1:
        shift = b.ashr if signed else b.lshr
        return shift(first, kind(known.bit_length() - 1)), b.and_(first, kind(known - 1))
    is_zero = e.test(second, "==", 0)
    negates = e.test(second, "==", -1) if signed else BIT(0)
    divisor = b.select(b.or_(is_zero, negates), kind(1), second)
    quotient = (b.sdiv if signed else b.udiv)(first, divisor)
    rest = (b.srem if signed else b.urem)(first, divisor)
    if signed:
        shifts = b.and_(e.test(rest, "!=", 0), e.test(b.xor(rest, divisor), "<", 0))
        quotient = b.select(negates, b.neg(first), b.sub(quotient, b.zext(shifts, kind)))
        rest = b.select(shifts, b.add(rest, divisor), rest)
    return b.select(is_zero, kind(0), quotient), rest


def _narrow_divmod(e: Emitter, dtype: np.dtype, first: Value, second: Value) -> tuple[Value, Value]:
    """Doubles divide such integers exactly enough, and several at once."""
    b, double, zero = e.b, np.dtype(float), first.type(0)
    quotient = intrinsic(e, "floor", b.fdiv(*(cast(e, x, dtype, double) for x in (first, second))))
    quotient, is_zero = cast(e, quotient, double, dtype), e.test(second, "==", 0)
    rest = b.sub(first, b.mul(quotient, second))
    return b.select(is_zero, zero, quotient), b.select(is_zero, zero, rest)


def _whole_power(e: Emitter, base: Value, exponent: Value) -> Value:
    known = exponent.constant if isinstance(exponent, ir.Constant) else None
    if known is None or not 0 <= known <= 8:
        return e.shared(_power_by_squares, base.type, base, exponent)
    return e.product([base] * known) if known else base.type(1)


def _power_by_squares(c: Code, base: Value, exponent: Value) -> Value:
    b, kind = c.b, base.type
    result, square = c.cell(kind, kind(1)), c.cell(kind, base)
    unused = b.zext(c.call(f"llvm.ctlz.{kind}", kind, exponent, BIT(0)), I64)
    with c.loop(I64(0), b.sub(I64(kind.width), unused)) as bit:
        is_set = b.trunc(b.lshr(exponent, b.trunc(bit, kind)), BIT)
        b.store(b.mul(b.load(result), b.select(is_set, b.load(square), kind(1))), result)
        b.store(b.mul(b.load(square), b.load(square)), square)
    return b.load(result)


def _complex(e: Emitter, name: str, dtype: np.dtype, args: Sequence[Value], wide: bool) -> Value:
    b, (real, imag), others = e.b, split(e, args[0]), split(e, args[-1])
    match name:
        case "add" | "subtract":
            combine = b.fadd if name == "add" else b.fsub
            return joined(e, [combine(real, others[0]), combine(imag, others[1])])
        case "multiply":
            # NumPy's loops over arrays fuse a multiplication and an addition where they can.
            rests = [b.fneg(b.fmul(imag, others[1])), b.fmul(imag, others[0])]
            pairs = zip(others, rests, strict=True)
            if wide:
                return joined(e, [intrinsic(e, "fmuladd", real, *pair) for pair in pairs])
            return joined(e, [b.fadd(b.fmul(real, other), rest) for other, rest in pairs])
        case "negative" | "conjugate":
            return joined(e, [b.fneg(real) if name == "negative" else real, b.fneg(imag)])
        case "real" | "imag":
            return real if name == "real" else imag
        case "absolute":
            return _magnitude(e, intrinsic(e, "fabs", real), intrinsic(e, "fabs", imag))
    import numba

    e.context.refresh()
    ours = numba.from_dtype(dtype)
    loops = e.context.get_ufunc_info(getattr(np, name))
    lower = loops[f"{dtype.char * len(args)}->{dtype.char}"]
    return lower(e.context, b, ours(*[ours] * len(args)), args)


def _magnitude(e: Emitter, real: Value, imag: Value) -> Value:
    b, kind = e.b, real.type
    wider = b.fcmp_ordered(">", real, imag)
    larger, smaller = b.select(wider, real, imag), b.select(wider, imag, real)
    ratio = b.select(b.fcmp_ordered("==", smaller, kind(0)), kind(0), b.fdiv(smaller, larger))
    result = b.fmul(larger, intrinsic(e, "sqrt", intrinsic(e, "fmuladd", ratio, ratio, kind(1))))
    endless = e.any([b.fcmp_ordered("==", part, kind(math.inf)) for part in (real, imag)])
    return b.select(endless, kind(math.inf), result)
