"""Random numbers. They come from NumPy, so that a seed gives what it gives there."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from atlaslab.arrays import runtime
from atlaslab.arrays.kinds import FLOAT, INT, INTP, Scalar, is_integer, scalar
from atlaslab.arrays.native import draws
from atlaslab.arrays.nodes import Call, Node, const
from atlaslab.arrays.reading import callouts
from atlaslab.arrays.reading.elementwise import as_python
from atlaslab.arrays.reading.reader import Reader

_NAMES = """random rand randn normal uniform standard_normal integers randint choice permutation
    exponential poisson binomial gamma beta lognormal random_sample multivariate_normal seed"""
# By name, number of arguments and whether it is a Generator's: the routine for one number.
_SINGLE = {(name, 0, False): "uniform" for name in ("random", "rand", "random_sample", "uniform")}
_SINGLE |= {("random", 0, True): "uniform", ("standard_normal", 0, True): "normal"}
_SINGLE |= {(name, count, True): name for name in ("uniform", "normal") for count in (0, 2)}
_SINGLE |= {("integers", count, True): "integers" for count in (1, 2)}
_SINGLE |= {("randint", count, False): "randint" for count in (1, 2)}
_SINGLE |= {("uniform", 2, False): "uniform"}


def is_random(function: Any, owner: Node | None) -> bool:
    """Whether it draws from NumPy's global generator, or from the generator `owner`."""
    if owner is None:
        drawn = getattr(function, "__self__", None) is runtime.GLOBAL_RANDOM
    else:
        drawn = getattr(owner.kind, "cls", None) in (np.random.Generator, np.random.RandomState)
    return drawn and function.__name__ in _NAMES.split()


def draw(r: Reader, function: Any, args: Sequence[Node], keywords: dict[str, Node]) -> Node:
    is_global, name = hasattr(function, "__self__"), function.__name__
    owner, given = (const(function.__self__), args) if is_global else (args[0], args[1:])
    is_new = getattr(owner.kind, "cls", None) is np.random.Generator
    if not keywords and (made := _single(_SINGLE.get((name, len(given), is_new)), owner, given)):
        return r.let(made)
    example = getattr(np.random.RandomState(0), name) if is_global else function
    label = f"{'np.random' * is_global}.{name}"
    given, kind, _ = callouts.tried(r, example, label, args, keywords)
    return callouts.effect(r, function, label, given, kind, tuple(keywords))


def _single(routine: str | None, owner: Node, args: Sequence[Node]) -> Node | None:
    plain = all(type(arg.kind) is Scalar and arg.kind.dtype.kind in "if" for arg in args)
    if not (routine and plain and draws.are_available()):
        return None
    stream = Node("call", INT, (const(runtime.stream), owner), Call("stream"))
    if routine in ("uniform", "normal"):
        return Node("draw", FLOAT, (stream, *(as_python(arg, float) for arg in args)), routine)
    if not all(is_integer(arg.kind) for arg in args):
        return None
    bounds = [const(0), *(as_python(arg, int) for arg in args)][-2:]
    return Node("draw", INT if routine == "randint" else scalar(INTP), (stream, *bounds), routine)
