"""Exercises on frames and on mapping."""

import math

from atlaslab.cgra import Cgra, map_to_cgra
from atlaslab.cgra.architecture import MEMORY_OPS
from atlaslab.cgra.mapping import Mapping
from atlaslab.course.exercise import exercise
from atlaslab.frames import mine_frames, train_predictor
from atlaslab.kernels.kernel import Kernel
from atlaslab.trace.run import Run


@exercise("After how many iterations does the pattern of branches repeat?")
def best_length(answer: int, loop: Kernel) -> bool:
    """When a frame is as long as the pattern, it follows itself with nothing left between."""

    def covers(length: int) -> bool:
        return mine_frames(loop, length=length, top=1).coverage >= 0.95

    return covers(answer) and not any(map(covers, range(1, answer)))


@exercise("Read down the `failure` column for the first row under 0.02.")
def safe_confidence(answer: float, train: Run, test: Run) -> bool:
    """Failures have turned into ordinary execution, which costs nothing but the chance missed."""
    predictor = train_predictor(mine_frames(train, length=1))
    [row] = predictor.by_confidence(test, [answer]).to_dict("records")
    return row["failure"] < 0.02 and row["success"] > 0


@exercise("Count the loads and stores, divide by the tiles that can do them, and round up.")
def memory_bound(answer: int, mapping: Mapping) -> bool:
    """Each kind of unit gives such a bound, and the largest is the resource bound."""
    accesses = sum(node.op in MEMORY_OPS for node in mapping.graph.nodes)
    return answer == math.ceil(accesses / len(list(mapping.cgra.memory)))


@exercise("Add up the latencies round the cycle that leads from a value back to itself.")
def recurrence_bound(answer: int, loop: Kernel, array: Cgra) -> bool:
    """No number of tiles shortens that. Only faster units do, or another algorithm."""
    bounds = map_to_cgra(loop, array).search.bounds
    return answer == next(bound.ii for bound in bounds if bound.kind == "recurrence")


@exercise("Which bound is the largest? `mapping.limit` says. Ease that one, and look again.")
def lean_array(answer: Cgra, loop: Kernel) -> bool:
    """What limits an array is seldom its number of tiles."""
    few = answer.rows * answer.cols <= 12
    return few and map_to_cgra(loop, answer).ii < map_to_cgra(loop, Cgra(4, 4, memory=[(0, 0)])).ii
