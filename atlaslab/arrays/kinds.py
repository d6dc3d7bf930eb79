"""What the optimiser knows of a value, and what it still knows where two paths meet."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()]  # noqa: SIM905
# A scalar's tag is the place of its class in this list.
CLASSES: list[Any] = [bool, int, float, complex, *(dtype.type for dtype in DTYPES)]
PYTHON_CLASSES = 4
# Python's integers are kept in 64 bits. Below this, counting cannot overflow them.
LARGEST_INT = 2**62


class UnsupportedError(Exception):
    """Compiled code cannot do this with NumPy's meaning, so Python will."""

    syntax: Any = None
    statement: Any = None
    in_helper = False  # It is about a helper that may be worth optimising by itself.
    variable: str | None = None  # One that holds unlike things on different paths.


@dataclass(frozen=True)
class Scalar:
    """A number kept as `dtype`. With several `tags`, its class depends on the path taken."""

    dtype: np.dtype
    tags: tuple[int, ...]
    value: Any = None

    @property
    def weak(self) -> bool:
        """Whether it is one of Python's numbers, which take on an array's dtype."""
        return max(self.tags) < PYTHON_CLASSES

    @property
    def mixed(self) -> bool:
        return len(self.tags) > 1

    @property
    def dims(self) -> tuple[int | None, ...]:
        return ()

    @property
    def ndim(self) -> int:
        return 0


@dataclass(frozen=True)
class Array:
    """`dims` has the lengths known now. Neighbours along axis `unit` are adjacent in memory."""

    dtype: np.dtype
    dims: tuple[int | None, ...]
    unit: int | None
    packed: bool = False
    readonly: bool = False

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def fortran(self) -> bool:
        return self.unit == 0 and any(length != 1 for length in self.dims[1:])

    @property
    def row_major(self) -> bool:
        return self.packed and not self.fortran


@dataclass(frozen=True)
class Tuple:
    items: tuple[Any, ...]
    listed: bool = False  # Written in square brackets, as an argument.
    named: Any = None  # Its class, if it is a named tuple.


@dataclass(frozen=True)
class Container:
    """A list, set or dict. `item` is None until one is added; a set's or dict's is a pair."""

    cls: type
    item: Any
    site: int


@dataclass(frozen=True, eq=False, repr=False)
class Static:
    """A value fixed at compile time, such as None, a string, a dtype or a module."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)

    def __repr__(self) -> str:
        return f"Static({type(self.value).__name__})"


@dataclass(frozen=True)
class Opaque:
    """A Python object that compiled code only hands on. Sparse matrices have `traits`."""

    cls: type = field(repr=False)
    traits: Any = None
    source: Any = field(default=None, repr=False)
    dtype: Any = None  # Of an np.matrix, which is what a sparse matrix sums to.


@dataclass(frozen=True)
class Optional:
    """A number or an array on some paths, and None on others."""

    kind: Any


@dataclass(frozen=True)
class Conflict:
    """A variable that holds unlike things on different paths."""


Kind = Any


def scalar(cls: Any) -> Scalar:
    """The kind of a Python number's class, or of a NumPy dtype."""
    if isinstance(cls, np.dtype):
        if cls not in DTYPES:
            raise UnsupportedError(f"the dtype {cls} is not compiled")
        index = DTYPES.index(cls)
        return Scalar(DTYPES[index], (PYTHON_CLASSES + index,))
    if issubclass(cls, np.generic):
        return scalar(np.dtype(cls))
    return Scalar(np.dtype(cls), (CLASSES.index(cls),))


BOOL, INT, FLOAT, COMPLEX = (scalar(cls) for cls in CLASSES[:PYTHON_CLASSES])
INTP = INT.dtype


def fresh(dtype: np.dtype, dims: tuple[int | None, ...], fortran: bool = False) -> Kind:
    """The kind of a new result: a NumPy scalar if it has no axes."""
    element = scalar(dtype)
    return Array(element.dtype, dims, 0 if fortran else last_axis(dims), True) if dims else element


def last_axis(dims: tuple[int | None, ...]) -> int:
    """The last axis that may be longer than 1."""
    return max((axis for axis, length in enumerate(dims) if length != 1), default=len(dims) - 1)


def is_number(value: object) -> bool:
    if type(value) is int:
        return abs(value) < LARGEST_INT
    return type(value) in CLASSES or type(value) in (np.longlong, np.ulonglong)


def is_array(value: Any) -> bool:
    if type(value) is not np.ndarray:
        return False
    return value.ndim > 0 and value.dtype in DTYPES and value.flags.aligned


def array_kind(value: np.ndarray, dims: tuple[int | None, ...]) -> Array:
    last, flags = value.ndim - 1, value.flags
    if flags.c_contiguous or flags.f_contiguous:
        unit: int | None = last_axis(dims) if flags.c_contiguous else 0
    else:
        unit = next((axis for axis in (last, 0) if value.strides[axis] == value.itemsize), None)
    packed = flags.c_contiguous or flags.f_contiguous
    return Array(scalar(value.dtype).dtype, dims, unit, packed, not flags.writeable)


def is_integer(kind: Kind) -> bool:
    """Whether it is a whole number on every path, and never a truth value."""
    return isinstance(kind, Scalar) and all(np.dtype(CLASSES[t]).kind in "iu" for t in kind.tags)


def is_numeric(kind: Kind) -> bool:
    return isinstance(kind, Scalar | Array)


def is_plain(kind: Kind) -> bool:
    """Whether a container may hold it: a real number, or a tuple of them."""
    parts = kind.items if isinstance(kind, Tuple) and not kind.listed else (kind,)
    return bool(parts) and all(type(part) is Scalar and part.dtype.kind != "c" for part in parts)


def storage(kind: Kind) -> Any:
    """Kinds with the same storage are kept in the same way."""
    match kind:
        case Scalar():
            return kind.dtype.str, kind.mixed
        case Array():
            return kind.dtype.str, "axes", kind.ndim
        case Tuple():
            return tuple(storage(item) for item in kind.items)
        case Optional():
            return "optional", storage(kind.kind)
        case Container():
            return kind.cls.__name__, storage(kind.item)
    return type(kind).__name__


def join(first: Kind, second: Kind) -> Kind:
    """A kind that covers both."""
    if first == second and repr(first) == repr(second):  # 0.0 equals -0.0.
        return first
    if any(isinstance(kind, Optional) or kind == Static(None) for kind in (first, second)):
        kinds = [getattr(kind, "kind", kind) for kind in (first, second) if kind != Static(None)]
        inner = join(kinds[0], kinds[-1])
        return Optional(inner) if is_numeric(inner) else Conflict()
    match first, second:
        case Scalar(), Scalar():
            return _join_scalars(first, second)
        case Array(), Array() if storage(first) == storage(second):
            dims = tuple(
                a if a == b else None for a, b in zip(first.dims, second.dims, strict=True)
            )
            unit = first.unit if first.unit == second.unit else None
            packed = first.packed and second.packed and unit is not None
            return Array(first.dtype, dims, unit, packed, first.readonly or second.readonly)
        case Tuple(), Tuple() if len(first.items) == len(second.items):
            items = tuple(map(join, first.items, second.items))
            alike = first.named is second.named and Conflict() not in items
            return replace(first, items=items) if alike else Conflict()
        case Opaque(), Opaque() if first.cls is second.cls and repr(first) == repr(second):
            return replace(first, source=None)
        case Container(), Container() if storage(first) == storage(second):
            return first if first.item == second.item else Conflict()
    return Conflict()


def _join_scalars(first: Scalar, second: Scalar) -> Kind:
    dtype = np.promote_types(first.dtype, second.dtype)
    for constant, other in ((first, second), (second, first)):
        if other.value is None and constant.weak and fits(constant.value, other.dtype):
            dtype = other.dtype
    if dtype.kind == "f" and {first.dtype.kind, second.dtype.kind} == {"i", "u"}:
        return Conflict()
    tags = tuple(sorted({*first.tags, *second.tags}))
    return Scalar(dtype, tags)


def fits(value: Any, dtype: np.dtype) -> bool:
    """Whether `dtype` holds a known number exactly."""
    if value is None or np.result_type(value, dtype) != dtype:
        return False
    with warnings.catch_warnings(action="ignore"):
        return bool(np.array(value).astype(dtype).item() == value or value != value)
