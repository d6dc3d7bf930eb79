"""One pass over the blocks of a nest, which makes its terms."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from atlaslab import progress
from atlaslab.classify.labels.reading.arithmetic import Lanes
from atlaslab.classify.labels.reading.listing import Listing
from atlaslab.classify.labels.reading.memory import Cells, Memory
from atlaslab.classify.labels.reading.registers import Registers
from atlaslab.classify.labels.reading.shape import Arc, Shape
from atlaslab.classify.labels.reading.terms import OUTSIDE, Loop, Store, Term, Terms
from atlaslab.ir.operation import Operation
from atlaslab.kernels.forest import Forest
from atlaslab.trace.graph import Edge, Graph

# A longer memcpy is described by its start.
_MOST_COPIED = 64
_COPIES = ("llvm.memcpy", "llvm.memmove")


def read_nest(
    graph: Graph, listing: Listing, forest: Forest, root: int
) -> tuple[list[Term], list[Loop]]:
    """The terms and the loops of the cycle `root`."""
    shape = Shape(graph, forest, root)
    progress.check()
    reader = _Reader(graph, listing, shape, {})
    if carried := reader.memory.carried():
        reader = _Reader(graph, listing, shape, carried)
        # At first an index seemed fixed, so that an element could be taken for a variable.
        if reader.memory.mistaken:
            reader = _Reader(graph, listing, shape, reader.memory.carried())
    return reader.terms.all, reader.loops


class _Reader:
    def __init__(
        self, graph: Graph, listing: Listing, shape: Shape, carried: Mapping[Hashable, int]
    ) -> None:
        self.graph, self.listing, self.shape = graph, listing, shape
        self.terms = Terms()
        self.registers = Registers(graph, listing, self.terms)
        self.memory = Memory(self.terms, carried)
        self.loops: list[Loop] = []
        self._passed: dict[Arc, Cells] = {}
        self._returned: dict[int, Lanes] = {}
        self._frames: dict[Term | None, list[int]] = defaultdict(list)  # the cells in each slot
        self._slots: dict[int, list[Term]] = defaultdict(list)  # of each context
        self._phis: dict[Loop, dict[str, Lanes]] = {}
        self._leaving: list[Arc] = []
        for node in shape.order:
            while self.memory.scopes and not shape.holds(self.loop.cycle, node):
                self._close()
            self._read(node)
        while self.memory.scopes:
            self._close()

    @property
    def loop(self) -> Loop:
        return self.memory.scopes[-1].loop

    def _read(self, node: int) -> None:
        graph, memory = self.graph, self.memory
        context, block = int(graph.context[node]), int(graph.block[node])
        self.terms.count = int(graph.count[node])
        arcs = self.shape.forward[node]
        memory.cells = memory.join([self._passed[arc] for arc in arcs]) if arcs else {}
        self._receive(context, [arc for arc in arcs if arc.kind == Edge.RETURN])
        known = self.registers.of[context]
        arrived = self._arriving(node, arcs)
        if node in self.shape.cycle_at:
            self._open(node, arrived)
        else:
            known.update((name, lanes) for name, lanes in arrived.items() if lanes)
        aliases = self.listing.aliases(graph.code.blocks[block].function)
        for at, operation in enumerate(self.listing.operations(block)):
            if operation.opcode == "phi":
                continue
            if operation.opcode in ("load", "store") and operation.operands[-1].text in aliases:
                result: Lanes | None = self.registers.get(
                    context, aliases[operation.operands[-1].text]
                )
            else:
                result = self._execute(node, at, context, operation)
            if operation.result:
                known[operation.result] = result or self._unknown(operation)
        for arc in self.shape.out[node]:
            self._passed[arc] = memory.cells
            if not self.shape.holds(self.loop.cycle, arc.dst):
                self._leaving.append(arc)

    def _unknown(self, operation: Operation) -> Lanes:
        return self.registers.unknown(operation.type, self.loop.level)

    def _arriving(self, node: int, arcs: Sequence[Arc]) -> dict[str, Lanes]:
        """What these arcs give a block's phis, or a function's parameters."""
        graph, blocks = self.graph, self.graph.code.blocks
        context, block = int(graph.context[node]), int(graph.block[node])
        function = graph.code.functions[blocks[block].function]
        sources = {}
        if block == function.entry:
            calls = [arc.src for arc in arcs] or [int(graph.contexts.call[context])]
            for position, name in enumerate(function.parameters or ()):
                sources[name] = [self.registers.argument(context, call, position) for call in calls]
        for phi in self.listing.operations(block):
            if phi.opcode != "phi" or not phi.result:
                break
            arms = phi.arms
            labels = [f"%{blocks[self._resumed(arc.src, context)].label}" for arc in arcs]
            values = [arms[label] for label in labels if label in arms]
            if not arcs:  # The nest's entrance, from whichever block outside it.
                inside = {self._resumed(arc.src, context) for arc in self.shape.back[node]}
                names = {f"%{blocks[each].label}" for each in inside}
                values = [value for label, value in arms.items() if label not in names]
                values = self._that_ran(node, arms, names) if len(set(values)) > 1 else values[:1]
            sources[phi.result] = [(context, value) for value in values]
        return {
            name: self._merged([self.registers.get(*place) for place in places if place])
            for name, places in sources.items()
        }

    def _that_ran(self, node: int, arms: Mapping, inside: set[str]) -> list:
        graph, context = self.graph, int(self.graph.context[node])
        sources = graph.src[np.flatnonzero(graph.dst == node)].tolist()
        labels = (f"%{graph.code.blocks[self._resumed(src, context)].label}" for src in sources)
        return [arms[label] for label in labels if label in arms and label not in inside][:1]

    def _resumed(self, node: int, context: int) -> int:
        """The block of `context` that was running when `node` was."""
        graph = self.graph
        while graph.context[node] != context and graph.contexts.call[graph.context[node]] >= 0:
            node = int(graph.contexts.call[graph.context[node]])
        return int(graph.block[node])

    def _merged(self, values: Sequence[Lanes]) -> Lanes:
        if len(values) == 1:
            return values[0]
        return tuple(map(self.memory.merge, zip(*values, strict=False)))

    def _receive(self, context: int, returns: Sequence[Arc]) -> None:
        values = [self._returned[arc.src] for arc in returns if arc.src in self._returned]
        call = self.listing.call(self._resumed(returns[0].src, context)) if values else None
        if call and call.result and (merged := self._merged(values)):
            self.registers.of[context][call.result] = merged

    def _open(self, node: int, arrived: Mapping[str, Lanes]) -> None:
        graph, cycle = self.graph, self.shape.cycle_at[node]
        block = graph.code.blocks[graph.block[node]]
        kind = block.loop.kind if block.loop else "loop"
        if graph.block[node] == graph.code.functions[block.function].entry:
            kind = "recursion" if graph.recursive[node] else "callback"
        count = int(graph.count[node])
        entries = max(1, int(self.shape.forest.entries[cycle]))
        tests_first = any(not self.shape.holds(cycle, arc.dst) for arc in self.shape.out[node])
        if not graph.code.opt and kind == "loop" and tests_first:  # The last test runs no body.
            count = max(entries, count - entries)
        parent = self.loop if self.memory.scopes else None
        loop = Loop(len(self.loops), cycle, parent, kind, count, count / entries)
        self.loops.append(loop)
        self.memory.enter(loop)
        self._phis[loop] = {}
        for name, lanes in arrived.items():
            starts = lanes or (self.terms.new("unknown", "pointer"),)
            phis = tuple(self.terms.new("phi", each.kind, (each,), loop.level) for each in starts)
            self.registers.of[int(graph.context[node])][name] = self._phis[loop][name] = phis

    def _close(self) -> None:
        loop = self.loop
        header = int(self.shape.forest.header[loop.cycle])
        latches = self.shape.back[header]
        following = self._arriving(header, latches) if latches else {}
        for name, phis in self._phis[loop].items():
            values = following.get(name, ())
            for at, phi in enumerate(phis):
                fresh = at >= len(values)
                phi.following = (
                    self.terms.new("unknown", phi.kind, (), loop.level) if fresh else values[at]
                )
                loop.phis.append(phi)
        after = self.memory.leave([self._passed[arc] for arc in latches])
        self._leaving = [arc for arc in self._leaving if arc.dst in self.shape.owner]
        for arc in self._leaving:
            if self.shape.holds(loop.cycle, arc.src) and not self.shape.holds(loop.cycle, arc.dst):
                self._passed[arc] = after | self._passed[arc]

    def _execute(self, node: int, at: int, context: int, operation: Operation) -> Lanes | None:
        opcode, terms = operation.opcode, self.terms
        if opcode == "alloca":
            self._slots[context] += (slot := self.registers.unknown(operation.type, op="slot"))
            return slot
        given = [self.registers.get(context, operand) for operand in operation.operands]
        if opcode == "load":
            return tuple(
                self.memory.load((node, at, offset), terms.offset(given[0][0], offset), kind, size)
                for offset, kind, size in self.listing.lanes(operation.type)
            )
        if opcode == "store":
            lanes = self.listing.lanes(operation.operands[0].type)
            for (offset, _, size), value in zip(lanes, given[0], strict=False):
                self._store(terms.offset(given[1][0], offset), value, size)
        elif opcode in ("br", "switch", "indirectbr"):
            self._branch(node, opcode, given)
        elif opcode == "ret":
            self._return(node, context, given)
        elif (operation.function or "").startswith((*_COPIES, "llvm.memset")):
            self._copy((node, at), given, (operation.function or "").startswith(_COPIES))
        elif result := self.registers.arithmetic.apply(operation, given):
            return result
        elif operation.callee and operation.callee.kind != "other":
            return self._call(node, operation, given)
        return None

    def _store(self, address: Term, value: Term, size: int) -> None:
        self.memory.store(address, value)
        if address.level == OUTSIDE and address.array and address.array.op == "slot":
            self._frames[address.array].append(address.number)
        else:
            self.loop.stores.append(Store(address, value, size, self.terms.count))

    def _copy(self, place: tuple[int, int], given: Sequence[Lanes], reads: bool) -> None:
        target, source, length = (lanes[0] for lanes in given[:3])
        size = min(length.number, _MOST_COPIED) if length.op == "constant" else 4
        for offset in range(0, size, 4):
            value = source
            if reads:
                value = self.memory.load(
                    (*place, offset), self.terms.offset(source, offset), "bytes", 4
                )
            self._store(self.terms.offset(target, offset), value, 4)

    def _branch(self, node: int, opcode: str, given: Sequence[Lanes]) -> None:
        arcs = self.shape.out[node]
        if len(arcs) > 1 and given:
            self.loop.tests += given[0]
            self.loop.switches += self.terms.count * (opcode != "br")
            if not all(self.shape.holds(self.loop.cycle, arc.dst) for arc in arcs):
                self.loop.exits += given[0]

    def _return(self, node: int, context: int, given: Sequence[Lanes]) -> None:
        if given:
            self._returned[node] = given[0]
            if self.loop.kind == "callback":
                self.loop.tests += given[0]
        for slot in self._slots[context]:
            for number in self._frames[slot]:
                self.memory.cells.pop(number, None)

    def _call(self, node: int, operation: Operation, given: Sequence[Lanes]) -> Lanes | None:
        if (operation.function or "").startswith(("llvm.", "atlaslab_kernel_")):
            return None
        if any(arc.kind in (Edge.CALL, Edge.RECURSE) for arc in self.shape.out[node]):
            return None  # Its result comes with its return.
        args = tuple(lane for lanes in given for lane in lanes)
        kinds = [kind for _, kind, _ in self.listing.lanes(operation.type)]
        if args and kinds and all(kind == "float" for kind in (*kinds, *(a.kind for a in args))):
            variety = operation.function or ""
            return tuple(
                self.terms.make("function", k, *args, variety=f"{variety}{at}")
                for at, k in enumerate(kinds)
            )
        calls = [self.terms.new("call", kind, args, self.loop.level) for kind in kinds or ["int"]]
        self.loop.calls.append(calls[0])
        return tuple(calls)
