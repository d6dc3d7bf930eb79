"""Calls from compiled code back to NumPy and SciPy, for what they do best.

The result's kind comes from trying the call on small examples. So only functions are listed
whose result's type does not depend on the values, and that change nothing.
"""

import importlib
import operator
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from atlaslab.arrays import runtime
from atlaslab.arrays.kinds import (
    CLASSES,
    Array,
    Container,
    Kind,
    Opaque,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    array_kind,
    fresh,
    is_array,
    is_number,
    scalar,
)
from atlaslab.arrays.nodes import Call, Node, const, nodes
from atlaslab.arrays.reading.reader import Reader, or_none

_PURE = {
    "numpy": """all allclose amax amin angle any append arange argmax argmin argpartition argsort
        argwhere around array array_equal average bincount block clip column_stack concatenate
        convolve copy corrcoef correlate count_nonzero cov cross cumprod cumsum delete diag diff
        digitize dot einsum empty expand_dims eye flatnonzero flip fliplr flipud full geomspace
        gradient histogram hstack identity inner insert interp intersect1d isclose isin kron lexsort
        linspace logspace matmul max mean median meshgrid min moveaxis nan_to_num nanargmax
        nanargmin nanmax nanmean nanmedian nanmin nanstd nansum nanvar nonzero ones outer pad
        partition percentile polyfit polyval prod ptp quantile ravel repeat reshape roll rot90 round
        searchsorted select setdiff1d sinc sort stack std sum swapaxes take take_along_axis
        tensordot tile trace trapezoid tri tril tril_indices triu triu_indices union1d unique
        unravel_index vander var vdot vstack where zeros ascontiguousarray asarray atleast_2d""",
    "numpy.linalg": "cholesky det eigh eigvalsh inv matrix_power norm pinv qr slogdet solve svd",
    "numpy.fft": "fft ifft rfft irfft fft2 ifft2 rfft2 irfft2 fftn ifftn fftfreq rfftfreq fftshift",
    "scipy.special": "logsumexp softmax log_softmax",
    "scipy.linalg": "cholesky solve solve_triangular inv det norm expm",
    "scipy.spatial.distance": "cdist pdist",
    "scipy.sparse": "diags diags_array eye eye_array identity csr_array csr_matrix csc_array "
    "csc_matrix coo_array coo_matrix",
}
# Whether these return their argument's memory depends on its layout, or on other arguments.
_MAY_ALIAS = ("ravel", "reshape", "ascontiguousarray", "asarray", "diff", "matrix_power", "round")
SPARSE_METHODS = """multiply dot sum mean tocsr tocsc tocoo toarray transpose power sqrt astype
    diagonal maximum minimum log1p""".split()  # noqa: SIM905
_REFUSED_KEYWORDS = ("out", "copy", "subok", "overwrite_a", "overwrite_b", "overwrite_input")
_EXAMPLE_LENGTH = 5


def is_pure(function: Any) -> bool:
    name, module = getattr(function, "__name__", ""), getattr(function, "__module__", None) or ""
    if isinstance(function, np.ufunc):
        return getattr(np, name, None) is function or name in dir(_special())
    return any(
        module.startswith(home)
        and name in names.split()
        and getattr(importlib.import_module(home), name) is function
        for home, names in _PURE.items()
    )


def _special() -> Any:
    return importlib.import_module("scipy.special")


def call(
    r: Reader, function: Any, label: str, args: Sequence[Node], keywords: dict[str, Node]
) -> Node:
    """A call that changes nothing."""
    given, kind, shares = tried(r, function, label, args, keywords)
    aliases = shares or label.rpartition(".")[2] in _MAY_ALIAS
    if aliases and isinstance(kind, Array):
        readonly = kind.readonly or any(getattr(arg.kind, "readonly", False) for arg in given)
        kind = replace(kind, readonly=readonly)
        if not label.endswith(("ravel", "ascontiguousarray", "A1")):
            kind = replace(kind, unit=None, packed=False)
    return Node("call", kind, (const(function), *given), Call(label, tuple(keywords), aliases))


def effect(
    r: Reader,
    function: Any,
    label: str,
    args: Sequence[Node],
    kind: Kind = Static(None),  # noqa: B008
    keywords: tuple[str, ...] = (),
) -> Node:
    """A call that must happen here and now, though it changes no array."""
    check_boxes(r, args, kept=True)
    made = Node(
        "call", kind, (const(function), *map(or_none, args)), Call(label, keywords, effect=True)
    )
    return r.let(made)


def throw(r: Reader, cls: type, details: Sequence[Node]) -> None:
    effect(r, runtime.throw, "raise", [effect(r, cls, cls.__name__, details, Opaque(cls))])
    r.emit("exit", name=None)
    r.reached = False


def check_boxes(r: Reader, values: Sequence[Node], kept: bool) -> None:
    """Python gets copies of compiled lists, so one that Python keeps must be Python's."""
    for kind in containers_in(values):
        if kept or kind.cls is set:
            r.lists.widen(kind.site, r.lists.PYTHON)


def containers_in(values: Sequence[Node]) -> list[Container]:
    found, pending = [], [value.kind for value in values]
    while pending:
        kind = pending.pop()
        found += [kind] * isinstance(kind, Container)
        pending += getattr(kind, "items", ())
    return found


def tried(
    r: Reader, function: Any, label: str, args: Sequence[Node], keywords: dict[str, Node]
) -> tuple[list[Node], Kind, bool]:
    if any(name in _REFUSED_KEYWORDS for name in keywords):
        raise UnsupportedError(f"{label} is not compiled with out= or copy=")
    given = [
        const(r.constant(arg)) if isinstance(arg.kind, Scalar) and arg.kind.dtype == bool else arg
        for arg in (*args, *keywords.values())
    ]
    check_boxes(r, given, kept=False)
    seen = {length for node in nodes(given) for length in getattr(node.kind, "dims", ())}
    seen |= {node.data for node in nodes(given) if node.op == "const" and type(node.data) is int}
    lengths = [_EXAMPLE_LENGTH, *sorted(each for each in seen if each and 1 < each <= 512)]
    for length, whole in [(each, number) for each in lengths for number in (each, 1, 0)]:
        outcomes = []
        for variant in (min, max):
            values = [_example(arg.kind, length, whole, variant) for arg in given]
            named = dict(zip(keywords, values[len(args) :], strict=True))
            try:
                with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                    result = function(*values[: len(args)], **named)
            except Exception:
                break
            outcomes.append((_kind_of(result), _shares(result, values)))
        else:
            if outcomes[0] == outcomes[1]:
                return given, *outcomes[0]
    raise UnsupportedError(f"the type of what {label} returns is not known")


def _example(kind: Kind, length: int, whole: int, variant: Any) -> Any:
    match kind:
        case Static() | Scalar() if kind.value is not None or isinstance(kind, Static):
            return kind.value
        case Scalar():
            return CLASSES[variant(kind.tags)](whole if kind.dtype.kind in "iu" else 0.5)
        case Array():
            shape = [each or length for each in kind.dims]
            made = np.ones(shape, kind.dtype, order="F" if kind.fortran else "C")
            if kind.dtype.kind in "fc":  # So that it has an inverse, or sums to 1.
                made += np.eye(shape[-2], shape[-1]) if kind.ndim > 1 else 1 / shape[0] - 1
            made.flags.writeable = False  # So that a call which writes to it fails.
            return made
        case Tuple():
            made_items = [_example(item, length, whole, variant) for item in kind.items]
            return made_items if kind.listed else tuple(made_items)
        case Container() if isinstance(kind.item, Scalar) and kind.item.dtype == np.float64:
            return [_example(kind.item, length, whole, variant)] * length
        case Opaque() if kind.traits:
            if kind.traits.thin:
                raise UnsupportedError("SciPy has rules of its own for a single row or column")
            return kind.cls(np.ones((length, length), kind.traits.dtype))
        case Opaque() if kind.dtype is not None:
            return _example(fresh(kind.dtype, (None, None)), length, whole, variant).view(np.matrix)
        case Opaque() if kind.cls is np.random.Generator:
            return np.random.default_rng(0)
        case Opaque() if kind.cls is np.random.RandomState:
            return np.random.RandomState(0)
    raise UnsupportedError("an argument is a Python object")


def _kind_of(result: Any) -> Kind:
    if result is None:
        return Static(None)
    if is_number(result):
        return scalar(type(result))
    if is_array(result):
        kind = replace(array_kind(result, (None,) * result.ndim), readonly=False)
        return kind if kind.packed else replace(kind, unit=None)
    if isinstance(result, tuple) and not any(isinstance(item, tuple) for item in result):
        named = None if type(result) is tuple else type(result)
        return Tuple(tuple(_kind_of(item) for item in result), named=named)
    if type(result) is np.matrix:
        return Opaque(np.matrix, dtype=result.dtype)
    if runtime.is_sparse(result) and result.ndim == 2:
        return Opaque(type(result), runtime.traits(result)._replace(crowded=False))
    raise UnsupportedError(f"a {type(result).__name__} is not compiled")


def _shares(result: Any, values: list[Any]) -> bool:
    results = result if isinstance(result, tuple) else [result]
    if any(runtime.is_sparse(each) for each in results):
        return True
    views = [each for each in results if isinstance(each, np.ndarray) and not each.flags.writeable]
    if views and (len(results) > 1 or 0 in views[0].strides or _stays_readonly(views[0], values)):
        raise UnsupportedError("the result is a view that may be read-only")
    return bool(views)


def _stays_readonly(result: np.ndarray, values: list[Any]) -> bool:
    """A diagonal is the one kind of view that NumPy may make read-only."""
    return any(isinstance(each, np.ndarray) and each.size > result.size for each in values)


TRANSPOSE = operator.attrgetter("T")
FLAT = operator.attrgetter("A1")
SHAPE = operator.attrgetter("shape")
