"""What each operation computes. Integers are held as doubles, and NaN means undefined."""

from collections.abc import Callable
from typing import Any

import numpy as np

Operation = Callable[..., Any]


def _comparison(test: Operation) -> Operation:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def _bitwise(combine: Operation) -> Operation:
    def operation(a: Any, b: Any) -> Any:
        bits = combine(np.asarray(a).astype(np.int64), np.asarray(b).astype(np.int64))
        return np.where(np.isfinite(a + b), bits, np.nan)

    return operation


def _shift(b: Any) -> Any:
    return np.where((b >= 0) & (b < 32), np.exp2(b), np.nan)


OPERATIONS: dict[str, Operation] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "quot": lambda a, b: np.trunc(a / np.where(b == 0, np.nan, b)),
    "rem": np.fmod,
    "min": np.minimum,
    "max": np.maximum,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "atan2": np.arctan2,
    "pow": np.power,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": lambda a: np.trunc(a + np.copysign(0.5, a)),
    "trunc": np.trunc,
    "and": _bitwise(np.bitwise_and),
    "or": _bitwise(np.bitwise_or),
    "xor": _bitwise(np.bitwise_xor),
    "shl": lambda a, b: a * _shift(b),
    "shr": lambda a, b: np.floor(a / _shift(b)),
    "lt": _comparison(np.less),
    "le": _comparison(np.less_equal),
    "eq": _comparison(np.equal),
    "ne": _comparison(np.not_equal),
    "both": lambda a, b: np.where(a == 0, 0.0, a * b),
    "either": lambda a, b: np.where(a == 1, 1.0, a + b),
    "select": lambda c, a, b: np.where(c == 0, b, np.where(np.isnan(c), np.nan, a)),
}

ROUNDINGS = ("floor", "ceil", "round", "trunc")
ALWAYS_REAL = {"div", "sqrt", "exp", "log", "sin", "cos", "tanh", "atan2", "pow", *ROUNDINGS[:3]}
ALWAYS_WHOLE = {"lt", "le", "eq", "ne", "both", "either", "trunc", "argmin", "argmax"}
