"""What the IR itself promises about which accesses cannot touch the same memory."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

from atlaslab.ir.bodies import Bodies, reach
from atlaslab.ir.module import NAME
from atlaslab.ir.operation import Operation, Value

_TUPLE = re.compile(r"^(!\d+) = (?:distinct )?!\{([^\n]*)\}$", re.M)
_MEMBER = re.compile(r'!"[^"]*"|!\d+')
_SYMBOL = re.compile(rf"@({NAME})")
_ALLOCATORS = frozenset({"malloc", "calloc", "aligned_alloc", "_Znwm", "_Znam"})
_Place = tuple[str, Value]  # a function and one of its values


class Root(NamedTuple):
    """Something that a pointer may be derived from.

    `kind` is global, constant, local (a stack slot or an allocation), variable (a stack slot that
    nothing points to), argument, restrict (an argument so marked) or unknown.
    """

    kind: str
    name: str = ""


UNKNOWN = Root("unknown")


def apart(first: Iterable[Root], second: Iterable[Root]) -> bool:
    """Whether pointers with these roots cannot write what the other reads or writes."""
    for one, other in product(first, second):
        kinds = {one.kind, other.kind}
        loose = "unknown" in kinds and "variable" not in kinds
        shared = "argument" in kinds and kinds <= {"argument", "global"}
        if "constant" not in kinds and (one == other or loose or shared):
            return False
    return True


class Aliasing:
    """Get it from `Bodies.aliasing`, since what it learns of the module serves every loop."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self.roots = cache(self._roots)
        self.stored = cache(self._find_stored)

    def _roots(self, function: str, pointer: Value, *, callers: bool) -> frozenset[Root]:
        """All that a pointer may be derived from. `callers` follows arguments to every call."""
        found: set[Root] = set()

        def sources(place: _Place) -> Iterator[_Place]:
            for source in self._sources(*place, callers):
                if isinstance(source, Root):
                    found.add(source)
                else:
                    yield source

        reach([(function, pointer)], sources)
        return frozenset(found)

    def _sources(self, function: str, pointer: Value, callers: bool) -> Iterable[_Place | Root]:
        if pointer.kind in ("zero", "undef"):
            return []
        if pointer.kind == "global":
            return [self._global(pointer.text)]
        body = self.bodies[function]
        op = pointer.expression or body.definition.get(pointer.text)
        if op is None:
            if pointer not in body.signature.operands:
                return [UNKNOWN]
            position = body.signature.operands.index(pointer)
            if position in body.signature.by_value:
                return [Root("local", function + pointer.text)]
            if callers:
                return self._passed(function, position)
            marked = "noalias" in body.signature.attributes[position]
            return [Root("restrict" if marked else "argument", pointer.text)]
        if op.opcode == "alloca" or self._allocates(op):
            return [Root("local", function + pointer.text)]
        if variable := body.variable(op):
            return [(function, value) for value in self.stored(function)[variable]]
        derived = {"getelementptr": op.operands[:1], "select": op.operands[1:], "phi": op.operands}
        if op.opcode not in derived:
            return [UNKNOWN]
        # An offset from null is an address made from a number.
        if op.opcode == "getelementptr" and op.operands[0].kind == "zero":
            return [UNKNOWN]
        return [(function, value) for value in derived[op.opcode]]

    def _global(self, name: str) -> Root:
        words = self.bodies.module.globals.get(name[1:], "").split(maxsplit=8)
        kind = next((word for word in words if word in ("global", "constant")), None)
        return Root(kind, name) if kind else UNKNOWN

    def _allocates(self, op: Operation) -> bool:
        return op.function in _ALLOCATORS and self.bodies.callee(op) is None

    def _find_stored(self, function: str) -> dict[str, list[Value]]:
        body, found = self.bodies[function], defaultdict(list)
        for _, op in body.operations():
            if op.opcode == "store" and (variable := body.variable(op)):
                found[variable].append(op.operands[0])
        return found

    def _passed(self, function: str, position: int) -> list[_Place | Root]:
        """What every caller passes, if the function is only ever called by name."""
        callers = self._callers.get(function)
        if not callers or None in callers:
            return [UNKNOWN]
        return [
            (caller, op.operands[position]) if position < len(op.operands) else UNKNOWN
            for caller in sorted(filter(None, callers))
            for _, op in self.bodies[caller].operations()
            if op.callee and op.callee.text == f"@{function}"
        ]

    @cached_property
    def _callers(self) -> dict[str, set[str | None]]:
        """The functions that call each symbol, with None for any other use of its address."""
        module = self.bodies.module
        found: dict[str, set[str | None]] = defaultdict(set)
        for name in _SYMBOL.findall("\n".join(module.globals.values())):
            found[name].add(None)
        for function in module.functions:
            code = (each for block in function.blocks for each in block.instructions)
            for each in (each for each in code if "@" in each.text):
                names = _SYMBOL.findall(each.text)
                for at, name in enumerate(names):
                    found[name].add(function.name if at == 0 and name == each.callee else None)
        return found

    def types_differ(self, first: Operation, second: Operation) -> bool:
        """Whether strict aliasing keeps two accesses apart: neither's type covers the other's."""
        one, other = self._type_and_ancestors(first), self._type_and_ancestors(second)
        comparable = bool(one and other) and one[-1] == other[-1]
        return comparable and one[0] not in other and other[0] not in one

    def _type_and_ancestors(self, access: Operation) -> list[str]:
        tag = self._attached(access, "!tbaa")
        # Only scalars have a chain of parents; a copy of a whole struct proves nothing here.
        if len(tag) < 2 or access.opcode not in ("load", "store"):
            return []
        return reach([tag[1]], lambda node: self._tuples.get(node, [])[1:2])

    def scopes_differ(self, first: Operation, second: Operation, renewed: set[str]) -> bool:
        """Whether `restrict` on an inlined function keeps two accesses apart.

        `renewed` holds the scopes that start afresh between the two, and so say nothing.
        """
        for one, other in ((first, second), (second, first)):
            domains = defaultdict(set)
            for scope in self._attached(one, "!alias.scope"):
                domains[self._tuples[scope][1]].add(scope)
            excluded = set(self._attached(other, "!noalias")) - renewed
            if any(scopes <= excluded for scopes in domains.values()):
                return True
        return False

    def scopes_started(self, operations: Iterable[Operation]) -> set[str]:
        starts = (op for op in operations if op.function == "llvm.experimental.noalias.scope.decl")
        return {scope for op in starts for scope in self._tuples.get(op.operands[0].text, [])}

    def _attached(self, operation: Operation, kind: str) -> list[str]:
        return self._tuples.get(dict(operation.metadata).get(kind, ""), [])

    @cached_property
    def _tuples(self) -> dict[str, list[str]]:
        found = _TUPLE.findall(self.bodies.module.rest)
        return {node: _MEMBER.findall(members) for node, members in found}
