"""Calls: to what is compiled, to what NumPy does for us, and to helpers."""

import ast
import inspect
import types
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from atlaslab.arrays import runtime
from atlaslab.arrays.inputs import is_library
from atlaslab.arrays.kinds import Container, Opaque, Scalar, Static, Tuple, UnsupportedError
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import (
    callouts,
    composed,
    containers,
    elementwise,
    helpers,
    indexing,
    iteration,
    numpy_calls,
    python_calls,
    randomness,
    tables,
)
from atlaslab.arrays.reading.reader import Reader, items

_COMPILED = numpy_calls.FUNCTIONS | composed.FUNCTIONS | python_calls.FUNCTIONS
_ARRAY_METHODS = """sum prod max min any all argmax argmin mean var std cumsum cumprod dot clip
    round reshape ravel argsort repeat take searchsorted trace swapaxes""".split()  # noqa: SIM905
Keywords = dict[str, Node]


def read_call(r: Reader, tree: ast.Call) -> Node:
    callee, owner = _callee(r, tree.func)
    function = callee.kind.value if isinstance(callee.kind, Static) else None
    if function in (list, set, dict) and not tree.args and not tree.keywords:
        return containers.new(r, tree) if function is list else tables.new(r, function, tree)
    if function in (sum, any, all, max, min, list) and len(tree.args) == 1 and not tree.keywords:
        if function is list:
            return iteration.collect(r, tree, tree.args[0])
        return iteration.fold(r, function, tree.args[0])
    if any(keyword.arg is None for keyword in tree.keywords):
        raise UnsupportedError("** in a call is not compiled")
    helper = helpers.helper_of(r, callee)
    # A helper may change a list that it is given, and a list may keep one.
    keeps = helper is not None or getattr(function, "__name__", "") == "append"
    trees = [*tree.args, *(keyword.value for keyword in tree.keywords)]
    steps = [lambda tree=each: _argument(r, tree, keeps) for each in trees]
    values = r.in_order([*([lambda: owner] if owner else []), *steps])  # type: ignore[list-item]
    count = len(values) - len(tree.keywords)
    keywords = {str(k.arg): v for k, v in zip(tree.keywords, values[count:], strict=True)}
    starred = [False] * bool(owner) + [isinstance(each, ast.Starred) for each in tree.args]
    args = [
        each
        for value, spread in zip(values, starred, strict=False)
        for each in (items(r.let(value)) if spread else [value])
    ]
    if helper is not None:
        return helpers.call(r, tree, helper, args, keywords)
    if owner is not None:
        return _method(r, function, args, keywords)
    return call_function(r, function, ast.unparse(tree.func), args, keywords)


def _argument(r: Reader, tree: Any, keeps: bool) -> Node:
    if not isinstance(tree, ast.Starred):
        return r.expression(tree) if keeps else r.literal(tree)
    if not isinstance((value := r.expression(tree.value)).kind, Tuple):
        raise UnsupportedError("* in a call is compiled for tuples only")
    return value


def _callee(r: Reader, tree: Any) -> tuple[Node, Node | None]:
    """The function, and for a method the value that it is called on."""
    if not isinstance(tree, ast.Attribute):
        return r.expression(tree), None
    owner = r.expression(tree.value)
    kind = owner.kind
    is_module = isinstance(kind, Opaque) and kind.cls is types.ModuleType
    if isinstance(kind, Static) or is_module:
        return r.expression(tree), None
    if isinstance(kind, Opaque) and kind.source and not is_library(kind.cls):
        return _own_method(r, owner, tree.attr)
    cls = np.ndarray if owner.is_array else np.generic if type(kind) is Scalar else None
    method = getattr(cls or getattr(kind, "cls", None), tree.attr, None)
    if method is None:
        raise UnsupportedError(f".{tree.attr}() is not compiled")
    return const(method), owner


def _own_method(r: Reader, owner: Node, name: str) -> tuple[Node, Node | None]:
    """A method of one of the user's classes, or a function that an object holds."""
    source = owner.kind.source
    if type(inspect.getattr_static(source.value, name, None)) is not types.FunctionType:
        raise UnsupportedError(f".{name}() is not compiled")
    found = r.inputs.attribute(source, name)
    node = r.inputs.node(found)
    if type(found.value) is not types.MethodType:
        return node, None
    return r.inputs.node(r.inputs.attribute(found, "__func__")), owner


def _try(r: Reader, compiled: Any, args: list[Node], keywords: Keywords) -> Node | None:
    try:
        inspect.signature(compiled).bind(r, *args, **keywords)
    except TypeError:
        return None
    mark, variables = len(r.block), dict(r.variables)
    try:
        return compiled(r, *args, **keywords)  # type: ignore[no-any-return]
    except UnsupportedError:
        if compiled in python_calls.FUNCTIONS.values():
            raise
        del r.block[mark:]
        r.variables = variables
        return None


def _method(r: Reader, method: Any, args: list[Node], keywords: Keywords) -> Node:
    owner, name = args[0], getattr(method, "__name__", "")
    if owner.is_array:
        compiled = numpy_calls.METHODS.get(name)
        if compiled and (made := _try(r, compiled, args, keywords)):
            return made
        if name == "sort" and owner.op == "var":
            indexing.store(r, owner, callouts.call(r, np.sort, "np.sort", args, keywords))
            return const(None)
    if isinstance(owner.kind, Container) or getattr(owner.kind, "cls", None) is list:
        if not keywords:
            module = tables if tables.is_table(owner) else containers
            return module.method(r, name, owner, args[1:])
    elif randomness.is_random(method, owner):
        return randomness.draw(r, method, args, keywords)
    elif (owner.is_array and name in _ARRAY_METHODS) or (
        getattr(owner.kind, "traits", None) and name in callouts.SPARSE_METHODS
    ):
        method = method if owner.is_array else runtime.method(name)
        return callouts.call(r, method, f".{name}", args, keywords)
    raise UnsupportedError(f".{name}() is not compiled")


def call_function(
    r: Reader, function: Any, label: str, args: list[Node], keywords: Keywords
) -> Node:
    compiled = _COMPILED.get(function) if isinstance(function, Hashable) else None
    if isinstance(function, np.ufunc) and function is not np.matmul and callouts.is_pure(function):
        compiled = _ufunc(function)
    elif isinstance(getattr(function, "__self__", None), np.ufunc):
        compiled = _ufunc_method(function.__self__.__name__, function.__name__)
    if compiled and (made := _try(r, compiled, args, keywords)):
        return made
    if randomness.is_random(function, None):
        return randomness.draw(r, function, args, keywords)
    if function is None or not callouts.is_pure(function):
        raise UnsupportedError(f"{label}() is not compiled")
    return callouts.call(r, function, label, args, keywords)


def _ufunc(function: np.ufunc) -> Callable[..., Node]:
    def compiled(r: Reader, *args: Node, out: Node | None = None) -> Node:
        if out is None and len(args) == function.nin + 1:
            args, out = args[:-1], args[-1]
        if len(args) != function.nin or function.nout > 1:
            raise UnsupportedError("the number of arguments is not the usual one")
        if function.__name__ == "expit":
            decay = elementwise.apply("exp", elementwise.apply("negative", _floats(args[0])))
            result = elementwise.operate(
                "divide", const(1), elementwise.operate("add", const(1), decay)
            )
        else:
            result = elementwise.apply(function.__name__, *args)
        if out is None:
            return result
        if not (out.is_array and np.can_cast(result.kind.dtype, out.kind.dtype, "same_kind")):
            raise UnsupportedError("the result cannot be cast to out=")
        out = r.let(out)
        indexing.store(r, out, result)
        return out

    return compiled


def _floats(value: Node) -> Node:
    if elementwise.promoted(value).kind != "f":
        raise UnsupportedError("it is compiled for floats")
    return value


def _ufunc_method(name: str, method: str) -> Callable[..., Node] | None:
    def at(r: Reader, a: Node, index: Node, b: Node) -> Node:
        if not a.is_array or elementwise.promoted(a, b) != a.kind.dtype:
            raise UnsupportedError(f"np.{name}.at is compiled within one dtype")
        spread = isinstance(index.kind, Tuple) and not index.kind.listed
        target = indexing.subscript(r, a, items(r.let(index)) if spread else [index])
        if target.op != "gather":
            raise UnsupportedError(f"np.{name}.at is compiled for index arrays")
        elementwise.apply(name, a, a)
        indexing.store(r, target, b, name)
        return const(None)

    if method == "at" and name in ("add", "subtract", "multiply", "maximum", "minimum"):
        return at
    return (lambda r, a, b: numpy_calls.outer(name, r, a, b)) if method == "outer" else None
