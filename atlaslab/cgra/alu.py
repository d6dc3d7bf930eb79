"""What a tile computes. Every value is the unsigned integer of its bits.

Tiles run operations from both sides of a branch, so no operation may fail. Where LLVM leaves a
result open, division by zero gives 0, and shifts and conversions do what x86-64 does.
"""

from __future__ import annotations

import ctypes
import ctypes.util
import math
import operator
import struct
from collections.abc import Callable
from functools import cache
from typing import Any

from atlaslab.ir.types import Type

Compute = Callable[..., int]

#: Functions of the maths library that depend on nothing but their arguments.
LIBM = frozenset({
    "sqrt", "cbrt", "hypot", "pow", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10",
    "log1p", "logb", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh",
    "asinh", "acosh", "atanh", "erf", "erfc", "tgamma", "fabs", "copysign", "floor", "ceil",
    "round", "roundeven", "rint", "nearbyint", "trunc", "lround", "llround", "lrint", "llrint",
    "fmod", "remainder", "fma", "fmin", "fmax", "fdim", "ldexp", "scalbn", "nextafter",
})  # fmt: skip
_SINGLE, _DOUBLE = struct.Struct("<f"), struct.Struct("<d")


def signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


def to_float(value: int, bits: int) -> float:
    return (_DOUBLE if bits == 64 else _SINGLE).unpack(value.to_bytes(bits >> 3, "little"))[0]


def from_float(number: float, bits: int) -> int:
    packed = _DOUBLE.pack(number) if bits == 64 else bytes(ctypes.c_float(number))
    return int.from_bytes(packed, "little")


def show(value: int, type_: Type) -> str:
    """A value as a reader expects it."""
    if type_.kind == "float":
        return f"{to_float(value, type_.bits):.6g}"
    if type_.kind == "pointer":
        return hex(value)
    return ("false", "true")[value] if type_.bits == 1 else str(signed(value, type_.bits))


def same(first: int, second: int, type_: Type) -> bool:
    """Equal bit for bit, except that one NaN is as good as another."""
    if first == second or type_.kind != "float":
        return first == second
    return math.isnan(to_float(first, type_.bits)) and math.isnan(to_float(second, type_.bits))


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1) if b else 0


def _count(amount: int, bits: int) -> int:
    return amount & ((1 << max(bits - 1, 31).bit_length()) - 1)


def _clamp(value: int, bits: int) -> int:
    return max(-(1 << bits - 1), min(value, (1 << bits - 1) - 1))


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _to_integer(number: float, bits: int, top: int) -> int:
    """x86-64 converts to 32 or 64 bits, and gives the least of them for what does not fit."""
    width = 32 if top <= 1 << 31 else max(bits, 64)
    least = -(1 << width - 1)
    return int(number) if least <= number < max(top, -least) else least


def _from_integer(value: int, bits: int) -> float:
    # Going through a double would round twice. A sticky last bit keeps the first step harmless.
    extra = abs(value).bit_length() - 53
    if bits == 32 and extra > 0:
        value = (value >> extra | bool(value & (1 << extra) - 1)) << extra
    return float(value)


# Each takes the width of its first operand, then its operands.
_UNSIGNED: dict[str, Compute] = {
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "and": lambda w, a, b: a & b,
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
    "udiv": lambda w, a, b: a // b if b else 0,
    "urem": lambda w, a, b: a % b if b else 0,
    "shl": lambda w, a, b: a << _count(b, w),
    "lshr": lambda w, a, b: a >> _count(b, w),
    "ashr": lambda w, a, b: signed(a, w) >> _count(b, w),
    "umin": lambda w, a, b: min(a, b),
    "umax": lambda w, a, b: max(a, b),
    "ucmp": lambda w, a, b: (a > b) - (a < b),
    "uadd.sat": lambda w, a, b: min(a + b, (1 << w) - 1),
    "usub.sat": lambda w, a, b: max(a - b, 0),
    "uadd.overflow": lambda w, a, b: a + b >> w != 0,
    "usub.overflow": lambda w, a, b: a < b,
    "umul.overflow": lambda w, a, b: a * b >> w != 0,
    "fshl": lambda w, a, b, c: (a << w | b) << c % w >> w,
    "fshr": lambda w, a, b, c: (a << w | b) >> c % w,
    "ctpop": lambda w, a: a.bit_count(),
    "ctlz": lambda w, a, *_: w - a.bit_length(),
    "cttz": lambda w, a, *_: (a & -a).bit_length() - 1 if a else w,
    "bswap": lambda w, a: int.from_bytes(a.to_bytes(w >> 3, "little"), "big"),
    "bitreverse": lambda w, a: int(f"{a:0{w}b}"[::-1], 2),
    "fneg": lambda w, a: a ^ 1 << w - 1,
    "select": lambda w, test, a, b: a if test else b,
    **dict.fromkeys(["mov", "zext", "trunc", "bitcast"], lambda w, a: a),
}
_SIGNED: dict[str, Compute] = {
    "sext": lambda w, a: a,
    "abs": lambda w, a, *_: abs(a),
    "sdiv": lambda w, a, b: _quotient(a, b),
    "srem": lambda w, a, b: a - b * _quotient(a, b) if b else 0,
    "smin": lambda w, a, b: min(a, b),
    "smax": lambda w, a, b: max(a, b),
    "scmp": lambda w, a, b: (a > b) - (a < b),
    "sadd.sat": lambda w, a, b: _clamp(a + b, w),
    "ssub.sat": lambda w, a, b: _clamp(a - b, w),
    "sadd.overflow": lambda w, a, b: _clamp(a + b, w) != a + b,
    "ssub.overflow": lambda w, a, b: _clamp(a - b, w) != a - b,
    "smul.overflow": lambda w, a, b: _clamp(a * b, w) != a * b,
}
_FLOAT: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
    "fraction": lambda a: math.modf(a)[0],
    "fpext": float,
    "fptrunc": float,
    "minnum": lambda a, b: b if a != a or b < a else a,
    "maxnum": lambda a, b: b if a != a or b > a else a,
}
_ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
#: Each fcmp predicate as the outcomes that satisfy it: equal 1, greater 2, less 4, unordered 8.
FLOAT_TESTS = (
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
    "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
)  # fmt: skip
#: The intrinsics that a tile runs, by their names without `llvm.` and the types.
INTRINSICS = LIBM | {*_UNSIGNED, *_SIGNED, *_FLOAT, "fmuladd", "is.fpclass", "powi"}


@cache
def unit(op: str, result: Type, operands: tuple[Type, ...], detail: Any = None) -> Compute:
    """The function from operands to result.

    `detail` is a comparison's predicate, or the (offset, scales) of a getelementptr.
    """
    bits, width, mask = result.bits, operands[0].bits, (1 << result.bits) - 1
    if op == "getelementptr":
        return _address(detail[0], detail[1], [index.bits for index in operands[1:]])
    if op == "icmp":
        order, flip = _ORDERS[detail[-2:]], (detail[0] == "s") << width - 1
        return lambda a, b: int(order(a ^ flip, b ^ flip))
    if op == "fcmp":
        wanted = FLOAT_TESTS.index(detail)
        return lambda a, b: int(wanted & _outcome(to_float(a, width), to_float(b, width)) != 0)
    if op == "is.fpclass":
        return lambda a, classes: classes >> _float_class(a, width) & 1
    if op in _UNSIGNED:
        plain = _UNSIGNED[op]
        return lambda *values: plain(width, *values) & mask
    if op in _SIGNED:
        plain = _SIGNED[op]
        return lambda *values: plain(width, *[signed(v, width) for v in values]) & mask
    if op in ("sitofp", "uitofp"):
        sign = (op == "sitofp") << width - 1
        return lambda a: from_float(_from_integer((a ^ sign) - sign, bits), bits)
    if op in ("fptosi", "fptoui"):
        top = 1 << bits - (op == "fptosi")
        return lambda a: _to_integer(to_float(a, width), bits, top) & mask
    if op == "fmuladd":
        multiply, add = (unit(name, result, operands[:2]) for name in ("fmul", "fadd"))
        return lambda a, b, c: add(multiply(a, b), c)
    if op == "powi":
        return _power(result, operands[1].bits)
    if op in _FLOAT:
        real = _FLOAT[op]
        return lambda *values: from_float(real(*[to_float(v, width) for v in values]), bits)
    return _library({"frem": "fmod", "ftrunc": "trunc"}.get(op, op), result, operands)


def _address(offset: int, scales: tuple[int, ...], widths: list[int]) -> Compute:
    def address(base: int, *indices: int) -> int:
        for index, scale, width in zip(indices, scales, widths, strict=True):
            base += signed(index, width) * scale
        return base + offset & (1 << 64) - 1

    return address


def _power(type_: Type, width: int) -> Compute:
    """By repeated squaring, which rounds differently from `pow`."""
    multiply, divide = (unit(name, type_, (type_, type_)) for name in ("fmul", "fdiv"))
    one = from_float(1, type_.bits)

    def power(base: int, exponent: int) -> int:
        product, exponent = one, signed(exponent, width)
        for bit in reversed(f"{abs(exponent):b}"):
            product, base = multiply(product, base) if bit == "1" else product, multiply(base, base)
        return divide(one, product) if exponent < 0 else product

    return power


def _outcome(a: float, b: float) -> int:
    return 1 if a == b else 2 if a > b else 4 if a < b else 8


def _float_class(value: int, bits: int) -> int:
    """Which bit of llvm.is.fpclass's mask a number belongs to."""
    number, fraction = to_float(value, bits), 52 if bits == 64 else 23
    if math.isnan(number):
        return value >> fraction - 1 & 1
    magnitude = value & (1 << bits - 1) - 1
    rank = 3 if math.isinf(number) else 2 if magnitude >> fraction else 1 if magnitude else 0
    return 5 - rank if value >> bits - 1 else 6 + rank


@cache
def _libm() -> ctypes.CDLL:
    return ctypes.CDLL(ctypes.util.find_library("m"))


def _library(name: str, result: Type, operands: tuple[Type, ...]) -> Compute:
    """The function in the system's maths library, which the native program calls too."""
    kinds: dict[str, Any] = {
        "float": ctypes.c_float,
        "double": ctypes.c_double,
        "i32": ctypes.c_int32,
    }
    prototype = ctypes.CFUNCTYPE(*[kinds.get(t.text, ctypes.c_int64) for t in (result, *operands)])
    function = prototype((name + "f" * (operands[0].bits == 32), _libm()))
    readers = [(to_float if t.kind == "float" else signed, t.bits) for t in operands]

    def call(*values: int) -> int:
        answer = function(*[read(v, bits) for (read, bits), v in zip(readers, values, strict=True)])
        if result.kind == "float":
            return from_float(answer, result.bits)
        return answer & (1 << result.bits) - 1

    return call
