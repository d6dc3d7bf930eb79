"""Recursive functions. Each is a function of its own, which shares a record with the kernel."""

import functools
import resource
from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import Scalar
from atlaslab.arrays.native import values
from atlaslab.arrays.native.code import I32, I64, NULL, ONE, PTR, ZERO, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.values import assembled, flattened, part_types
from atlaslab.arrays.nodes import Node, Statement, nodes_in
from atlaslab.arrays.runtime import Failure

# After so many calls, Python is asked for Ctrl-C and the stack is measured.
_CALLS = I64(255)
_SMALL = 80
# The record: calls until then, the lowest address of the stack, and then what the kernel has.
_COUNTDOWN, _FLOOR, _TABLE, _THREAD, _INPUTS = range(5)
# A routine's status. Numba's own, for a list that cannot grow, are above zero.
_RETURNED, _RAISED = I32(0), I32(-1)


@functools.cache
def stack_bytes() -> int:
    """Half of a thread's stack, which is 2 MiB where the main one's has no limit."""
    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return (2 << 20 if limit == resource.RLIM_INFINITY else min(limit, 8 << 20)) // 2


class Routines:
    """They are in Numba's calling convention, so that they can use its lists."""

    def __init__(self, e: Emitter, body: list[Statement], inputs: dict[Input, Any]) -> None:
        self.defined = [each for each in body if each.op == "def"]
        self.results = {node.data: node.kind for node in nodes_in(body) if node.op == "invoke"}
        used = [node.data for node in nodes_in(self.defined) if node.op == "input"]
        self.inputs = {each: inputs[each] for each in used}
        self.functions: dict[str, list[ir.Function]] = {}
        if not self.defined:
            return
        floor = e.b.sub(_stack_pointer(e), I64(stack_bytes()))
        fields = [_CALLS, floor, e.table, e.thread, *flattened(tuple(self.inputs.values()))]
        self.record = e.cell(ir.LiteralStructType([each.type for each in fields]))
        for place, each in enumerate(fields):
            e.b.store(each, self._field(e, place))
        self.depth = e.b.sext(e.call("Py_GetRecursionLimit", I32), I64)
        for number, routine in enumerate(self.defined):
            result = ir.LiteralStructType(part_types(self.results.get(routine.name)))
            given = [part for arg in routine.args for part in part_types(arg.kind)]
            common = [result.as_pointer(), e.function.args[1].type, self.record.type, I64]
            kind = ir.FunctionType(I32, common + given)
            names = [f"routine.{number}", f"inlined.{number}"][: 1 + _is_small(routine)]
            copies = self.functions[routine.name] = [ir.Function(e.module, kind, n) for n in names]
            for each, attribute in zip(copies, ("noinline", "alwaysinline"), strict=False):
                each.linkage = "internal"
                each.attributes.add(attribute)

    def _field(self, e: Emitter, place: int) -> Value:
        return e.b.gep(self.record, [ZERO, I32(place)], inbounds=True)

    def enter(self, e: Emitter, routine: Statement) -> tuple[dict[Input, Any], list[Any]]:
        """Begin a routine, and give its inputs and its arguments."""
        _, _, self.record, self.depth, *parts = e.function.args
        count = len(self.record.type.pointee.elements)
        e.table, e.thread, *shared = (e.b.load(self._field(e, at)) for at in range(_TABLE, count))
        e.place, fields, given = routine.place, iter(shared), iter(parts)
        inputs = {
            each: assembled(each.kind, fields, getattr(value, "roots", frozenset()))
            for each, value in self.inputs.items()
        }
        return inputs, [assembled(arg.kind, given) for arg in routine.args]

    def _count_call(self, e: Emitter) -> None:
        b, countdown = e.b, self._field(e, _COUNTDOWN)
        b.store(left := b.sub(b.load(countdown), ONE), countdown)
        with e.rarely(e.test(left, "<", 0)):
            b.store(_CALLS, countdown)
            e.check(e.test(_stack_pointer(e), ">", b.load(self._field(e, _FLOOR))), Failure.STACK)
            e.heed_signals()

    def invoke(self, e: Emitter, node: Node, args: Sequence[Any], roots: frozenset[Any]) -> Any:
        b, copies = e.b, self.functions[node.data]
        function = copies[-1] if e.function is copies[0] else copies[0]
        e.settle()
        e.check(e.test(self.depth, ">", 0), Failure.RECURSION)
        if function is copies[0]:
            self._count_call(e)
        result = e.cell(function.args[0].type.pointee)
        common = (result, e.function.args[1], self.record, b.sub(self.depth, ONE))
        status = b.call(function, [*common, *flattened(tuple(args))])
        with e.rarely(e.test(status, "!=", _RETURNED)):
            e.check(e.test(status, "==", _RAISED), Failure.TABLE)
            b.branch(e.done)
        parts = (b.load(b.gep(result, [ZERO, I32(at)])) for at in range(len(part_types(node.kind))))
        made = assembled(node.kind, parts, roots)
        for meminfo in values.meminfos(made):
            e.own(meminfo)
        return made


def _is_small(routine: Statement) -> bool:
    """Then calls are most of its cost. It gets a second copy, to be inlined into the first."""
    found = list(nodes_in([routine]))
    return len(found) <= _SMALL and all(isinstance(node.kind, Scalar) for node in found)


def give(e: Emitter, value: Any) -> None:
    """A routine's `return`. Its caller takes over a new reference to each array and list."""
    for meminfo in values.meminfos(value):
        e.hold(e.cell(PTR, NULL), meminfo)
    for place, part in enumerate(flattened(value)):
        e.b.store(part, e.b.gep(e.function.args[0], [ZERO, I32(place)]))
    e.b.store(e.b.inttoptr(ONE, PTR), e.result)


def status(e: Emitter, result: Value) -> Value:
    return e.b.select(e.test(result, "==", NULL), _RAISED, _RETURNED)


def _stack_pointer(e: Emitter) -> Value:
    return e.b.ptrtoint(e.call("llvm.stacksave", PTR), I64)
