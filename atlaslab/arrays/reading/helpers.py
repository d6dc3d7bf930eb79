"""Calls to the user's own functions. A helper is inlined, and one that recurses is a routine.

A routine has one signature, which covers all of its calls. Whenever a call or a `return` widens
that, reading starts again. Until a `return` has been read, a path ends at its first call.
"""

import ast
import contextlib
import inspect
import types
from collections.abc import Iterator
from typing import Any

from atlaslab.arrays import runtime
from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import Conflict, Opaque, Scalar, Static, UnsupportedError
from atlaslab.arrays.nodes import RETURN, Node, Statement
from atlaslab.arrays.reading.findings import SignatureError
from atlaslab.arrays.reading.reader import (
    Binding,
    Frame,
    NotYetError,
    Reader,
    converted,
    known,
    or_none,
    tuple_of,
)
from atlaslab.arrays.source import Source
from atlaslab.errors import AtlasError

_DEEPEST = 12
_RESULT = "its result"


def helper_of(r: Reader, callee: Node) -> Input | None:
    """The Python function behind `callee`, even if it is optimised itself."""
    found = callee.kind.source if isinstance(callee.kind, Opaque) else None
    if found is not None and type(found.value).__module__ == "atlaslab.arrays.optimized":
        found = r.inputs.attribute(found, "function")
        r.inputs.node(found)
    return found if found is not None and type(found.value) is types.FunctionType else None


def call(
    r: Reader, tree: ast.Call, helper: Input, args: list[Node], keywords: dict[str, Node]
) -> Node:
    code = helper.value.__code__
    if code not in r.recursive and any(frame.source.code is code for frame in r.frames):
        r.recursive.add(code)
        raise SignatureError
    if len(r.frames) > _DEEPEST:
        raise UnsupportedError(f"{code.co_name}() is too many calls deep")
    r.inputs.attribute(helper, "__code__").kind = Static(code)
    source, values = _bound(r, helper, args, keywords)
    frame = Frame(source, helper, {name: name for name in source.locals}, tree)
    return (_invoke if code in r.recursive else _inline)(r, frame, values)


def _bound(
    r: Reader, helper: Input, args: list[Node], keywords: dict[str, Node]
) -> tuple[Source, dict[str, Node]]:
    function = helper.value
    try:
        source = Source(function.__code__, function.__globals__)
        source.check_subset()
        given = inspect.signature(function, follow_wrapped=False).bind(*args, **keywords).arguments
    except (AtlasError, TypeError) as error:
        raise UnsupportedError(f"{function.__name__}() is not compiled") from error
    if source.tree.args.kwarg:
        raise UnsupportedError(f"{function.__name__}() takes **keywords")
    values = {}
    for name in source.parameters:
        value = given[name] if name in given else _default(r, helper, source, name)
        values[name] = tuple_of(value) if isinstance(value, tuple) else value
    return source, values


def _default(r: Reader, helper: Input, source: Source, parameter: str) -> Any:
    arguments = source.tree.args
    if arguments.vararg and arguments.vararg.arg == parameter:
        return ()
    positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    if parameter in positional:
        key: Any = positional.index(parameter) - len(positional)
        return r.inputs.node(r.inputs.item(r.inputs.attribute(helper, "__defaults__"), key))
    return r.inputs.node(r.inputs.item(r.inputs.attribute(helper, "__kwdefaults__"), parameter))


@contextlib.contextmanager
def _entered(r: Reader, frame: Frame, has_arrays: bool = False) -> Iterator[list[ast.stmt]]:
    place, tree = r.place, frame.source.tree
    r.frames.append(frame)
    try:
        yield [*tree.body, ast.copy_location(ast.Return(None), tree.body[-1])]
    except UnsupportedError as error:
        has_loops = any(isinstance(node, ast.For | ast.While) for node in ast.walk(tree))
        # Optimised by itself, a routine would add frames at every level of the recursion.
        error.in_helper, error.variable = (has_loops or has_arrays) and not frame.is_routine, None
        raise
    finally:
        r.frames.pop()
        r.place = place


def _inline(r: Reader, frame: Frame, values: dict[str, Node]) -> Node:
    frame.names = {local: r.new_name(local) for local in sorted(frame.names)}
    for name, value in values.items():
        r.assign(frame.names[name], value)
    frame.result = r.new_name("result")
    with _entered(r, frame, any(value.is_array for value in values.values())) as body:
        block = r.emit("block", name=frame.result, blocks=[[]])
        with r.into(block.blocks[0], r.variables):
            r.read(body)
        if not frame.returns:
            raise NotYetError(f"{frame.source.code.co_name}() never returns")
        r.meet(frame.returns)
        if len(frame.returns) == 1 and frame.returns[0].block is block.blocks[0]:
            r.block[-1:] = block.blocks[0][:-1]  # With one way out, it needs no block.
        return r.variable(frame.result)


def _invoke(r: Reader, frame: Frame, values: dict[str, Node]) -> Node:
    function = frame.function.value
    r.inputs.get("itself", frame.function, None, "", function).kind = Static(function)
    args = _passed(r, function, values)
    if function not in r.routines:
        _define(r, frame)
    if (result := r.signatures[function].get(_RESULT)) is None:
        raise NotYetError(f"{function.__name__}() never returns")
    made = Node("invoke", result.kind, tuple(args), r.routines[function].name)
    return known(r.assign(r.new_name(), made))


def _passed(r: Reader, function: Any, values: dict[str, Node]) -> list[Node]:
    """The values as the signature has them, if it covers them."""
    values = {
        name: or_none(value if isinstance(value.kind, Scalar) else r.let(value))
        for name, value in values.items()
    }
    old = r.signatures.get(function, {})
    wider = r.joined([old, old | {name: Binding(value.kind) for name, value in values.items()}])
    wider = {name: Binding(binding.kind) for name, binding in wider.items()}
    for name, binding in wider.items():
        if binding.kind == Conflict():
            raise UnsupportedError(
                f"{name} has different types in the calls of {function.__name__}()"
            )
    r.signatures[function] = wider
    if wider != old and function in r.routines:
        raise SignatureError
    return [converted(value, wider[name].kind) for name, value in values.items()]


def _define(r: Reader, frame: Frame) -> None:
    function, parameters = frame.function.value, frame.source.parameters
    is_deep = runtime.may_go_deep()
    r.inputs.get("call", r.frames[0].function, runtime.may_go_deep, "", is_deep).kind = Static(
        is_deep
    )
    variables = {name: r.signatures[function][name] for name in parameters}
    name = function.__code__.co_name.strip("<>")
    name += f"_{len(r.routines)}" * any(each.name == name for each in r.routines.values())
    args = tuple(Node("var", binding.kind, data=each) for each, binding in variables.items())
    routine = r.routines[function] = Statement("def", r.place, args, name, [[]])
    frame.is_routine, taken, r.taken = True, r.taken, set(frame.names)
    with _entered(r, frame) as body, r.into(routine.blocks[0], variables):
        r.read(body)
    r.taken = taken


def give(r: Reader, value: Node) -> None:
    """A routine's `return`."""
    r.emit("exit", *_passed(r, r.frame.function.value, {_RESULT: value}), name=RETURN)
    r.reached = False
