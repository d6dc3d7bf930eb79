"""Which variables a Python statement reads and writes, and which are needed after it."""

import ast
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Live(NamedTuple):
    """The variables needed by what follows, after a `break`, and after a `continue`."""

    after: frozenset[str] = frozenset()
    broken: frozenset[str] = frozenset()
    continued: frozenset[str] = frozenset()


def read(*trees: Any) -> set[str]:
    names = set()
    pending: list[tuple[Any, set[str]]] = [(tree, set()) for tree in trees if tree]
    while pending:
        node, hidden = pending.pop()
        if isinstance(node, _COMPREHENSIONS):
            pending.append((node.generators[0].iter, hidden))
            hidden = hidden | written(*(each.target for each in node.generators))
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names |= {node.id} - hidden
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
        pending += [(child, hidden) for child in ast.iter_child_nodes(node)]
    return names


def written(*trees: Any) -> set[str]:
    names = set()
    pending = list(trees)
    while pending:
        match node := pending.pop():
            case ast.Name(ctx=ast.Store() | ast.Del()):
                names.add(node.id)
            case ast.FunctionDef():
                names.add(node.name)
            case ast.comprehension():
                pending += [node.iter, *node.ifs]
            case _:
                pending += ast.iter_child_nodes(node)
    return names


def captured(tree: ast.FunctionDef) -> set[str]:
    """The names read by functions and generators inside `tree`, which may run at any time."""
    inside = [node for statement in tree.body for node in ast.walk(statement)]
    names: set[str] = set()
    for node in closures(inside):
        own = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        if isinstance(node, ast.FunctionDef):
            own |= written(*node.body)
        names |= read(node) - own
    return names


def closures(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    nodes = list(nodes)
    consumed = [
        node.args[0]
        for node in nodes
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("sum", "min", "max", "any", "all", "list", "tuple")
        and node.args
    ]
    return [
        node
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        or (isinstance(node, ast.GeneratorExp) and node not in consumed)
    ]


def jumps_in(block: Sequence[ast.stmt]) -> set[type]:
    """The kinds of jump that may leave `block`."""
    found: set[type] = set()
    pending = [(statement, False) for statement in block]
    while pending:
        statement, in_loop = pending.pop()
        if type(statement) is ast.Return or (
            type(statement) in (ast.Break, ast.Continue) and not in_loop
        ):
            found.add(type(statement))
        elif not isinstance(statement, ast.FunctionDef):
            is_loop = isinstance(statement, ast.For | ast.While)
            pending += [(each, in_loop or is_loop) for each in getattr(statement, "body", ())]
            pending += [(each, in_loop) for each in getattr(statement, "orelse", ())]
    return found


def live_before(
    block: list[ast.stmt], live: Live, record: dict[ast.stmt, Live] | None = None
) -> frozenset[str]:
    """The variables that `block` needs. `record` gets what is needed after each statement."""
    needed = live.after
    for statement in reversed(block):
        here = live._replace(after=needed)
        if record is not None:
            record[statement] = here
        needed = _needs(statement, here, record)
    return needed


def _needs(statement: Any, live: Live, record: dict[ast.stmt, Live] | None) -> frozenset[str]:
    match statement:
        case ast.If():
            sides = [live_before(side, live, record) for side in (statement.body, statement.orelse)]
            return sides[0] | sides[1] | read(statement.test)
        case ast.For() | ast.While():
            target, test = getattr(statement, "target", None), getattr(statement, "test", None)
            bound = written(target) if target else set()
            first = (live_before(statement.body, Live()) - bound) | read(test, target)
            head = first | live_before(statement.orelse, live, record)
            head |= live_before(statement.body, Live(head, live.after, head)) - bound
            live_before(statement.body, Live(head, live.after, head), record)
            return head | read(getattr(statement, "iter", None))
        case ast.With():
            return live_before(statement.body, live, record) | read(*statement.items)
        case ast.Break():
            return live.broken
        case ast.Continue():
            return live.continued
        case ast.Return() | ast.Raise():
            return frozenset(read(statement))
        case ast.Assign():
            return (live.after - written(*statement.targets)) | read(statement)
    return live.after | read(statement)
