"""A run of Python statements, read for the values that it starts with."""

import ast
import types
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from atlaslab.arrays.flow import Live
from atlaslab.arrays.inputs import Input, Inputs
from atlaslab.arrays.kinds import Static, UnsupportedError
from atlaslab.arrays.nodes import BREAK, CONTINUE, DONE, Node, Statement, const, statements
from atlaslab.arrays.reading import callouts, expressions
from atlaslab.arrays.reading import statements as python
from atlaslab.arrays.reading.findings import Findings, RetryError, SignatureError
from atlaslab.arrays.reading.reader import Frame, Reader, or_none
from atlaslab.arrays.runtime import Place, Unbound
from atlaslab.arrays.source import Source

_MOST_READINGS = 100


@dataclass(frozen=True)
class Excerpt:
    """Statements of a function, with the variables that go in and those that come out."""

    function: types.FunctionType
    source: Source
    body: Sequence[ast.stmt]
    ins: tuple[str, ...]
    outs: tuple[str, ...]
    live: Live
    names: frozenset[str]


@dataclass(frozen=True)
class Program:
    body: list[Statement]
    inputs: list[Input]
    places: list[Place]


def read_program(excerpt: Excerpt, values: Sequence[Any], general: bool = False) -> Program:
    """Raises UnsupportedError, with the statement and expression at fault."""
    found = Findings(Inputs(general))
    for _ in range(_MOST_READINGS):
        try:
            return _read(excerpt, values, found)
        except SignatureError:
            continue
        except RetryError:
            found.signatures.clear()  # They tell what lists held.
        except RecursionError:
            break
    raise UnsupportedError("the code is too intricate to compile")


def _read(excerpt: Excerpt, values: Sequence[Any], found: Findings) -> Program:
    inputs = found.inputs
    function = inputs.get("function", None, None, "", excerpt.function)
    r = Reader(Frame(excerpt.source, function, {n: n for n in excerpt.names}), found)
    r.expression, r.read = partial(expressions.expression, r), partial(python.read, r)
    r.bind, r.leave = partial(python.bind, r), partial(_leave, r, excerpt)
    r.locate(excerpt.body[0])
    for position, (name, value) in enumerate(zip(excerpt.ins, values, strict=True)):
        node = inputs.node(inputs.get("argument", None, position, name, value))
        if node.kind != Static(Unbound):
            r.assign(name, node)
            r.block[-1].receives = True
    r.read(list(excerpt.body))
    if r.reached:
        r.leave(DONE, None)
    body = [*r.routines.values(), *r.block]
    for statement in statements(body):
        if statement.op == "stuck":
            raise statement.name
    return Program(body, inputs.all, list(r.places))


def _leave(r: Reader, excerpt: Excerpt, code: int, result: Node | None) -> None:
    if result is None:
        live = excerpt.live
        needed = {DONE: live.after, BREAK: live.broken, CONTINUE: live.continued}[code]
        values = [
            r.variable(name) if name in needed and name in r.variables else const(Unbound)
            for name in excerpt.outs
        ]
    else:
        values = [result]
    values = [or_none(value) for value in values]
    sites = [kind.site for kind in callouts.containers_in(values)]
    callouts.check_boxes(r, values, kept=len(set(sites)) < len(sites))
    r.emit("exit", *values, name=code)
    r.reached = False
