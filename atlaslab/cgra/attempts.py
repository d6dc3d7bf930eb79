"""Capturing the program's own runs through a frame: those that finish it, and those that stray."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from atlaslab.ir.operation import Value
from atlaslab.kernels.capture.loop import addresses_named
from atlaslab.kernels.capture.probes import Point, Probes, Use
from atlaslab.kernels.capture.rerun import Plan, bodies_of, rerun
from atlaslab.kernels.capture.snapshot import Ending, Record, Snapshot
from atlaslab.trace.program import Program

if TYPE_CHECKING:
    from atlaslab.frames.mining import Frame
    from atlaslab.frames.straight import Live, StraightLine


def result_name(live: Live) -> str:
    """Two calls of one function have values of the same name."""
    return f"{live.name}#{live.activation}" if live.activation else live.name


def capture_frame(
    frame: Frame, line: StraightLine, program: Program, each: int
) -> tuple[Snapshot, ...]:
    """Up to `each` attempts that complete the frame, and as many that one of its guards stops."""
    probes = _FrameProbes(line, program).probes
    plan = Plan(min(each, frame.count))
    guarded = {step.visit for step in line.guards}
    return tuple(
        _snapshot(record, line)
        for record in rerun(frame.run, program, probes, plan, f"the frame {frame.name}")
        if record.ending == Ending.COMPLETED or record.position in guarded
    )


class _FrameProbes:
    """Probes at one point run in the order that they are made, so that order matters here."""

    def __init__(self, line: StraightLine, program: Program) -> None:
        self.line, self.pieces, self.bodies = line, program.pieces, bodies_of(program)
        self.probes = probes = Probes(self.bodies)
        probes.trail = [*(visit.block for visit in line.visits), *self._destination()]
        functions = {self.pieces[block].function.name for block in probes.trail}
        for function in sorted(functions):
            self._watch(function)
        self._note_callers()
        indirect = any(step.instruction.target for step in line.guards)
        for block, piece in enumerate(self.pieces):
            is_entry = piece.part == 0 and piece.block is piece.function.blocks[0]
            if piece.function.name in functions or (indirect and is_entry):
                probes.call(self._start(block), "visit", f"i32 {block}")
        self._note_results()
        self._note_start()
        self._note_copies()

    def _destination(self) -> list[int]:
        """The block that the last one must go on to, unless the frame ends inside that."""
        last = self.line.visits[-1]
        if last.exit in ("return", "library"):
            return [self.pieces[last.target if last.exit == "return" else last.block].successors[0]]
        return [] if last.exit == "stop" else [last.target]

    def _start(self, block: int) -> Point:
        piece = self.pieces[block]
        earlier = sum(len(self.pieces[block - 1 - i].instructions) for i in range(piece.part))
        heads = sum(each.opcode in ("phi", "landingpad") for each in piece.instructions)
        return piece.function.name, piece.block.label, earlier + heads

    def _note(self, point: Point, position: int, values: Iterable[tuple[str, Value, str]]) -> None:
        when = self.probes.ask(point, "at", f"i64 {position}")
        self.probes.note(point, when, [(key, value.type, text) for key, value, text in values])

    def _watch(self, function: str) -> None:
        body, probes = self.bodies[function], self.probes
        labels = {visit.label: None for visit in self.line.visits if visit.function == function}
        probes.watch(body, labels, variables=True)
        if body.entry in labels:
            probes.separate_stack(body)

    def _held(self, activation: int) -> Iterator[tuple[str, Value, str]]:
        """The live-ins that an activation has when the frame finds it."""
        for live in self.line.live_ins:
            if (live.activation, live.kind) == (activation, "value") and not self._made_at(live):
                yield live.value.text, live.value, live.name

    def _made_at(self, live: Live) -> tuple[Point, int] | None:
        """Where and at which visit a stack slot comes to be, if that is inside the frame."""
        body = self.bodies[live.function]
        slot = body.definition.get(live.name)
        if live.kind != "stack" and not (slot and slot.opcode == "alloca"):
            return None
        if slot and slot not in body.blocks[body.entry]:
            return None  # a variable-length array, which no frame may make
        index = body.blocks[body.entry].index(slot) + 1 if slot else 0
        for position, visit in enumerate(self.line.visits):
            if (visit.activation, visit.label) == (live.activation, body.entry):
                first = self._start(visit.block)[2]
                if first <= max(index - 1, 0) < first + len(self.pieces[visit.block].instructions):
                    return (body.name, body.entry, index), position
        return None

    def _note_callers(self) -> None:
        found = [(at, each.found) for at, each in enumerate(self.line.activations) if each.found]
        returns = (live.visit for live in self.line.live_ins if live.kind == "site")
        for (activation, (function, label, index)), position in zip(
            found[1:], returns, strict=True
        ):
            self._note((function, label, index + 1), position, self._held(activation))

    def _note_results(self) -> None:
        line, last = self.line, len(self.probes.trail) - 1
        latest = {visit.activation: position for position, visit in enumerate(line.visits)}
        *waiting, running = [
            (at, each.left) for at, each in enumerate(line.activations) if each.left
        ]
        for activation, point in (*waiting, running):
            lives = (live for live in line.live_outs if live.activation == activation)
            results = [(f"out {result_name(live)}", live.value, live.name) for live in lives]
            self._note(point, last if activation == running[0] else latest[activation], results)
        self.probes.call(running[1], "complete")

    def _note_start(self) -> None:
        line, probes, start = self.line, self.probes, self._start(self.probes.trail[0])
        probes.call(start, "attempt")
        self._note(start, 0, self._held(0))
        when = probes.ask(start, "at", "i64 0")
        named = addresses_named(
            [step.operation for step in line.steps], [live.value for live in line.live_outs]
        )
        probes.note(start, when, [(name, t, probes.address(start, name)) for name, t in named])
        for live in line.live_ins:
            if live.kind == "label":
                address = f"blockaddress(@{live.function}, {live.name})"
                probes.note(start, when, [(live.value.text, live.value.type, address)])
            elif made := self._made_at(live):
                self._note(*made, [(live.value.text, live.value, live.name)])

    def _note_copies(self) -> None:
        """The frame writes the copies of arguments. Natively, no instruction does."""
        for live in self.line.live_ins:
            signature = self.bodies[live.function].signature
            copies = {signature.operands[at].text: t for at, t in signature.by_value.items()}
            if live.kind == "stack" and live.name in copies and (made := self._made_at(live)):
                point, position = made
                now = self.probes.ask(point, "at", f"i64 {position}")
                size = f"select i1 {now}, i64 {self.line.layout.size(copies[live.name])}, i64 0"
                size = f"i64 {self.probes.compute(point, size)}"
                self.probes.call(
                    point, "memory", f"ptr {live.name}", size, f"i32 {Use.WROTE.value}"
                )


def _snapshot(record: Record, line: StraightLine) -> Snapshot:
    values = {str(key): data for key, data in record.values.items()}
    outputs = {key[4:]: values.pop(key) for key in list(values) if key.startswith("out ")}
    for live in line.live_ins:
        if live.kind == "site":
            site = live.site if record.position > live.visit else -1
            values[live.value.text] = site.to_bytes(4, "little", signed=True)
    steps = min(record.position + 1, len(line.visits))
    return Snapshot(record.ending, steps, values, outputs, record.read, record.written)
