"""What `overview` returns."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from atlaslab.displayed import Listed
from atlaslab.kernels.export import printable, table
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.units import format_speedup

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.synth.matching.results import Match

ACTIONS = ("tune", "replace", "accelerate")
#: A smaller gain for the whole program is not worth a next step.
WORTHWHILE = 1.01


@dataclass(frozen=True)
class Way:
    """One thing that could be done about a kernel. With no figures, `about` says why."""

    action: str  # one of ACTIONS
    about: str
    #: The Python that takes the next step, given `kernels`. Empty if there is none.
    code: str = ""
    #: Of the kernel, and of the whole program.
    speedup: float | None = None
    gain: float | None = None
    basis: str = ""  # of `speedup`: "measured" or "modelled"

    def __str__(self) -> str:
        if not (self.gain and self.speedup):
            return "-"
        return f"{format_speedup(self.gain)} ({format_speedup(self.speedup)} {self.basis})"


@dataclass(frozen=True)
class Prospect:
    kernel: Kernel
    name: str
    label: str
    #: Of the program's time, modelled.
    share: float
    ways: tuple[Way, ...]  # one for each of ACTIONS

    @property
    def best(self) -> Way | None:
        worth = (way for way in self.ways if way.gain and way.gain >= WORTHWHILE)
        return max(worth, key=lambda way: way.gain or 0, default=None)

    @property
    def gain(self) -> float:
        """For the whole program, by the best way."""
        return (self.best and self.best.gain) or 1.0

    @property
    def ceiling(self) -> float:
        """The gain if the kernel took no time at all."""
        return 1 / max(1 - self.share, 1e-3)

    def to_dict(self) -> dict[str, Any]:
        own = {"kernel": self.kernel.index, "name": self.name, "label": self.label}
        figures = {"modelled_share": self.share, "ceiling": self.ceiling, "gain": self.gain}
        best = {"best": self.best and self.best.action, "basis": self.best and self.best.basis}
        return own | figures | best | {"ways": list(map(asdict, self.ways))}


@dataclass(frozen=True, eq=False, repr=False)
class Overview(Listed[Prospect]):
    """Kernels that do not overlap, the largest gain for the whole program first."""

    kernels: Kernels
    prospects: tuple[Prospect, ...]
    notes: tuple[str, ...]
    matches: tuple["Match", ...]

    @property
    def gain(self) -> float:
        """For the whole program, if each kernel went its best way."""
        return 1 / max(1 - sum(1 - 1 / each.gain for each in self.prospects), 1e-3)

    @property
    def headline(self) -> str:
        if not any(each.best for each in self.prospects):
            is_open = any(each.ways[0].code and not each.ways[0].gain for each in self.prospects)
            return "No gain is known yet." if is_open else "No gain was found within reach."
        return f"The best way for each kernel gives {format_speedup(self.gain)} in all, modelled."

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [each.to_dict() for each in self.prospects]
        for row in rows:
            for way in row.pop("ways"):
                row |= {f"{way['action']}_{key}": way[key] for key in ("speedup", "gain", "basis")}
        return pd.DataFrame(rows, columns=None if rows else ["kernel"]).set_index("kernel")

    def to_json(self) -> str:
        kernels = [each.to_dict() for each in self.prospects]
        whole = {"program": self.kernels.run.name, "modelled_gain": self.gain, "notes": self.notes}
        return json.dumps(whole | {"kernels": kernels}, indent=2)

    @property
    def _items(self) -> Sequence[Prospect]:
        return self.prospects

    def __repr__(self) -> str:
        rows = [
            [
                str(each.kernel.index),
                f"{each.share:.1%}",
                *map(str, each.ways),
                each.name + f" ({each.label})" * bool(each.label),
            ]
            for each in self.prospects
        ]
        lines = table(["#", "time", *ACTIONS, "kernel"], rows)
        legend = "Each way: the whole program's gain (the kernel's own). Times are modelled."
        steps = [f"Next: {each.best.code}" for each in self.prospects if each.best]
        untried = (each.ways[0] for each in self.prospects if each.ways[0].gain is None)
        steps += [f"Try: {way.code}" for way in untried if way.code]
        title = f"{printable(self.kernels.run.name)}: {self.headline}"
        return "\n".join([title, *([*lines, legend] if rows else []), *self.notes, *steps[:1]])
