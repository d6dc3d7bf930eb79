"""Sizes and bounds as users write them: "rows * cols", "start[rows]", "max(column) + 1".

They are parsed into terms, and never run as code.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.synth.operations import OPERATIONS
from atlaslab.synth.terms import ZERO, Term, apply, const, load, var

LONGEST = 200

_BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Mod: "rem"}
_BINARY |= {ast.Div: "quot", ast.FloorDiv: "quot", ast.LShift: "shl", ast.RShift: "shr"}


def parse_formula(given: object) -> Term:
    if isinstance(given, int | float | np.number) and abs(given) < 1e308:  # type: ignore[operator]
        return const(float(given))
    try:
        if not isinstance(given, str) or len(given) > LONGEST:
            raise ValueError
        # The prefix lets a parameter be called `in` or `lambda`.
        marked = re.sub(r"(?<![\w.])(?=[A-Za-z_])", "_", given.strip())
        return _term(ast.parse(marked, mode="eval").body)
    except (ValueError, SyntaxError, MemoryError, OverflowError):
        raise AtlasError(
            f"Cannot read the formula {given!r}. Use numbers, parameters, + - * / %, min, max and "
            'abs, as in "rows * cols", "start[rows]" or "max(column) + 1".'
        ) from None


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Constant(value=int() | float() as value) if abs(value) < np.inf:
            return const(value)
        case ast.Name(id=name):
            return var(name[1:])
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return ZERO - _term(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _BINARY:
            return apply(_BINARY[type(op)], _term(left), _term(right))
        case ast.Subscript(value=ast.Name(id=name), slice=index):
            return load(name[1:], _term(index))
        case ast.Call(func=ast.Name(id="_max"), args=[ast.Name(id=name)], keywords=[]):
            return Term("peak", name=name[1:])
        case ast.Call(func=ast.Name(id="_min" | "_max" as name), args=[a, b], keywords=[]):
            return apply(name[1:], _term(a), _term(b))
        case ast.Call(func=ast.Name(id="_abs"), args=[a], keywords=[]):
            return apply("abs", _term(a))
    raise ValueError


def value_of(formula: str | Term, arguments: Mapping[str, Any]) -> Any:
    """Its value for one call's arguments: an int if it is whole, and NaN if it is undefined."""
    with np.errstate(all="ignore"):
        value = _value(parse_formula(formula) if isinstance(formula, str) else formula, arguments)
    return int(value) if value.is_integer() else value


def _value(formula: Term, arguments: Mapping[str, Any]) -> float:
    if formula.op == "const":
        return float(formula.value)
    if formula.op == "var":
        return float(arguments[formula.name])
    if formula.op == "peak":
        return float(np.max(np.asarray(arguments[formula.name], float), initial=-1))
    values = [_value(arg, arguments) for arg in formula.args]
    if formula.op == "load":
        array = arguments[formula.name]
        return float(array[int(values[0])]) if 0 <= values[0] < len(array) else np.nan
    return float(OPERATIONS[formula.op](*values))
