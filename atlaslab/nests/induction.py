"""Indices and pointers that are advanced by hand, as in `out[k++] = *p++`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from atlaslab.nests.expressions import BYTES
from atlaslab.nests.index import Index
from atlaslab.nests.integers import plain_type, quote
from atlaslab.nests.model import NotAffine
from atlaslab.nests.operands import Operands, Place
from atlaslab.nests.patterns import assigned_by
from atlaslab.nests.syntax import Node

Position = Index | Place


class Induction(Operands):
    def position(self, variable: str) -> Position | None:
        found = self.values.get(variable) or self.pointers.get(variable)
        return None if isinstance(found, str) else found

    def move(self, variable: str, start: Position, by: Index) -> None:
        if isinstance(start, Place):
            self.pointers[variable] = start.moved(by)
        else:
            self.values[variable] = start + by

    def moved_since(self, variable: str, start: Position) -> Index | None:
        now = self.position(variable)
        if isinstance(now, Place) and isinstance(start, Place):
            by = now.subscripts[-1] - start.subscripts[-1]
            return by if start.moved(by) == now else None
        return now - start if isinstance(now, Index) and isinstance(start, Index) else None

    def advance(self, node: Node) -> None:
        """Do `k++`, `p += n` and their like."""
        left, *right = node.children
        start, of = self.position(left.bare.target), plain_type(left.type)
        if start is not None and node.opcode[0] in "+-" and BYTES.get(of, 8) >= 4:
            with suppress(NotAffine):
                by = self.index(right[0]) if right else Index.of(1)
                self.move(left.bare.target, start, by * int(f"{node.opcode[0]}1"))
                return
        raise NotAffine(
            f"{quote(node)} does not move `{left.bare.name}` by the same amount in each iteration, "
            "and it is used to find elements or to end a loop"
        )

    @contextmanager
    def stepping(self, statement: Node) -> Iterator[None]:
        """Do the increments inside a statement before or after it, as C would."""
        nodes = list(statement.walk())[1:]
        steps = [n for n in nodes if n.opcode in ("++", "--") and self._is_alone(n, nodes)]
        self.stepped |= {node.id for node in steps}
        for node in steps:
            if not node.get("isPostfix"):
                self.advance(node)
        yield
        for node in steps:
            if node.get("isPostfix"):
                self.advance(node)

    def _is_alone(self, step: Node, nodes: list[Node]) -> bool:
        """Whether it always happens, to an index or pointer that the statement names only there."""
        variable = (assigned_by(step) or step).target
        known = variable in self.values or variable in self.pointers
        above = [node for node in step.ancestors() if node in nodes]
        skipped = any(n.kind == "ConditionalOperator" or n.opcode in ("&&", "||") for n in above)
        return known and not skipped and sum(node.target == variable for node in nodes) == 1
