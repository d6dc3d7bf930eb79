"""Modelled speedup and energy: of a kernel, of a frame, or of a run under a predictor."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from atlaslab import progress
from atlaslab.cgra.architecture import Cgra
from atlaslab.cgra.cost.model import CostModel, ProfiledWidths, Unit, unit_cost, width_share
from atlaslab.cgra.map import map_to_cgra
from atlaslab.cgra.mapping import Mapping
from atlaslab.cgra.semantics import FrameOrigin, LoopOrigin
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.units import format_speedup

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.frames.evaluation import Outcome
    from atlaslab.frames.mining import Frames
    from atlaslab.trace.run import Run

_SECONDS_A_FRAME = 10.0


class Cost(NamedTuple):
    """Cycles of the host's clock, and femtojoules."""

    cycles: float = 0.0
    energy: float = 0.0


@dataclass(frozen=True, repr=False)
class Estimate(Displayed):
    """Modelled, not measured."""

    subject: str
    model: CostModel
    #: The offloaded work's share of the run's instructions.
    share: float
    #: What that work costs the host alone.
    host: Cost
    #: What it costs offloaded: "running", "invocation", "misprediction" and "configuration".
    offloaded: dict[str, Cost]
    #: What the rest of the run costs the host: as much an instruction as the offloaded work would.
    rest: Cost
    #: Things to know in reading it.
    notes: tuple[str, ...] = ()
    #: How many frames found no mapping, and so stay on the host. The notes say why.
    unmapped: int = 0

    @property
    def host_cycles(self) -> float:
        return self.host.cycles

    @property
    def array_cycles(self) -> float:
        return sum(cost.cycles for cost in self.offloaded.values())

    @property
    def array_energy(self) -> float:
        return sum(cost.energy for cost in self.offloaded.values())

    @property
    def speedup(self) -> float:
        """Of the offloaded work. Below 1 is a loss."""
        return self.host.cycles / self.array_cycles if self.array_cycles else 1.0

    @property
    def energy_ratio(self) -> float:
        """The offloaded work's energy over what the host would use. Below 1 is a saving."""
        return self.array_energy / self.host.energy if self.host.energy else 1.0

    @property
    def program_speedup(self) -> float:
        return (self.rest.cycles + self.host.cycles) / (self.rest.cycles + self.array_cycles)

    @property
    def program_energy_ratio(self) -> float:
        alone = self.rest.energy + self.host.energy
        return (self.rest.energy + self.array_energy) / alone if alone else 1.0

    @property
    def summary(self) -> str:
        return (
            f"Modelled: {format_speedup(self.speedup)} the host's speed and "
            f"{self.energy_ratio:.2f}× its energy on {self.share:.1%} of the instructions, so "
            f"{format_speedup(self.program_speedup)} and {self.program_energy_ratio:.2f}× for the "
            "whole program."
        )

    def to_pandas(self) -> pd.DataFrame:
        """The host alone, then each part of the cost of offloading, then their sum."""
        import pandas as pd

        total = Cost(self.array_cycles, self.array_energy)
        rows = {
            name: (cycles, cycles / self.model.host_ghz / 1e9, energy / 1e15)
            for name, (cycles, energy) in {
                "host": self.host,
                **self.offloaded,
                "offloaded": total,
            }.items()
        }
        columns = ["modelled cycles", "modelled seconds", "modelled joules"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("part")

    def __repr__(self) -> str:
        return f"<Estimate for {self.subject}. {self.summary}>"


def estimate(
    subject: Mapping | Outcome,
    cost: CostModel | None = None,
    *,
    cgra: Cgra | None = None,
    widths: ProfiledWidths | None = None,
    **parameters: float,
) -> Estimate:
    """Models offloading a mapped kernel or frame, or all the frames that a predictor launched.

    `parameters` change those of `cost`, as in `estimate(mapping, invocation_cycles=100)`. An
    outcome's frames are mapped on `cgra`, by default the "deepframe" preset. With `widths`, from
    `al.profile_widths`, each integer operation on the array is only as wide as it needed to be.
    """
    model = checked(cost, parameters)
    if isinstance(subject, Mapping):
        if cgra is not None:
            raise AtlasError("A mapping has its array already. Leave out cgra=, or map again.")
        return _of_mapping(subject, model, widths)
    from atlaslab.frames.evaluation import Outcome

    if not isinstance(subject, Outcome):
        raise AtlasError(
            f"There is no cost model for {type(subject).__name__}. Pass the result of "
            "al.map_to_cgra(...), or of al.train_predictor(frames).evaluate(run)."
        )
    return of_outcome(subject, *map_frames(subject.frames, cgra), model, widths)


def checked(model: CostModel | None, parameters: dict[str, float]) -> CostModel:
    if "model" in parameters:
        raise AtlasError("There is no model= here. Give a CostModel as cost=.")
    if not (model is None or isinstance(model, CostModel)):
        raise AtlasError(f"{model!r} is not a cost model. Use al.CostModel(...).")
    return (model or CostModel()).replace(**parameters)


def _narrowed(mappings: Iterable[Mapping], run: Run, widths: ProfiledWidths | None) -> list[str]:
    """Checks that the widths are this program's, and gives a note on what they change."""
    if widths is None:
        return []
    if not isinstance(widths, ProfiledWidths) or widths.run.code.key != run.code.key:
        raise AtlasError(
            f"widths= is not a profile of {run.name} as it is built here. "
            "Pass al.profile_widths of its run, or of the kernel."
        )
    shares = [width_share(node, widths) for mapping in mappings for node in mapping.graph.nodes]
    narrow = f"{sum(share < 1 for share in shares)} of {len(shares)} operations"
    return [f"{narrow} are narrowed to their profiled widths, which other inputs may exceed."]


def _of_mapping(mapping: Mapping, model: CostModel, widths: ProfiledWidths | None) -> Estimate:
    origin, name = mapping.graph.origin, f"{mapping.graph.name} on a {mapping.cgra}"
    if isinstance(origin, LoopOrigin):
        kernel = origin.kernel
        narrowed = _narrowed([mapping], kernel.run, widths)
        starts = max(kernel.entries, 1)
        # On average, an entry's last iteration is half used.
        rounds = max(starts, (kernel.iterations + starts * (origin.unroll - 1) / 2) / origin.unroll)
        unit = unit_cost(mapping, kernel.instructions / rounds, model, widths)
        host = Cost(rounds * unit.host_cycles, rounds * unit.host_energy)
        running = (rounds - starts) * unit.interval + starts * unit.latency
        parts = _parts(mapping, unit, starts, 0, model)
        parts["running"] = Cost(running, rounds * unit.array_energy)
        notes = [f"The host is limited by {unit.host_bound}.", *narrowed]
        return _in_run(name, model, kernel.run, kernel.instructions, host, parts, notes)
    if not isinstance(origin, FrameOrigin):
        raise AtlasError(
            f"The graph {mapping.graph.name} comes from no run, so there is no host to compare "
            "with. Map a kernel or a frame of a program."
        )
    frame = origin.frame
    narrowed = _narrowed([mapping], frame.run, widths)
    # `count` includes occurrences that overlap, and `coverage` omits those of heavier frames.
    covered = frame.coverage * frame.scope.stream.instructions
    starts = max(1, round(covered / max(frame.size, 1)), frame.count // len(frame.paths))
    unit = unit_cost(mapping, frame.size, model, widths)
    host = Cost(starts * unit.host_cycles, starts * unit.host_energy)
    notes = [f"The host is limited by {unit.host_bound}.", "Every launch is taken to commit."]
    parts = _parts(mapping, unit, starts, 0, model)
    return _in_run(name, model, frame.run, starts * frame.size, host, parts, notes + narrowed)


def _parts(
    mapping: Mapping, unit: Unit, held: int, failed: int, model: CostModel
) -> dict[str, Cost]:
    """What it costs to run a graph once for each of so many starts."""
    guards = [
        p.cycle + 1
        for p, n in zip(mapping.places, mapping.graph.nodes, strict=True)
        if n.op == "guard"
    ]
    # Any guard is as likely to fail as any other, and the array stops there.
    wasted = fmean(guards) / mapping.length if guards else 1.0
    lost = unit.invocation + wasted * unit.latency + model.rollback_cycles
    loading = len(mapping.places) * model.configuration_cycles if held or failed else 0.0
    return {
        "running": Cost(held * unit.latency, held * unit.array_energy),
        "invocation": Cost(held * unit.invocation, held * unit.invocation_energy),
        "misprediction": Cost(
            failed * lost, failed * (unit.invocation_energy + wasted * unit.array_energy)
        ),
        "configuration": Cost(loading, loading * model.load_fj),
    }


def map_frames(frames: Frames, cgra: Cgra | None) -> tuple[dict[int, Mapping], list[str]]:
    """The mapping of each frame that has one, by rank, and why the others do not."""
    from atlaslab.kernels.capture.rerun import program_of

    program_of(frames.run)
    if not (cgra is None or isinstance(cgra, Cgra)):
        raise AtlasError(f"{cgra!r} is not an array. Use Cgra(), Cgra.preset() or Cgra.load().")
    mappings, refusals = {}, []
    with progress.step("Mapping frames", len(frames)) as step:
        for frame in frames:
            try:
                mappings[frame.rank] = map_to_cgra(frame, cgra, seconds=_SECONDS_A_FRAME)
            except AtlasError as error:
                refusals.append(f"{frame.name} stays on the host: {str(error).splitlines()[0]}")
            step.advance()
    return mappings, refusals


def of_outcome(
    outcome: Outcome,
    mappings: dict[int, Mapping],
    notes: list[str],
    model: CostModel,
    widths: ProfiledWidths | None = None,
) -> Estimate:
    """After a rollback the host does the work, so only launches that held count as offloaded."""
    notes = notes + _narrowed(mappings.values(), outcome.run, widths)
    hosts, parts, instructions = [], [], 0
    for rank, mapping in mappings.items():
        size, failed = outcome.frames[rank].size, outcome.failures[rank]
        held, unit = outcome.invocations[rank] - failed, unit_cost(mapping, size, model, widths)
        instructions += held * size
        hosts.append(Cost(held * unit.host_cycles, held * unit.host_energy))
        parts.append(_parts(mapping, unit, held, failed, model))
    offloaded = {name: _total(each[name] for each in parts) for name in next(iter(parts), ())}
    if outcome.on_training_run:
        notes = [*notes, "The predictor was trained on this run, so expect less of other inputs."]
    frames, predictor = outcome.frames, outcome.predictor.model
    name = f'frames of length {frames.length} in {frames.subject}, under "{predictor}"'
    found = _in_run(name, model, outcome.run, instructions, _total(hosts), offloaded, notes)
    return replace(found, unmapped=len(frames) - len(mappings))


def _in_run(
    name: str,
    model: CostModel,
    run: Run,
    instructions: int,
    host: Cost,
    offloaded: dict[str, Cost],
    notes: list[str],
) -> Estimate:
    others = run.instructions - instructions
    rest = Cost(others / model.width, others * (model.host_fj + model.int_fj))
    if instructions:
        rest = Cost(*(amount * others / instructions for amount in host))
    if run.code.opt == 0:
        notes = [*notes, "At opt=0 the host runs needless instructions, which flatters the array."]
    return Estimate(
        name, model, instructions / run.instructions, host, offloaded, rest, tuple(notes)
    )


def _total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))
