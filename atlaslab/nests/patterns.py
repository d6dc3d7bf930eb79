"""Questions that C's syntax alone answers."""

from collections.abc import Sequence

from atlaslab.nests.expressions import INTEGERS
from atlaslab.nests.integers import plain_type
from atlaslab.nests.syntax import Node


def assigned_by(node: Node) -> Node | None:
    changes = node.kind == "CompoundAssignOperator" or node.opcode in ("=", "++", "--")
    return node.children[0].bare if changes else None


def assigned(node: Node) -> set[str]:
    """The declarations of the variables that are assigned in a statement or expression."""
    targets = filter(None, map(assigned_by, node.walk()))
    return {target.target for target in targets if target.kind == "DeclRefExpr"}


def is_advanced(variable: str, loop: Node) -> bool:
    """Whether a loop only ever adds to a variable, or takes from it."""
    nodes = (node for part in loop.children[1:] for node in part.walk())
    changes = (node for node in nodes if (left := assigned_by(node)) and left.target == variable)
    return all(node.opcode[0] in "+-" for node in changes)


def comma_separated(node: Node) -> list[Node]:
    found = []
    while node.bare.opcode == ",":
        node, last = node.bare.children
        found.append(last.bare)
    return [node.bare, *reversed(found)]


def indexing_variables(function: Node) -> set[str]:
    """The integers that subscripts and loop bounds are made from."""

    def integers(node: Node) -> set[str]:
        names = (each for each in node.walk() if each.kind == "DeclRefExpr")
        return {each.target for each in names if plain_type(each.type) in INTEGERS}

    found: set[str] = set()
    sources: dict[str, set[str]] = {}
    for node in function.walk():
        if node.kind == "ForStmt":
            found = found.union(*map(integers, node.children[1:-1]))
        elif node.kind == "ArraySubscriptExpr" or (node.opcode and "*" in node.type):
            found |= integers(node)
        elif node.kind == "VarDecl" or assigned_by(node):
            variable = node.id if node.kind == "VarDecl" else node.children[0].bare.target
            sources.setdefault(variable, set()).update(integers(node))
    while more := set().union(*(sources.get(variable, ()) for variable in found)) - found:
        found |= more
    return found


def only_assignment(nodes: Sequence[Node]) -> Node | None:
    node = _unwrapped(nodes)
    if node is None or not assigned_by(node):
        return None
    return node if sum(assigned_by(each) is not None for each in node.walk()) == 1 else None


def is_skip(node: Node) -> bool:
    """Whether it is `if (...) continue;`."""
    arm = _unwrapped(node.children[1:]) if node.kind == "IfStmt" else None
    return arm is not None and arm.kind == "ContinueStmt"


def is_name(nodes: Sequence[Node]) -> bool:
    return len(nodes) == 1 and nodes[0].bare.kind == "DeclRefExpr"


def _unwrapped(nodes: Sequence[Node]) -> Node | None:
    while len(nodes) == 1 and nodes[0].kind == "CompoundStmt":
        nodes = nodes[0].children
    return nodes[0] if len(nodes) == 1 else None
