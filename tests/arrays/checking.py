"""Comparing an optimised function with the plain one, which is the reference."""

import copy
import hashlib
import itertools
import linecache
import textwrap
import warnings

import numpy as np
import scipy.sparse as sp

import atlaslab as al
from atlaslab.arrays.region import FAULT

PREAMBLE = (
    "import heapq, math\nimport numpy as np\nimport scipy.sparse as sp\nimport atlaslab as al\n"
)


def define(text):
    """The names that `text` defines, with its source kept as a notebook keeps a cell's."""
    text = PREAMBLE + textwrap.dedent(text)
    file = f"<cell {hashlib.sha256(text.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    scope = {"__name__": "cell"}
    exec(compile(text, file, "exec"), scope)
    return scope


def outcome(function, args):
    with warnings.catch_warnings(action="ignore"):
        try:
            return function(*args), None
        except Exception as error:
            return None, error


def check(function, *args, make=None, fast=None, **options):
    """Results, errors, changes to the arguments and shared memory must all be alike.

    `make` gives the arguments afresh, where copying would part those that overlap.
    """
    make = make or (lambda: copy.deepcopy(args))
    fast = fast or al.optimize(function, **options)
    theirs, ours = make(), make()
    (expected, expected_error), (got, error) = outcome(function, theirs), outcome(fast, ours)
    if expected_error is None and error is not None:
        raise error
    if expected_error is not None:
        builtin = next(cls for cls in type(expected_error).__mro__ if cls.__module__ == "builtins")
        assert isinstance(error, builtin), f"expected {expected_error!r}, got {error!r}"
    assert not [reason for reason in fast.latest.left.values() if FAULT in reason]
    same(got, expected)
    same(list(ours), list(theirs))
    assert sharing([got, *ours]) == sharing([expected, *theirs])
    return fast


def compiled(text, *args, **options):
    fast = check(define(text)["f"], *args, **options)
    assert left_to_python(fast) == []
    return fast


def same(got, expected):
    assert type(got) is type(expected), f"{got!r} is not of the class of {expected!r}"
    if isinstance(expected, list | tuple):
        assert len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            same(*pair)
    elif isinstance(expected, dict):
        same(list(got.items()), list(expected.items()))
    elif sp.issparse(expected):
        same(got.toarray(), expected.toarray())
    elif not isinstance(expected, np.ndarray | np.generic | float | complex):
        assert got == expected or isinstance(expected, np.random.Generator) or callable(expected)
    elif np.asarray(expected).dtype.kind in "fc":
        tolerance = 2000 * np.finfo(np.asarray(expected).dtype).eps
        scale = np.abs(np.asarray(expected)[np.isfinite(expected)]).max(initial=1e-3)
        np.testing.assert_allclose(got, expected, tolerance, tolerance * scale, strict=True)
    else:
        np.testing.assert_array_equal(got, expected, strict=True)


def sharing(values):
    arrays, pending = [], list(values)
    while pending:
        value = pending.pop()
        pending += value if isinstance(value, list | tuple) else ()
        arrays += [value] if isinstance(value, np.ndarray) else ()
    return [np.shares_memory(*pair) for pair in itertools.combinations(arrays[:40], 2)]


def left_to_python(fast):
    return [reason for _, _, reason in fast.explain().left]
