"""Where a kernel keeps its variables."""

from typing import Any

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import storage
from atlaslab.arrays.native import values
from atlaslab.arrays.native.code import BIT, NULL, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.values import assembled, flattened
from atlaslab.arrays.passes.aliases import Aliases


class Variables:
    """Each variable has cells for every way in which it is kept, and a flag once it is set."""

    def __init__(self, e: Emitter, aliases: Aliases) -> None:
        self.e, self.aliases = e, aliases
        self._cells: dict[Any, list[Value]] = {}
        self._flags: dict[str, Value] = {}
        self._holders: dict[str, list[Value]] = {}

    def cells(self, name: str, kind: Any) -> list[Value]:
        if (key := (name, storage(kind))) not in self._cells:
            self._cells[key] = [self.e.cell(part) for part in values.part_types(kind)]
        return self._cells[key]

    def flag(self, name: str) -> Value:
        if name not in self._flags:
            self._flags[name] = self.e.cell(BIT)
        return self._flags[name]

    def get(self, name: str, kind: Any, roots: Any) -> Any:
        return assembled(kind, map(self.e.b.load, self.cells(name, kind)), frozenset(roots))

    def borrow(self, name: str, kind: Any, value: Any) -> None:
        """`put`, for a value that something else keeps alive."""
        for part, cell in zip(flattened(value), self.cells(name, kind), strict=True):
            self.e.b.store(part, cell)

    def put(self, name: str, kind: Any, value: Any) -> None:
        e = self.e
        self.borrow(name, kind, value)
        roots = self.aliases.variables.get(name)
        if roots is not None and all(isinstance(root, Input) for root in roots):
            return  # The caller keeps these alive.
        meminfos, holders = values.meminfos(value), self._holders.setdefault(name, [])
        holders += [e.holder() for _ in meminfos[len(holders) :]]
        if len(meminfos) > 1:  # In `t = t[1], t[0]`, letting one go must not free the other.
            e.temporaries += (spares := [e.holder() for _ in meminfos])
            holders, meminfos = spares + holders, meminfos * 2
        for holder, meminfo in zip(holders, meminfos, strict=False):
            e.hold(holder, meminfo)

    def free(self, name: str) -> None:
        for holder in self._holders.get(name, ()):
            self.e.hold(holder, NULL)


class Outcome:
    """A value that is computed in one of several ways. Each `give` ends its way."""

    def __init__(self, e: Emitter, kind: Any) -> None:
        self.e, self.kind, self.after = e, kind, e.block()
        self.cells = [e.cell(part) for part in values.part_types(kind)]

    def give(self, value: Any) -> None:
        for part, cell in zip(flattened(value), self.cells, strict=True):
            self.e.b.store(part, cell)
        self.e.b.branch(self.after)

    def take(self, roots: frozenset[Any] = frozenset()) -> Any:
        self.e.b.position_at_end(self.after)
        return assembled(self.kind, map(self.e.b.load, self.cells), roots)
