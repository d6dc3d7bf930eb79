"""A loop's boundary: its blocks, its exits, and the values that cross them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from atlaslab.ir.bodies import Bodies, Body, reach
from atlaslab.ir.operation import Operation, Value
from atlaslab.ir.types import POINTER, Type

#: Functions of the C library that only give the address of a thread's own data.
ADDRESS_GETTERS = frozenset(
    {"__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"}
)


class Live(NamedTuple):
    """A value that enters or leaves. A local variable's name stands for its content, a global's
    for its address, and one of ADDRESS_GETTERS for its result.
    """

    name: str
    type: Type


class Exit(NamedTuple):
    source: str
    target: str


def natural_loop(body: Body, header: str) -> list[str]:
    """The blocks on cycles through `header` that can be entered only there, header first."""
    others = set(
        reach([body.entry], lambda label: () if label == header else body.successors(label))
    )
    return _on_cycles(body, header, set(body.blocks) - others)


def _on_cycles(body: Body, header: str, allowed: set[str]) -> list[str]:
    back = set(reach([header], lambda label: allowed.intersection(body.predecessors[label])))
    blocks = reach([header], lambda label: [s for s in body.successors(label) if s in back])
    return blocks if any(header in body.successors(label) for label in blocks) else []


@dataclass(frozen=True)
class Loop:
    """Blocks of one function that are entered at the first, the header.

    Each time control comes to the header from elsewhere is an *entry*.
    """

    bodies: Bodies
    body: Body
    blocks: tuple[str, ...]

    @property
    def header(self) -> str:
        return self.blocks[0]

    def without(self, labels: Iterable[str]) -> Loop:
        """The loop that takes a branch to one of these blocks for an exit."""
        kept = _on_cycles(self.body, self.header, set(self.blocks).difference(labels))
        return Loop(self.bodies, self.body, tuple(kept))

    @cached_property
    def exits(self) -> tuple[Exit, ...]:
        inside = set(self.blocks)
        edges = (Exit(label, to) for label in self.blocks for to in self.body.successors(label))
        return tuple(dict.fromkeys(edge for edge in edges if edge.target not in inside))

    @cached_property
    def operations(self) -> list[Operation]:
        return [op for _, op in self.body.operations(self.blocks)]

    @cached_property
    def callees(self) -> list[Body]:
        """The functions that the loop calls by name, and those that they call."""

        def called(operations: Iterable[Operation]) -> list[Body]:
            return [body for op in operations if (body := self.bodies.callee(op))]

        return reach(called(self.operations), lambda f: called(op for _, op in f.operations()))

    @cached_property
    def carried(self) -> tuple[Live, ...]:
        """What one iteration hands to the next."""
        phis = [op for op in self.body.blocks[self.header] if op.opcode == "phi"]
        kept = [live for live in self._assigned if self.header in self.body.live_at(live.name)]
        return (*(Live(op.result or "", op.type) for op in phis), *kept)

    @cached_property
    def inputs(self) -> tuple[Live, ...]:
        """All that an entry starts with, apart from memory."""
        body, inside, found = self.body, set(self.blocks), list(self.carried)
        for op in self.operations:
            arms = op.arms.items() if op.opcode == "phi" else [("", value) for value in op.uses]
            for source, value in arms:
                if value.kind != "local" or (source and source[1:] not in inside):
                    continue
                if value.text in body.variables:
                    if self.header in body.live_at(value.text):
                        found.append(Live(value.text, body.variables[value.text]))
                elif body.home.get(value.text) not in inside:
                    found.append(Live(value.text, value.type))
        called = (op for callee in self.callees for _, op in callee.operations())
        return tuple(dict.fromkeys([*found, *addresses_named([*self.operations, *called])]))

    @cached_property
    def outputs(self) -> dict[Exit, tuple[Live, ...]]:
        """For each exit, what the loop has changed and the code after it reads."""
        body = self.body
        made = [Live(op.result, op.type) for op in self.operations if op.result]
        live = {each: body.live_at(each.name) for each in (*made, *self._assigned)}
        found = {}
        for edge in self.exits:
            phis = (op for op in body.blocks[edge.target] if op.opcode == "phi")
            handed = {op.arms[f"%{edge.source}"].text for op in phis}
            found[edge] = tuple(
                each
                for each, where in live.items()
                if edge.target in where or each.name in handed
                if each.name != body.blocks[edge.source][-1].result
            )
        return found

    @cached_property
    def _assigned(self) -> list[Live]:
        names = (self.body.variable(op) for op in self.operations if op.opcode == "store")
        return [Live(name, self.body.variables[name]) for name in dict.fromkeys(names) if name]


def addresses_named(operations: Iterable[Operation], also: Iterable[Value] = ()) -> list[Live]:
    """The globals that these operations and values mention, however deep in a constant."""
    operations = list(operations)
    values = reach(
        [*(value for op in operations for value in op.operands), *also],
        lambda value: value.expression.operands if value.expression else value.elements,
    )
    names = [value.text for value in values if value.kind == "global"]
    names += [op.function or "" for op in operations if op.function in ADDRESS_GETTERS]
    return [Live(name, POINTER) for name in dict.fromkeys(names)]
