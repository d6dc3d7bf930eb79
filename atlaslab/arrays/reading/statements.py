"""Python's statements as typed ones."""

import ast
from typing import Any

from atlaslab.arrays import flow
from atlaslab.arrays.kinds import Container, Scalar, Static, Tuple, UnsupportedError
from atlaslab.arrays.nodes import (
    BREAK,
    CONTINUE,
    RETURN,
    Node,
    Statement,
    const,
    names_read,
    nodes_in,
)
from atlaslab.arrays.reading import callouts, containers, helpers, indexing, iteration, tables
from atlaslab.arrays.reading.elementwise import OPERATORS, negation
from atlaslab.arrays.reading.expressions import binary, condition, subscript
from atlaslab.arrays.reading.reader import Reader, disturbs, items


def read(r: Reader, block: list[ast.stmt]) -> None:
    for statement in block:
        if not r.reached:
            return
        r.locate(statement)
        outer, r.statement = r.statement, statement if len(r.frames) == 1 else r.statement
        try:
            with r.as_far_as_known():
                _read(r, statement)
        except UnsupportedError as error:
            error.statement = error.statement or r.statement
            raise
        finally:
            r.statement = outer


def _read(r: Reader, tree: Any) -> None:
    match tree:
        case ast.Assign(targets=[ast.Subscript() as target], value=ast.List()):
            bind(r, target, r.literal(tree.value))
        case ast.Assign(targets=[target]):
            bind(r, target, r.expression(tree.value))
        case ast.Assign():
            value = r.assign(r.new_name(), r.expression(tree.value))
            for target in tree.targets:
                bind(r, target, value)
        case ast.AnnAssign() if tree.value:
            bind(r, tree.target, r.expression(tree.value))
        case ast.AugAssign():
            _update(r, tree)
        case ast.Expr():
            r.let(r.expression(tree.value))
        case ast.If():
            test = condition(r, tree.test)
            r.branch(test, lambda: r.read(tree.body), lambda: r.read(tree.orelse))
        case ast.For():
            otherwise = (lambda: r.read(tree.orelse)) if tree.orelse else None
            iteration.for_each(r, tree.iter, tree.target, lambda: r.read(tree.body), otherwise)
        case ast.While() if flow.jumps_in(tree.orelse) <= {ast.Return}:
            iteration.repeat(r, Statement("loop", r.place), lambda: _while_body(r, tree))
        case ast.Break() if r.frame.loops:
            r.jump("break", r.frame.loops[-1].broken)
        case ast.Continue() if r.frame.loops:
            r.jump("continue", r.frame.loops[-1].continued)
        case ast.Break() | ast.Continue():
            r.leave(BREAK if isinstance(tree, ast.Break) else CONTINUE, None)
        case ast.Return():
            _return(r, r.expression(tree.value) if tree.value else const(None))
        case ast.Raise(exc=ast.Call(keywords=[]) as call, cause=None):
            _throw(r, r.expression(call.func), call.args)
        case ast.Assert():
            details = [tree.msg] if tree.msg else []
            failed = negation(condition(r, tree.test))
            r.branch(failed, lambda: _throw(r, const(AssertionError), details), lambda: None)
        case ast.With() if "raise" not in ast.unparse(tree.items[0]) and _is_quiet(r, tree):
            r.read(tree.body)
        case ast.Delete(targets=[ast.Subscript() as target]):
            _delete(r, *indexing.read_index(r, target.value, target.slice))
        case ast.Pass() | ast.AnnAssign():
            pass
        case _:
            raise UnsupportedError("this kind of statement is not compiled")


def _is_quiet(r: Reader, tree: ast.With) -> bool:
    """Whether np.errstate has nothing to silence, since the body calls nothing in NumPy."""
    with r.into([], r.variables):
        exits = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.Break | ast.Continue | ast.Return)
        ]
        if exits or len(tree.items) > 1 or tree.items[0].optional_vars:
            return False
        r.read(tree.body)
        return all(node.op != "call" for node in nodes_in(r.block))


def _while_body(r: Reader, tree: ast.While) -> None:
    def end() -> None:
        r.read(tree.orelse)
        if r.reached:
            r.jump("break", r.frame.loops[-1].broken)

    r.branch(negation(condition(r, tree.test)), end, lambda: None)
    r.read(tree.body)


def _return(r: Reader, value: Node) -> None:
    if len(r.frames) == 1:
        r.leave(RETURN, value)
    elif r.frame.is_routine:
        helpers.give(r, value)
    else:
        r.assign(r.frame.result, value)
        r.jump("leave", r.frame.returns, r.frame.result)


def _throw(r: Reader, cls: Node, details: list[Any]) -> None:
    is_class = isinstance(cls.kind, Static) and isinstance(cls.kind.value, type)
    if not (is_class and issubclass(cls.kind.value, BaseException)):
        raise UnsupportedError("`raise` is compiled for a new exception only")
    callouts.throw(r, cls.kind.value, r.operands(details))


def _delete(r: Reader, owner: Node, index: list[Any]) -> None:
    if not (isinstance(owner.kind, Container) and isinstance(index[0], Node)):
        raise UnsupportedError("`del` is compiled for one item of a list or dict made here")
    (tables if tables.is_table(owner) else containers).method(r, "pop", owner, index)


def bind(r: Reader, target: Any, value: Node) -> None:
    match target:
        case ast.Name():
            r.assign(r.frame.names[target.id], value)
        case ast.Subscript():
            mark = len(r.block)
            owner, index = indexing.read_index(r, target.value, target.slice)
            if disturbs(r.block[mark:], value) and value.op not in ("var", "const"):
                raise UnsupportedError("computing the index changes the value")
            _put(r, owner, index, value)
        case ast.Tuple() | ast.List():
            _unpack(r, target.elts, value)
        case _:
            raise UnsupportedError("assignment is compiled to names and subscripts only")


def _put(r: Reader, owner: Node, index: list[Any], value: Node) -> None:
    cls = owner.kind.cls if isinstance(owner.kind, Container) else None
    if cls is list:
        containers.put(r, owner, index[0], value)
    elif cls is dict and isinstance(index[0], Node):
        value = r.let(value)
        tables.insert(r, owner, index[0], value)
    elif owner.is_array:
        indexing.store(r, indexing.subscript(r, _stored(r, owner), index), value)
    else:
        raise UnsupportedError("compiled code writes only arrays, and lists and dicts made here")


def _stored(r: Reader, array: Node) -> Node:
    """The array in memory. A write to `a[mask][0]` goes into a copy, as in NumPy."""
    return array if array.op in ("var", "maybe", "input") else r.let(array)


def _unpack(r: Reader, targets: list[Any], value: Node) -> None:
    if value.is_array:
        value = r.assign(r.new_name(), Node("sized", value.kind, (value,), len(targets)))
        parts = [indexing.view(value, [const(at)]) for at in range(len(targets))]
    elif isinstance(value.kind, Tuple) and len(value.kind.items) == len(targets):
        parts = items(value if value.op == "tuple" else r.assign(r.new_name(), value))
    else:
        raise UnsupportedError("only arrays and tuples of the right length are unpacked")
    names = {r.frame.names[name] for name in flow.written(*targets)}
    if names & names_read(parts) or not all(isinstance(each, ast.Name) for each in targets):
        parts = [r.assign(r.new_name(), part) for part in parts]
    for target, part in zip(targets, parts, strict=True):
        bind(r, target, part)


def _update(r: Reader, tree: ast.AugAssign) -> None:
    target = tree.target
    if isinstance(target, ast.Subscript):
        owner, index = indexing.read_index(r, target.value, target.slice)
        owner = _stored(r, owner) if owner.is_array else owner
        # A call may change what the index and the element are read from.
        calls = any(isinstance(node, ast.Call) for node in ast.walk(tree.value))
        index = [
            r.let(each) if isinstance(each, Node) and (each.is_array or calls) else each
            for each in index
        ]
        old = subscript(r, owner, index)
        old = r.let(old) if calls and isinstance(old.kind, Scalar) else old
    else:
        old = r.expression(target)
    mark = len(r.block)
    value = r.expression(tree.value)
    if old.op not in ("var", "const") and disturbs(r.block[mark:], old):
        raise UnsupportedError("computing the value changes its target")
    of_array = isinstance(target, ast.Name) or (
        isinstance(target, ast.Subscript) and owner.is_array
    )
    if old.is_array and of_array and type(tree.op) in OPERATORS:
        indexing.update(r, old, OPERATORS[type(tree.op)][2], value)
    elif not isinstance(old.kind, Scalar):
        raise UnsupportedError("this update in place is not compiled")
    elif isinstance(target, ast.Subscript):
        _put(r, owner, index, binary(r, tree.op, old, value))
    else:
        bind(r, target, binary(r, tree.op, old, value))
