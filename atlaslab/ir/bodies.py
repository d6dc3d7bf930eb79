"""Whole functions as typed operations: definitions, local variables and liveness.

Values keep their `%`. Blocks and functions are named as `Module` names them, without a sigil.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from atlaslab.ir.debug import Location
from atlaslab.ir.grammar import parse_operation, parse_signature
from atlaslab.ir.module import Function, Instruction, Module
from atlaslab.ir.operation import Operation
from atlaslab.ir.types import Layout, Type

if TYPE_CHECKING:
    from atlaslab.ir.aliasing import Aliasing

Item = TypeVar("Item")


def reach(starts: Iterable[Item], following: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """The starts and all that follows from them, breadth first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:
        for other in following(item):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def is_lifetime(operation: Operation) -> bool:
    return (operation.function or "").startswith("llvm.lifetime.")


class Body:
    """One function."""

    def __init__(self, function: Function, layout: Layout) -> None:
        self.function, self.name, self.entry = function, function.name, function.blocks[0].label
        self.signature = parse_signature(function.header)
        self.blocks = {
            block.label: [parse_operation(each.text, layout) for each in block.instructions]
            for block in function.blocks
        }
        self.definition = {op.result: op for _, op in self.operations() if op.result}
        self.home = {op.result: label for label, op in self.operations() if op.result}

    def operations(self, labels: Iterable[str] | None = None) -> Iterator[tuple[str, Operation]]:
        for label in self.blocks if labels is None else labels:
            for operation in self.blocks[label]:
                yield label, operation

    def successors(self, label: str) -> tuple[str, ...]:
        return self.function.block[label].successors

    @cached_property
    def predecessors(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {label: [] for label in self.blocks}
        for label in self.blocks:
            for successor in dict.fromkeys(self.successors(label)):
                found[successor].append(label)
        return found

    @cached_property
    def returning(self) -> frozenset[str]:
        """The blocks that can lead to a return. The others abort, exit or throw."""
        returns = [label for label, code in self.blocks.items() if code[-1].opcode == "ret"]
        return frozenset(reach(returns, self.predecessors.__getitem__))

    @cached_property
    def variables(self) -> dict[str, Type]:
        """The stack slots that are only loaded and stored whole, so that a register would do."""
        found = {
            op.result: op.element_type
            for op in self.blocks[self.entry]
            if op.opcode == "alloca" and op.result and op.element_type and not op.operands
            if op.element_type.is_scalar or op.element_type.kind == "vector"
        }
        for _, op in self.operations():
            for value in op.uses:
                if value.text in found and not is_lifetime(op):
                    moved = op.type if op.opcode == "load" else op.operands and op.operands[0].type
                    plain = op.opcode in ("load", "store") and not op.flags
                    if not (plain and value is op.operands[-1] and moved == found[value.text]):
                        del found[value.text]
        return found

    def variable(self, operation: Operation) -> str | None:
        """The variable that this operation loads or stores, if it does."""
        name = operation.operands[-1].text if operation.opcode in ("load", "store") else None
        return name if name in self.variables else None

    def live_at(self, name: str) -> set[str]:
        """The blocks at whose start a value or a variable is still to be read."""
        readers, writers = self._reads_and_writes

        def earlier(label: str) -> list[str]:
            return [other for other in self.predecessors[label] if other not in writers[name]]

        return set(reach(readers[name], earlier))

    @cached_property
    def _reads_and_writes(self) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        readers: dict[str, set[str]] = defaultdict(set)
        writers: dict[str, set[str]] = defaultdict(set)
        for label, op in self.operations():
            if variable := self.variable(op):
                if op.opcode == "store":
                    writers[variable].add(label)
                elif label not in writers[variable]:
                    readers[variable].add(label)
            if op.result and op.result not in self.variables:
                writers[op.result].add(label)
            # A phi reads each value at the end of the block that it comes from.
            places = [arm[1:] for arm in op.labels] if op.opcode == "phi" else None
            for at, value in enumerate(op.operands if places else op.uses):
                place = places[at] if places else label
                if value.text not in self.variables and self.home.get(value.text) != place:
                    readers[value.text].add(place)
        return readers, writers


class Bodies:
    """A module whose functions are parsed as they are asked for."""

    def __init__(self, module: Module) -> None:
        self.module, self.layout = module, Layout(module.types)
        self._parsed: dict[str, Body] = {}

    def __getitem__(self, name: str) -> Body:
        if name not in self._parsed:
            self._parsed[name] = Body(self.module.function[name], self.layout)
        return self._parsed[name]

    @cached_property
    def aliasing(self) -> Aliasing:
        from atlaslab.ir.aliasing import Aliasing

        return Aliasing(self)

    def callee(self, operation: Operation) -> Body | None:
        """The function that a direct call runs, if the module defines it."""
        name = operation.callee.text[1:] if operation.callee and operation.function else None
        return self[name] if name in self.module.function and name else None

    def location(self, operation: Operation) -> Location | None:
        return self.module.debug.location(Instruction(operation.text, operation.opcode, None))
