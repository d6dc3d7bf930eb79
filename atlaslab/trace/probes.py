"""Write the probes into a module.

A probe stores its path's id at the thread's cursor, with a zero word behind it, so the end of
the trace can be found however the program dies. The cursor and the running path number are SSA
values; the cursor goes through its thread-local variable only across calls, and not across those
of recursion.py. A loop with one path keeps its trip count in the trace itself, and a fixed one
needs none; see shortcuts.py.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from atlaslab import ir
from atlaslab.ir.edit import rename_predecessors, rename_successors
from atlaslab.trace.flow import ENTRY, Exit
from atlaslab.trace.layout import Piece
from atlaslab.trace.numbering import WIDE, Numbering
from atlaslab.trace.recorder import CHUNK_BYTES
from atlaslab.trace.recursion import GIVEN, Recursion

_DECLARATIONS = """
@__atlas_cursor = external dso_local thread_local(localexec) global ptr
declare dso_local preserve_mostcc ptr @__atlas_refill(ptr) cold nounwind
declare dso_local void @__atlas_before_setjmp(ptr) nounwind
declare dso_local void @__atlas_after_setjmp(ptr) nounwind
"""
# Chunks have room past their end, so between calls only one probe in so many looks for it.
_UNCHECKED_PROBES = 64
_COUNT_BYTES = 6


class _Flow(NamedTuple):
    """The tracer's state at a point of the code."""

    cursor: str
    number: str | None = None  # the path number is this SSA value, if any, plus `constant`
    constant: int = 0
    unchecked: int = 0


def instrument(module: ir.Module, pieces: Sequence[Piece], numbering: Numbering) -> str:
    columns = numbering.as_lists()
    probed = {}
    for name, members in itertools.groupby(range(len(pieces)), lambda i: pieces[i].function.name):
        probed[name] = _FunctionProbes(module, pieces, columns, list(members)).text()
    bodies = (probed.get(function.name) or str(function) for function in module.functions)
    return "\n".join([module.rest, _DECLARATIONS, *bodies, ""])


class _FunctionProbes:
    def __init__(
        self, module: ir.Module, pieces: Sequence[Piece], numbering: Numbering, members: list[int]
    ) -> None:
        self.pieces, self.numbering, self.members = pieces, numbering, members
        self.function = pieces[members[0]].function
        self.recursion = Recursion.of(module, [pieces[index] for index in members])
        self.names = (f"atlas.{n}" for n in itertools.count())
        self.bodies: dict[str, list[str]] = {}
        self.lines: list[str] = []  # of the LLVM block being written
        self.label = ""  # of its last part so far: a probe splits its block
        # For each edge of the original graph: the label it now comes from, and the state on it.
        self.edges: dict[tuple[str, str], tuple[str, _Flow]] = {}
        self.slots: list[str] = []
        # Each block's sources, with their offsets.
        rows = {i: slice(numbering.arrivals[i], numbering.arrivals[i + 1]) for i in members}
        self.arrivals = {
            index: dict(zip(numbering.source[row], numbering.offset[row], strict=True))
            for index, row in rows.items()
        }
        # After an invoke, the cursor is in memory.
        self.resumed = {
            s for i in members if pieces[i].exit != Exit.FLOW for s in pieces[i].successors
        }

    def text(self) -> str:
        flow = _Flow("")
        for index in self.members:
            piece = self.pieces[index]
            flow = self._piece(index, piece, self._enter(index, piece) if piece.part == 0 else flow)
        return self._assemble()

    def _enter(self, index: int, piece: Piece) -> _Flow:
        self.label = piece.block.label
        self.lines = self.bodies[self.label] = []
        self.lines += [i.text for i in piece.instructions if i.opcode == "landingpad"]
        sources = list(self.arrivals[index])
        if sources == [ENTRY] and self.recursion:
            return _Flow(GIVEN, unchecked=_UNCHECKED_PROBES)
        if sources == [ENTRY]:
            return self._load_cursor(_UNCHECKED_PROBES)
        known = [self._edge(source, index) for source in sources if source < index]
        if len(sources) == 1:
            flow = known[0]
        else:
            unchecked = max(edge.unchecked for edge in known)
            flow = _Flow(f"%atlas.cursor.{index}", f"%atlas.path.{index}", 0, unchecked)
        if index in self.resumed:
            flow = flow._replace(cursor=self._load_cursor(0).cursor)
        if self.numbering.fixed[index]:
            return _Flow(flow.cursor)
        if self.numbering.cycle[index]:
            slot = self._value(f"getelementptr i8, ptr {flow.cursor}, i64 -{_COUNT_BYTES}")
            # Not volatile, which would stop the vectoriser. Storing the sum instead would make
            # it a reduction, whose store the vectoriser moves out of the loop.
            self.lines.append(f"store i64 %atlas.trips.{index}, ptr {slot}, align 2")
            self.lines.append(f"%atlas.trip.{index} = add i64 %atlas.trips.{index}, 1")
            return _Flow(flow.cursor)
        return self._record(flow, self.numbering.cut[index]) if self.numbering.cut[index] else flow

    def _edge(self, source: int, target: int) -> _Flow:
        return self.edges[self.pieces[source].block.label, self.pieces[target].block.label][1]

    def _piece(self, index: int, piece: Piece, flow: _Flow) -> _Flow:
        code = [i.text for i in piece.instructions if i.opcode not in ("phi", "landingpad")]
        ending = code[-2:] if piece.exit == Exit.TAIL else code[-1:]
        self.lines += code[: -len(ending)]
        if piece.exit != Exit.FLOW:
            check = piece.exit != Exit.CALL or flow.unchecked >= _UNCHECKED_PROBES
            flow = self._record(flow, self.numbering.end[index], check)
            if self.recursion and piece.exit == Exit.RETURN:
                name = f"%{next(self.names)}"
                self.lines += self.recursion.leave(piece.block.terminator, flow.cursor, name)
                return flow
            if self.recursion and self.recursion.takes(piece):
                after = f"%{next(self.names)}"
                self.lines += self.recursion.call(piece.call, flow.cursor, after)
                return _Flow(after, unchecked=flow.unchecked)
            self.lines.append(f"store ptr {flow.cursor}, ptr @__atlas_cursor")
        if piece.instructions[-1] is piece.block.terminator:
            self._leave(index, piece, flow, ending)
            return flow
        if piece.exit == Exit.SETJMP:
            # The slot's address tells the reader which frame a longjmp lands in.
            slot = f"%{next(self.names)}"
            self.slots.append(f"{slot} = alloca i32")
            ending.insert(0, f"call void @__atlas_before_setjmp(ptr {slot})")
            ending.append(f"call void @__atlas_after_setjmp(ptr {slot})")
        self.lines += ending
        return self._load_cursor(flow.unchecked)

    def _leave(self, index: int, piece: Piece, flow: _Flow, ending: list[str]) -> None:
        """Write the terminator, with what each successor needs before it or on the edge."""
        if piece.exit == Exit.FLOW and self.resumed.intersection(piece.successors):
            self.lines.append(f"store ptr {flow.cursor}, ptr @__atlas_cursor")
        entries = {}
        for successor in piece.successors:
            arrivals, target = self.arrivals[successor], self.pieces[successor].block.label
            edge = flow._replace(constant=flow.constant + arrivals[index])
            script = self.numbering.script[successor : successor + 2]
            if index < successor and (self.numbering.cycle[successor] or script[0] < script[1]):
                entries[target] = (next(self.names), successor, edge)
            elif len(arrivals) > 1:
                edge = edge._replace(number=self._number(edge, 0), constant=0)
            self.edges[piece.block.label, target] = (self.label, edge)
        labels = {target: label for target, (label, _, _) in entries.items()}
        self.lines += [rename_successors(text, labels) for text in ending] if labels else ending
        for target, (label, successor, edge) in entries.items():
            self._open(label)
            payload = _COUNT_BYTES if self.numbering.cycle[successor] else 0
            edge = self._record(edge, self.numbering.cut[successor], payload=payload)
            self.lines.append(f"br label %{target}")
            self.edges[piece.block.label, target] = (self.label, edge)

    def _record(self, flow: _Flow, base: int, check: bool = True, payload: int = 0) -> _Flow:
        cursor = self._with_room(flow.cursor) if check else flow.cursor
        word, size = self._number(flow, base), 2
        if base >= WIDE:
            high = self._value(f"lshr i32 {word}, 16")
            low = self._value(f"shl i32 {word}, 16")
            word, size = self._value(f"or i32 {self._value(f'or i32 {high}, {low}')}, {WIDE}"), 4
        # The store is wider than the id, and zeroes what comes next.
        bits = 32 if size == 2 and not payload else max(64, 8 * (size + payload))
        if bits > 32:
            word = self._value(f"zext i32 {word} to i{bits}")
        self.lines.append(f"store volatile i{bits} {word}, ptr {cursor}, align 2")
        after = self._value(f"getelementptr i8, ptr {cursor}, i64 {size + payload}")
        return _Flow(after, unchecked=0 if check else flow.unchecked + 1)

    def _with_room(self, cursor: str) -> str:
        address = self._value(f"ptrtoint ptr {cursor} to i64")
        past = self._value(f"and i64 {address}, {CHUNK_BYTES}")
        full = self._value(f"icmp ne i64 {past}, 0")
        before, refill, after = self.label, next(self.names), next(self.names)
        self.lines.append(f"br i1 {full}, label %{refill}, label %{after}")
        self._open(refill)
        fresh = self._value(f"call preserve_mostcc ptr @__atlas_refill(ptr {cursor})")
        self.lines.append(f"br label %{after}")
        self._open(after)
        return self._value(f"phi ptr [ {cursor}, %{before} ], [ {fresh}, %{refill} ]")

    def _number(self, flow: _Flow, base: int) -> str:
        constant = flow.constant + base
        if flow.number is None:
            return str(constant)
        return self._value(f"add i32 {flow.number}, {constant}") if constant else flow.number

    def _load_cursor(self, unchecked: int) -> _Flow:
        return _Flow(self._value("load ptr, ptr @__atlas_cursor"), unchecked=unchecked)

    def _value(self, expression: str) -> str:
        name = f"%{next(self.names)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def _open(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def _assemble(self) -> str:
        """Put the blocks back in their first order, which numbered values require."""
        incoming: dict[str, list[str]] = {block.label: [] for block in self.function.blocks}
        for block in self.function.blocks:
            for target in block.successors:
                incoming[target].append(block.label)
        first = {self.pieces[i].block.label: i for i in reversed(self.members)}
        lines = [f"{(self.recursion or self.function).header} {{"]
        for block in self.function.blocks:
            lines.append(f"{block.label}:")
            if block is self.function.blocks[0]:
                lines += self.slots
            if block.label in first:
                lines += self._phis(block, first, incoming[block.label])
                lines += self.bodies[block.label]
            else:
                lines += [instruction.text for instruction in block.instructions]
        return "\n".join([*lines, "}", self.recursion.wrapper() if self.recursion else ""])

    def _phis(self, block: ir.Block, first: dict[str, int], sources: list[str]) -> list[str]:
        index = first[block.label]
        # An edge from unreachable code has no state.
        edges = [self.edges.get((s, block.label), (s, _Flow("poison"))) for s in sources]
        moved = {old: new for old, (new, _) in zip(sources, edges, strict=True)}
        lines = [
            rename_predecessors(i.text, moved) for i in block.instructions if i.opcode == "phi"
        ]

        def merge(name: str, kind: str, values: Iterable[object]) -> None:
            arms = (
                f"[ {value}, %{label} ]" for value, (label, _) in zip(values, edges, strict=True)
            )
            lines.append(f"%atlas.{name}.{index} = phi {kind} {', '.join(arms)}")

        if len(self.arrivals[index]) > 1:
            merge("cursor", "ptr", (flow.cursor for _, flow in edges))
            if self.numbering.cycle[index]:
                returning = (first.get(source, -1) >= index for source in sources)
                merge("trips", "i64", (f"%atlas.trip.{index}" if r else 1 for r in returning))
            elif not self.numbering.fixed[index]:
                merge("path", "i32", (flow.number or 0 for _, flow in edges))
        return lines
