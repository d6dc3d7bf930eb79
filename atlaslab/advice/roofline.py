"""A rough time for an affine nest once it is tuned, before any search has been made."""

from collections.abc import Iterable, Iterator

from atlaslab.ir.operation import Operation
from atlaslab.kernels.kernel import Kernel
from atlaslab.nests import Nest
from atlaslab.nests.expressions import BYTES
from atlaslab.nests.machine import this_machine
from atlaslab.trace.ragged import totals
from atlaslab.tune.knowledge.surrogate.executed import Executed
from atlaslab.tune.knowledge.surrogate.machine import LINE
from atlaslab.tune.knowledge.surrogate.operations import family
from atlaslab.tune.knowledge.surrogate.prediction import Prediction

#: The part of the peak rate that tuned code reaches.
_EFFICIENCY = 0.8
#: How many of a nest's accesses one load serves, once its values are kept in registers.
_REUSE = 4


def tuned_seconds(
    nest: Nest, kernels: Iterable[Kernel], executed: Executed, prediction: Prediction
) -> float | None:
    """Its arithmetic and its accesses in whole vectors, at the rates of the machine's units.

    A nest with no loop to spare over its largest array uses each value once, and waits for memory.
    There is no figure for one whose iterations may all depend on each other.
    """
    kernels = list(kernels)
    if not _has_free_loop(nest):
        return None
    machine = prediction.machine
    arithmetic = accesses = slow = calling = 0.0
    for operation, times in _operations(kernels, executed):
        accesses += times * (operation.opcode in ("load", "store"))
        arithmetic += times * (operation.opcode in ("fadd", "fsub", "fmul"))
        arithmetic += times * 2 * (operation.function or "").startswith("llvm.fmuladd")
        slow += times * machine.float_divide_interval * (operation.opcode == "fdiv")
        if (kind := family(operation.function or "")) != "other":
            calling += times * machine.library[kind]  # Vectors of these would round differently.
    width = max(BYTES[array.element] for array in nest.arrays.values())
    lanes = this_machine().vector_bytes / width
    depth = max(len(statement.counters) for statement in nest.statements)
    rank = max(len(use.access.subscripts) for each in nest.statements for use in each.references)
    if not arithmetic:  # Of an integer nest's instructions, about half only find addresses.
        arithmetic = sum(kernel.instructions for kernel in kernels) / 2
    # Sums and products have a unit each, of which `floats` counts one kind.
    cycles = max(arithmetic / (2 * machine.floats), accesses / machine.loads / _REUSE, slow) / lanes
    if depth <= rank:
        streamed = accesses / 2 * width
        each_call = streamed / max(kernels[0].entries, 1)
        # Other work between two calls is taken to empty the first cache.
        holding = (level for level in machine.levels[1:] if level.bytes >= each_call)
        cycles = max(cycles, streamed / LINE * next(holding, machine.levels[-1]).streaming)
    return (cycles / _EFFICIENCY + calling) / machine.ghz / 1e9


def _operations(kernels: Iterable[Kernel], executed: Executed) -> Iterator[tuple[Operation, float]]:
    """Each with how often it ran."""
    graph = executed.graph
    for kernel in kernels:
        counts = totals(graph.block[kernel.nodes], graph.count[kernel.nodes], len(executed.counts))
        for block in counts.nonzero()[0].tolist():
            yield from ((each, float(counts[block])) for each in executed.operations(block))


def _has_free_loop(nest: Nest) -> bool:
    """Whether the deepest statements have a loop along which vectors can be made."""
    schedule = nest.schedule()
    paths = [path for _, path in schedule.leaves()]
    deepest = (path for path in paths if len(path) == max(map(len, paths)))
    return any(schedule.is_parallel(loop) for path in deepest for loop in path)
