"""`predict_time`: a run's time and energy on a described machine. Nothing here is measured."""

import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from atlaslab import progress
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError, worded
from atlaslab.garbage import without_collections
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.find import find_kernels, require_run
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.names import names_of
from atlaslab.trace.program import Program
from atlaslab.trace.ragged import Ints
from atlaslab.trace.run import Run
from atlaslab.tune.knowledge.surrogate import core
from atlaslab.tune.knowledge.surrogate.calibration import Knowledge, this_machine
from atlaslab.tune.knowledge.surrogate.executed import Executed
from atlaslab.tune.knowledge.surrogate.listing import Lister
from atlaslab.tune.knowledge.surrogate.locality import Locality
from atlaslab.tune.knowledge.surrogate.machine import PAGE, Machine
from atlaslab.tune.knowledge.surrogate.sampling import sample

if TYPE_CHECKING:
    import pandas as pd

PARTS = ("core", "branches", "memory")
_STORE_CELLS = 4096
_MOST_ENTRIES = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Displayed):
    """Modelled, not measured: what the program would cost untraced, with one thread at a time."""

    run: Run
    machine: Machine
    #: For each of PARTS and each node of the run's graph.
    node_seconds: np.ndarray
    node_joules: np.ndarray
    #: Of starting the process, and of touching each page for the first time.
    system_seconds: float
    #: "instructions", "mispredictions", "pages", and the lines that each level of memory serves.
    counts: dict[str, int]
    notes: tuple[str, ...]
    #: For each node, the seconds that its data alone would take to arrive, if it came in order.
    node_streaming: np.ndarray

    @property
    def parts(self) -> dict[str, float]:
        """Seconds with perfect prediction and caches, what each adds, and the system's."""
        sums = self.node_seconds.sum(axis=1).tolist()
        return dict(zip(PARTS, sums, strict=True)) | {"system": self.system_seconds}

    @property
    def seconds(self) -> float:
        return sum(self.parts.values())

    @property
    def joules(self) -> float:
        return float(self.node_joules.sum()) + self.system_seconds * self.machine.static_watts

    def seconds_in(self, kernel: Kernel) -> float:
        """Children included, and the system's part left out."""
        return float(self.node_seconds[:, self._nodes(kernel)].sum())

    def joules_in(self, kernel: Kernel) -> float:
        return float(self.node_joules[self._nodes(kernel)].sum())

    def _nodes(self, kernel: Kernel) -> Ints:
        if not isinstance(kernel, Kernel) or kernel.run is not self.run:
            raise AtlasError(f"{kernel!r} is not a kernel of the run that was modelled.")
        return kernel.nodes

    def to_pandas(self, kernels: Kernels | None = None) -> "pd.DataFrame":
        """A row for each kernel, by default those of `al.find_kernels(run)`."""
        import pandas as pd

        rows = {
            k.index: (k.name, self.seconds_in(k), self.joules_in(k))
            for k in (find_kernels(self.run) if kernels is None else kernels)
        }
        columns = ["name", "modelled seconds", "modelled joules"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("kernel")

    def __repr__(self) -> str:
        figures = f"{self.seconds:.3g} s and {self.joules:.3g} J"
        return f"<Prediction for {self.run.name} on {self.machine.name}: {figures}, modelled>"


def predict_time(
    run: Run,
    machine: Machine | None = None,
    *,
    knowledge: Knowledge = True,
    program: Program | None = None,
) -> Prediction:
    """Model the time and energy of a run's work, from its counts and not from its clock.

    Without a `machine`, it is this one, as calibrated in the knowledge base, or else now. A run
    with `memory=True` has exact footprints; otherwise they are estimated from its loops.
    `program` is needed only for a run that was opened from a file.
    """
    if not (machine is None or isinstance(machine, Machine)):
        raise AtlasError(f"{machine!r} is not a machine. Use al.Machine(...) or al.calibrate().")
    program = program_of(require_run(run), program)
    if not run.instructions:
        raise AtlasError(f"{run.name} ran no traced code, so there is nothing to model.")
    machine = machine or this_machine(knowledge)
    if run not in _latest or _latest[run][0] != machine:
        with progress.step(f"Modelling {run.name}"), without_collections():
            _latest[run] = machine, _modelled(run, program, machine)
    return Prediction(run, machine, *_latest[run][1])


def _modelled(run: Run, program: Program, machine: Machine) -> tuple[Any, ...]:
    """A prediction's other fields. With its run, it would keep that alive."""
    executed = Executed(run, program)
    locality = Locality(executed)
    lister = Lister(executed, locality, machine)
    listing = lister.listing()
    if run not in _samples:
        _samples[run] = sample(run)
    cycles, missed = _per_node(run, *_samples[run], listing, machine)
    graph = run.graph
    seconds = np.diff(cycles, axis=0, prepend=0) / machine.ghz / 1e9
    joules = graph.count * lister.energy[graph.block] / 1e12
    joules += seconds.sum(axis=0) * machine.static_watts
    pages = int(locality.bytes // PAGE)
    system = machine.start_seconds + pages * machine.page_seconds
    lines = zip(machine.level_names, executed.counts @ lister.lines, strict=True)
    counts = {"instructions": run.instructions, "mispredictions": round(missed), "pages": pages}
    counts |= {f"lines from {name}": round(count) for name, count in list(lines)[1:]}
    streaming = graph.count * lister.streaming[graph.block] / machine.ghz / 1e9
    return seconds, joules, system, counts, _notes(run, lister), streaming


_latest = weakref.WeakKeyDictionary[Run, tuple[Machine, tuple[Any, ...]]]()
_samples = weakref.WeakKeyDictionary[Run, tuple[np.ndarray, np.ndarray]]()


def _per_node(
    run: Run, nodes: np.ndarray, timed: np.ndarray, listing: core.Listing, machine: Machine
) -> tuple[np.ndarray, float]:
    """Each node's cycles in all as each of PARTS is added, and the run's mispredictions."""
    graph = run.graph
    blocks = graph.block[np.append(nodes, nodes[-1])].astype(np.int64)
    entries = min(int(machine.predictor) // len(core.HISTORIES) + 1, _MOST_ENTRIES)
    tables = np.zeros((len(core.HISTORIES), entries, 3), np.int64)
    missed, passed, past = (
        np.zeros(n, np.int64) for n in (len(nodes), len(listing.kept), core.RING)
    )
    core.mispredictions(blocks, listing.kept, listing.stays, tables, passed, past, missed)
    nodes, missed, blocks = nodes[timed], missed[timed], blocks[np.append(timed, True)]
    cached = listing._replace(costs=listing.costs * (np.arange(core.MEMORY + 1) < core.WAIT))
    stages = [(cached, np.zeros_like(missed)), (cached, missed), (listing, missed)]
    samples = [_simulate(blocks, flags, each, machine) for each, flags in stages]
    cycles = np.array([_extended(run, nodes, each) for each in samples])
    return cycles, float(_extended(run, nodes, missed).sum())


def _simulate(blocks: Ints, missed: Ints, listing: core.Listing, machine: Machine) -> np.ndarray:
    progress.check()
    limits = tuple(map(float, (machine.width, machine.window, machine.mispredict, machine.jump)))
    cycles = np.zeros(len(missed))
    core.run(
        blocks, missed, listing._replace(values=listing.values.copy()), limits,
        np.zeros(len(listing.values)), np.zeros(core.UNITS), np.zeros((core.RING, 2)),
        np.zeros((_STORE_CELLS, 2), np.int64), np.zeros(_STORE_CELLS), cycles,
    )  # fmt: skip
    return cycles


def _extended(run: Run, nodes: Ints, amounts: np.ndarray) -> np.ndarray:
    """From the windows to the whole run. A node that no window saw costs what the average does."""
    graph = run.graph
    seen, sums = np.bincount(nodes, None, len(graph)), np.bincount(nodes, amounts, len(graph))
    usual = sums.sum() / max(1, seen @ run.code.sizes[graph.block])
    return np.where(seen, graph.count * sums / np.maximum(seen, 1), graph.instructions * usual)


def _notes(run: Run, lister: Lister) -> tuple[str, ...]:
    notes = []
    if run.memory is None:
        option = worded("memory=True", shell="--memory")
        notes.append(f"Footprints are estimated from the loops. Run with {option} for exact ones.")
    if lister.unknown:
        names = ", ".join(names_of(name)[0] for name, _ in lister.unknown.most_common(4))
        cycles = lister.machine.library["other"]
        notes.append(f"Untraced functions ({names}) are taken to cost {cycles:.0f} cycles a call.")
    if lister.executed.program.build.is_python:
        notes.append("Only the compiled function is modelled, and not starting Python.")
    if run.truncated or run.exit_code < 0:
        notes.append("Only the part of the program that was recorded is modelled.")
    if len({thread for thread, *_ in run.trace.chunks()} if run.trace else ()) > 1:
        notes.append("The threads are modelled one after another, so this is processor time.")
    return tuple(notes)
