"""The regions that a user marked with atlaslab.h's KernelStart and KernelStop."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from atlaslab import progress
from atlaslab.displayed import Displayed
from atlaslab.kernels.export import table
from atlaslab.kernels.find import require_run
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.compiled import compiled
from atlaslab.trace.ragged import Ints, totals
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("name", "file", "line", "entries", "instructions", "share", "unmatched")


@dataclass(frozen=True, eq=False, repr=False)
class Region:
    """What a thread ran between a start and a stop of one name."""

    run: Run
    name: str
    file: str  # of its first mark
    line: int
    entries: int  # starts while it was not open already
    unmatched: int  # stops without a start, and starts still open at a thread's end
    counts: Ints  # for each node of the graph, how often it ran inside the region

    @cached_property
    def nodes(self) -> Ints:
        return np.flatnonzero(self.counts)

    @property
    def blocks(self) -> frozenset[int]:
        return frozenset(self.nodes.tolist())

    @cached_property
    def instructions(self) -> int:
        return int(self.counts @ self.run.code.sizes[self.run.graph.block])

    @property
    def share(self) -> float:
        return self.instructions / max(1, self.run.instructions)

    def kernels(self, kernels: Kernels) -> tuple[Kernel, ...]:
        """Those of `kernels` whose every block ran in this region."""
        outside = np.bincount(kernels.owner[self.counts == 0] + 1, minlength=len(kernels) + 1)
        return tuple(kernels[i] for i in np.flatnonzero(kernels.forest.inclusive(outside[1:]) == 0))

    def __repr__(self) -> str:
        return f"<Region {self.name!r}: {self.share:.1%}, {self.entries:,} entries>"


class Regions(Displayed, tuple[Region, ...]):
    """In the order that they first ran."""

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([[getattr(r, c) for c in _COLUMNS] for r in self], columns=_COLUMNS)

    def __repr__(self) -> str:
        if not self:
            return 'No marks ran. Include <atlaslab.h> and call KernelStart("name") and KernelStop.'
        rows = [
            (
                f"{r.share:.1%}",
                f"{r.entries:,}",
                f"{r.name} at {Path(r.file).name}:{r.line}"
                + f" ({r.unmatched:,} marks without a partner)" * (r.unmatched > 0),
            )
            for r in self
        ]
        return "\n".join(table(("share", "entries", "marked region"), rows))


def find_regions(run: Run) -> Regions:
    """The regions marked with `KernelStart` and `KernelStop`, with exact counts."""
    steps, graph = require_run(run).steps, run.graph
    marked = [index for index, block in enumerate(run.code.blocks) if block.mark]
    # A mark is a call, so it ends its step.
    places = np.flatnonzero(np.isin(graph.block[steps.nodes.values], marked))
    if not len(places):
        return Regions()
    names: dict[str, tuple[str, int]] = {}
    region, change = np.full(len(steps), -1), np.zeros(len(steps), np.int64)
    for place, step in zip(places, steps.nodes.spread(np.arange(len(steps)))[places], strict=True):
        block = run.code.blocks[graph.block[steps.nodes.values[place]]]
        assert block.mark
        name, starts = block.mark
        names.setdefault(name, block.lines[-1] if block.lines else ("", 0))
        region[step], change[step] = list(names).index(name), 1 if starts else -1

    depth, entries, unmatched = np.zeros((3, len(names)), np.int64)
    counts = np.zeros((len(names), len(steps)), np.int64)
    current = 0
    with progress.step(f"Following the marks of {run.name}"):
        for thread, order, repeats in run.replay():
            if thread != current:
                unmatched += depth
                current, depth[:] = thread, 0
            _follow(order, repeats, region, change, depth, entries, unmatched, counts)
    unmatched += depth
    nodes = (totals(steps.nodes.values, steps.nodes.spread(row), len(graph)) for row in counts)
    return Regions(
        Region(run, name, *at, int(entered), int(loose), ran)
        for (name, at), entered, loose, ran in zip(
            names.items(), entries, unmatched, nodes, strict=True
        )
    )


@compiled
def _follow(
    order: np.ndarray,
    repeats: Ints,
    region: Ints,
    change: Ints,
    depth: Ints,
    entries: Ints,
    unmatched: Ints,
    counts: Ints,
) -> None:
    for at in range(len(order)):
        step, marked = order[at], region[order[at]]
        for each in range(len(depth)):
            if depth[each]:
                counts[each, step] += repeats[at]
        if marked >= 0:
            if depth[marked] == 0:
                entries[marked] += change[step] > 0
                unmatched[marked] += change[step] < 0
            depth[marked] = max(0, depth[marked] + change[step])
