"""Which variables are still needed after each typed statement."""

from collections.abc import Iterator
from typing import Any

from atlaslab.arrays.nodes import JUMPS, LOOPS, Statement, names_read, statements

Names = frozenset[str]


class Liveness:
    """`after` a jump is what its target needs."""

    def __init__(self, body: list[Statement]) -> None:
        self.after: dict[Statement, Names] = {}
        self._reads = {
            each: frozenset() if each.converts else frozenset({*names_read(each.args), *each.holds})
            for each in statements(body)
        }
        self._before(body, frozenset(), {})

    def _before(self, block: list[Statement], live: Names, targets: dict[Any, Names]) -> Names:
        for statement in reversed(block):
            op, name = statement.op, statement.name
            if op in JUMPS:
                live = frozenset() if op == "exit" else targets[name or op]
            self.after[statement] = live
            if op == "assign" and not (statement.converts or statement.deferred):
                live -= {name}
            elif op == "if":
                first, second = (self._before(side, live, targets) for side in statement.blocks)
                live = first | second
            elif op == "def":
                self._before(statement.blocks[0], frozenset(), {})
            elif op == "block":
                live = self._before(statement.blocks[0], live, targets | {name: live})
            elif op in LOOPS:
                body, otherwise = statement.blocks
                head = self._before(otherwise, live, targets) if op == "for" else frozenset()
                for _ in range(2):
                    inside = targets | {"break": live, "continue": head}
                    head |= self._before(body, head, inside) - {name}
                live = head
            live |= self._reads[statement]
        return live


def blocks(body: list[Statement]) -> Iterator[list[Statement]]:
    yield body
    for statement in statements(body):
        yield from statement.blocks


def drop_dead_conversions(body: list[Statement]) -> None:
    after = Liveness(body).after
    for block in list(blocks(body)):
        block[:] = [each for each in block if not each.converts or each.name in after[each]]


def free_dead_variables(body: list[Statement]) -> None:
    """Let each array go at its last use, which keeps memory low and its buffer free for reuse."""
    after = Liveness(body).after
    for each in statements(body):
        if each.op in ("assign", "store"):
            named = {*names_read(each.args), *each.holds, *[each.name] * (each.op == "assign")}
            each.frees = tuple(sorted(named - after[each]))
