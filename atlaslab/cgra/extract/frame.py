"""The dataflow graph of a frame: its straight-line form, with a node for each guard."""

from __future__ import annotations

from functools import partial

from atlaslab.cgra.attempts import result_name
from atlaslab.cgra.extract.assembly import Assembly
from atlaslab.cgra.extract.dependences import Aliases
from atlaslab.cgra.extract.lowering import Lowering, label_of
from atlaslab.cgra.extract.predication import named
from atlaslab.cgra.extract.terms import BOOL, Lanes, Term, Terms
from atlaslab.cgra.graph import Dfg
from atlaslab.cgra.semantics import FrameOrigin
from atlaslab.cgra.unmappable import Unmappable
from atlaslab.frames.mining import Frame
from atlaslab.frames.straight import Step
from atlaslab.frames.straightening import straighten
from atlaslab.ir.aliasing import UNKNOWN, Root
from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import POINTER
from atlaslab.kernels.capture.rerun import bodies_of
from atlaslab.trace.program import Program

_ANOTHER = "Choose another frame, or another length."


def frame_graph(frame: Frame, program: Program) -> Dfg:
    if frame.effect:
        raise Unmappable(f"The frame {frame.name} cannot be rolled back. {frame.effect}", _ANOTHER)
    builder = _Builder(frame, program)
    try:
        return builder.graph()
    except Unmappable as problem:
        problem.advice = "Choose another frame."
        if place := builder.terms.location:
            problem.file, problem.line = place.file, place.line
            problem.quote(frame.run.code.sources)
        raise


class _Builder:
    def __init__(self, frame: Frame, program: Program) -> None:
        self.frame, self.program, self.bodies = frame, program, bodies_of(program)
        self.line, self.terms = straighten(frame, program), Terms(hoist=False)
        self.lowering = Lowering(self.line.layout, self.terms)
        self.live_ins = {live.value.text: live for live in self.line.live_ins}
        self.values: dict[str, Lanes] = {}
        #: What each local variable holds, and the last store of it, which alone is needed.
        self.held: dict[str, Lanes] = {}
        self.last_stores: dict[str, Step] = {}
        self.guarded: set[tuple[Term, bool]] = set()
        #: The steps have lost their metadata.
        self.written: dict[int, Operation] = {}

    def graph(self) -> Dfg:
        line, terms = self.line, self.terms
        for step in line.steps:
            self._lower(step)
        for step in self.last_stores.values():
            self._locate(step)
            self.lowering.apply(step.operation, self._local, ())
        results = {}
        for live in line.live_outs:
            lanes = self.lowering.operand(live.value, self._local)
            parts = self.lowering.stored_scalars(live.value.type)
            for (offset, _), lane in zip(parts, lanes, strict=True):
                terms.location = lane.location
                results[result_name(live), offset] = terms.latch(lane, label_of(live.name))
        assembly = Assembly(terms, results.values())
        results_from = assembly.operands(results)
        origin = FrameOrigin(assembly.configuration, results_from, self.program, self.frame, line)
        name = f"frame {self.frame.name} in {self.frame.place}"
        return assembly.graph(name, self._aliases(), origin, self.program.build.texts, once=True)

    def _local(self, value: Value) -> Lanes:
        if value.text not in self.values:
            self.values[value.text] = self.lowering.input(value.text, value.type)
            for lane in self.values[value.text]:
                lane.label = label_of(self.live_ins[value.text].name)
        return self.values[value.text]

    def _locate(self, step: Step) -> None:
        self.terms.location = (
            self.bodies.module.debug.location(step.instruction) or self.terms.location
        )

    def _is_variable(self, name: str) -> bool:
        live = self.live_ins.get(name)
        return live is not None and live.name in self.bodies[live.function].variables

    def _lower(self, step: Step) -> None:
        op = step.operation
        self._locate(step)
        if step.kind == "guard":
            (test,) = self.lowering.operand(op.operands[0], self._local)
            holds = test.op == "constant" and test.detail == step.expected
            if not holds and (test, step.expected) not in self.guarded:
                self.guarded.add((test, bool(step.expected)))
                self.terms.new(
                    "guard", BOOL, [test], detail=(step.visit, step.expected), label=test.label
                )
            return
        address = op.operands[-1].text if step.kind in ("load", "store") else ""
        if not self._is_variable(address):
            if address:
                self.written[id(op)] = parse_operation(step.instruction.text)
            lanes = self.lowering.apply(op, self._local, ())
        elif step.kind == "store":
            lanes = self.lowering.operand(op.operands[0], self._local)
            self.held[address] = named(lanes, self.live_ins[address].name)
            self.last_stores[address] = step
        else:
            lanes = self.held.get(address) or self.lowering.apply(op, self._local, ())
            self.held[address] = lanes
        self.values[op.result or ""] = named(lanes, step.origin, weakly=True)

    def _aliases(self) -> Aliases:
        aliasing = self.bodies.aliasing

        def roots(term: Term, callers: bool) -> frozenset[Root]:
            name, offset = term.detail
            if self._is_variable(name):
                return frozenset([Root("variable", name)])
            if name[0] == "@":
                return aliasing.roots("", Value(POINTER, name, "global"), callers=callers)
            live = self.live_ins.get(name)
            if live is None or offset or live.kind not in ("value", "stack"):
                return frozenset([UNKNOWN])
            if live.kind == "stack" and live.name not in self.bodies[live.function].definition:
                return frozenset([Root("local", "arguments")])  # whose space calls use again
            return aliasing.roots(
                live.function, Value(POINTER, live.name, "local"), callers=callers
            )

        def promised(first: Operation, second: Operation) -> bool:
            written = (self.written.get(id(op), op) for op in (first, second))
            return aliasing.types_differ(*written)

        # What is known of a function's arguments holds only within one call of it.
        views = [True, False] if len(self.line.activations) == 1 else [True]
        return Aliases([partial(roots, callers=callers) for callers in views], promised)
