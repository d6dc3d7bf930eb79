"""Which variables may share memory, whatever path is taken."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import Array, Opaque, Scalar, Static
from atlaslab.arrays.nodes import Node, Statement, bindings, has_effect, nodes_in, statements

# A piece of memory: the Input that stands for it, or the Node that makes it.
Root = Input | Node
VIEWS = {"view", "transpose", "reshape", "part", "sized", "mask"}
VIEWS |= {"item", "once", "present", "convert"}


class Aliases:
    def __init__(self, body: list[Statement], inputs: list[Input]) -> None:
        self.arrays = [each for each in inputs if isinstance(each.kind, Array)]
        self.groups = self._groups(inputs)
        self.variables: dict[str, set[Root]] = {}
        given, size = list(bindings(body)), -1
        while size != (size := sum(map(len, self.variables.values()))):
            for name, value in given:
                self.variables.setdefault(name, set()).update(self.of(value))
        self._routines = [each for each in body if each.op == "def"]
        self.written = self.writes(body)

    def _groups(self, inputs: list[Input]) -> dict[Input, Input]:
        """Inputs that overlap in this call are one piece, as a sparse matrix and its arrays are."""
        groups = {each: each for each in inputs}
        pairs = [
            (first, second)
            for first, second in itertools.combinations(self.arrays, 2)
            if np.may_share_memory(first.value, second.value)
        ]
        pairs += [(e.parent, e) for e in self.arrays if e.parent and _is_sparse(e.parent.kind)]
        for first, second in pairs:
            old, new = groups[second], groups[first]
            groups = {each: new if group is old else group for each, group in groups.items()}
        return groups

    def apart(self) -> list[tuple[Input, Input]]:
        """The inputs that were taken not to overlap, which each call has to check."""
        return [
            (first, second)
            for first, second in itertools.combinations(self.arrays, 2)
            if len(both := {self.groups[first], self.groups[second]}) == 2 and both & self.written
        ]

    def regions(self, arrays: Iterable[Node]) -> dict[Node, int]:
        """A number for each array. If two differ, a write to one never changes the other."""
        found, merged = {array: self.of(array) for array in arrays}, list[set[Root]]()
        for roots in found.values():
            met = [each for each in merged if each & roots]
            merged = [each for each in merged if not each & roots] + [roots.union(*met)]
        return {
            array: number
            for array, roots in found.items()
            for number, each in enumerate(merged)
            if each & roots
        }

    def of(self, value: Node) -> set[Root]:
        """The memory that `value` may be."""
        roots: set[Root] = set()
        pending = [value]
        while pending:
            node = pending.pop()
            if isinstance(node.kind, Scalar | Static):
                continue
            if node.op in ("var", "maybe", "invoke"):
                roots |= self.variables.get(node.data, set())
            elif node.op == "input":
                roots.add(self.groups[node.data])
            elif node.op in VIEWS:
                pending.append(node.args[0])
            elif node.op in ("tuple", "pick"):
                pending += node.args
            else:
                roots.add(node)
                pending += node.args if node.op == "call" and node.data.aliases else ()
        return roots

    def reads(self, value: Node) -> set[Root]:
        """The memory that computing `value` may read."""
        roots: set[Root] = set()
        pending = [value]
        while pending:
            node = pending.pop()
            if node.op in ("var", "maybe", "input"):
                roots |= self.of(node)
            elif not (node.op == "dim" and node.args[0].op == "var"):
                pending += node.args
        return roots

    def writes(self, block: Iterable[Statement]) -> set[Root]:
        block = list(block)
        if self._routines and any(node.op == "invoke" for node in nodes_in(block)):
            block += self._routines
        targets = [owner(each.args[0]) for each in statements(block) if each.op == "store"]
        changed = [n for n in nodes_in(block) if n.op == "container" and n.args and has_effect(n)]
        targets += [node.args[0] for node in changed]
        return {root for target in targets for root in self.of(target)}


def owner(target: Node) -> Node:
    """The array that a store to `target` writes into."""
    return target.args[0] if target.op in ("view", "gather", "mask") else target


def _is_sparse(kind: Any) -> bool:
    return isinstance(kind, Opaque) and kind.traits is not None
