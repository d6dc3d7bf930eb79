"""Checks that a loop makes before it starts, to spare its body.

From the counters' ends and the numbers that the loop does not change, interval arithmetic
gives the range of each index and of each Python integer. If all fit, a version without those
checks runs, which LLVM can vectorise. If not, the version with them finds the error, if any.
"""

import functools
from typing import NamedTuple

from atlaslab.arrays.kinds import INTP
from atlaslab.arrays.native import numbers
from atlaslab.arrays.native.claims import TIGHT, Claims
from atlaslab.arrays.native.code import I64, ONE, ZERO, Value
from atlaslab.arrays.native.expressions import Expressions
from atlaslab.arrays.native.intervals import Interval, Intervals
from atlaslab.arrays.native.numbers import Proven
from atlaslab.arrays.nodes import (
    Node,
    names_read,
)


class Counting(NamedTuple):
    start: Value
    step: Value
    iterations: Value


def _span(ranges: Intervals, counting: Counting) -> Interval:
    b, (start, step, iterations) = ranges.c.b, counting
    last = b.add(start, b.mul(b.sub(iterations, ONE), step))
    return (
        Interval(start, last) if getattr(step, "constant", 0) > 0 else ranges.between(start, last)
    )


def check(x: Expressions, claims: Claims, counting: Counting | None = None) -> tuple[Value, Proven]:
    """Whether the claims hold, and what the loop may then assume."""
    e, ranges, proven = x.e, Intervals(x.e), x.proven.copy()

    @functools.cache
    def interval(node: Node) -> Interval:
        if claims.is_steady(node.args[0] if node.op == "dim" else node):
            return Interval(*[numbers.whole(e, x.value(node), node)] * 2)
        if node in claims.at_head:
            return Interval(ZERO, I64(claims.bound - 1))
        if counting and node.op == "var" and node.data == claims.loop.name:
            return _span(ranges, counting)
        if node.op == "var" and node.data in claims.inner:
            first, stop, by = map(interval, claims.inner[node.data].args)
            if by.low.constant > 0:
                return Interval(first.low, e.b.sub(stop.high, ONE))
            return Interval(e.b.add(stop.low, ONE), first.high)
        if node.op == "var" and node.data in claims.meanings:
            return interval(claims.meanings[node.data])
        if node.kind.dtype != INTP:
            return ranges.of_dtype(node.kind.dtype)
        if node.op == "choose":
            return ranges.hull(*map(interval, node.args[1:]))
        proven.safe.add(node)
        if node.data.name == "remainder" and claims.known(node) == TIGHT:
            proven.near.add(node)
        used = node.args[1:] if Intervals.needs_only_last(node) else node.args
        return ranges.operate(node, *map(interval, used))

    for view, axis in claims.indices:
        index, length = interval(view.args[1 + axis]), x.value(view.args[0]).shape[axis]
        # One that starts at -1 counts from the back, and one that seldom changes may.
        is_outer = claims.inner and not names_read([view.args[1 + axis]]) & claims.assigned.keys()
        least = getattr(index.low, "constant", None)
        wraps = bool(is_outer or index.low is index.high) if least is None else least < 0
        proven.indices[view, axis] = wraps
        ranges.require(e.test(index.low, ">=", e.b.neg(length) if wraps else ZERO))
        ranges.require(e.test(index.high, "<", length))
    for node in claims.arithmetic:
        interval(node)
    for variable, sums in claims.totals:
        assert counting
        total = Interval(*[numbers.whole(e, x.value(variable), variable)] * 2)
        for node in sums:
            gain = ranges.multiply(interval(node.args[1]), Interval(ZERO, counting.iterations))
            total = ranges.operate(node, total, gain)
        proven.safe.update(sums)
    return e.all(ranges.tests), proven
