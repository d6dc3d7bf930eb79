"""Which of a loop's checks may be made before it starts. bounds.py makes them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from atlaslab.arrays.kinds import INT, INTP, Scalar, storage
from atlaslab.arrays.native import numbers
from atlaslab.arrays.native.intervals import Intervals
from atlaslab.arrays.native.numbers import Proven
from atlaslab.arrays.nodes import (
    JUMPS,
    LOOPS,
    Node,
    Statement,
    names_assigned,
    names_read,
    nodes,
    nodes_in,
    statements,
)

_LONGEST_EXPRESSION = 40
# How well a value's range is known: not at all, well enough for overflow, or for an index too.
UNKNOWN, LOOSE, TIGHT = range(3)
_SUMS = ("add", "subtract")


class _Total(NamedTuple):
    """A variable that the loop only adds to."""

    variable: Node
    sums: list[Node]


@dataclass
class Claims:
    """What a loop would like to take for granted."""

    loop: Statement
    indices: list[tuple[Node, int]] = field(default_factory=list)
    arithmetic: list[Node] = field(default_factory=list)
    totals: list[_Total] = field(default_factory=list)
    # Of a `while`: variables that each iteration checks to be from 0 to below `bound`, and the
    # reads of them that get the value so checked.
    bounded: list[str] = field(default_factory=list)
    bound: int = 0
    at_head: set[Node] = field(default_factory=set)

    def __post_init__(self) -> None:
        body = self.loop.blocks[0]
        self.assigned = Counter(names_assigned(body))
        self.meanings = _temporaries(body, self.assigned)
        self.inner = {each.name: each for each in statements(body) if each.op in LOOPS}
        self._known: dict[Node, int] = {}

    def __bool__(self) -> bool:
        return bool(self.indices or self.arithmetic or self.totals)

    def is_rectangular(self) -> bool:
        """Whether each inner loop counts by one between the same bounds every time."""
        changing = {self.loop.name, *self.assigned}
        return all(
            each.op == "for"
            and each.name in self.meanings
            and each.args[2].kind.value in (1, -1)
            and not names_read(each.args) & changing
            and all(self.known(bound) == TIGHT for bound in each.args)
            for each in self.inner.values()
        )

    def is_steady(self, node: Node) -> bool:
        is_other = node.op == "var" and node.data != self.loop.name
        return node.op in ("input", "const") or (is_other and node.data not in self.assigned)

    def known(self, node: Node) -> int:
        if node not in self._known:
            is_short = sum(1 for _ in nodes([node])) <= _LONGEST_EXPRESSION
            self._known[node] = self._knowledge(node) if is_short else UNKNOWN
        return self._known[node]

    def _knowledge(self, node: Node) -> int:
        if not (isinstance(node.kind, Scalar) and np.can_cast(node.kind.dtype, INTP)):
            return UNKNOWN
        if self.is_steady(node.args[0] if node.op == "dim" else node):
            return TIGHT
        if node in self.at_head:
            return LOOSE
        if node.op == "var" and node.data == self.loop.name:
            return TIGHT
        if node.op == "var" and node.data in self.meanings:
            return TIGHT if node.data in self.inner else self.known(self.meanings[node.data])
        if node.kind.dtype != INTP:
            return LOOSE
        if node.op == "choose":
            return min(LOOSE, *map(self.known, node.args[1:]))
        if node.op != "map" or node.kind.mixed or not Intervals.has(node):
            return UNKNOWN
        name = node.data.name
        if name == "remainder":
            return min(TIGHT if self.known(node.args[0]) else LOOSE, self.known(node.args[1]))
        if name == "bitwise_and" and node.args[1].op == "const" and node.args[1].data >= 0:
            return LOOSE
        return min(LOOSE if name.startswith("bitwise") else TIGHT, *map(self.known, node.args))


def claims_of_while(loop: Statement, proven: Proven) -> Claims:
    """For overflow on one side of a branch, whose check would keep LLVM from making it a select."""
    body = loop.blocks[0]
    made = Claims(loop, at_head=_read_at_head(body))
    sides = [arg for each in statements(body) if each not in body for arg in each.args]
    sides += [side for node in nodes_in(body) if node.op == "choose" for side in node.args[1:]]
    risky = [
        node for node in nodes(sides) if numbers.may_overflow(node) and node not in proven.safe
    ]
    made.arithmetic = [
        node for node in risky if made.known(node) and not names_read([node]) & made.meanings.keys()
    ]
    made.bounded = sorted(names_read(made.arithmetic) & made.assigned.keys())
    made.at_head = {node for node in made.at_head if node.data in made.bounded}
    products = [node for node in made.arithmetic if node.data.name == "multiply"]
    is_linear = all(any(arg.op == "const" for arg in node.args) for node in products)
    made.bound = 2**52 if is_linear else 2**30
    return made


def _read_at_head(body: list[Statement]) -> set[Node]:
    """The reads of integers that no assignment of the same iteration comes before."""
    reads: dict[bool, set[Node]] = {True: set(), False: set()}
    pending: list[tuple[list[Statement], set[str]]] = [(body, set())]
    while pending:
        block, changed = pending.pop()
        for each in block:
            for node in nodes(each.args):
                if node.op == "var" and storage(node.kind) == storage(INT):
                    reads[node.data in changed].add(node)
            pending += [(inner, set(changed)) for inner in each.blocks]
            changed.update(names_assigned([each]))
    return reads[False] - reads[True]


def claims_of_for(loop: Statement, proven: Proven) -> Claims:
    """For an innermost loop, or a rectangular nest."""
    made, body, safe = Claims(loop), loop.blocks[0], proven.safe
    makes_arrays = any(map(_makes_array, nodes_in(body)))
    if makes_arrays or loop.name in made.assigned or not made.is_rectangular():
        return made
    found, guarded = list(dict.fromkeys(nodes_in(body))), _guarded(body)
    for node in found:
        if node.op == "view" and not node.is_array and made.is_steady(node.args[0]):
            made.indices += [
                (node, axis)
                for axis, index in enumerate(node.args[1:])
                if made.known(index) == TIGHT
                and index not in guarded
                and (node, axis) not in proven.indices
            ]
        elif numbers.may_overflow(node) and node not in safe and made.known(node):
            made.arithmetic.append(node)
    for name in () if made.inner else made.assigned:
        sums = [s.args[0] for s in statements(body) if s.op == "assign" and s.name == name]
        if not safe.issuperset(sums) and all(_adds_to(each, name, made) for each in sums):
            made.totals.append(_Total(sums[0].args[0], sums))
    return made


def _makes_array(node: Node) -> bool:
    return node.is_array and node.op not in ("var", "input", "view")


def _adds_to(node: Node, name: str, claims: Claims) -> bool:
    if not numbers.may_overflow(node) or node.kind.mixed or node.data.name not in _SUMS:
        return False
    old, term = node.args
    return old.op == "var" and old.data == name and claims.known(term) != UNKNOWN


def _temporaries(body: list[Statement], assigned: Counter[str]) -> dict[str, Node]:
    """The variables that have one assignment, which comes before every use, and such counters."""
    meanings, early = {}, set()
    pending: list[tuple[list[Statement], set[str]]] = [(body, set())]
    while pending:
        block, ready = pending.pop()
        for each in block:
            early |= names_read(each.args) - ready
            pending += [(inner, set(ready)) for inner in each.blocks]
            if each.op == "for" and assigned[each.name] == 1:
                pending[-2][1].add(each.name)
                meanings[each.name] = each.args[0]
            if each.op == "assign" and assigned[each.name] == 1:
                ready.add(each.name)
                meanings[each.name] = each.args[0]
    return {name: value for name, value in meanings.items() if name not in early}


def _guarded(body: list[Statement]) -> set[Node]:
    """Indices that a test may keep in range, as in `if i > 0: x[i - 1]`."""
    tests = [each.args[0] for each in statements(body) if each.op == "if"]
    choices = [node for node in nodes_in(body) if node.op == "choose"]
    tests += [node.args[0] for node in choices]
    tested = set()
    while tests:
        node = tests.pop()
        tested |= {node.data} if node.op == "var" else set()
        tests += node.args if node.op != "view" else ()
    conditional, may_have_left = [side for node in choices for side in node.args[1:]], False
    for each in body:
        inside = list(statements(inner for block in each.blocks for inner in block))
        conditional += [arg for s in inside + [each] * may_have_left for arg in s.args]
        may_have_left |= any(s.op in JUMPS for s in inside)
    return {node for node in nodes(conditional) if names_read([node]) & tested}
