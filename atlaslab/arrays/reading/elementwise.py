"""Operations on elements, typed by NumPy's own rules of promotion."""

import ast
import contextlib
import functools
import itertools
import operator
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from atlaslab.arrays.kinds import (
    BOOL,
    CLASSES,
    FLOAT,
    INTP,
    PYTHON_CLASSES,
    Array,
    Kind,
    Scalar,
    UnsupportedError,
    fits,
    fresh,
    is_number,
    is_numeric,
    scalar,
)
from atlaslab.arrays.native import vector_math
from atlaslab.arrays.nodes import Loop, Node, const

OPERATORS: dict[Any, tuple[str, Any, str]] = {
    ast.Add: ("+", operator.add, "add"),
    ast.Sub: ("-", operator.sub, "subtract"),
    ast.Mult: ("*", operator.mul, "multiply"),
    ast.Div: ("/", operator.truediv, "divide"),
    ast.FloorDiv: ("//", operator.floordiv, "floor_divide"),
    ast.Mod: ("%", operator.mod, "remainder"),
    ast.Pow: ("**", operator.pow, "power"),
    ast.LShift: ("<<", operator.lshift, "left_shift"),
    ast.RShift: (">>", operator.rshift, "right_shift"),
    ast.BitAnd: ("&", operator.and_, "bitwise_and"),
    ast.BitOr: ("|", operator.or_, "bitwise_or"),
    ast.BitXor: ("^", operator.xor, "bitwise_xor"),
    ast.Lt: ("<", operator.lt, "less"),
    ast.LtE: ("<=", operator.le, "less_equal"),
    ast.Gt: (">", operator.gt, "greater"),
    ast.GtE: (">=", operator.ge, "greater_equal"),
    ast.Eq: ("==", operator.eq, "equal"),
    ast.NotEq: ("!=", operator.ne, "not_equal"),
    ast.USub: ("-", operator.neg, "negative"),
    ast.UAdd: ("+", operator.pos, "positive"),
    ast.Invert: ("~", operator.invert, "invert"),
}
_PYTHON = {name: function for _, function, name in OPERATORS.values()} | {"absolute": abs}
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_FOR_COMPLEX = {"add", "subtract", "multiply", "divide", "negative", "positive", "absolute"}
_FOR_COMPLEX |= {"equal", "not_equal", "conjugate", "square", "exp"}
_INLINE = {*_PYTHON, "maximum", "minimum", "fmax", "fmin", "sqrt", "square", "fabs", "sign"}
_INLINE |= {"floor", "ceil", "trunc", "rint", "isnan", "isinf", "isfinite", "copysign", "signbit"}
_INLINE |= {"logical_and", "logical_or", "logical_xor", "logical_not", "conjugate"}
_INLINE |= {"deg2rad", "rad2deg", "radians", "degrees"}


def operate(name: str, *args: Node) -> Node:
    """What Python's operator for the ufunc `name` gives."""
    if all(arg.op == "const" for arg in args) and name not in ("power", "left_shift"):
        with contextlib.suppress(ArithmeticError, TypeError), warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            with contextlib.suppress(RuntimeWarning):
                if is_number(value := _PYTHON[name](*(arg.kind.value for arg in args))):
                    return const(value)
    return apply(name, *args, operator=True)


def apply(name: str, *args: Node, operator: bool = False) -> Node:
    """The ufunc `name`. An operator on Python's own numbers keeps Python's meaning."""
    _need_numbers(args)
    choices = list(itertools.product(*(_variants(arg.kind) for arg in args)))
    loops = [_resolve(name, choice, args, operator) for choice in choices]
    tags: tuple[tuple[tuple[int, ...], int], ...]
    if any(arg.is_array for arg in args):
        if len({loop[1] for loop in loops}) > 1:
            raise UnsupportedError("an array's dtype depends on the path taken")
        dtypes, result = max(loops, key=lambda loop: loop[0][0].itemsize)
        kind, tags = array_result(result.dtype, args), ()
    else:
        dtypes = tuple(map(_widest, zip(*(loop[0] for loop in loops), strict=True)))
        tags = tuple((choice, loop[1].tags[0]) for choice, loop in zip(choices, loops, strict=True))
        dtype = _widest([loop[1].dtype for loop in loops])
        kind = Scalar(dtype, tuple(sorted({tag for _, tag in tags})))
        if len({loop[1].dtype.kind in "fc" for loop in loops}) > 1 and name == "power":
            raise UnsupportedError("a power's type depends on the path taken")
    python = operator and any(max(choice) < PYTHON_CLASSES for choice in choices)
    exponent = args[-1].kind.value if args[-1].op == "const" else None
    if name == "power" and dtypes[0].kind == "c" and exponent == 2:
        return Node("map", kind, args[:1], Loop("square", dtypes[:1], python, _first_tags(tags)))
    _need_compiled(name, dtypes, args, exponent)
    return Node("map", kind, args, Loop(name, dtypes, python, tags))


def _first_tags(tags: Any) -> Any:
    return tuple((choice[:1], tag) for choice, tag in tags)


def _widest(dtypes: Sequence[np.dtype]) -> np.dtype:
    widest = functools.reduce(np.promote_types, dtypes)
    if widest.kind == "f" and all(dtype.kind != "f" for dtype in dtypes):
        raise UnsupportedError("a number is signed on one path and unsigned on another")
    return widest


def _need_numbers(args: Sequence[Node]) -> None:
    if not all(is_numeric(arg.kind) for arg in args):
        raise UnsupportedError("an operand is not a number or a NumPy array")


def _need_compiled(name: str, dtypes: Any, args: Sequence[Node], exponent: Any) -> None:
    dtype, on_arrays = dtypes[0], any(arg.is_array for arg in args)
    if dtype.kind == "c":
        compiled = name in _FOR_COMPLEX
    elif name == "power" and dtype.kind != "f":
        compiled = not on_arrays or (exponent is not None and exponent >= 0)
    elif name == "floor_divide" and dtype.kind != "f" and on_arrays and not args[1].is_array:
        # NumPy turns a division by one number into a product, as LLVM does only for a constant.
        compiled = exponent is not None or np.can_cast(dtype, np.int32)
    elif name in vector_math.FUNCTIONS:
        simple = name == "power" and vector_math.is_simple_power(exponent)
        compiled = not on_arrays or simple or vector_math.routine(name, dtype) is not None
    else:
        compiled = name in _INLINE
    # NumPy takes an array to the power 2 as its square, which has another dtype for booleans.
    if not compiled or len(set(dtypes)) > 1 or (name == "power" and args[0].kind.dtype == bool):
        raise UnsupportedError(f"np.{name} is not compiled for {dtype}")
    for arg in args:
        if arg.op == "const" and dtype.kind in "iu" and not _holds(dtype, arg.data):
            raise UnsupportedError(f"{arg.data} is out of bounds for {dtype}")


def _holds(dtype: np.dtype, value: Any) -> bool:
    return bool(np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max)


def _variants(kind: Kind) -> tuple[int, ...]:
    return scalar(kind.dtype).tags if isinstance(kind, Array) else kind.tags  # type: ignore[no-any-return]


def _resolve(
    name: str, tags: tuple[int, ...], args: Sequence[Node], operator: bool
) -> tuple[tuple[np.dtype, ...], Scalar]:
    """The dtypes in which the operation is done, and its result."""
    classes = [CLASSES[tag] for tag in tags]
    try:
        if operator and max(tags) < PYTHON_CLASSES:
            return _resolve_python(name, classes, args)
        given = [cls if cls in (int, float, complex) else np.dtype(cls) for cls in classes]
        if name in COMPARISONS and given == [int, int]:
            given = [INTP, INTP]
        *dtypes, result = ufunc(name).resolve_dtypes((*given, None))
    except TypeError as error:
        raise UnsupportedError(f"np.{name} does not take these types") from error
    if name in COMPARISONS and int in classes and dtypes[0].kind in "iu":
        # NumPy compares with any Python integer, even one that the dtype does not hold.
        python = args[classes.index(int)]
        if not (python.op == "const" and fits(python.data, dtypes[0])):
            dtypes = [_widest([INTP, dtypes[0]])] * 2
    return tuple(scalar(dtype).dtype for dtype in dtypes), scalar(result)


def _resolve_python(
    name: str, classes: list[Any], args: Sequence[Node]
) -> tuple[tuple[np.dtype, ...], Scalar]:
    classes = [int if cls is bool and name == "invert" else cls for cls in classes]
    result = scalar(type(_PYTHON[name](*(cls(1) for cls in classes))))
    if name == "power" and result.dtype == INTP and (args[1].kind.value or 0) < 0:
        result = FLOAT
    common = np.result_type(result.dtype, *classes)
    return (common,) * len(classes), result


def ufunc(name: str) -> Any:
    if hasattr(np, name):
        return getattr(np, name)
    import scipy.special

    return getattr(scipy.special, name)


def broadcast_dims(args: Sequence[Node]) -> tuple[int | None, ...]:
    dims = []
    for lengths in itertools.zip_longest(*(arg.kind.dims[::-1] for arg in args), fillvalue=1):
        fixed = set(lengths) - {1, None}
        if len(fixed) > 1:
            raise UnsupportedError("the shapes do not match")
        dims.append(fixed.pop() if fixed else None if None in lengths else 1)
    return tuple(dims[::-1])


def array_result(dtype: np.dtype, args: Sequence[Node]) -> Kind:
    """The result is laid out as its operands are, if they agree."""
    dims = broadcast_dims(args)
    shaped = [arg.kind for arg in args if sum(length != 1 for length in arg.kind.dims) > 1]
    fortran = bool(shaped) and all(kind.fortran and kind.ndim == len(dims) for kind in shaped)
    return fresh(dtype, dims, fortran)


def cast(value: Node, dtype: np.dtype) -> Node:
    """A new array, or a NumPy scalar, of `dtype`."""
    _need_numbers([value])
    dtype = scalar(dtype).dtype
    if value.kind.dtype.kind == "c" and dtype.kind not in "cb":
        raise UnsupportedError("a cast drops an imaginary part")
    return Node("map", array_result(dtype, [value]), (value,), Loop("cast", (dtype,)))


def element(value: Node, dtype: np.dtype) -> Node:
    """A number as it is put into an array, which refuses one that it cannot hold."""
    made = cast(value, dtype)
    return made.but(data=made.data._replace(python=value.kind.weak or dtype.kind == "i"))


def as_python(value: Node, cls: type) -> Node:
    """What int(), float(), bool() or complex() gives."""
    if not isinstance(value.kind, Scalar) or (value.kind.dtype == np.uint64 and cls is int):
        raise UnsupportedError(f"{cls.__name__}() is compiled for single numbers only")
    if value.kind.tags == scalar(cls).tags:
        return value
    if value.op == "const" and cls is bool:
        return const(bool(value.data))
    made = cast(value, np.dtype(cls))
    return made.but(kind=scalar(cls), data=made.data._replace(python=True))


def negation(test: Node) -> Node:
    return const(not test.data) if test.op == "const" else apply("logical_not", test).but(kind=BOOL)


def promoted(*args: Node) -> np.dtype:
    """The dtype that NumPy gives to a mixture of `args`."""
    _need_numbers(args)
    choices = itertools.product(*(_variants(arg.kind) for arg in args))
    found = {np.result_type(*(CLASSES[tag](1) for tag in choice)) for choice in choices}
    if len(found) > 1:
        raise UnsupportedError("an array's dtype depends on the path taken")
    return scalar(found.pop()).dtype


def where(test: Node, chosen: Node, other: Node) -> Node:
    args, dtype = (test, chosen, other), promoted(chosen, other)
    _need_numbers(args)
    wraps = any(
        min(_variants(arg.kind)) < PYTHON_CLASSES and not fits(arg.kind.value, dtype)
        for arg in args[1:]
    )
    if not any(arg.is_array for arg in args) or (wraps and dtype.kind in "iu" and dtype != INTP):
        raise UnsupportedError("np.where is compiled for arrays only")
    return Node("map", array_result(dtype, args), args, Loop("where", (BOOL.dtype, dtype, dtype)))


def part(value: Node, name: str) -> Node:
    """`.real` or `.imag`."""
    if name == "real" and value.is_array and value.kind.dtype.kind != "c":
        return value
    if value.kind.dtype.kind != "c" or getattr(value.kind, "mixed", False):
        raise UnsupportedError(f".{name} is compiled for complex numbers only")
    dtype = np.finfo(value.kind.dtype).dtype
    if value.is_array:
        kind = replace(value.kind, dtype=dtype, unit=None, packed=False)
        return Node("part", kind, (value,), name)
    kind = FLOAT if value.kind.weak else scalar(dtype)
    return Node("map", kind, (value,), Loop(name, (value.kind.dtype,)))
