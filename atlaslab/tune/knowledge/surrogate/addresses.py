"""How the address of each load and store moves as the loops around it go round."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from atlaslab.ir.bodies import Body
from atlaslab.ir.grammar import CASTS
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.tokens import Tokens
from atlaslab.ir.types import read_type
from atlaslab.tune.knowledge.surrogate.executed import Executed

#: The stride of a value that follows no pattern.
WILD = math.inf
#: Stands for a factor that is known only at run time, such as the length of a row.
_UNKNOWN = 1001
#: The share of the instructions whose addresses are worked out.
_COVERED = 0.999
_SCRAMBLING = frozenset({"mul", "xor", "urem", "srem"})


class Movement(NamedTuple):
    #: What it adds in each iteration of each loop in which it changes.
    strides: Mapping[int, float] = {}
    #: The values that it is a sum of. Addresses with the same ones lie close together.
    sources: frozenset[object] = frozenset()
    #: How many values it can take.
    span: float = math.inf
    #: The size of the variable that it points into.
    room: float = math.inf
    #: Hashed, or read from an array of indices, so that no value is likelier than another.
    even: bool = False

    def times(self, factor: float) -> "Movement":
        strides = {loop: abs(step * factor) for loop, step in self.strides.items() if factor}
        return self._replace(strides=strides, span=self.span * abs(factor or 1))

    def plus(self, other: "Movement") -> "Movement":
        loops = {*self.strides, *other.strides}
        strides = {k: self.strides.get(k, 0) + other.strides.get(k, 0) for k in loops}
        span = sum(each.span for each in (self, other) if each.strides) or math.inf
        room, even = min(self.room, other.room), self.even or other.even
        return Movement(strides, self.sources | other.sources, span, room, even)


class Access(NamedTuple):
    node: int
    position: int  # in its block
    address: Movement
    is_store: bool


def accesses(executed: Executed) -> list[Access]:
    """Those of the busiest blocks, each in its busiest context."""
    graph = executed.graph
    order = np.argsort(-executed.counts * executed.run.code.sizes)
    done = np.cumsum((executed.counts * executed.run.code.sizes)[order])
    busiest = order[: np.searchsorted(done, _COVERED * done[-1]) + 1].tolist()
    wanted = {executed.node_of[block] for block in busiest if block in executed.node_of}
    contexts = {int(graph.context[n]) for node in wanted for n in (node, *graph.call_chain(node))}
    known: dict[int, _Call] = {}
    found = []
    for context in sorted(contexts):  # Callers come first.
        caller = int(graph.contexts.call[context])
        call = known[context] = _Call(executed, context)
        if caller >= 0:
            passing = known[int(graph.context[caller])]
            call.take_arguments(passing.arguments(int(graph.block[caller])))
        found += [access for access in call.walk() if access.node in wanted]
    return found


class _Call:
    """One function in one context."""

    def __init__(self, executed: Executed, context: int) -> None:
        self.executed, self.context = executed, context
        self.nodes = executed.nodes_of(context)
        self.body: Body = executed.body(int(executed.graph.block[self.nodes[0]]))
        self.values: dict[str, Movement] = {}

    def arguments(self, block: int) -> list[Movement]:
        calls = [op for op in self.executed.operations(block) if op.callee]
        return [self.of(value) for value in calls[-1].operands] if calls else []

    def take_arguments(self, given: list[Movement]) -> None:
        entry = self.nodes[0]
        recursion = self.executed.around(entry)[:1] if self.executed.graph.recursive[entry] else []
        for parameter, movement in zip(self.body.signature.operands, given, strict=False):
            strides = {**movement.strides, **dict.fromkeys(recursion, WILD)}
            self.values[parameter.text] = movement._replace(strides=strides)

    def walk(self) -> Iterator[Access]:
        for node in self.nodes:
            for position, op in enumerate(
                self.executed.operations(self.executed.graph.block[node])
            ):
                if op.opcode in ("load", "store"):
                    is_store = op.opcode == "store"
                    yield Access(node, position, self.of(op.operands[is_store]), is_store)
                if op.result:
                    self.values[op.result] = self._result(op, node)

    def of(self, value: Value) -> Movement:
        while value.expression:
            value = value.expression.operands[0]
        if value.kind == "global":
            return Movement(sources=frozenset([value.text]), room=self._size_of(value.text[1:]))
        return self.values.get(value.text, Movement())

    def _result(self, op: Operation, node: int) -> Movement:
        inputs = [self.of(value) for value in op.operands]
        layout = self.executed.bodies.layout
        if op.opcode == "phi":
            return self._phi(op, node)
        if op.opcode == "alloca" and op.element_type and not op.uses:
            return self._wild(op, [])._replace(room=layout.size(op.element_type))
        if op.opcode in CASTS or op.opcode == "freeze":
            return inputs[0]._replace(span=min(inputs[0].span, _values_of(op.operands[0])))
        if op.opcode == "getelementptr" and op.type.kind == "pointer":
            moved = inputs[0]
            for index, scale in op.address_terms(layout)[1]:
                moved = moved.plus(self.of(index).times(scale))
            return moved
        if op.opcode in ("add", "sub") or "disjoint" in op.flags:
            return inputs[0].plus(inputs[1])
        constant = op.operands[1].number if len(op.operands) == 2 and not op.callee else None
        if op.opcode in ("mul", "shl", "lshr", "ashr", "udiv", "sdiv") and constant:
            factor = constant if op.opcode in ("mul", "udiv", "sdiv") else 2.0**constant
            if abs(factor) < 1 << 20 or op.opcode != "mul":
                return inputs[0].times(factor if op.opcode in ("mul", "shl") else 1 / factor)
        elif op.opcode == "mul" and not (inputs[0].strides and inputs[1].strides):
            return inputs[0].plus(inputs[1]).times(_UNKNOWN)
        if op.opcode in ("and", "urem", "srem") and (constant or 0) > 0:
            return inputs[0]._replace(span=min(inputs[0].span, (constant or 0) + 1))
        if op.opcode == "select" or op.function in _EXTREMES:
            return self._either(op, inputs[-2:])
        if op.callee and not (op.function or "").startswith("llvm."):
            return self._wild(op, self.executed.around(node))
        wild = self._wild(op, [loop for each in inputs for loop in each.strides])
        if op.opcode == "load":
            in_order = WILD not in inputs[0].strides.values()
            return wild._replace(even=in_order or inputs[0].even)
        if op.type.bits == 1:
            return wild._replace(span=2)
        return wild._replace(even=op.opcode in _SCRAMBLING or any(each.even for each in inputs))

    def _wild(self, op: Operation, loops: Iterable[int]) -> Movement:
        return Movement(dict.fromkeys(loops, WILD), frozenset([(self.context, op.result)]))

    def _either(self, op: Operation, arms: list[Movement]) -> Movement:
        """One of several values, which is taken to move as the fastest of them does."""
        strides = {k: max(a.strides.get(k, 0) for a in arms) for a in arms for k in a.strides}
        sources = frozenset().union(*(arm.sources for arm in arms))
        span, room = (max(getattr(arm, name) for arm in arms) for name in ("span", "room"))
        return Movement(strides, sources, span, room, any(arm.even for arm in arms))

    def _phi(self, op: Operation, node: int) -> Movement:
        loop = next(iter(self.executed.own_loops(node)), None)
        later = [v for v in op.operands if v.kind == "local" and v.text not in self.values]
        start = self._either(
            op, [self.of(v) for v in op.operands if v not in later] or [Movement()]
        )
        if loop is None or self.executed.loops.headers[loop] != node:
            return start
        step = max((self._step(op, value) for value in later), default=0)
        if step == WILD:
            wild = self._wild(op, [loop, *start.strides])
            return wild._replace(room=start.room, even=start.even)
        return start._replace(strides={**start.strides, loop: step} if step else start.strides)

    def _step(self, phi: Operation, value: Value) -> float:
        """The most that an iteration adds to `phi` to make `value`."""
        most, waiting, seen = 0.0, [(value, 0.0)], set()
        while waiting:
            value, step = waiting.pop()
            op = self.body.definition.get(value.text)
            if value.text == phi.result or value.text in seen or not op:
                most = max(most, step)
                continue
            seen.add(value.text)
            if op.opcode in ("phi", "select"):
                waiting += [(arm, step) for arm in op.operands[op.opcode == "select" :]]
            elif op.opcode in CASTS:
                waiting.append((op.operands[0], step))
            elif op.opcode in ("add", "sub") or "disjoint" in op.flags:
                base, added = sorted(op.operands, key=lambda v: v.text != phi.result)
                waiting.append((base, step + self._size(added)))
            elif op.opcode == "getelementptr" and op.type.kind == "pointer":
                offset, terms = op.address_terms(self.executed.bodies.layout)
                step += abs(offset) + sum(scale * self._size(index) for index, scale in terms)
                waiting.append((op.operands[0], step))
            else:
                return WILD
        return most

    def _size(self, added: Value) -> float:
        source = self.body.definition.get(added.text)
        is_flag = source and source.opcode in CASTS and source.operands[0].type.bits == 1
        return 1 if is_flag else _UNKNOWN if added.number is None else abs(added.number)

    def _size_of(self, name: str) -> float:
        declared = re.search(r"\b(?:global|constant) (.*)", self._globals.get(name, ""))
        if not declared:
            return math.inf
        try:
            return (
                self.executed.bodies.layout.size(read_type(Tokens(declared[1][:400]))) or math.inf
            )
        except (ValueError, IndexError):  # An opaque type, or one too long to be an array's.
            return math.inf

    @property
    def _globals(self) -> Mapping[str, str]:
        return self.executed.program.module.globals


_EXTREMES = frozenset(
    f"llvm.{name}.i{bits}" for name in ("smin", "smax", "umin", "umax") for bits in (32, 64)
)


def _values_of(value: Value) -> float:
    return 2.0**value.type.bits if value.type.kind == "int" and value.type.bits <= 16 else math.inf
