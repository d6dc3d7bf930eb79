"""Makes a frame straight-line code: calls inlined, phis resolved, branches turned into guards.

loop:                                            %v0 = getelementptr i8, ptr %in0, i64 %in1
  %i = phi i64 [ 4, %entry ], [ %next, %loop ]   store i8 1, ptr %v0
  %p = getelementptr i8, ptr %a, i64 %i          %v1 = add i64 %in1, 2
  store i8 1, ptr %p                       =>    %v2 = icmp slt i64 %v1, %in2
  %next = add i64 %i, 2                          call void @atlas.guard(i1 %v2)
  %more = icmp slt i64 %next, %n                 %v3 = getelementptr i8, ptr %in0, i64 %v1
  br i1 %more, label %loop, label %done          ...
"""

from dataclasses import dataclass, field
from functools import reduce

from atlaslab import ir
from atlaslab.errors import AtlasError, worded
from atlaslab.frames.effects import COPIES, VECTOR_INTRINSICS, is_idle
from atlaslab.frames.mining import Frame
from atlaslab.frames.route import Visit
from atlaslab.frames.straight import (
    ATTRIBUTE_GROUP,
    COPY,
    Activation,
    Live,
    Point,
    Step,
    StraightLine,
    point_of,
)
from atlaslab.ir.bodies import Body
from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import POINTER, Type, integer
from atlaslab.kernels.capture.rerun import bodies_of, program_of
from atlaslab.trace.flow import Exit
from atlaslab.trace.program import Program


def straighten(frame: Frame, program: Program | None = None) -> StraightLine:
    """`program` is needed only for a run that was opened from a file."""
    if not isinstance(frame, Frame):
        raise AtlasError(f"This needs one frame, not {type(frame).__name__}. Pass `frames[0]`.")
    if frame.effect:
        raise AtlasError(
            f"The frame {frame.name} cannot be rolled back. {frame.effect} "
            f"Choose another, or mine with {worded('reversible=True', shell='--reversible')}."
        )
    return _Straightener(frame, program_of(frame.run, program)).line()


@dataclass
class _Call:
    """An activation while the frame is being walked."""

    body: Body
    found: Point | None
    at: Point | None = None
    returned: bool = False
    read: dict[str, Value] = field(default_factory=dict)
    defined: dict[str, tuple[Value, int]] = field(default_factory=dict)


class _Straightener:
    def __init__(self, frame: Frame, program: Program) -> None:
        self.pieces, self.bodies = program.pieces, bodies_of(program)
        self.module, self.visits = program.module, frame.route.visits
        self.guarded = {guard.visit for guard in frame.guards}
        self.steps: list[Step] = []
        self.live_ins: list[Live] = []
        self.calls: list[_Call] = []
        self.waiting: list[int] = []
        self.visit = self.now = self.results = 0
        self.source = ir.Instruction("", "", None)

    def line(self) -> StraightLine:
        start = point_of(self.pieces, self.visits[0].block, 0)
        self.calls.append(_Call(self.bodies[start.function], self._after_phis(start)))
        for self.visit, visit in enumerate(self.visits):  # noqa: B020
            self._walk(visit)
        live_outs = [
            Live(value, name, call.body.name, number, visit)
            for number, call in enumerate(self.calls)
            if call.at and not call.returned
            for name, (value, visit) in call.defined.items()
            if _is_live(call.body, name, call.at)
        ]
        activations = (
            Activation(c.body.name, c.found, None if c.returned else c.at) for c in self.calls
        )
        return StraightLine(
            tuple(self.steps), tuple(self.live_ins), tuple(live_outs), self.visits,
            tuple(activations), self.bodies.layout, self._features(),
        )  # fmt: skip

    def _features(self) -> str:
        if not any(
            (step.operation.function or "").startswith(VECTOR_INTRINSICS) for step in self.steps
        ):
            return ""
        words = (
            w for call in self.calls for w in self.module.attributes(call.body.function.header)
        )
        return max(
            (f" {w}" for w in words if w.startswith('"target-features"')), key=len, default=""
        )

    def _after_phis(self, point: Point) -> Point:
        code = self.bodies[point.function].blocks[point.label]
        return point._replace(index=max(point.index, sum(op.opcode == "phi" for op in code)))

    def _walk(self, visit: Visit) -> None:
        piece, call = self.pieces[visit.block], self.calls[self.now]
        call.at = point_of(self.pieces, visit.block, -2 if piece.exit == Exit.TAIL else -1)
        code = call.body.blocks[visit.label]
        for index in range(point_of(self.pieces, visit.block, 0).index, call.at.index + 1):
            self.source, operation = piece.block.instructions[index], code[index]
            if index < call.at.index or visit.exit == "library":
                self._copy(operation)
        if visit.exit == "branch":
            label = self.pieces[visit.target].block.label
            if self.visit in self.guarded:
                self._guard_branch(operation, f"%{label}")
            self._arrive(label)
        elif visit.exit == "call":
            self._enter(operation, self.bodies[self.pieces[visit.target].function.name])
        elif visit.exit == "return":
            self._return(operation, visit.target)
        elif visit.exit == "library":
            self._resume(operation)

    def _copy(self, operation: Operation) -> None:
        if is_idle(operation):
            return
        names = {value.text: self._read(value).text for value in operation.uses}
        if operation.result:
            names[operation.result] = self._fresh()
        text = operation.renamed(names, metadata=False)
        if operation.opcode == "invoke":
            text = text.replace("invoke ", "call ", 1).rpartition(" to label ")[0]
        kind = operation.opcode if operation.opcode in ("load", "store") else "compute"
        kind = "copy" if (operation.function or "").startswith(COPIES) else kind
        result = self._emit(ATTRIBUTE_GROUP.sub("", text), kind, origin=operation.result)
        if operation.result:
            self._define(operation.result, result)

    def _guard_branch(self, branch: Operation, label: str) -> None:
        value = self._read(branch.operands[0])
        if branch.opcode == "br":
            self._guard(value, branch.labels[0] == label)
        elif branch.opcode == "indirectbr":
            self._guard(self._equal(value, self._live_in(POINTER, label, "label").text))
        else:
            # The default is taken when no case that leads elsewhere is.
            default = branch.labels[0] == label
            cases = (case for case, target in branch.cases if (target == label) != default)
            tests = [self._equal(value, case.text) for case in cases]
            either = reduce(lambda a, b: self._emit(f"{self._fresh()} = or {a}, {b.text}"), tests)
            self._guard(either, not default)

    def _arrive(self, label: str) -> None:
        call = self.calls[self.now]
        assert call.at
        phis = [op for op in call.body.blocks[label] if op.opcode == "phi"]
        values = [self._read(phi.arms[f"%{call.at.label}"]) for phi in phis]
        for phi, value in zip(phis, values, strict=True):
            self._define(phi.result or "", value)
        call.at = Point(call.body.name, label, len(phis))

    def _enter(self, operation: Operation, callee: Body) -> None:
        if self.visit in self.guarded and operation.callee:
            self._guard(self._equal(self._read(operation.callee), f"@{callee.name}"))
        arguments = [self._read(value) for value in operation.operands]
        self.waiting.append(self.now)
        self.now = len(self.calls)
        self.calls.append(_Call(callee, None))
        parameters = zip(callee.signature.operands, arguments, strict=False)
        for position, (parameter, argument) in enumerate(parameters):
            if copied := callee.signature.by_value.get(position):
                copy = self._live_in(POINTER, parameter.text, "stack")
                size = self.bodies.layout.size(copied)
                self._emit(f"call void @{COPY}({copy}, {argument}, i64 {size}, i1 false)", "copy")
                argument = copy
            self._define(parameter.text, argument)

    def _return(self, operation: Operation, site: int) -> None:
        result = [self._read(value) for value in operation.operands]
        point = point_of(self.pieces, site, -1)
        self.calls[self.now].returned = True
        while self.waiting and self.calls[self.waiting[-1]].at != point:
            self.now = self.waiting.pop()  # a tail call, which returns with its callee
            self.calls[self.now].returned = True
        if self.waiting:
            self.now = self.waiting.pop()
        else:
            self._guard(self._equal(self._live_in(integer(32), "", "site", site), str(site)))
            self.now = len(self.calls)
            self.calls.append(_Call(self.bodies[point.function], point, point))
        call = self.calls[self.now].body.blocks[point.label][point.index]
        if call.result and result:
            self._define(call.result, result[0])
        self._resume(call)

    def _resume(self, operation: Operation) -> None:
        """Go on after a call."""
        call = self.calls[self.now]
        assert call.at
        if operation.opcode == "invoke":
            self._arrive(operation.labels[0][1:])
        else:
            call.at = call.at._replace(index=call.at.index + 1)

    def _read(self, value: Value) -> Value:
        call = self.calls[self.now]
        if value.kind != "local":
            return value
        if value.text in call.defined:
            return call.defined[value.text][0]
        if value.text not in call.read:
            kind = "value" if call.found else "stack"
            call.read[value.text] = self._live_in(value.type, value.text, kind)
        return call.read[value.text]

    def _define(self, name: str, value: Value) -> None:
        self.calls[self.now].defined[name] = value, self.visit

    def _live_in(self, type_: Type, name: str, kind: str, site: int = -1) -> Value:
        value = Value(type_, f"%in{len(self.live_ins)}", "local")
        function = self.calls[self.now].body.name
        self.live_ins.append(Live(value, name, function, self.now, self.visit, kind, site))
        return value

    def _fresh(self) -> str:
        self.results += 1
        return f"%v{self.results - 1}"

    def _equal(self, value: Value, other: str) -> Value:
        return self._emit(f"{self._fresh()} = icmp eq {value}, {other}")

    def _guard(self, value: Value, expected: bool = True) -> None:
        self._emit(f"call void @atlas.guard({value})", "guard", expected=expected)

    def _emit(
        self,
        text: str,
        kind: str = "compute",
        *,
        origin: str | None = None,
        expected: bool | None = None,
    ) -> Value:
        operation, visit = parse_operation(text, self.bodies.layout), self.visits[self.visit]
        file, line, *_ = self.module.debug.location(self.source) or ("", 0)
        where = self.visit, visit.path, visit.block, self.source, origin, file, line
        self.steps.append(Step(operation, kind, expected, *where))
        return Value(operation.type, operation.result or "", "local")


def _is_live(body: Body, name: str, point: Point) -> bool:
    """Whether a value may be read at or after a point, before it is defined again."""
    for operation in body.blocks[point.label][point.index :]:
        if any(value.text == name for value in operation.uses):
            return True
        if operation.result == name:
            return False
    successors = body.successors(point.label)
    phis = (op for _, op in body.operations(successors) if op.opcode == "phi")
    if any(phi.arms[f"%{point.label}"].text == name for phi in phis):
        return True
    return not body.live_at(name).isdisjoint(successors)
