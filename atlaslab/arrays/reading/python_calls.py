"""Python's own functions that are compiled: builtins and those of math and heapq."""

import functools
import heapq
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from atlaslab.arrays.kinds import (
    BOOL,
    COMPLEX,
    DTYPES,
    FLOAT,
    INT,
    Container,
    Opaque,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    join,
    storage,
)
from atlaslab.arrays.nodes import Call, Loop, Node, const
from atlaslab.arrays.reading import callouts, containers, indexing
from atlaslab.arrays.reading.elementwise import apply, as_python, cast, operate
from atlaslab.arrays.reading.reader import Reader, items, or_none, tuple_of


def length(r: Reader, value: Node) -> Node:
    match value.kind:
        case Tuple():
            return const(len(value.kind.items))
        case Container():
            return containers.length(value)
        case Opaque() if value.kind.cls is list:
            return callouts.effect(r, len, "len", [value], INT)
    if not value.is_array:
        raise UnsupportedError("len() is compiled for arrays, tuples and lists")
    return indexing.dim(value, 0)


def truth(r: Reader, value: Node) -> Node:
    if value.op == "present":
        absent = Node("absent", BOOL, value.args)
        return either(r, absent, lambda: const(False), lambda: as_python(value, bool))
    if isinstance(value.kind, Static):
        return const(bool(value.kind.value))
    if isinstance(value.kind, Container | Tuple):
        return operate("greater", length(r, value), const(0))
    if isinstance(value.kind, Scalar) and value.kind.dtype == bool and not value.kind.mixed:
        return value
    return as_python(value, bool)


def either(r: Reader, test: Node, first: Callable[[], Node], second: Callable[[], Node]) -> Node:
    """`first() if test else second()`"""
    if test.op == "const":
        return first() if test.data else second()
    name = r.new_name()
    r.branch(test, lambda: r.assign(name, first()), lambda: r.assign(name, second()))
    blocks = r.block[-1].blocks
    if all([each.op for each in block] == ["assign"] for block in blocks):
        sides = [block[0].args[0] for block in blocks]
        kind = join(sides[0].kind, sides[1].kind)
        if type(kind) is Scalar and all(storage(side.kind) == storage(kind) for side in sides):
            r.block.pop()
            del r.variables[name]
            return Node("choose", replace(kind, value=None), (test, *sides))
    return r.variable(name)


def as_bool(test: Node) -> Node:
    """A test's value as Python's bool, so that it joins with others."""
    return const(bool(test.data)) if test.op == "const" else Node("convert", BOOL, (test,))


def extreme(name: str, r: Reader, *values: Node) -> Node:
    """max and min keep the first of equals, and never see a later NaN."""
    if len(values) == 1 and isinstance(values[0].kind, Tuple):
        values = tuple(items(r.let(values[0])))
    if len(values) < 2 or not all(isinstance(value.kind, Scalar) for value in values):
        raise UnsupportedError("max() and min() are compiled for several numbers")

    def better(best: Node, other: Node) -> Node:
        best, other = r.let(best), r.let(other)
        return either(r, operate(name, other, best), lambda: other, lambda: best)

    return functools.reduce(better, values)


def of_math(name: str, r: Reader, *args: Node) -> Node:
    args = tuple(as_python(arg, float) for arg in args)
    if len(args) != (2 if name in ("arctan2", "hypot", "power", "copysign") else 1):
        raise UnsupportedError("the number of arguments is not the usual one")
    kind = BOOL if name.startswith("is") else FLOAT
    return Node("map", kind, args, Loop(name, (FLOAT.dtype,) * len(args), python=True))


def whole(name: str, r: Reader, value: Node) -> Node:
    """math.floor, math.ceil, math.trunc and round"""
    if isinstance(value.kind, Scalar) and value.kind.dtype.kind == "f":
        return as_python(apply(name, value), int)
    return as_python(value, int)


def make_complex(r: Reader, real: Node, imag: Node) -> Node:
    parts = (as_python(real, float), as_python(imag, float))
    return Node("map", COMPLEX, parts, Loop("complex", (FLOAT.dtype,) * 2))


def divide_with_rest(r: Reader, first: Node, second: Node) -> Node:
    first, second = r.let(first), r.let(second)
    return tuple_of(operate(name, first, second) for name in ("floor_divide", "remainder"))


def numpy_scalar(dtype: np.dtype, r: Reader, value: Node) -> Node:
    made = cast(value, dtype)
    return made.but(data=made.data._replace(python=not value.is_array and value.kind.weak))


def show(r: Reader, *args: Node, **keywords: Node) -> Node:
    if any(isinstance(arg.kind, Opaque) and arg.kind.cls is not str for arg in args):
        raise UnsupportedError("printing an object runs its own code")
    given = [or_none(each) for each in (*args, *keywords.values())]
    callouts.check_boxes(r, given, kept=False)
    call = Call("print", tuple(keywords), effect=True)
    return r.let(Node("call", Static(None), (const(print), *given), call))


_SAME_NAME = """sqrt exp log log2 log10 log1p expm1 sin cos tan sinh cosh tanh erf erfc hypot fabs
    copysign isnan isinf isfinite radians degrees""".split()  # noqa: SIM905
_MATH = {name: name for name in _SAME_NAME} | {"pow": "power"}
_MATH |= {name: f"arc{name[1:]}" for name in ("asin", "acos", "atan", "atan2")}
_HEAP = ("heappush", "heappop", "heapify", "heappushpop", "heapreplace")


def _heap(name: str, r: Reader, heap: Node, *args: Node) -> Node:
    return containers.method(r, name, heap, args)


FUNCTIONS: dict[Any, Callable[..., Node]] = {
    len: length,
    abs: lambda r, value: operate("absolute", value),
    pow: lambda r, base, exp: operate("power", base, exp),
    max: partial(extreme, "greater"),
    min: partial(extreme, "less"),
    int: lambda r, value: as_python(value, int),
    float: lambda r, value: _float(value),
    bool: lambda r, value: as_bool(truth(r, value)),
    complex: make_complex,
    divmod: divide_with_rest,
    round: partial(whole, "rint"),
    print: show,
    **{getattr(math, name): partial(whole, name) for name in ("floor", "ceil", "trunc")},
    **{getattr(math, name): partial(of_math, ours) for name, ours in _MATH.items()},
    **{getattr(heapq, name): partial(_heap, name) for name in _HEAP},
    **{dtype.type: partial(numpy_scalar, dtype) for dtype in DTYPES},
}


def _float(value: Node) -> Node:
    if isinstance(value.kind, Static) and value.kind.value in ("inf", "-inf", "nan"):
        return const(float(value.kind.value))
    return as_python(value, float)
