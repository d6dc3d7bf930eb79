"""Interval arithmetic on 64-bit integers, done by the compiled code."""

import functools
import operator
from typing import NamedTuple

import numpy as np

from atlaslab.arrays.native.code import I64, ONE, ZERO, Code, Value
from atlaslab.arrays.nodes import Node

_EXACT = {"sadd": operator.add, "ssub": operator.sub, "smul": operator.mul}
_OF_ANY = ("add", "subtract", "multiply", "negative", "absolute", "cast", "remainder")
_OF_BITS = ("bitwise_and", "bitwise_or", "bitwise_xor")


class Interval(NamedTuple):
    low: Value
    high: Value


class Intervals:
    """The results are right, and the operations cannot overflow, if all of `tests` hold."""

    def __init__(self, c: Code) -> None:
        self.c = c
        self.tests: list[Value] = []

    @staticmethod
    def has(node: Node) -> bool:
        name, last = node.data.name, node.args[-1]
        if name in ("floor_divide", "right_shift"):
            return last.op == "const" and 0 < last.data < (64 if name == "right_shift" else 2**62)
        return name in (*_OF_ANY, *_OF_BITS)

    @staticmethod
    def needs_only_last(node: Node) -> bool:
        name, last = node.data.name, node.args[-1]
        is_mask = name == "bitwise_and" and last.op == "const" and last.data >= 0
        return is_mask or name == "remainder"

    def require(self, test: Value) -> None:
        self.tests.append(test)

    def of_dtype(self, dtype: np.dtype) -> Interval:
        if dtype.kind == "b":
            return Interval(ZERO, ONE)
        return Interval(I64(int(np.iinfo(dtype).min)), I64(int(np.iinfo(dtype).max)))

    def between(self, *ends: Value) -> Interval:
        return Interval(*(functools.reduce(pick, ends) for pick in (self.c.least, self.c.most)))

    def hull(self, first: Interval, second: Interval) -> Interval:
        return self.between(*first, *second)

    def _exactly(self, name: str, first: Value, second: Value) -> Value:
        if hasattr(first, "constant") and hasattr(second, "constant"):
            known = _EXACT[name](first.constant, second.constant)
            if abs(known) < 2**63:
                return I64(known)
        b = self.c.b
        outcome = getattr(b, f"{name}_with_overflow")(first, second)
        self.require(b.not_(b.extract_value(outcome, 1)))
        return b.extract_value(outcome, 0)

    def _ends(self, name: str, first: Interval, second: Interval) -> Interval:
        low = self._exactly(name, first.low, second.low)
        is_point = first.low is first.high and second.low is second.high
        return Interval(low, low if is_point else self._exactly(name, first.high, second.high))

    def multiply(self, first: Interval, second: Interval) -> Interval:
        for factor, other in ((first, second), (second, first)):
            if factor.low is factor.high and getattr(factor.low, "constant", -1) >= 0:
                return self._ends("smul", factor, other)
        ends = [each[: 1 if each.low is each.high else 2] for each in (first, second)]
        return self.between(*(self._exactly("smul", a, b) for a in ends[0] for b in ends[1]))

    def operate(self, node: Node, *args: Interval) -> Interval:
        c, name, first, last = self.c, node.data.name, args[0], args[-1]
        match name:
            case "add":
                return self._ends("sadd", first, last)
            case "subtract" | "negative":
                first = first if name == "subtract" else Interval(ZERO, ZERO)
                return self._ends("ssub", first, Interval(last.high, last.low))
            case "multiply":
                return self.multiply(first, last)
            case "absolute":
                mirrored = self._exactly("ssub", ZERO, first.low)
                return Interval(c.most(first.low, ZERO), c.most(first.high, mirrored))
            case "remainder":
                self.require(c.test(last.low, ">", 0))
                return Interval(ZERO, c.b.sub(last.high, ONE))
            case "floor_divide" | "right_shift":
                divisor = last.low if name == "floor_divide" else I64(2**last.low.constant)
                return Interval(*(self._floored(end, divisor) for end in first))
            case "bitwise_and" if len(args) == 1:
                return Interval(ZERO, last.high)
            case "cast":
                return first
        low, high = self.hull(first, last)  # No bit is set beyond the highest in either.
        reach = self._exactly("smul", c.most(high, c.b.not_(low)), I64(2))
        return Interval(c.b.not_(reach), reach)

    def _floored(self, end: Value, divisor: Value) -> Value:
        b = self.c.b
        sign = b.ashr(end, I64(63))
        return b.xor(b.udiv(b.xor(end, sign), divisor), sign)
