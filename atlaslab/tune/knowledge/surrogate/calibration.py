"""Describing this machine by timing the microbenchmarks."""

import math
import os
import resource
from pathlib import Path

import numpy as np

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.nests.processor import cache_sizes
from atlaslab.toolchain import cache
from atlaslab.trace.launch import Invocation, launch
from atlaslab.trace.program import Program, load
from atlaslab.tune.knowledge import host
from atlaslab.tune.knowledge.base import KnowledgeBase
from atlaslab.tune.knowledge.surrogate import microbenchmarks as bench
from atlaslab.tune.knowledge.surrogate.machine import Level, Machine

#: A stored calibration is used only if it was made by this version of the microbenchmarks.
METHOD = "microbenchmarks 1"
# Many short trials, of which the fastest counts, see past other programs on the machine.
TRIALS, PASSES = 12, 3
MOST_BYTES = 256 << 20
#: Entries that our predictor needs for each branch of a random pattern that it half learns.
_ENTRIES_A_BRANCH = 2.0

Knowledge = KnowledgeBase | str | os.PathLike[str] | bool


def calibrate(knowledge: Knowledge = True) -> Machine:
    """Measure this machine, in a few seconds, and keep the result in the knowledge base."""
    base = KnowledgeBase.choose(knowledge)
    typical = Machine().levels
    caches = cache_sizes() or [level.bytes for level in typical[:-1]]
    # Well inside each cache, of which the last is shared, and then far outside them all.
    sizes = [*(size // 2 for size in caches[:-1]), caches[-1] // 8, MOST_BYTES]
    sizes = [1 << int(math.log2(size)) for size in sizes]
    nanoseconds, start_seconds = _measure(sizes)
    cycle = nanoseconds["add"]
    cycles = {name: each / cycle for name, each in nanoseconds.items()}
    energies = [level.line_pj for level in typical]
    energies = [*(energies[min(n, 2)] for n in range(len(caches))), energies[-1]]
    levels = [
        (holds, *(cycles[f"{name} {size}"] for name in Level._fields[1:-1]), energy)
        for holds, size, energy in zip([*caches, typical[-1].bytes], sizes, energies, strict=True)
    ]
    direct = ("multiply", "divide_interval", "float_add", "float_multiply", "float_divide")
    figures = {
        "ghz": 1 / cycle,
        "width": 1 / cycles["adds"],
        **{name: 1 / cycles[name] for name in ("loads", "stores", "floats")},
        **{name: cycles[name] for name in (*direct, "float_divide_interval", "convert", "jump")},
        **{name: cycles[name] for name in ("call", "page_walk")},
        # These chains hold one more operation, which keeps their values in range.
        "divide": max(1, cycles["divide"] - 1),
        "square_root": max(1, cycles["square_root"] - cycles["float_add"]),
        "forward": max(0, cycles["forward"] - cycles["multiply"]),
        "float_forward": max(0, cycles["float_forward"] - cycles["float_add"]),
        **_branch_figures(cycles, cycles[f"latency {sizes[0]}"]),
        "page_seconds": nanoseconds["page"] / 1e9,
        "start_seconds": start_seconds,
        "levels": levels,
        "library": {name: cycles[name] for name in bench.LIBRARY},
    }
    machine = Machine().replace(name=host.description()["processor"], measured=figures, **figures)
    if base:
        base.record_calibration(METHOD, machine.to_json())
    return machine


def this_machine(knowledge: Knowledge = True) -> Machine:
    """The last calibration of this machine, or a new one if there is none."""
    base = KnowledgeBase.choose(knowledge)
    stored = base.calibration(METHOD) if base else None
    return Machine.from_json(stored) if stored else calibrate(base or False)


def processor_seconds(program: Program, *args: str) -> float:
    """Of one untraced run, the system's part included. This is what the surrogate predicts."""
    executable, invocation = program.executable(trace=False), Invocation(args)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if launch(executable, invocation).interrupted:
        raise KeyboardInterrupt
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _measure(sizes: list[int]) -> tuple[dict[str, float], float]:
    """Each probe's nanoseconds, and the seconds of a process that does nothing."""
    core = bench.CORE | bench.BRANCHES | bench.LIBRARY
    memory = {name: probe for size in sizes for name, probe in bench.memory_probes(size).items()}
    # A cache must fill before its figure shows, and other programs keep emptying the shared one.
    repeated = [name for name in memory for _ in range(2 if name.endswith(str(MOST_BYTES)) else 8)]
    text = bench.program(
        core | memory, [list(core), repeated, *[list(core)] * (PASSES - 1)], TRIALS
    )

    def write(folder: Path) -> None:
        (folder / "microbenchmarks.c").write_text(text)

    with progress.step("Calibrating the model of this machine"):
        program = load(cache.entry(text, write) / "microbenchmarks.c")
        run = program.run(trace=False)
        if run.interrupted:
            raise KeyboardInterrupt
        if run.exit_code:
            raise AtlasError(
                f"The calibration failed: {run.outcome} {run.stderr.strip()} It needs "
                f"{MOST_BYTES >> 20} MB of memory. Or describe the machine with al.Machine(...)."
            )
        start_seconds = min(processor_seconds(program, "stop") for _ in range(TRIALS))
    least: dict[str, float] = {}
    for name, _, value in (line.partition(":") for line in run.stdout.splitlines()):
        least[name] = min(least.get(name, math.inf), float(value))
    return least, start_seconds


def _branch_figures(cycles: dict[str, float], load_latency: float) -> dict[str, float]:
    """A random pattern costs nothing while it is short enough to learn, and then half a miss."""
    costs = np.maximum.accumulate([cycles[name] for name in bench.BRANCHES])
    half_learnt = 2 ** np.interp((costs[0] + costs[-1]) / 2, costs, np.log2(bench.PERIODS))
    # The model adds the wait for the branch's own load.
    penalty = 2 * (costs[-1] - costs[0]) - load_latency
    return {"mispredict": max(0.0, penalty), "predictor": _ENTRIES_A_BRANCH * half_learnt}
