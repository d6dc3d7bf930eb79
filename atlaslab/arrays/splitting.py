"""Taking one expression out of a statement, so that the rest can still be compiled.

y = np.exp(-x) * mine(a + b)      ->      _t1 = np.exp(-x)
                                          _t2 = a + b
                                          _t3 = mine(_t2)       # left to Python
                                          y = _t1 * _t3
"""

import ast
import copy
import functools
from collections.abc import Callable, Collection
from typing import Any

# These always evaluate all of their operands, from left to right.
_STRICT = ast.BinOp | ast.UnaryOp | ast.Call | ast.Subscript | ast.Attribute | ast.Tuple | ast.List


def split(
    statement: ast.stmt, culprit: Any, new_name: Callable[[], str], local: Collection[str]
) -> tuple[list[ast.stmt], ast.stmt]:
    """The statements that take the place of `statement`, and the one left to Python."""
    root: Any = getattr(statement, "value", None)
    if not _can_split(statement, root):
        return [statement], statement
    before: list[ast.stmt] = []

    def kept(value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Constant) or getattr(value, "id", None) in local:
            return value
        name = new_name()
        before.append(_located(ast.Assign([ast.Name(name, ast.Store())], value), value))
        return _located(ast.Name(name, ast.Load()), value)  # type: ignore[no-any-return]

    rest: Any = copy.copy(statement)
    if culprit is None or not any(node is culprit for node in ast.walk(root)):
        # The value is fine, and the target is at fault.
        rest.value = kept(root)
        return [*before, rest], rest
    path = _path(root, culprit)
    replace = functools.partial(setattr, rest, "value")
    for node, child in zip(path, [*path[1:], None], strict=True):
        for operand, put in _operands(node) or ():
            if operand is child:
                replace = put  # type: ignore[assignment]
                break
            put(kept(operand))
    if len(path) == 1 and not isinstance(rest, ast.AugAssign):
        return [*before, rest], rest
    taken = kept(path[-1])
    if taken is path[-1]:
        return [*before, rest], rest
    replace(taken)
    return [*before, rest], before[-1]


def _can_split(statement: ast.stmt, root: Any) -> bool:
    if isinstance(statement, ast.AugAssign):  # It reads its target before its value.
        return isinstance(statement.target, ast.Name)
    simple = isinstance(statement, ast.Assign | ast.Return | ast.Expr) and root is not None
    return simple and not any(isinstance(node, ast.NamedExpr) for node in ast.walk(root))


def _located(node: Any, like: ast.AST) -> Any:
    return ast.fix_missing_locations(ast.copy_location(node, like))


def _path(root: ast.expr, culprit: ast.expr) -> list[ast.expr]:
    """From `root` towards `culprit`, as far as evaluation is certain."""
    path = [root]
    while path[-1] is not culprit:
        inside = [
            operand
            for operand, _ in _operands(path[-1]) or ()
            if any(node is culprit for node in ast.walk(operand))
        ]
        if not inside:
            break
        path.append(inside[0])
    return path


def _operands(node: Any) -> list[tuple[ast.expr, Callable[[ast.expr], None]]] | None:
    """Each operand in the order of evaluation, with a way to replace it."""
    is_comparison = isinstance(node, ast.Compare) and len(node.ops) == 1
    if not (isinstance(node, _STRICT) or is_comparison):
        return None
    holders = [node]
    if isinstance(node, ast.Call):
        # The function stays where it is, though what it is a method of does not.
        owner = getattr(node.func, "value", None)
        is_method = isinstance(node.func, ast.Attribute) and not _is_dotted(owner)
        if not (is_method or _is_dotted(node.func)) or not all(k.arg for k in node.keywords):
            return None
        holders = [*[node.func] * is_method, node, *node.keywords]
    found: list[tuple[ast.expr, Callable[[ast.expr], None]]] = []
    for holder in holders:
        for name, value in ast.iter_fields(holder):
            if isinstance(value, ast.expr) and name != "func":
                found.append((value, functools.partial(setattr, holder, name)))
            elif isinstance(value, list) and name not in ("keywords", "ops"):
                found += [
                    (each, functools.partial(value.__setitem__, place))
                    for place, each in enumerate(value)
                ]
    fixed = ast.Slice | ast.Starred | ast.GeneratorExp
    parts = [part for operand, _ in found for part in getattr(operand, "elts", [operand])]
    return None if any(isinstance(part, fixed) for part in parts) else found


def _is_dotted(node: Any) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name)
