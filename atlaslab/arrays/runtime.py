"""What compiled code calls in Python, and the errors that it raises."""

import enum
import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from atlaslab.arrays.kinds import CLASSES
from atlaslab.errors import AtlasError

# Beyond this share of non-zeros, BLAS makes a whole product sooner than we pick elements of it.
CROWDED = 0.15
# So many compiled calls fit on the stack.
DEEP = 10_000
GLOBAL_RANDOM = np.random.rand.__self__  # type: ignore[attr-defined]


def pfor(*bounds: int) -> range:
    """Like `range`. In a function given to `optimize`, its loop runs on several threads."""
    return range(*bounds)


class Unbound:
    """The class itself stands for a variable that has no value."""


class Place(NamedTuple):
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    def says(self, message: str) -> str:
        return f"{self}: {message}\n    {self.text}"


class ArrayIndexError(AtlasError, IndexError):
    pass


class ArrayValueError(AtlasError, ValueError):
    pass


class ArrayZeroDivisionError(AtlasError, ZeroDivisionError):
    pass


class ArrayOverflowError(AtlasError, OverflowError):
    pass


class ArrayUnboundError(AtlasError, UnboundLocalError):
    pass


class ArrayMemoryError(AtlasError, MemoryError):
    pass


class ArrayRuntimeError(AtlasError, RuntimeError):
    pass


class ArrayRecursionError(AtlasError, RecursionError):
    pass


class BeyondError(AtlasError):
    """A value left what its compiled type holds. Python can still run the code."""


class Failure(enum.Enum):
    INDEX = ArrayIndexError, "index {0} is out of bounds for an axis of size {1}. Check the index."
    PICK = ArrayIndexError, "an index is out of bounds for an axis of size {0}. Check the array."
    MASK = ArrayIndexError, "a mask of length {0} does not match an axis of size {1}. Check both."
    INDICES = ArrayIndexError, "index arrays of lengths {0} and {1} do not broadcast. Check both."
    ITEM = ArrayIndexError, "a list of {1} items has no item {0}. Check its length first."
    BROADCAST = (
        ArrayValueError,
        "operands could not be broadcast together: an axis has length {0} in one and {1} in the "
        "other. Check their shapes.",
    )
    MISMATCH = ArrayValueError, "dimension mismatch: lengths {0} and {1} differ. Check the shapes."
    NEGATIVE = ArrayValueError, "negative dimensions are not allowed, and one is {0}. Check it."
    VAST = ArrayValueError, "the array is too big for any memory. Check its shape."
    EMPTY = ArrayValueError, "a zero-size array has no largest or smallest. Check its size first."
    DRAW = ArrayValueError, "there is no such range to draw from. Check its bounds or its scale."
    STEP = ArrayValueError, "a step cannot be zero. Give another."
    DOMAIN = ArrayValueError, "math domain error. Check the argument."
    NAN = ArrayValueError, "cannot convert float NaN to integer. Check the value first."
    NEGATIVE_POWER = ArrayValueError, "integers have no negative integer powers. Use floats."
    DIVISION = ArrayZeroDivisionError, "division by zero. Check the divisor."
    RANGE = ArrayOverflowError, "a number is out of bounds for its type. Use a wider one."
    UNBOUND = ArrayUnboundError, "a variable has no value on this path. Give it one beforehand."
    MEMORY = ArrayMemoryError, "unable to allocate an array of {0} bytes. Use a smaller one."
    TABLE = ArrayMemoryError, "there is no memory for a list, set or dict. Keep less in it."
    RESIZED = ArrayRuntimeError, "dictionary changed size during iteration. Loop over a list of it."
    RECURSION = ArrayRecursionError, "maximum recursion depth exceeded. Check the base case."
    STACK = BeyondError, "the recursion is too deep for compiled code. Write it as a loop."
    REORDERED = BeyondError, "a dict's keys changed during iteration. Loop over a list of them."
    NAN_KEY = BeyondError, "a key is NaN, which Python finds only by identity. Leave NaN out."
    BIG = BeyondError, "a Python integer outgrew 64 bits. Use np.int64 to wrap, or a float."
    NONE = BeyondError, "a variable is still None where a number or an array is needed. Set it."
    SURPRISE = (
        BeyondError,
        "a result's type depends on the values here, as that of (-1) ** 0.5 does. Convert the "
        "operands first, or move this out of the optimised function.",
    )


FAILURES = list(Failure)


def fail(places: list[Place], code: int, place: int, first: int, second: int) -> None:
    error, message = FAILURES[code].value
    raise error(places[place].says(message.format(first, second)))


def may_go_deep(_: object = None) -> bool:
    return sys.getrecursionlimit() > DEEP


def throw(error: Any) -> None:
    raise error


def tagged(tag: int, number: Any) -> Any:
    """`number` in the class that it has in Python."""
    cls = CLASSES[tag]
    return cls(number if np.dtype(cls).kind == "c" else number.real)


def stream(generator: Any) -> int:
    """The address of a generator's source of bits."""
    bits = getattr(generator, "bit_generator", None) or generator._bit_generator
    return int(bits.ctypes.bit_generator.value)


def is_sparse(value: object) -> bool:
    return type(value).__module__.startswith("scipy.sparse.") and hasattr(value, "nnz")


class Traits(NamedTuple):
    format: str
    dtype: np.dtype
    index_dtype: np.dtype
    thin: bool
    crowded: bool

    def __repr__(self) -> str:
        """Without what only decides speed, so that such matrices may share a variable."""
        return repr(self[:-1])


def traits(matrix: Any) -> Traits:
    """What code that is compiled for a sparse matrix relies on."""
    shape = matrix.shape
    indices = matrix.coords[0] if matrix.format == "coo" else getattr(matrix, "indices", None)
    index = np.dtype(np.int32) if indices is None else indices.dtype
    crowded = indices is not None and len(indices) > CROWDED * shape[0] * shape[-1]
    return Traits(matrix.format, matrix.dtype, index, 1 in shape, crowded)


@functools.cache
def method(name: str) -> Callable[..., Any]:
    """The format of a sparse result may depend on its shape, so its method is looked up late."""
    return lambda matrix, *args, **keywords: getattr(matrix, name)(*args, **keywords)


def parts(matrix: Any, layout: str, index: Any) -> tuple[Any, ...]:
    """The values, the two index arrays and the shape."""
    matrix = matrix if matrix.format == layout else matrix.asformat(layout)
    major, minor = matrix.coords if matrix.format == "coo" else (matrix.indptr, matrix.indices)
    rows, columns = matrix.shape
    if major.dtype != index or minor.dtype != index:
        index = index if max(rows, columns, len(minor)) < 2**31 else np.int64
        major, minor = major.astype(index), minor.astype(index)
    return matrix.data, major, minor, int(rows), int(columns)


def rebuilt(matrix: Any, layout: str, values: np.ndarray, flipped: bool, cls: Any) -> Any:
    """A `cls` with new values in the places of `matrix`."""
    matrix = matrix if matrix.format == layout else matrix.asformat(layout)
    if matrix.format == "coo":
        made = type(matrix)((values, matrix.coords), shape=matrix.shape, copy=True)
    else:
        structure = (values, matrix.indices.copy(), matrix.indptr.copy())
        made = type(matrix)(structure, shape=matrix.shape)
    made = made.T if flipped else made
    return made if type(made) is cls else cls(made)
