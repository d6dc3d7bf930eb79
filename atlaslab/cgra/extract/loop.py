"""The dataflow graph of an innermost loop.

Iterations overlap, so some start before it is known whether they should. A `br` node hands on
whether the loop is still running, and stores and results wait for that.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from atlaslab.cgra.extract.assembly import Assembly
from atlaslab.cgra.extract.dependences import Aliases
from atlaslab.cgra.extract.lowering import Lowering, label_of
from atlaslab.cgra.extract.predication import Activation, Branch, Converter, InnerLoop
from atlaslab.cgra.extract.terms import BOOL, Condition, Lanes, Term, Terms
from atlaslab.cgra.graph import Dfg
from atlaslab.cgra.semantics import EXIT, LoopOrigin
from atlaslab.cgra.unmappable import Unmappable
from atlaslab.ir.aliasing import UNKNOWN, Root
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import POINTER, integer
from atlaslab.kernels.capture import Exit, Live, Loop

if TYPE_CHECKING:
    from atlaslab.kernels.kernel import Kernel
    from atlaslab.trace.program import Program

_ARITHMETIC = frozenset({"add", "sub", "mul", "shl", "or", "sext", "zext", "getelementptr"})
_DEFINITION_DEPTH = 6


def loop_graph(kernel: Kernel, program: Program, loop: Loop, unroll: int) -> Dfg:
    """A block that the array cannot run becomes an exit to the host, if it never ran."""
    graph = kernel.run.graph
    ran = graph.block[(graph.context == graph.context[kernel.header]) & (graph.count > 0)]
    cold = set(loop.blocks) - {program.pieces[block].block.label for block in ran}
    while True:
        builder = _Builder(loop)
        try:
            return builder.graph(kernel, program, unroll)
        except Unmappable as error:
            blamed = error.blocks if isinstance(error, InnerLoop) else ()
            avoided = cold.intersection(blamed or [builder.call.at])
            if not avoided or not (narrower := loop.without(avoided)).blocks:
                if error.line is None and (place := builder.terms.location):
                    error.file, error.line = place.file, place.line
                raise
            loop = narrower


class _Builder:
    def __init__(self, loop: Loop) -> None:
        self.loop, self.body, self.terms = loop, loop.body, Terms(hoist=True)
        self.lowering = Lowering(loop.bodies.layout, self.terms)
        self.call = Activation(loop.body)
        self._inputs: dict[str, Lanes] = {}

    def graph(self, kernel: Kernel, program: Program, unroll: int) -> Dfg:
        loop, terms = self.loop, self.terms
        located = (loop.bodies.location(op) for op in loop.operations)
        terms.location = first = next(filter(None, located), None)
        if first and kernel.line:
            terms.location = first._replace(file=kernel.file, line=kernel.line)
        top = terms.location
        running = terms.new("phi", BOOL, [terms.constant(BOOL, 1)])
        converter = Converter(loop.bodies, self.lowering, running)
        phis = {live.name: self._phi(live) for live in loop.carried}
        state, staying = phis, Condition()
        exits: list[tuple[Branch, dict[str, Lanes]]] = []
        for _ in range(unroll):
            state, staying = self._iteration(converter, state, staying, exits)
        terms.location = top
        stay = terms.all_of((*staying, *converter.unharmed))
        running.following = terms.new("br", BOOL, [running, stay], label="continue")
        for name, lanes in phis.items():
            for phi, following in zip(lanes, state[name], strict=True):
                phi.following = following
        results = self._results(exits, running)
        assembly = Assembly(terms, results.values())
        carried = assembly.operands(self._by_offset(loop.carried, phis))
        origin = LoopOrigin(
            assembly.configuration,
            assembly.operands(results),
            program,
            kernel,
            loop,
            unroll,
            carried,
        )
        return assembly.graph(kernel.name, self._aliases(), origin, program.build.texts, once=False)

    def _phi(self, live: Live) -> Lanes:
        phi = self.body.definition[live.name]
        arms = phi.arms.items() if phi.opcode == "phi" else ()
        outside = [value for source, value in arms if source[1:] not in self.loop.blocks]
        known = len(outside) == 1 and _is_word(outside[0])
        start = self.lowering.operand(outside[0], self._outer)[0] if known else None
        lanes = self.lowering.input(live.name, live.type, start)
        return tuple(self.terms.new("phi", lane.type, [lane], label=lane.label) for lane in lanes)

    def _outer(self, value: Value, depth: int = 0) -> Lanes:
        """A value from before the loop. Knowing how it was made tells `a[i]` from `a[i + 1]`."""
        if value.text not in self._inputs:
            op, made = self.body.definition.get(value.text), None
            if op and op.opcode in _ARITHMETIC and _is_word(value) and depth < _DEFINITION_DEPTH:
                (made,) = self.lowering.apply(op, partial(self._outer, depth=depth + 1), ())
            self._inputs[value.text] = self.lowering.input(value.text, value.type, made)
        return self._inputs[value.text]

    def _iteration(
        self,
        converter: Converter,
        state: dict[str, Lanes],
        condition: Condition,
        exits: list[tuple[Branch, dict[str, Lanes]]],
    ) -> tuple[dict[str, Lanes], Condition]:
        """Converts one copy of the body. Returns the next one's state, and when it runs."""
        loop, body = self.loop, self.body
        values = {name: lanes for name, lanes in state.items() if name not in body.variables}
        self.call = call = Activation(body, self._outer, values)
        variables = {
            name: state.get(name) or self.lowering.input(name, type_)
            for name, type_ in loop.inputs
            if name in body.variables
        }
        ways = converter.convert(
            call, Branch("", loop.header, condition, variables), set(loop.blocks)
        )
        call.at = ""
        back = [way for way in ways if way.target == loop.header]
        exits += [(way, {**values, **way.variables}) for way in ways if way.target != loop.header]
        if not back:
            raise Unmappable(
                "This loop goes round only by way of an exception.", "Map another kernel."
            )
        variables = converter.merge_variables(back)
        following = {
            name: variables.get(name) or converter.merge_phi(call, body.definition[name], back)
            for name in state
        }
        return following, converter.either(back)

    def _results(
        self, exits: Sequence[tuple[Branch, dict[str, Lanes]]], running: Term
    ) -> dict[tuple[str, int], Term]:
        """Every running iteration latches what it would leave with, so the last one's stays."""
        loop, terms = self.loop, self.terms
        arms: dict[Live, list[tuple[Condition, Lanes]]] = {}
        for way, values in exits:
            edge = Exit(way.source, way.target)
            number = (terms.constant(integer(32), loop.exits.index(edge)),)
            arms.setdefault(Live(EXIT, integer(32)), []).append((way.condition, number))
            for live in loop.outputs[edge]:
                arms.setdefault(live, []).append((way.condition, values[live.name]))
        results = self._by_offset(arms, {live.name: terms.merge(arms[live]) for live in arms})
        return {
            key: terms.latch(value, label_of(key[0]), running) for key, value in results.items()
        }

    def _by_offset(
        self, lives: Iterable[Live], values: dict[str, Lanes]
    ) -> dict[tuple[str, int], Term]:
        return {
            (name, offset): lane
            for name, type_ in lives
            for (offset, _), lane in zip(
                self.lowering.stored_scalars(type_), values[name], strict=True
            )
        }

    def _aliases(self) -> Aliases:
        body, aliasing = self.body, self.loop.bodies.aliasing
        own = {id(op) for op in self.loop.operations}
        renewed = aliasing.scopes_started(self.loop.operations)

        def roots(term: Term, callers: bool) -> frozenset[Root]:
            name = term.detail[0]
            if name[0] not in "%@" or term.detail[1]:
                return frozenset([UNKNOWN])
            pointer = Value(POINTER, name, "local" if name[0] == "%" else "global")
            held = aliasing.stored(body.name)[name] if name in body.variables else [pointer]
            return frozenset().union(*(aliasing.roots(body.name, v, callers=callers) for v in held))

        def promised(first: Operation, second: Operation) -> bool:
            # A called function's `restrict` holds only within one call.
            scoped = {id(first), id(second)} <= own and aliasing.scopes_differ(
                first, second, renewed
            )
            return scoped or aliasing.types_differ(first, second)

        return Aliases([partial(roots, callers=False), partial(roots, callers=True)], promised)


def _is_word(value: Value) -> bool:
    return value.type.kind in ("int", "pointer") and value.kind != "other"
