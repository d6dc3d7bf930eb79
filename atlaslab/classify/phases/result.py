"""What `find_phases` returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from atlaslab.classify.phases.windows import Windows
from atlaslab.displayed import Displayed, Listed
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.ragged import Ints
from atlaslab.trace.run import Run
from atlaslab.units import counted

if TYPE_CHECKING:
    import pandas as pd


class Window(NamedTuple):
    """The instructions from `start` up to `stop`."""

    start: int
    stop: int


@dataclass(frozen=True, repr=False)
class Phase(Displayed):
    """A stretch of steady behaviour. Time is in executed instructions, one thread after another."""

    run: Run
    index: int
    start: int
    stop: int
    #: The same for phases that behave alike.
    cluster: int
    #: The window that is most like the phase as a whole.
    representative: Window
    #: Those that take at least 5% of it, children included. The largest are first.
    kernels: tuple[Kernel, ...]
    kernel_shares: tuple[float, ...]
    #: The outermost of them that tells it apart from the phases of other clusters.
    main_kernel: Kernel | None
    #: The share of each kind of operation.
    mix: Mapping[str, float] = field(compare=False)

    @property
    def name(self) -> str:
        """Its cluster's letter."""
        again, letter = divmod(self.cluster, len(ascii_uppercase))
        return f"{ascii_uppercase[letter]}{again or ''}"

    @property
    def share(self) -> float:
        """Of the run's instructions."""
        return (self.stop - self.start) / self.run.instructions

    def to_dict(self) -> dict[str, Any]:
        kernels = [
            {"index": kernel.index, "name": kernel.name, "share": share}
            for kernel, share in zip(self.kernels, self.kernel_shares, strict=True)
        ]
        plain = {key: getattr(self, key) for key in ("index", "name", "cluster", "start", "stop")}
        return plain | {
            "share": self.share,
            "representative": self.representative._asdict(),
            "kernels": kernels,
            "main_kernel": self.main_kernel.index if self.main_kernel else None,
            "mix": dict(self.mix),
        }

    def __str__(self) -> str:
        span = f"instructions {self.start:,} to {self.stop:,} ({self.share:.1%})"
        return f"{self.name}: {span}, {self.main_kernel.name if self.main_kernel else 'no kernel'}"

    def __repr__(self) -> str:
        return f"<Phase {self}>"


@dataclass(frozen=True, eq=False, repr=False)
class Phases(Listed[Phase]):
    """The phases of a run, in order. They cover it without gaps."""

    kernels: Kernels
    phases: tuple[Phase, ...]
    #: Of the windows, grouped by their phases' clusters: near 1 when these are clearly apart.
    silhouette: float
    windows: Windows
    #: [window, component]: the first principal components, after the median filter.
    components: np.ndarray

    @property
    def run(self) -> Run:
        return self.kernels.run

    @property
    def edges(self) -> Ints:
        """Window `w` is the instructions from `edges[w]` up to `edges[w + 1]`."""
        return self.windows.edges

    def activity(self, kernel: Kernel) -> np.ndarray:
        """A kernel's share of each window, children included."""
        graph = self.run.graph
        inside = kernel.kernels.forest.members(kernel.index).astype(np.int64)
        ran = self.windows.total(inside, 2, graph.code.sizes[graph.block])
        return ran[:, 1] / np.diff(self.edges)

    @property
    def clusters(self) -> int:
        """How many different behaviours there are."""
        return len({phase.cluster for phase in self})

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        columns = ["name", "start", "stop", "share", "window start", "window stop", "kernels"]
        rows = [
            (p.name, p.start, p.stop, p.share, *p.representative, [k.name for k in p.kernels])
            for p in self
        ]
        return pd.DataFrame(rows, columns=columns).rename_axis("phase")

    def to_json(self) -> str:
        about = {"program": self.run.name, "instructions": self.run.instructions}
        phases = [phase.to_dict() for phase in self]
        return json.dumps(about | {"silhouette": self.silhouette, "phases": phases}, indent=1)

    @property
    def _items(self) -> tuple[Phase, ...]:
        return self.phases

    def __repr__(self) -> str:
        heading = f"{self.run.name} has {counted(len(self), 'phase')}"
        return "\n".join([heading, *(f"  {phase}" for phase in self)])
