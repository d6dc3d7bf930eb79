"""Comparing two libraries on random inputs, with no code in common with the synthesiser."""

import ctypes
import re
from pathlib import Path

import numpy as np

from benchmarks.synthesis.problems import Problem

TYPES = {
    "int": np.int32,
    "long": np.int64,
    "size_t": np.uint64,
    "float": np.float32,
    "double": np.float64,
}
TYPES |= {"unsigned": np.uint32, "unsigned char": np.uint8, "short": np.int16}
MARGIN = 8


def source(problems: list[Problem]) -> str:
    functions = (f"{each.signature} {{ {each.body} }}\n" for each in problems if each.body)
    return "#include <math.h>\n#include <stdlib.h>\n" + "".join(functions)


def difference(problem: Problem, original: Path | str, found: Path, trials: int = 300) -> str:
    """A call on which the two differ, or nothing."""
    rng = np.random.default_rng(12345)
    for trial in range(trials):
        arguments = _arguments(problem, rng, trial)
        wanted, got = (_call(problem, library, arguments) for library in (original, found))
        if any(np.isinf(values).any() for values in wanted.values()):
            continue  # What follows an overflow depends on the order of operations.
        for name, values in wanted.items():
            tolerance = {"float32": 2e-4, "float64": 1e-10}.get(values.dtype.name, 0)
            finite = np.abs(values[np.isfinite(values)].astype(float))
            slack = tolerance * (1 + finite.max(initial=0))
            if not np.allclose(got[name], values, 0, slack, equal_nan=True):
                return " ".join(f"{name} differs on {arguments}".split())
    return ""


def _parameters(problem: Problem) -> list[tuple[str, type, bool]]:
    listed = problem.signature.replace("const ", "").partition("(")[2]
    found = re.findall(r"\s*([\w ]+?)\s*(\*?)\s*(\w+)\s*[,)]", listed)
    return [(name, TYPES[kind], bool(star)) for kind, star, name in found]


def _arguments(problem: Problem, rng: np.random.Generator, trial: int) -> dict[str, np.ndarray]:
    largest = (1, 3, 9, 9, 30)[trial % 5]
    scale = (2, 2, 60, 400)[trial % 4]

    def draw(kind: type, count: int) -> np.ndarray:
        values = rng.normal(size=count) * scale
        return (
            values.round().astype(int) if trial % 3 == 0 or "int" in kind.__name__ else values
        ).astype(kind)

    scope = {
        "spare": lambda: int(rng.integers(3)),
        "below": lambda bound, count: rng.integers(max(bound, 1), size=count),
        "offsets": lambda count: np.cumsum([0, *rng.integers(5, size=count - 1)]),
    }
    sizing = set(re.findall(r"\w+", " ".join(problem.sizes.values())))
    parameters = _parameters(problem)
    for name, kind, pointer in parameters:
        if not pointer:
            counts = name in sizing or name in "mnk"
            scope[name] = (
                int(rng.integers(largest + 1))
                if counts and "int" in kind.__name__
                else draw(kind, 1)[0]
            )
    scope |= problem.fixed
    for name, rule in problem.valid.items():
        scope[name] = eval(rule, scope)  # These are this folder's own strings.
    lengths = {name: eval(size, scope) for name, size in problem.sizes.items()}
    if min(lengths.values(), default=0) < 0:
        return _arguments(problem, rng, trial + 1)
    return {
        name: np.asarray(scope[name] if name in scope else draw(kind, lengths[name])).astype(kind)
        for name, kind, _ in parameters
    }


def _call(
    problem: Problem, library: Path | str, arguments: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Arrays have margins, so that a write past either end shows."""
    function = ctypes.CDLL(str(library))[problem.name]
    returns = TYPES.get(problem.signature.partition("(")[0].rpartition(" ")[0])
    function.restype = returns and np.ctypeslib.as_ctypes_type(returns)
    arrays = {
        name: np.pad(values, MARGIN, constant_values=7)
        for name, values in arguments.items()
        if values.ndim
    }
    result = function(
        *(
            ctypes.c_void_p(arrays[name][MARGIN:].ctypes.data)
            if values.ndim
            else np.ctypeslib.as_ctypes(values)
            for name, values in arguments.items()
        )
    )
    return arrays | ({"the result": np.array([result], returns)} if returns else {})
