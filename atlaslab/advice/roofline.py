"""A time for an affine nest once it is tuned, before any search has been made.

The constants were fitted to measured tunings; `benchmarks/overview.py` checks them.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from atlaslab.advice.patterns import CHAIN, PRODUCT, SWEEP, Pattern
from atlaslab.ir.operation import Operation
from atlaslab.kernels.kernel import Kernel
from atlaslab.nests.processor import this_processor
from atlaslab.trace.ragged import Ints, totals
from atlaslab.tune.knowledge.surrogate.compiled_loops import vector_bits
from atlaslab.tune.knowledge.surrogate.executed import Executed
from atlaslab.tune.knowledge.surrogate.operations import family
from atlaslab.tune.knowledge.surrogate.prediction import Prediction

#: The part of the units' peak rate that tuned code reaches.
_EFFICIENCY = 0.55
#: Instructions for each arithmetic operation, where operands do not stay in registers.
_WITH_LOADS = 1.5
#: Vectors of twice the width gain 2 to this power.
_WIDENING = 0.65
#: A loop's start and remainder cost as much as this many of its vector iterations.
_EDGES, _SWEEP_EDGES = 4, 1
#: What a wait for memory gains by wider loads, and by tiles that span several sweeps.
_PREFETCHING, _TIME_TILES = 1.2, 2
#: Of the dispatcher, the call, and the variant's tests for overlap.
_CALL_CYCLES = 10


class _Work(NamedTuple):
    """What the kernels did. Times are in cycles."""

    now: float
    #: With perfect caches, and for the data alone to arrive.
    core: float
    streaming: float
    arithmetic: float
    dividing: float
    #: In libm, whose vector forms would round differently.
    calling: float
    #: Of the loop that ran most.
    trips: float


def tuned_seconds(
    found: Sequence[Pattern], kernels: Sequence[Kernel], executed: Executed, prediction: Prediction
) -> float | None:
    """None for a nest that spends nearly all its time in iterations that depend on each other."""
    if sum(each.weight for each in found if each.kind != CHAIN) < 0.1:
        return None
    work = _work(np.concatenate([kernel.nodes for kernel in kernels]), executed, prediction)
    cycles = sum(p.weight * min(_cycles(p, work, executed, prediction), work.now) for p in found)
    return (cycles + _CALL_CYCLES * kernels[0].entries) / prediction.machine.ghz / 1e9


def _cycles(pattern: Pattern, work: _Work, executed: Executed, prediction: Prediction) -> float:
    """Were all of the work of this pattern."""
    machine, band, lanes = prediction.machine, pattern.band, pattern.lanes
    if pattern.kind == CHAIN:
        return work.now
    streaming = work.streaming / (_TIME_TILES if pattern.is_repeated else _PREFETCHING)
    if pattern.kind == SWEEP and pattern.is_free_as_written:
        if pattern.along is None:  # Only tiles can help it.
            return max(work.core, streaming) if pattern.crosses_rows else work.now
        if pattern.along is band.loops[-1]:  # The compiler has vectorised it, if more narrowly.
            wider = max(8 * this_processor().vector_bytes / vector_bits(executed.program), 1)
            core = max(work.core - work.calling, 0) / wider**_WIDENING
            return max(core * (1 + _SWEEP_EDGES * lanes / work.trips) + work.calling, streaming)
    rate = machine.floats if pattern.kind == PRODUCT else machine.width / _WITH_LOADS
    core = max(work.arithmetic / rate / _EFFICIENCY, work.dividing) / lanes
    core = core * (1 + _EDGES * lanes / work.trips) + work.calling
    # A product's tiles stay in the cache. For the others, waiting and working partly overlap.
    return core if pattern.kind == PRODUCT else math.hypot(core, streaming)


def _work(nodes: Ints, executed: Executed, prediction: Prediction) -> _Work:
    machine, graph = prediction.machine, executed.graph
    floats = integers = dividing = calling = 0.0
    for operation, times in _operations(nodes, executed):
        name = operation.function or operation.opcode
        floats += times * ((name in ("fadd", "fsub", "fmul")) + 2 * ("llvm.fmuladd" in name))
        integers += times * (name not in ("br", "phi", "getelementptr", "load", "store"))
        dividing += times * machine.float_divide_interval * (name == "fdiv")
        if (kind := family(operation.function or "")) != "other":
            calling += times * machine.library[kind]
    hertz = machine.ghz * 1e9
    core, branches, memory = prediction.node_seconds[:, nodes].sum(axis=1) * hertz
    busiest = executed.loops.owner[nodes[graph.count[nodes].argmax()]]
    return _Work(
        now=core + branches + memory,
        core=core + branches,
        streaming=prediction.node_streaming[nodes].sum() * hertz,
        # In an integer nest, about half only count and find addresses.
        arithmetic=floats or integers / 2,
        dividing=dividing,
        calling=calling,
        trips=executed.trips[busiest],
    )


def _operations(nodes: Ints, executed: Executed) -> Iterator[tuple[Operation, float]]:
    """Each with how often it ran."""
    graph = executed.graph
    counts = totals(graph.block[nodes], graph.count[nodes], len(executed.counts))
    for block in counts.nonzero()[0].tolist():
        yield from ((each, float(counts[block])) for each in executed.operations(block))
