"""How code uses its variables: what it stores to, and which values cross a region's boundary."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from atlaslab.nests.syntax import Node
from atlaslab.outlining.region import LOOPS, Region

_JUMP_TARGETS = ("LabelStmt", "CaseStmt", "DefaultStmt")


def user(expression: Node) -> Node:
    """What the expression is an operand of, apart from parentheses."""
    return next(node for node in expression.ancestors() if node.kind != "ParenExpr")


def is_variable(node: Node) -> bool:
    kind = node.get("referencedDecl", {}).get("kind")
    return node.kind == "DeclRefExpr" and kind in ("VarDecl", "ParmVarDecl")


def is_store(node: Node) -> bool:
    return node.kind == "CompoundAssignOperator" or node.opcode in ("=", "++", "--")


def is_overwritten(expression: Node) -> bool:
    return user(expression).opcode == "=" and is_stored(expression)


def is_stored(expression: Node) -> bool:
    # An operand that is only read is wrapped in a cast.
    return is_store(user(expression)) and user(expression).children[0].bare is expression


def is_loaded(expression: Node) -> bool:
    return user(expression).get("castKind") == "LValueToRValue"


def decays(expression: Node) -> bool:
    return user(expression).get("castKind") == "ArrayToPointerDecay"


def stored_places(nodes: Iterable[Node]) -> list[Node]:
    return [node.children[0].bare for node in nodes if is_store(node)]


def bases(place: Node) -> Iterator[Node]:
    """From `m->data[i]` down through `m->data` to `m`."""
    node: Node | None = place
    while node:
        yield (node := node.bare)
        if node.kind == "ArraySubscriptExpr" or node.opcode in ("+", "-"):
            node = next((c for c in node.children if "*" in c.type), node.children[0])
        elif node.kind in ("MemberExpr", "UnaryOperator", "CStyleCastExpr"):
            node = node.children[0]
        else:
            node = None


class Liveness:
    """Whether values flow into and out of a region, for the local variables of its function.

    A read is *covered* by an assignment that stands before it in a block or `for` around it. What
    that does not settle is taken to flow.
    """

    def __init__(self, region: Region) -> None:
        self.region = region
        nodes = list(region.function.walk())
        self._reads: dict[str, list[Node]] = {}
        for node in filter(is_variable, nodes):
            if not is_overwritten(node):
                self._reads.setdefault(node.target, []).append(node)
        self._targets = [node for node in nodes if node.kind in _JUMP_TARGETS]
        self._loops = [a for a in region.statements[0].ancestors() if a.kind in LOOPS]
        labels = (node for node in self._targets if node.kind == "LabelStmt")
        self._may_jump_back = any(label.start < region.start for label in labels)

    def flows_in(self, variable: str) -> bool:
        reads = (read for read in self._reads.get(variable, ()) if read in self.region)
        return any(not ((cover := self._cover(read)) and cover in self.region) for read in reads)

    def flows_out(self, variable: str) -> bool:
        for read in self._reads.get(variable, ()):
            cover = self._cover(read)
            if cover and cover in self.region and read in self.region:
                continue
            if cover and cover.start >= self.region.stop:
                continue
            repeats = any(self._repeats(loop, cover, read) for loop in self._loops)
            if read.start >= self.region.stop or repeats or self._may_jump_back:
                return True
        return False

    @staticmethod
    def _repeats(loop: Node, cover: Node | None, read: Node) -> bool:
        """Whether this loop can come back to the read without passing its cover."""
        once = loop.children[0] if loop.kind == "ForStmt" else None
        around = [] if cover is None else [cover, *cover.ancestors()]
        return loop in read.ancestors() and (loop not in around or once in around)

    def _cover(self, read: Node) -> Node | None:
        inner = read
        for outer in read.ancestors():
            earlier = outer.children[: outer.children.index(inner)]
            if outer.kind == "ForStmt":
                earlier = earlier[:1]
            elif outer.kind != "CompoundStmt":
                earlier = []
            for statement in reversed(earlier):
                if cover := _assignment(statement, read.target):
                    return None if self._can_skip(cover, outer) else cover
            inner = outer
        return None

    def _can_skip(self, cover: Node, block: Node) -> bool:
        """Whether a jump can land after the assignment and within its block."""
        for target in self._targets:
            if cover.start < target.start < block.stop:
                switch = next((a for a in target.ancestors() if a.kind == "SwitchStmt"), None)
                if target.kind == "LabelStmt" or (switch and switch.start < cover.start):
                    return True
        return False


def _assignment(statement: Node, variable: str) -> Node | None:
    """The part of a statement that is sure to give the variable a new value."""
    pending = [statement]
    while pending:
        node = pending.pop().bare
        if node.kind == "ForStmt":
            pending.append(node.children[0])
        elif node.kind == "DeclStmt" or node.opcode == ",":
            pending += node.children
        elif node.kind == "VarDecl" and node.id == variable:
            return node
        elif node.opcode == "=":
            if node.children[0].bare.target == variable:
                return node
            pending.append(node.children[1])
    return None
