"""Rewrites a function so that frames can take over from it, and hand back to it anywhere.

Its stack variables, and the values that frames read or write, move into a record on a second
stack. A frame can then reach the state of a caller, or prepare that of a call not yet made.

After a commit the host has to catch up with the frame: return from the functions that the frame
returned from, and make the calls that it left open. `@atlas.next` names the next such move. It is
looked at where a frame starts, after a call that a frame returns to, and at a function's entry.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from atlaslab import ir
from atlaslab.frames.straight import Point
from atlaslab.ir.bodies import Body, is_lifetime
from atlaslab.ir.edit import rename_successors
from atlaslab.ir.operation import Operation
from atlaslab.ir.types import VOID, Layout

#: A record starts with its caller's record, and the block of the call that it returns to.
CALLER, SITE, _HEADER = 0, 8, 16
_ALIGNMENT = 64
STATE = "\n".join(
    f"@atlas.{name} = internal thread_local global {value}"
    for name, value in {
        "top": "ptr null",  # the free end of the second stack
        "next": "i32 0",
        # What a call tells its callee.
        "callee": "ptr null",
        "caller": "ptr null",
        "site": "i32 -1",
    }.items()
)


class Move(NamedTuple):
    code: int
    then: int  # the code of the move after it, or 0
    target: Point | None  # None to return
    #: Whether another frame may start at the target. If not, the host has a call or return to do.
    fresh: bool = False


@dataclass
class Host:
    """One function, and what the frames need of it."""

    body: Body
    layout: Layout
    #: Of each call that ends a block: that block, or None for a tail call.
    sites: dict[Point, int | None]
    values: set[str] = field(default_factory=set)
    #: The functions that try the frames which start at a point, in order.
    attempts: dict[Point, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Moves, by where they are made.
    at_start: dict[Point, list[Move]] = field(default_factory=lambda: defaultdict(list))
    after_call: dict[Point, list[Move]] = field(default_factory=lambda: defaultdict(list))
    at_entry: list[Move] = field(default_factory=list)

    @cached_property
    def variables(self) -> dict[str, int]:
        """The size of each stack variable."""
        return {
            op.result: self.layout.size(op.element_type) * int(count)
            for op in self.body.blocks[self.body.entry]
            if op.opcode == "alloca" and op.result and op.element_type
            if (count := op.operands[0].number if op.operands else 1) is not None
        }

    @cached_property
    def offsets(self) -> dict[str, int]:
        """Where things are in the record. `&name` is the copy of a parameter, and "" the end."""
        signature = self.body.signature
        types = {value.text: value.type for value in signature.operands}
        types |= {name: op.type for name, op in self.body.definition.items()}
        sizes = {name: self.layout.size(types[name]) for name in sorted(self.values)}
        sizes |= self.variables
        for position, copied in signature.by_value.items():
            sizes[f"&{signature.operands[position].text}"] = self.layout.size(copied)
        offsets, free = {}, _HEADER
        for name, size in [*sizes.items(), ("", _ALIGNMENT)]:
            alignment = min(_ALIGNMENT, 1 << max(size - 1, 0).bit_length())
            offsets[name] = free = -(-free // alignment) * alignment
            free += size
        return offsets

    def rewritten(self) -> str:
        return _Rewriter(self).text()


class _Rewriter:
    def __init__(self, host: Host) -> None:
        self.host, self.body = host, host.body
        self.spilt = host.values - set(host.variables)
        self.slots = {name: f"%atlas.slot{n}" for n, name in enumerate(host.offsets) if name}
        moves = [*host.at_start.values(), *host.after_call.values(), host.at_entry]
        self.moves = [move for group in moves for move in group]
        self.points = {move.target for move in self.moves} | set(host.attempts)
        self.lines: list[str | tuple[str, Operation]] = []
        self.label, self.made = "", 0
        # For each edge of the original, the block that it now leaves and its phis' new operands.
        self.edges: dict[tuple[str, str], tuple[str, dict[str, str]]] = {}
        self.labels: dict[tuple[Point, bool], str] = defaultdict(self._name)

    def text(self) -> str:
        self._prologue()
        for block in self.body.function.blocks:
            self._block(block)
        for move in self.moves:
            self._start(f"atlas.move{move.code}")
            self._emit(f"store i32 {move.then}, ptr @atlas.next")
            if move.target:
                self._emit(f"br label %{self.labels[move.target, move.fresh]}")
            else:
                result = self.body.signature.type
                self._leave()
                self._emit("ret void" if result == VOID else f"ret {result} zeroinitializer")
        lines = (line if isinstance(line, str) else self._phi(*line) for line in self.lines)
        return "\n".join([f"{self.body.function.header} {{", *lines, "}"])

    def _prologue(self) -> None:
        self._start("atlas.entry")
        self._emit(
            "%atlas.free = load ptr, ptr @atlas.top",
            "%atlas.record = call ptr @atlas_frames_record(ptr %atlas.free)",
            f"%atlas.end = getelementptr i8, ptr %atlas.record, i64 {self.host.offsets['']}",
            "store ptr %atlas.end, ptr @atlas.top",
            # What a call left for its callee is not for a function that a library calls back.
            "%atlas.callee = load ptr, ptr @atlas.callee",
            "store ptr null, ptr @atlas.callee",
            f"%atlas.direct = icmp eq ptr %atlas.callee, @{self.body.name}",
            "%atlas.told = load i32, ptr @atlas.site",
            "%atlas.site = select i1 %atlas.direct, i32 %atlas.told, i32 -1",
            "%atlas.caller = load ptr, ptr @atlas.caller",
            "store ptr %atlas.caller, ptr %atlas.record",
            f"%atlas.return = getelementptr i8, ptr %atlas.record, i64 {SITE}",
            "store i32 %atlas.site, ptr %atlas.return",
        )
        for name, slot in self.slots.items():
            self._emit(
                f"{slot} = getelementptr i8, ptr %atlas.record, i64 {self.host.offsets[name]}"
            )
        self._dispatch(self.host.at_entry)
        for parameter in self.body.signature.operands:
            self._spill(parameter.text, str(parameter))
        self._emit(f"br label %{self.body.entry}")

    def _block(self, block: ir.Block) -> None:
        self._start(block.label)
        code = self.body.blocks[block.label]
        heads = [op for op in code if op.opcode in ("phi", "landingpad")]
        self.lines += [(block.label, op) if op.opcode == "phi" else f"  {op.text}" for op in heads]
        for operation in heads:
            self._keep(operation)
        for index in range(len(heads), len(code)):
            point, operation = Point(self.body.name, block.label, index), code[index]
            if point in self.points:
                self._offer(point)
            if is_lifetime(operation) or operation.result in self.host.variables:
                continue
            previous = code[index - 1]
            if operation.opcode == "ret" and self._is_tail(point._replace(index=index - 1)):
                # The records above this one's may be in use already, so nothing is stored or read.
                if "musttail" not in previous.flags:
                    self._leave()
                self._emit(operation.text)
            else:
                self._instruction(point, operation, last=index == len(code) - 1)

    def _is_tail(self, point: Point) -> bool:
        return self.host.sites.get(point, 0) is None

    def _offer(self, point: Point) -> None:
        self._fall_into(self.labels[point, True])
        attempts = self.host.attempts.get(point, [])
        for attempt, move in zip(attempts, self.host.at_start.get(point, []), strict=True):
            held, otherwise = self._name(), self._name()
            self._emit(
                f"%{held} = call i1 @{attempt}(ptr %atlas.record)",
                f"br i1 %{held}, label %atlas.move{move.code}, label %{otherwise}",
            )
            self._start(otherwise)
        self._fall_into(self.labels[point, False])

    def _instruction(self, point: Point, operation: Operation, *, last: bool) -> None:
        names = self._reload(operation)
        text = operation.renamed(names)
        if point in self.host.sites and operation.callee:
            self._announce(point, names.get(operation.callee.text, operation.callee.text))
        if operation.opcode in ("ret", "resume") or "musttail" in operation.flags:
            self._leave()
        if last:
            self._note_edges(point.label, operation)
        if operation.opcode == "invoke":
            # The result exists only on the normal edge, so that edge gets a block.
            normal, after = operation.labels[0][1:], self._name()
            self._emit(rename_successors(text, {normal: after}))
            self._start(after)
        else:
            self._emit(text)
        if not self._is_tail(point):
            self._dispatch(self.host.after_call.get(point, []))
            self._keep(operation)
        if operation.opcode == "invoke":
            self.edges[point.label, normal] = self.label, self.edges[point.label, normal][1]
            self._emit(f"br label %{normal}")

    def _announce(self, point: Point, callee: str) -> None:
        """A tail call's callee returns where this function would have."""
        site = self.host.sites[point]
        self._emit(
            "store ptr %atlas.end, ptr @atlas.top",
            f"store ptr {callee}, ptr @atlas.callee",
            f"store ptr %atlas.{'caller' if site is None else 'record'}, ptr @atlas.caller",
            f"store i32 {'%atlas.site' if site is None else site}, ptr @atlas.site",
        )

    def _note_edges(self, label: str, terminator: Operation) -> None:
        for successor in dict.fromkeys(self.body.successors(label)):
            names: dict[str, str] = {}
            for phi in (op for op in self.body.blocks[successor] if op.opcode == "phi"):
                value = phi.arms[f"%{label}"]
                if value.text != terminator.result and value.text not in names:
                    names |= self._fetch(value.text, value.type.text)
            self.edges[label, successor] = self.label, names

    def _phi(self, label: str, phi: Operation) -> str:
        arms = []
        for value, source in zip(phi.operands, phi.labels, strict=True):
            now, names = self.edges[source[1:], label]
            arms.append(f"[ {names.get(value.text, value.text)}, %{now} ]")
        return f"  {phi.result} = phi {phi.type} {', '.join(arms)}"

    def _reload(self, operation: Operation) -> dict[str, str]:
        types = {value.text: value.type.text for value in operation.uses}
        return {k: v for name, type_ in types.items() for k, v in self._fetch(name, type_).items()}

    def _fetch(self, name: str, type_: str) -> dict[str, str]:
        if name in self.host.variables:
            return {name: self.slots[name]}
        if name not in self.spilt:
            return {}
        loaded = f"%{self._name()}"
        self._emit(f"{loaded} = load {type_}, ptr {self.slots[name]}, align 1")
        return {name: loaded}

    def _keep(self, operation: Operation) -> None:
        self._spill(operation.result or "", f"{operation.type} {operation.result}")

    def _spill(self, name: str, typed: str) -> None:
        if name in self.spilt:
            self._emit(f"store {typed}, ptr {self.slots[name]}, align 1")

    def _dispatch(self, moves: list[Move]) -> None:
        if moves:
            code, otherwise = self._name(), self._name()
            cases = " ".join(f"i32 {move.code}, label %atlas.move{move.code}" for move in moves)
            self._emit(
                f"%{code} = load i32, ptr @atlas.next",
                f"switch i32 %{code}, label %{otherwise} [ {cases} ]",
            )
            self._start(otherwise)

    def _leave(self) -> None:
        self._emit("store ptr %atlas.record, ptr @atlas.top")

    def _name(self) -> str:
        self.made += 1
        return f"atlas.{self.made}"

    def _fall_into(self, label: str) -> None:
        self._emit(f"br label %{label}")
        self._start(label)

    def _start(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def _emit(self, *texts: str) -> None:
        self.lines += [f"  {text}" for text in texts]
