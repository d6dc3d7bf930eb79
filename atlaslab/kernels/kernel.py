"""What the detectors return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from atlaslab.displayed import Displayed
from atlaslab.kernels.forest import Forest
from atlaslab.kernels.location import locate
from atlaslab.kernels.thresholds import Thresholds
from atlaslab.trace.code import Loop, file_name
from atlaslab.trace.ragged import Ints, totals
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("function", "file", "line", "kind", "depth", "entries", "iterations", "share")


@dataclass(frozen=True, repr=False)
class Kernel(Displayed):
    """A recurring region of a run's graph."""

    run: Run
    thresholds: Thresholds
    index: int  # among its `kernels`
    kernels: "Kernels" = field(compare=False)

    @cached_property
    def _written(self) -> Loop:
        return locate(self.run.graph, self.kernels.forest, self.index)

    @property
    def function(self) -> str:
        """The function that the loop is written in, even if it was inlined."""
        return self._written.function

    @property
    def file(self) -> str:
        return self._written.file

    @property
    def line(self) -> int:
        return self._written.line

    @property
    def column(self) -> int:
        """0 where it is not known."""
        return self._written.column

    @property
    def end_line(self) -> int:
        return self._written.end_line

    @property
    def kind(self) -> str:
        """ "loop", "recursion", "tail recursion", or "callback" for a loop inside a library."""
        return self._written.kind

    @property
    def name(self) -> str:
        return (
            f"{self.function} at {file_name(self.file)}:{self.line}" if self.line else self.function
        )

    @property
    def parent(self) -> "Kernel | None":
        parent = self.kernels.parents[self.index]
        return self.kernels[parent] if parent >= 0 else None

    @property
    def children(self) -> tuple["Kernel", ...]:
        return tuple(self.kernels[i] for i in np.flatnonzero(self.kernels.parents == self.index))

    @property
    def depth(self) -> int:
        """How many kernels are around it."""
        return self.kernels.depths[self.index]

    @property
    def header(self) -> int:
        """The node through which it is entered, and to which each iteration returns."""
        return int(self.kernels.headers[self.index])

    @cached_property
    def nodes(self) -> Ints:
        return np.flatnonzero(self.kernels.forest.members(self.index))

    @cached_property
    def blocks(self) -> frozenset[int]:
        """Its nodes in `run.cfg`, its children's included."""
        return frozenset(self.nodes.tolist())

    @property
    def entries(self) -> int:
        return int(self.kernels.forest.entries[self.index])

    @property
    def iterations(self) -> int:
        """How often its header ran."""
        return int(self.run.graph.count[self.header])

    @property
    def instructions(self) -> int:
        return int(self.kernels.instructions[self.index])

    @property
    def share(self) -> float:
        """Of the executed instructions, children included."""
        return float(self.kernels.shares[self.index])

    def to_dict(self) -> dict[str, Any]:
        parent = self.parent and self.parent.index
        return {"index": self.index, "parent": parent} | {c: getattr(self, c) for c in COLUMNS}

    def __repr__(self) -> str:
        counts = f"{self.entries:,} entries, {self.iterations:,} iterations"
        return f"<Kernel {self.name}: {self.kind}, {self.share:.1%}, {counts}>"


@dataclass(frozen=True, eq=False, repr=False)
class Kernels(Displayed, Sequence[Kernel]):
    """The kernels of a run in depth-first order, siblings in the order that they first ran."""

    run: Run
    thresholds: Thresholds
    forest: Forest
    _made: dict[int, Kernel] = field(default_factory=dict, init=False)

    @property
    def owner(self) -> Ints:
        """For each node of the graph, the index of its innermost kernel, or -1."""
        return self.forest.owner

    @property
    def parents(self) -> Ints:
        return self.forest.parent

    @property
    def headers(self) -> Ints:
        return self.forest.header

    @cached_property
    def depths(self) -> list[int]:
        depths: list[int] = []
        for parent in self.parents.tolist():
            depths.append(depths[parent] + 1 if parent >= 0 else 0)
        return depths

    @cached_property
    def instructions(self) -> Ints:
        own = totals(self.owner, self.run.graph.instructions, len(self) + 1)[:-1]
        return self.forest.inclusive(own)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.instructions / max(1, self.run.instructions)

    @property
    def roots(self) -> tuple[Kernel, ...]:
        return tuple(self[index] for index in np.flatnonzero(self.parents < 0))

    @cached_property
    def coverage(self) -> float:
        """The share of executed instructions that are in some kernel."""
        return int(self.instructions[self.parents < 0].sum()) / max(1, self.run.instructions)

    @cached_property
    def hot_coverage(self) -> float:
        """The baseline: the share in blocks that ran `hot` times, whatever their structure."""
        graph = self.run.graph
        hot = graph.instructions[graph.count >= self.thresholds.hot]
        return int(hot.sum()) / max(1, self.run.instructions)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(map(Kernel.to_dict, self), columns=["index", "parent", *COLUMNS])
        return table.astype({"parent": "Int64"}).set_index("index").rename_axis("kernel")

    def to_text(self, top: int | None = None) -> str:
        """The tree, or the `top` kernels of it with the largest shares."""
        from atlaslab.kernels.export import to_text

        return to_text(self, top)

    def to_json(self) -> str:
        from atlaslab.kernels.export import to_json

        return to_json(self)

    def to_dot(self) -> str:
        """The executed graph for Graphviz, with a cluster for each kernel."""
        from atlaslab.kernels.export import to_dot

        return to_dot(self)

    @overload
    def __getitem__(self, index: int | np.integer) -> Kernel: ...
    @overload
    def __getitem__(self, index: slice) -> list[Kernel]: ...
    def __getitem__(self, index: int | np.integer | slice) -> Kernel | list[Kernel]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no kernel {index}: {self.run.name} has {len(self)}.")
        at = range(len(self))[index]
        return self._made.get(at) or self._made.setdefault(
            at, Kernel(self.run, self.thresholds, at, self)
        )

    def __iter__(self) -> Iterator[Kernel]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        return len(self.parents)

    def __repr__(self) -> str:
        return self.to_text(top=60)
