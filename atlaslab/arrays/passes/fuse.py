"""Fusion: an element-wise value is computed inside the loop that uses it, and never stored.

    d = x - y
    e = np.exp(-d * d)        ->      total = np.exp(-(x - y) * (x - y)).sum()
    total = e.sum()

The assignment stays where it is, marked as deferred: its shapes are checked and its scalars are
read there, so that errors come in NumPy's order. Only the elements wait.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from atlaslab.arrays.kinds import Scalar
from atlaslab.arrays.nodes import (
    JUMPS,
    Node,
    Statement,
    names_assigned,
    names_read,
    nodes,
    nodes_in,
    statements,
)
from atlaslab.arrays.passes import costs
from atlaslab.arrays.passes.aliases import Aliases
from atlaslab.arrays.passes.liveness import Liveness, blocks

# The loop nests that compute a value. None means that it is needed in memory.
Nests = frozenset[Any] | None
# By so many operations, storing a value costs next to nothing beside computing it.
LONGEST_CHAIN = 100
_READ_ONCE = ("reduce", "cumsum", "nonzero", "join", "roll")


def fuse(body: list[Statement], aliases: Aliases) -> None:
    live = Liveness(body)
    for block in blocks(body):
        nests: dict[Statement, Nests] = {}
        depths: Counter[Statement] = Counter()
        for place in reversed(range(len(block))):
            _defer(block, place, nests, depths, live, aliases)


def _defer(
    block: list[Statement],
    place: int,
    nests: dict[Statement, Nests],
    depths: Counter[Statement],
    live: Liveness,
    aliases: Aliases,
) -> None:
    statement = block[place]
    if statement.op != "assign" or not (value := statement.args[0]).is_array:
        return
    if not (costs.is_lazy(value) or value.op == "var"):
        return
    found: frozenset[Any] = frozenset()
    end, depth = place, 0
    for at in _readers(block, place, live):
        if at is None:
            return
        for name, needs in _uses(block[at], nests):
            if name == statement.name:
                if needs is None:
                    return
                found, end = found | needs, max(end, at + block[at].deferred)
                depth = max(depth, depths[block[at]] + costs.operations(value) + 1)
    if (
        end == place
        or depth > LONGEST_CHAIN
        or not (len(found) <= 1 or _is_cheap(value, len(found)))
    ):
        return
    between = block[place + 1 : end]
    arrays = {
        n.data for n in nodes([value]) if n.op in ("var", "maybe") and type(n.kind) is not Scalar
    }
    replaced = names_assigned(each for each in between if not each.deferred)
    if arrays.intersection(replaced) or aliases.reads(value) & aliases.writes(between):
        return
    statement.deferred, nests[statement], depths[statement] = end - place, found, depth
    block[end].holds += tuple(sorted(arrays))


def _readers(block: list[Statement], place: int, live: Liveness) -> Iterator[int | None]:
    """The statements that may read the value assigned at `place`; None for any elsewhere."""
    name = block[place].name
    for at in range(place + 1, len(block)):
        if name not in live.after[block[at - 1]]:
            return
        statement = block[at]
        inner = [each for side in statement.blocks for each in side]
        jumps = [each for each in statements([statement]) if each.op in JUMPS]
        if name in {*names_read(nodes_in(inner)), *names_assigned(inner)} or any(
            name in live.after[each] for each in jumps
        ):
            yield None
        yield at
        if statement.op in ("assign", "for") and statement.name == name:
            if statement.op == "for":
                yield None
            return
    if name in live.after[block[-1]]:
        yield None


def _uses(statement: Statement, nests: dict[Statement, Nests]) -> Iterator[tuple[str, Nests]]:
    """Each variable that the statement's own expressions read, and what reads it."""
    pending: list[tuple[Node, Nests]] = [(arg, nests.get(statement)) for arg in statement.args]
    if statement.op == "store":
        pending[1] = (statement.args[1], frozenset([statement]))
    while pending:
        node, needs = pending.pop()
        own = frozenset([node])
        if node.op in ("var", "maybe"):
            yield node.data, needs
        for position, arg in enumerate(node.args):
            if node.op == "dim" or (node.op == "mask" and position):
                pending.append((arg, frozenset()))
            elif node.op == "mask":
                pending.append((arg, needs))
            elif node.op == "map" and arg.is_array:
                stretched = costs.is_stretched(arg, node)
                pending.append((arg, own if needs is None or stretched else needs))
            else:
                is_dot = costs.is_streamed(arg, node)
                is_mask = node.op == "gather" and position and arg.kind.dtype == bool
                pending.append((arg, own if node.op in _READ_ONCE or is_dot or is_mask else None))


def _is_cheap(value: Node, times: int) -> bool:
    """Whether computing it so many times beats storing it."""
    if value.op == "var" or any(costs.is_slow(node) for node in costs.per_element(value)):
        return False
    return costs.operations(value) * times <= 12 and costs.loads(value) * (times - 1) <= times + 1
