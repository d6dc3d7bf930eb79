"""A plan: where each step runs, and what that costs."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.kernels.export import printable, table
from atlaslab.kernels.kernel import Kernel
from atlaslab.tune.knowledge.planning.problem import MODELLED, REST, Flow, Option, Problem
from atlaslab.units import format_bytes, format_seconds, format_speedup

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Assignment:
    name: str
    kernels: tuple[Kernel, ...]
    chosen: Option
    #: The original on the CPU comes first.
    options: tuple[Option, ...]
    #: Why it has no option for a device.
    refusals: dict[str, str]

    @property
    def device(self) -> str:
        return self.chosen.device


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayed):
    """Each step's figure says if it was measured. All others, and so the totals, are modelled."""

    name: str
    steps: tuple[Assignment, ...]
    problem: Problem
    #: Of all that is not a step.
    rest_seconds: float
    notes: tuple[str, ...] = ()

    @property
    def transfers(self) -> list[Flow]:
        """The flows to and from the GPU, between the numbers of steps. -1 is the rest."""
        return self.problem.crossings([step.chosen for step in self.steps])

    @property
    def costs(self) -> dict[str, float]:
        costs = self.problem.costs([step.chosen for step in self.steps])
        return costs | {"the rest of the program": self.rest_seconds}

    @property
    def seconds(self) -> float:
        return sum(self.costs.values())

    @property
    def original_seconds(self) -> float:
        return sum(step.options[0].seconds for step in self.steps) + self.rest_seconds

    @property
    def speedup(self) -> float:
        return self.original_seconds / self.seconds

    @property
    def summary(self) -> str:
        before, after = format_seconds(self.original_seconds), format_seconds(self.seconds)
        return f"{after} against {before} as written, or {format_speedup(self.speedup)}, modelled"

    def lines(self) -> list[tuple[str, str, str, float, str]]:
        """What, where, how, the seconds and their basis, for each part of `seconds`."""
        chosen, names = [step.chosen for step in self.steps], self._names
        lines = [
            (s.name, s.device, s.chosen.variant, s.chosen.seconds, s.chosen.basis)
            for s in self.steps
        ]
        for producer, consumer, size, seconds in self.transfers:
            flow = f"{names[producer]} → {names[consumer]}"
            lines.append((flow, "transfer", format_bytes(size), seconds, MODELLED))
        for step, times in zip(self.steps, self.problem.loadings(chosen), strict=True):
            if times:
                seconds = times * step.chosen.loading_seconds
                lines.append((step.name, "reconfiguration", f"{times:,}×", seconds, MODELLED))
        if start := self.costs["starting the GPU"]:
            lines.append(("starting the GPU", "gpu", "", start, MODELLED))
        return [*lines, (names[REST], "cpu", "", self.rest_seconds, MODELLED)]

    @property
    def _names(self) -> list[str]:
        return [*(step.name for step in self.steps), "the rest"]

    def to_pandas(self, what: str = "plan") -> "pd.DataFrame":
        """A row for each part of the "plan", or for each of the "options" that were weighed."""
        import pandas as pd

        if what == "options":
            return pd.DataFrame(self._options())
        if what != "plan":
            raise AtlasError(f'to_pandas lists the "plan" or the "options", not {what!r}.')
        return pd.DataFrame(self.lines(), columns=_COLUMNS)

    def _options(self) -> list[dict[str, Any]]:
        return [
            {"step": step.name, "chosen": option is step.chosen, **asdict(option)}
            for step in self.steps
            for option in step.options
        ]

    def to_json(self) -> str:
        totals = {
            "modelled_seconds": self.seconds,
            "modelled_original_seconds": self.original_seconds,
        }
        lines = [dict(zip(_COLUMNS, line, strict=True)) for line in self.lines()]
        rows = {"plan": lines, "options": self._options(), "notes": self.notes}
        return json.dumps({"program": self.name} | totals | rows, indent=2)

    def __repr__(self) -> str:
        rows = [
            (format_seconds(seconds), basis, where, what + f": {how}" * bool(how))
            for what, where, how, seconds, basis in self.lines()
        ]
        title = f"Plan for {printable(self.name)}: {self.summary}"
        return "\n".join([title, *table(("time", "basis", "on", "what"), rows), *self.notes])


_COLUMNS = ["what", "on", "how", "seconds", "basis"]
