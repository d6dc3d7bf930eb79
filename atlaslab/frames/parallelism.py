"""How many operations of a region could run side by side, on a machine with no limits."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from atlaslab.frames.effects import COPIES
from atlaslab.ir.grammar import BINARY, CASTS
from atlaslab.ir.operation import Operation

_PURE = {*BINARY, *CASTS, "getelementptr"}


class Depth(NamedTuple):
    """The longest chain of dependent operations, and the most loads and stores on one chain."""

    operations: int = 0
    memory: int = 0

    def __or__(self, other: "Depth") -> "Depth":
        return Depth(max(self.operations, other.operations), max(self.memory, other.memory))


def touches_memory(operation: Operation) -> bool:
    return operation.opcode in ("load", "store") or (operation.function or "").startswith(COPIES)


class Schedule:
    """Puts each operation, given in program order, as early as its operands allow.

    A load also waits for the latest store to an address that is certainly the same. Accesses that
    only may overlap are taken to be checked as they run, and to pass.
    """

    def __init__(self) -> None:
        self.depth = Depth()
        self._ready: dict[str, Depth] = {}
        self.stored: dict[str, Depth] = {}
        # Values that are computed alike from the same operands share a name.
        self._same: dict[str, str] = {}
        self._computed: dict[tuple[object, ...], str] = {}

    def ready(self, names: Iterable[str]) -> Depth:
        depth = Depth()
        for name in names:
            depth |= self._ready.get(name, depth)
        return depth

    def add(self, operation: Operation, after: Depth | None = None) -> Depth:
        depth = (after or Depth()) | self.ready(value.text for value in operation.uses)
        operands = tuple(self._same.get(value.text, value.text) for value in operation.operands)
        if operation.opcode == "load":
            depth |= self.stored.get(operands[0], depth)
        depth = Depth(depth.operations + 1, depth.memory + touches_memory(operation))
        if operation.opcode == "store":
            self.stored[operands[1]] = depth
        if operation.result:
            self._ready[operation.result] = depth
            if operation.opcode in _PURE:
                key = operation.opcode, operation.type, operation.element_type, operands
                self._same[operation.result] = self._computed.setdefault(key, operation.result)
        self.depth |= depth
        return depth

    def follow(self, earlier: Iterable[Mapping[str, Depth]]) -> None:
        """Start a block, given what its predecessors stored. Other arms' stores never reach it."""
        self.stored = {}
        for stored in earlier:
            for address, depth in stored.items():
                self.stored[address] = depth | self.stored.get(address, depth)

    def merge(self, phi: Operation, ways: Mapping[str, Depth]) -> None:
        """`ways` says when it is known whether each predecessor in the region ran."""
        depth = self.ready(phi.arms[way].text for way in ways)
        if len(ways) > 1:
            for known in ways.values():
                depth |= known
            depth = depth._replace(operations=depth.operations + 1)  # a select
        self._ready[phi.result or ""] = depth
        self.depth |= depth
