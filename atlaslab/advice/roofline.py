"""A rough time for an affine nest once it is tuned, before any search has been made."""

from collections.abc import Iterable

from atlaslab.kernels.kernel import Kernel
from atlaslab.nests import Nest
from atlaslab.nests.expressions import BYTES
from atlaslab.nests.machine import this_machine
from atlaslab.trace.ragged import totals
from atlaslab.tune.knowledge.surrogate.executed import Executed
from atlaslab.tune.knowledge.surrogate.machine import LINE
from atlaslab.tune.knowledge.surrogate.prediction import Prediction

#: The part of the peak rate that tuned code reaches.
_EFFICIENCY = 0.8
#: How many of a nest's accesses one load serves, once its values are kept in registers.
_REUSE = 4


def tuned_seconds(
    nest: Nest, kernels: Iterable[Kernel], executed: Executed, prediction: Prediction
) -> float:
    """Its arithmetic and its accesses in whole vectors, at the rates of the machine's units.

    A nest with no loop to spare over its largest array uses each value once, and waits for memory.
    """
    kernels = list(kernels)
    if not _has_free_loop(nest):
        return sum(map(prediction.seconds_in, kernels))
    machine, graph = prediction.machine, executed.graph
    arithmetic = accesses = slow = 0.0
    for kernel in kernels:
        counts = totals(graph.block[kernel.nodes], graph.count[kernel.nodes], len(executed.counts))
        for block in counts.nonzero()[0].tolist():
            for operation in executed.operations(block):
                callee = operation.function or ""
                times = float(counts[block])
                accesses += times * (operation.opcode in ("load", "store"))
                arithmetic += times * (operation.opcode in ("fadd", "fsub", "fmul"))
                arithmetic += times * 2 * callee.startswith("llvm.fmuladd")
                slow += times * machine.float_divide_interval * (operation.opcode == "fdiv")
                if callee and not callee.startswith("llvm."):
                    slow += times * machine.library["exp"] * this_machine().vector_bytes / 8
    width = max(BYTES[array.element] for array in nest.arrays.values())
    lanes = this_machine().vector_bytes / width
    depth = max(len(statement.counters) for statement in nest.statements)
    rank = max(len(use.access.subscripts) for each in nest.statements for use in each.references)
    if not arithmetic:  # Of an integer nest's instructions, about half only find addresses.
        arithmetic = sum(kernel.instructions for kernel in kernels) / 2
    # Sums and products have a unit each, of which `floats` counts one kind.
    cycles = max(arithmetic / (2 * machine.floats), accesses / machine.loads / _REUSE, slow) / lanes
    if depth <= rank:
        cycles = max(cycles, accesses / 2 * width / LINE * machine.levels[-1].streaming)
    return cycles / _EFFICIENCY / machine.ghz / 1e9


def _has_free_loop(nest: Nest) -> bool:
    """Whether the deepest statements have a loop along which vectors can be made."""
    schedule = nest.schedule()
    paths = [path for _, path in schedule.leaves()]
    deepest = (path for path in paths if len(path) == max(map(len, paths)))
    return any(schedule.is_parallel(loop) for path in deepest for loop in path)
