"""Exercises on sweeps, tuning, labels, synthesis, array code, precision and planning."""

import ast
from collections.abc import Callable, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from atlaslab.course.exercise import exercise
from atlaslab.kernels.dataflow import dataflow
from atlaslab.kernels.kernel import Kernel, Kernels

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.classify.precision.result import Precision
    from atlaslab.tune.knowledge.surrogate.prediction import Prediction


@exercise("Keep the rows whose `coverage` is at least 0.9, and take their least `kernels`.")
def cheapest_point(answer: int, table: "pd.DataFrame") -> bool:
    """That point is on the Pareto front, as the best point under any such limit is."""
    return answer == table.kernels[table.coverage >= 0.9].min()


@exercise("Which counter is in no subscript but the last, where a step is one element?")
def innermost(answer: str, kernel: Kernel) -> bool:
    """With it innermost, every access stays put or moves on by one, so vectors can be used."""
    from atlaslab.nests import read_nest
    from atlaslab.outlining import outline

    statements = read_nest(outline(kernel).c).statements
    rows = [
        row for each in statements for use in each.references for row in use.access.subscripts[:-1]
    ]
    return answer in statements[-1].counters and not any(answer in row.names for row in rows)


@exercise("Look at what it reads and where that goes, and not at its name.")
def label_of(answer: str, kernels: Kernels, function: str) -> bool:
    """The model went by the strides of its loads and stores. It never sees a name."""
    from atlaslab.classify.labels import label

    kernel = next(each for each in kernels if each.function == function)
    return answer.casefold() == label(kernel).name.casefold()


@exercise("The two agree until a sum passes the limit. Make one large.")
def counterexample(answer: Sequence[Sequence[float]], *functions: Callable[..., None]) -> bool:
    """The search keeps such an input among its examples, and so never makes that mistake again."""
    h, x = (np.array(values, float) for values in answer)
    first, second = np.zeros((2, max(0, len(x) - len(h) + 1)))
    for function, y in zip(functions, (first, second), strict=True):
        function(len(y), len(h), h, x, y)
    return not np.allclose(first, second)


@exercise("An element matters only where the sparse matrix that it is multiplied by has one.")
def needed_elements(answer: int, sparse: Any) -> bool:
    """The optimiser computes a dot product for each of those, and never forms the dense matrix."""
    return answer == sparse.nnz


@exercise("Each operator gives an array. A slice is only a view.")
def temporaries(answer: int, expression: str) -> bool:
    """Fused into one loop, they are numbers in registers, and memory is passed over once."""
    return answer == sum(isinstance(node, ast.BinOp) for node in ast.walk(ast.parse(expression)))


@exercise("Which steps of `main` run long enough to fill some windows of their own?")
def phase_count(answer: int, phases: Sized) -> bool:
    """A phase is told by which blocks run, so loops that take turns quickly are one."""
    return answer == len(phases)


@exercise("Which variable grows large while small amounts are added to it?")
def stays_double(answer: str, found: "Precision") -> bool:
    """A float keeps about seven digits, so a long sum loses more of each term as it grows."""
    return answer in found.doubles


@exercise("Each frame is n by n floats of 4 bytes, and there are several frames.")
def bytes_passed(answer: int, kernels: Kernels, producer: str, consumer: str) -> bool:
    """All of that would cross the link if just one of the two ran on the GPU."""
    edges = dataflow(kernels).edges(data="bytes")
    return answer == sum(n for a, b, n in edges if (a.function, b.function) == (producer, consumer))


@exercise("The rest of the program still takes its time. Within a tenth is near enough.")
def ceiling(answer: float, prediction: "Prediction", kernel: Kernel) -> bool:
    """That is Amdahl's law, and why the overview ranks by the gain for the whole program."""
    return abs(answer * (1 - prediction.seconds_in(kernel) / prediction.seconds) - 1) <= 0.1
