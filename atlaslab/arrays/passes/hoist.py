"""Hoisting: what a loop does not change is computed once.

    for step in range(n):                 h1 = np.exp(-a)  # when first needed
        x = np.exp(-a) * x        ->      for step in range(n):
                                              x = h1 * x

The value is computed where the loop first asks for it, and then kept. So a loop that runs zero
times, or a branch that is not taken, does no more work and raises no more errors than before.
"""

from collections import Counter
from collections.abc import Iterator

from atlaslab.arrays.kinds import Scalar
from atlaslab.arrays.nodes import (
    LOOPS,
    Loop,
    Node,
    Statement,
    has_effect,
    names_assigned,
    names_read,
    nodes,
    nodes_in,
    signature,
    statements,
)
from atlaslab.arrays.passes import costs
from atlaslab.arrays.passes.aliases import VIEWS, Aliases, Root
from atlaslab.arrays.passes.sparse import sampled_nodes

_COSTLY = ("reduce", "call", "matmul", "nonzero", "cumsum", "sparse_product", "sparse_values")


def hoist(body: list[Statement], aliases: Aliases) -> int:
    """Returns how many expressions left a loop."""
    taken = set(names_assigned(body))
    names = (name for number in range(1, 10**6) if (name := f"h{number}") not in taken)
    exposed = aliases.written | _escaping(body, aliases)
    count = 0
    for loop in statements(body):
        if loop.op in LOOPS:
            hoister = _Hoister(loop, aliases, exposed, names)
            hoister.rewrite(loop.blocks[0], frozenset())
            loop.resets = tuple(node.data for node in hoister.hoisted.values())
            count += len(loop.resets)
    return count


def _escaping(body: list[Statement], aliases: Aliases) -> set[Root]:
    """Memory that Python may get hold of twice, and would take for two arrays."""
    kept = [arg for node in nodes_in(body) if has_effect(node) for arg in node.args]
    roots = {root for value in kept for root in aliases.of(value)}
    for statement in statements(body):
        if statement.op == "exit":
            outs = [node for node in nodes(statement.args) if node.op in ("var", "maybe")]
            counts = Counter(root for value in outs for root in aliases.of(value))
            roots |= {root for root, count in counts.items() if count > 1}
    return roots


class _Hoister:
    def __init__(
        self, loop: Statement, aliases: Aliases, exposed: set[Root], names: Iterator[str]
    ) -> None:
        self.aliases, self.exposed, self.names = aliases, exposed, names
        self.assigned = Counter([*names_assigned(loop.blocks[0]), loop.name])
        self.written = aliases.writes(loop.blocks[0])
        self.hoisted: dict[object, Node] = {}
        self.sampled = sampled_nodes(nodes_in(loop.blocks[0]))

    def rewrite(self, block: list[Statement], steady: frozenset[str]) -> None:
        """`steady` variables are assigned in the loop, but always the same value."""
        for statement in block:
            if statement.op == "exit":
                continue
            args = statement.args
            is_steady = statement.op == "assign" and self.assigned[statement.name] == 1
            is_steady = is_steady and self._is_invariant(args[0], steady)
            is_steady = is_steady and not self.aliases.of(args[0]) & self.written
            # A store's target is a place and not a value, though its indices are values.
            places = args[:1] if statement.op == "store" else ()
            targets = tuple(self._below(each, steady) for each in places)
            statement.args = targets + tuple(self._lifted(a, steady) for a in args[len(places) :])
            steady |= {statement.name} if is_steady else set()
            for inner in statement.blocks:
                self.rewrite(inner, steady)

    def _is_invariant(self, value: Node, steady: frozenset[str]) -> bool:
        if any(name in self.assigned for name in names_read([value]) - steady):
            return False
        if any(has_effect(node) for node in nodes([value])):
            return False
        return not self.aliases.reads(value) & self.written

    def _below(self, node: Node, steady: frozenset[str]) -> Node:
        if node.op == "once" or not node.args:
            return node
        args = tuple(self._lifted(arg, steady) for arg in node.args)
        if all(new is old for new, old in zip(args, node.args, strict=True)):
            return node
        changed = node.but(args=args)
        # The copy stands for the same memory.
        self.exposed |= {changed} if node in self.exposed else set()
        return changed

    def _lifted(self, node: Node, steady: frozenset[str]) -> Node:
        if node in self.sampled or not (_is_worth_it(node) and self._is_invariant(node, steady)):
            return self._below(node, steady)
        if node not in self.exposed:
            return self._once(node)
        if node.is_array and node.kind.packed and _is_costly(node):
            return Node("map", node.kind, (self._once(node),), Loop("cast", (node.kind.dtype,)))
        return self._below(node, steady)

    def _once(self, node: Node) -> Node:
        # Equal expressions share a value, unless variables hold them and could be told apart.
        held = any(node in roots for roots in self.aliases.variables.values())
        key = node if held else signature(node)
        if key not in self.hoisted:
            self.hoisted[key] = Node("once", node.kind, (node,), next(self.names))
        return self.hoisted[key]


def _is_costly(value: Node) -> bool:
    pending = [value]
    while pending:
        node = pending.pop()
        if node.op in _COSTLY or (node.is_array and costs.is_slow(node)):
            return True
        pending += node.args if node.op != "once" else ()
    return False


def _is_worth_it(node: Node) -> bool:
    if node.op in (*VIEWS, "tuple", "dim"):
        return False
    if isinstance(node.kind, Scalar) or not costs.is_lazy(node):
        return _is_costly(node)
    if node.op == "map" and node.data.name == "cast" and node.kind.unit != node.args[0].kind.unit:
        return True
    # Otherwise loading the stored result would take as long as computing it.
    slow = any(costs.is_slow(each) or each.op in _COSTLY for each in costs.per_element(node))
    return slow or costs.loads(node) > 1
