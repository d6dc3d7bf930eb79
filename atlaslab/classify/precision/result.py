"""What `tune_precision` returns for a kernel."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError, worded
from atlaslab.units import counted, format_speedup

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.kernels.kernel import Kernel
    from atlaslab.outlining.replacement import Replacement
    from atlaslab.trace.program import Program


class Trial(NamedTuple):
    """One choice of floats, measured."""

    floats: tuple[str, ...]
    #: The largest over all calls. Infinite if it crashed, or changed an integer: see `problem`.
    error: float
    #: For the captured calls, each as often as the run made one of its size.
    seconds: float
    problem: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Precision(Displayed):
    """Which doubles can be floats. It is measured on the captured calls, and proves no others."""

    kernel: "Kernel"
    bound: float
    calls: int
    #: The kernel as a function, before and after.
    original_c: str
    c: str
    chosen: Trial
    #: The first has no floats.
    trials: tuple[Trial, ...]
    #: For each variable that stays a double, why.
    doubles: Mapping[str, str]
    #: The program with the changed kernel, or None if its arrays would have to change too.
    replacement: "Replacement | None"

    @property
    def floats(self) -> tuple[str, ...]:
        return self.chosen.floats

    @property
    def error(self) -> float:
        return self.chosen.error

    @property
    def seconds(self) -> float:
        return self.chosen.seconds

    @property
    def speedup(self) -> float:
        return self.speedup_of(self.chosen)

    def speedup_of(self, trial: Trial) -> float:
        return self.trials[0].seconds / trial.seconds if trial.seconds else 1.0

    @cached_property
    def program(self) -> "Program":
        if self.replacement is None:
            raise AtlasError(
                "Some arrays that the kernel is passed became floats, so the rest of the program "
                "must change too. Do that by hand, or tune with "
                f"{worded('arrays=False', shell='--no-arrays')}."
            )
        return self.replacement.program

    @property
    def summary(self) -> str:
        calls = counted(self.calls, "captured call")
        count = f"{len(self.floats)} of {len(self.floats) + len(self.doubles)} doubles"
        measured = f": error {self.error:.2g}, at {format_speedup(self.speedup)} the speed"
        found = f"{count} can be floats within {self.bound:g} on {calls}"
        return f"{found}{measured * bool(self.floats)}."

    def _rows(self) -> list[dict[str, object]]:
        return [
            trial._asdict()
            | {"speedup": self.speedup_of(trial), "within bound": trial.error <= self.bound}
            for trial in self.trials
        ]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each trial."""
        import pandas as pd

        return pd.DataFrame(self._rows()).rename_axis("trial")

    def to_json(self) -> str:
        """An infinite error or time is null."""
        trials = [{k: None if v == math.inf else v for k, v in r.items()} for r in self._rows()]
        names = ("bound", "calls", "floats", "error", "speedup", "c")
        about = {"kernel": self.kernel.name, "doubles": dict(self.doubles), "trials": trials}
        return json.dumps({name: getattr(self, name) for name in names} | about, indent=1)

    def __repr__(self) -> str:
        lines = [f"  float   {name}" for name in self.floats]
        lines += [f"  double  {name}: {reason}" for name, reason in self.doubles.items()]
        return "\n".join([f"{self.kernel.name}: {self.summary}", *lines])
