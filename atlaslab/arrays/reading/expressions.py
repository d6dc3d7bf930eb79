"""Python's expressions as typed nodes."""

import ast
import operator
import types
from typing import Any

import numpy as np

from atlaslab.arrays.inputs import is_library
from atlaslab.arrays.kinds import (
    BOOL,
    INT,
    Container,
    Opaque,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    is_number,
    is_numeric,
)
from atlaslab.arrays.native.vector_math import is_simple_power
from atlaslab.arrays.nodes import Call, Node, const
from atlaslab.arrays.reading import (
    callouts,
    calls,
    containers,
    elementwise,
    indexing,
    iteration,
    numpy_calls,
    reductions,
    tables,
)
from atlaslab.arrays.reading.elementwise import OPERATORS, negation, operate
from atlaslab.arrays.reading.python_calls import as_bool, either, truth
from atlaslab.arrays.reading.reader import Reader, items, tuple_of

_SPARSE_PARTS = ("data", "indices", "indptr", "row", "col", "shape", "nnz", "dtype")


def expression(r: Reader, tree: Any) -> Node:
    try:
        return _read(r, tree)
    except UnsupportedError as error:
        if error.syntax is None and len(r.frames) == 1 and hasattr(tree, "lineno"):
            error.syntax = tree
        raise


def _read(r: Reader, tree: Any) -> Node:
    match tree:
        case ast.Constant(value=value) if is_number(value) or not isinstance(value, int):
            return const(value)
        case ast.Name(id=name) if name in r.frame.names:
            return r.variable(r.frame.names[name])
        case ast.Name(id=name) if found := r.inputs.outer(r.frame.function, name):
            return found
        case ast.BinOp(left=ast.List(elts=[item]), op=ast.Mult()):
            return iteration.repeated(r, tree, item, tree.right)
        case ast.BinOp():
            return binary(r, tree.op, *r.operands([tree.left, tree.right]))
        case ast.UnaryOp(op=ast.Not()):
            return negation(condition(r, tree.operand))
        case ast.UnaryOp():
            return binary(r, tree.op, r.expression(tree.operand))
        case ast.Compare():
            return _chain(r, r.expression(tree.left), tree.ops, tree.comparators)
        case ast.BoolOp():
            return _first_deciding(r, tree.op, tree.values)
        case ast.IfExp():
            sides = [lambda side=side: r.expression(side) for side in (tree.body, tree.orelse)]
            return either(r, condition(r, tree.test), *sides)
        case ast.Call():
            return calls.read_call(r, tree)
        case ast.Attribute():
            return _attribute(r, r.expression(tree.value), tree.attr)
        case ast.Subscript():
            return subscript(r, *indexing.read_index(r, tree.value, tree.slice))
        case ast.Tuple():
            return tuple_of(r.operands(tree.elts))
        case ast.List():
            return containers.new(r, tree, r.operands(tree.elts))
        case ast.Set():
            return _table(r, set, tree, [[each] for each in tree.elts])
        case ast.Dict() if all(tree.keys):
            return _table(r, dict, tree, list(zip(tree.keys, tree.values, strict=True)))
        case ast.SetComp() | ast.DictComp():
            return iteration.tabulate(r, tree)
        case ast.ListComp():
            return iteration.collect(r, tree, tree)
        case ast.JoinedStr():
            return _formatted(r, tree)
    raise UnsupportedError(f"`{ast.unparse(tree)[:40]}` is not compiled")


def _table(r: Reader, cls: type, tree: Any, entries: list[Any]) -> Node:
    made = tables.new(r, cls, tree)
    for entry in entries:
        tables.insert(r, made, *r.operands(entry))
    return made


def condition(r: Reader, tree: Any) -> Node:
    """The truth of `tree`, for which the operands of `and` and `or` need not be alike."""
    if not isinstance(tree, ast.BoolOp) or len(tree.values) == 1:
        single = tree.values[0] if isinstance(tree, ast.BoolOp) else tree
        return condition(r, single) if single is not tree else truth(r, r.expression(tree))
    rest, is_or = ast.BoolOp(tree.op, tree.values[1:]), isinstance(tree.op, ast.Or)
    sides = [lambda: as_bool(condition(r, rest)), lambda: const(is_or)]
    return either(r, condition(r, tree.values[0]), *(sides[::-1] if is_or else sides))


def _first_deciding(r: Reader, op: Any, trees: list[Any]) -> Node:
    if len(trees) == 1:
        return r.expression(trees[0])
    first = r.let(r.expression(trees[0]))
    sides = [lambda: _first_deciding(r, op, trees[1:]), lambda: first]
    return either(r, truth(r, first), *(sides[::-1] if isinstance(op, ast.Or) else sides))


def binary(r: Reader, op: Any, *args: Node) -> Node:
    """An operator, of one operand or two."""
    is_product = isinstance(op, ast.MatMult)
    symbol, function, name = ("@", operator.matmul, "") if is_product else OPERATORS[type(op)]
    origin = name == "power" and args[0].is_array and not r.inputs.general and r.origin(args[1])
    if origin and is_number(origin.value) and is_simple_power(origin.value):
        args = (args[0], const(r.constant(args[1])))
    if name == "add" and all(type(arg.kind) is Tuple and not arg.kind.listed for arg in args):
        return tuple_of(item for arg in args for item in items(r.let(arg)))
    if not all(is_numeric(arg.kind) or getattr(arg.kind, "traits", None) for arg in args):
        raise UnsupportedError(f"an operand of {symbol} is not a number or an array")
    try:
        return reductions.matmul(r, *args) if is_product else operate(name, *args)
    except UnsupportedError:
        if all(isinstance(arg.kind, Scalar) and arg.kind.weak for arg in args):
            raise
        return callouts.call(r, function, symbol, args, {})


def _chain(r: Reader, left: Node, ops: list[Any], trees: list[Any]) -> Node:
    tree = trees[0]
    if isinstance(ops[0], ast.In | ast.NotIn) and isinstance(tree, ast.List):
        tree = ast.Tuple(tree.elts)
    left, right = r.in_order([lambda: left, lambda: r.expression(tree)])
    if len(ops) == 1:
        return _compare(r, ops[0], left, right)
    right = r.let(right)
    first = r.let(_compare(r, ops[0], left, right))
    return either(r, truth(r, first), lambda: _chain(r, right, ops[1:], trees[1:]), lambda: first)


def _compare(r: Reader, op: Any, left: Node, right: Node) -> Node:
    fixed = [isinstance(each.kind, Static) for each in (left, right)]
    if isinstance(op, ast.NotIn | ast.IsNot):
        return negation(_compare(r, ast.In() if type(op) is ast.NotIn else ast.Is(), left, right))
    if isinstance(op, ast.Is):
        if left.op == "present" and right.kind == Static(None):
            return Node("absent", BOOL, left.args)
        simple = all(each.op in ("var", "const", "input") for each in (left, right))
        if not (simple and Static(None) in (left.kind, right.kind)):
            raise UnsupportedError("`is` is compiled for None only")
        return const(left.kind == right.kind)
    if isinstance(op, ast.In):
        return _member(r, left, right)
    if all(fixed) and isinstance(op, ast.Eq | ast.NotEq):
        return const(bool(OPERATORS[type(op)][1](left.kind.value, right.kind.value)))
    if type(left.kind) is type(right.kind) is Tuple and isinstance(op, ast.Eq | ast.NotEq):
        same = _same_items(r, items(r.let(left)), items(r.let(right)))
        return same if isinstance(op, ast.Eq) else negation(same)
    return binary(r, op, left, right)


def _same_items(r: Reader, first: list[Node], second: list[Node]) -> Node:
    if not all(
        type(each.kind) is Scalar and each.kind.dtype.kind in "iu" for each in first + second
    ):
        raise UnsupportedError("tuples are compared only if they hold whole numbers")
    same = const(len(first) == len(second))
    for pair in zip(first, second, strict=False):
        same = operate("bitwise_and", same, as_bool(operate("equal", *pair)))
    return same


def _member(r: Reader, value: Node, owner: Node) -> Node:
    if isinstance(owner.kind, Container):
        return (tables if tables.is_table(owner) else containers).contains(r, owner, value)
    is_float = isinstance(value.kind, Scalar) and value.kind.dtype.kind in "fc"
    if not isinstance(owner.kind, Tuple) or value.is_array or is_float:
        raise UnsupportedError(
            "`in` is compiled for tuples, and for lists, sets and dicts made here"
        )
    value, found = r.let(value), const(False)
    for item in items(r.let(owner)):
        found = operate("bitwise_or", found, as_bool(truth(r, _compare(r, ast.Eq(), value, item))))
    return found


def _attribute(r: Reader, owner: Node, name: str) -> Node:
    kind = owner.kind
    if isinstance(kind, Static):
        value = kind.value
        steady = isinstance(value, np.dtype | np.ufunc | np.finfo | np.iinfo) or is_library(value)
        if steady and hasattr(value, name):
            return const(getattr(value, name))
    elif isinstance(kind, Opaque):
        return _object_attribute(r, owner, name)
    elif is_numeric(kind) and name in ("real", "imag"):
        return elementwise.part(owner, name)
    elif owner.is_array:
        match name:
            case "T":
                return indexing.transposed(owner)
            case "shape":
                return numpy_calls.shape_of(r, owner)
            case "size":
                return numpy_calls.size_of(r, owner)
            case "ndim" | "dtype":
                return const(getattr(r.let(owner).kind, name))
    raise UnsupportedError(f".{name} is not compiled")


def _object_attribute(r: Reader, owner: Node, name: str) -> Node:
    kind, source = owner.kind, owner.kind.source
    if kind.traits and name == "T":
        return callouts.call(r, callouts.TRANSPOSE, ".T", [owner], {})
    if kind.dtype is not None and name == "A1":
        return callouts.call(r, callouts.FLAT, ".A1", [owner], {})
    if kind.traits and name == "shape" and source is None:
        shape = Tuple((INT, INT))
        return Node("call", shape, (const(callouts.SHAPE), owner), Call(".shape"))
    if source is not None and hasattr(type(source.value), "_fields"):
        stored = name in source.value._fields
    elif source is not None:
        # A property would run its code at the wrong time.
        slot = getattr(kind.cls, name, None)
        plain = slot is None or is_number(slot) or type(slot) is types.MemberDescriptorType
        stored = name in _SPARSE_PARTS if kind.traits else plain
        stored = stored and (kind.traits or not hasattr(kind.cls, "__getattr__"))
    if source is None or not stored or not hasattr(source.value, name):
        raise UnsupportedError(f".{name} of a {kind.cls.__name__} is not compiled")
    return r.inputs.node(r.inputs.attribute(source, name))


def subscript(r: Reader, owner: Node, index: list[Any]) -> Node:
    kind, first = owner.kind, index[0] if index else None
    if owner.is_array:
        return indexing.subscript(r, owner, index)
    if isinstance(kind, Container) and kind.cls is list:
        return containers.get(owner, first)
    if isinstance(kind, Container) and kind.cls is dict and isinstance(first, Node):
        return tables.get(r, owner, first)
    if isinstance(kind, Tuple):
        return _tuple_item(
            r, owner if owner.op == "tuple" and _is_light(owner) else r.let(owner), first
        )
    if isinstance(kind, Opaque) and kind.source and isinstance(first, Node) and first.op == "const":
        key, value = first.kind.value, kind.source.value
        in_list = kind.cls is list and type(key) is int and 0 <= key < len(value)
        if in_list or (kind.cls is dict and key in value):
            return r.inputs.node(r.inputs.item(kind.source, key))
    raise UnsupportedError(
        "subscripts are compiled for arrays, tuples, and lists and dicts made here"
    )


def _is_light(owner: Node) -> bool:
    """Whether its items cannot fail, so that those not asked for may be dropped."""
    return all(item.op in ("const", "var", "input", "dim", "item") for item in owner.args)


def _tuple_item(r: Reader, owner: Node, index: Any) -> Node:
    if isinstance(index, Node) and index.op != "const":
        return iteration.pick(owner, index)
    try:
        if isinstance(index, Node):
            return items(owner)[index.kind.value]  # type: ignore[no-any-return]
        return tuple_of(items(owner)[slice(*(r.constant(part) for part in index))])
    except (IndexError, TypeError, ValueError) as error:
        raise UnsupportedError("the tuple has no such item") from error


def _formatted(r: Reader, tree: ast.JoinedStr) -> Node:
    template, fields = "", []
    for part in tree.values:
        if isinstance(part, ast.Constant):
            template += str(part.value).replace("{", "{{").replace("}", "}}")
            continue
        assert isinstance(part, ast.FormattedValue)
        pieces = getattr(part.format_spec, "values", [])
        if not all(isinstance(piece, ast.Constant) for piece in pieces):
            raise UnsupportedError("a computed format is not compiled")
        conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
        template += f"{{{conversion}:{''.join(piece.value for piece in pieces)}}}"
        fields.append(part.value)
    values = r.operands(fields)
    if any(isinstance(value.kind, Opaque) for value in values):
        raise UnsupportedError("formatting an object runs its own code")
    return callouts.effect(r, str.format, ".format", [const(template), *values], Opaque(str))
