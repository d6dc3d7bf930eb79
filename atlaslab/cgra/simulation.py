"""What a simulation found. `trial.py` runs one."""

from __future__ import annotations

from collections.abc import Mapping as Table
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from atlaslab.displayed import Displayed
from atlaslab.units import counted

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.cgra.mapping import Mapping


@dataclass(frozen=True, repr=False)
class Entry:
    """One start of the array."""

    iterations: int
    cycles: int
    #: How the array differed from the CPU.
    problems: tuple[str, ...]
    live_ins: Table[str, str]
    live_outs: Table[str, str]
    #: The bytes of memory that it changed.
    written: int
    #: `values[iteration][node]` as text, or None where a predicate was false.
    values: tuple[tuple[str | None, ...], ...]
    #: Whether it was stopped at the limit on iterations, and how many of its own it left out first.
    cut: bool = False
    skipped: int = 0
    failed_guard: int | None = None

    @property
    def matches_native(self) -> bool:
        return not self.problems

    @property
    def rolled_back(self) -> bool:
        return self.failed_guard is not None

    def __repr__(self) -> str:
        verdict = self.problems[0] if self.problems else "matches native execution"
        what = "rolled back" if self.rolled_back else counted(self.iterations, "iteration")
        return f"<Entry: {what} in {self.cycles:,} cycles; {verdict}>"


@dataclass(frozen=True, repr=False)
class Simulation(Displayed):
    mapping: Mapping = field(compare=False)
    entries: tuple[Entry, ...]
    #: Why the array could not be configured, in which case nothing ran.
    fault: str | None = None

    @property
    def problems(self) -> tuple[str, ...]:
        found = (problem for entry in self.entries for problem in entry.problems)
        return (self.fault,) if self.fault else tuple(found)

    @property
    def matches_native(self) -> bool:
        """Whether every entry gave the live-outs and the memory that the CPU did."""
        return bool(self.entries) and not self.problems

    @property
    def iterations(self) -> int:
        return sum(entry.iterations for entry in self.entries)

    @property
    def cycles(self) -> int:
        return sum(entry.cycles for entry in self.entries)

    @property
    def shown(self) -> Entry | None:
        """The entry most worth watching."""
        return max(self.entries, key=lambda e: (not e.rolled_back, len(e.values)), default=None)

    @property
    def rolled_back(self) -> Entry | None:
        """An entry of a frame whose guard failed, if there was one."""
        return next((entry for entry in self.entries if entry.rolled_back), None)

    @property
    def summary(self) -> str:
        if self.problems:
            return f"Does not match native execution. {self.problems[0]}"
        if self.mapping.graph.once:
            failed = sum(entry.rolled_back for entry in self.entries)
            done = (
                f"{counted(len(self.entries) - failed, 'commit')} and {counted(failed, 'rollback')}"
            )
        else:
            entries = sum(not entry.skipped for entry in self.entries)
            starts = "1 entry" if entries == 1 else f"{entries:,} entries"
            done = f"{counted(self.iterations, 'iteration')} of {starts}"
        part = ""
        if any(entry.cut for entry in self.entries):
            # With no end captured there may be none, so that no `iterations` would reach it.
            part = " Of the last entry, only the start " + (
                "and end were run; iterations=None runs it all."
                if self.entries[-1].skipped
                else "was run."
            )
        return f"Matches native execution over {done}, in {self.cycles:,} cycles.{part}"

    def to_pandas(self) -> pd.DataFrame:
        """A row for each entry."""
        import pandas as pd

        columns = ["iterations", "cycles", "written", "live_outs", "matches_native"]
        columns += ["rolled_back"] if self.mapping.graph.once else ["cut", "skipped"]
        rows = [[getattr(entry, column) for column in columns] for entry in self.entries]
        return pd.DataFrame(rows, columns=columns).rename_axis("entry")

    def __repr__(self) -> str:
        return f"<Simulation: {self.summary}>"
