"""Frames: the heaviest sequences of paths in a run or a kernel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from atlaslab.checks import whole_number
from atlaslab.displayed import Displayed, Listed
from atlaslab.errors import AtlasError
from atlaslab.frames.miner import TOGETHER, Limits, Miner, Ranking
from atlaslab.frames.route import Guard, Route, route_of
from atlaslab.frames.scope import Scope
from atlaslab.kernels.kernel import Kernel
from atlaslab.trace.code import file_name
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd

MAX_LENGTH = 128
SAMPLE_NOTE = (
    "There were too many different sequences to count, so these were chosen from a sample."
)
_SCOPES_KEPT = 4
_miners: WeakKeyDictionary[Run, dict[bytes | None, Miner]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Frame(Displayed):
    """A sequence of paths, run speculatively as one unit."""

    scope: Scope
    rank: int  # 0 for the heaviest
    indices: tuple[int, ...]  # of its paths in `run.paths`
    #: How often the sequence occurs. Occurrences may overlap.
    count: int
    size: int  # instructions
    #: The share of the scope's instructions that it adds to the frames ranked above it.
    coverage: float

    @property
    def run(self) -> Run:
        return self.scope.run

    @property
    def paths(self) -> tuple[int, ...]:
        """The ids of its paths, which are the same in every run of the program."""
        return tuple(self.run.paths.id[list(self.indices)].tolist())

    @property
    def name(self) -> str:
        """Such as "P1 P2 P2". Paths are numbered in the order that they first ran."""
        return spell(map(self.scope.name_of, self.paths))

    @cached_property
    def route(self) -> Route:
        return route_of(self.run, self.indices)

    @property
    def guards(self) -> tuple[Guard, ...]:
        return self.route.guards

    @property
    def effect(self) -> str | None:
        """Why it cannot be rolled back, and so is never launched. None if it can be."""
        return self.route.effect

    @property
    def place(self) -> str:
        """Where it starts."""
        paths = self.run.paths
        blocks = (block for index in self.indices for block in paths.blocks(index).tolist())
        return place_of(self.run, [*blocks, paths.origin[self.indices[0]]])

    def to_dict(self) -> dict[str, Any]:
        fields = ("rank", "name", "place", "paths", "count", "size", "coverage", "effect")
        return {name: getattr(self, name) for name in fields} | {"guards": len(self.guards)}

    def __repr__(self) -> str:
        effect = f" {self.effect}" if self.effect else ""
        return (
            f"<Frame {self.name} in {self.place}: {self.size} instructions, "
            f"{self.count:,} times, covering {self.coverage:.1%}.{effect}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Frames(Listed[Frame]):
    """The top frames of one length, heaviest first."""

    frames: tuple[Frame, ...]
    scope: Scope
    kernel: Kernel | None
    length: int
    top: int
    max_operations: int | None
    reversible: bool
    #: The largest share of the scope's instructions that they can cover without overlapping.
    coverage: float
    #: False if the run had too many different sequences to count, so that the frames were chosen
    #: from a sample of it. Their counts and coverage are exact all the same.
    exhaustive: bool

    @property
    def run(self) -> Run:
        return self.scope.run

    @property
    def instructions(self) -> int:
        """How many the scope executed."""
        return self.scope.stream.instructions

    @property
    def subject(self) -> str:
        kernel = self.kernel
        return f"the {kernel.kind} in {kernel.name}" if kernel else self.run.name

    def replace(self, **options: Any) -> "Frames":
        """Mine the same scope with other options, such as `length=4`."""
        names = ("length", "top", "max_operations", "reversible")
        return _mine(self.scope, self.kernel, **{n: getattr(self, n) for n in names} | options)

    def by_length(self, lengths: Iterable[int] = range(1, TOGETHER + 1)) -> "pd.DataFrame":
        """Coverage and mean size at each length, with the other options as they are."""
        import pandas as pd

        rows = [
            (each.length, each.coverage, np.mean([frame.size for frame in each] or [0]))
            for each in (self.replace(length=length) for length in lengths)
        ]
        return pd.DataFrame(rows, columns=["length", "coverage", "size"]).set_index("length")

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        columns = [
            "rank",
            "name",
            "place",
            "paths",
            "count",
            "size",
            "guards",
            "coverage",
            "effect",
        ]
        return pd.DataFrame([frame.to_dict() for frame in self], columns=columns).set_index("rank")

    @property
    def _items(self) -> tuple[Frame, ...]:
        return self.frames

    def __repr__(self) -> str:
        sample = "" if self.exhaustive else ", chosen from a sample"
        return (
            f"<Frames: {len(self)} of length {self.length}{sample}, "
            f"covering {self.coverage:.1%} of {self.subject}>"
        )


def mine_frames(
    source: Run | Kernel,
    length: int = 2,
    top: int = 5,
    *,
    max_operations: int | None = None,
    reversible: bool = False,
) -> Frames:
    """The `top` sequences of `length` paths in a run or a kernel, by frequency times size.

    `max_operations` leaves out larger frames, and `reversible` those with a path that does
    something that cannot be undone. The first call reads the trace, and prepares every length up
    to 10 and every `top` up to 32, so that later calls return at once.
    """
    if isinstance(source, Kernel):
        return _mine(Scope.of_kernel(source), source, length, top, max_operations, reversible)
    if isinstance(source, Run):
        return _mine(Scope(source), None, length, top, max_operations, reversible)
    raise AtlasError(
        f"mine_frames needs a run or one kernel, not {type(source).__name__}. "
        "Pass `program.run(...)` or, say, `kernels[0]`."
    )


def _mine(
    scope: Scope,
    kernel: Kernel | None,
    length: int,
    top: int,
    max_operations: int | None,
    reversible: bool,
) -> Frames:
    length, top = whole_number("length", length, MAX_LENGTH), whole_number("top", top)
    if max_operations is not None:
        max_operations = whole_number("max_operations", max_operations)
    if reversible:
        ranking = _rank_reversible(scope, length, top, max_operations)
    else:
        ranking = miner_of(scope).rank(scope.stream, length, top, Limits(max_operations))
    total = max(scope.stream.instructions, 1)
    covered = [0, *ranking.covered[:top].tolist()]
    frames = tuple(
        Frame(
            scope,
            rank,
            tuple((ranking.rows[rank] - 1).tolist()),
            int(ranking.counts[rank]),
            int(ranking.sizes[rank]),
            (covered[rank + 1] - covered[rank]) / total,
        )
        for rank in range(len(covered) - 1)
    )
    options = length, top, max_operations, bool(reversible)
    return Frames(frames, scope, kernel, *options, covered[-1] / total, ranking.exhaustive)


def _rank_reversible(scope: Scope, length: int, top: int, max_operations: int | None) -> Ranking:
    """Some effects, such as a callback's return, show only in the path that follows."""
    banned = scope.irreversible
    while True:
        limits = Limits(max_operations, banned, empty_start=False)
        ranking = miner_of(scope).rank(scope.stream, length, top, limits)
        rows = (ranking.rows[:top] - 1).tolist()
        found = {row[at] + 1 for row in rows for at in route_of(scope.run, row).culprits}
        if not found:
            return ranking
        banned |= found


def miner_of(scope: Scope) -> Miner:
    """Each run keeps the summaries of the last few scopes that were mined."""
    miners = _miners.setdefault(scope.run, {})
    key = None if scope.nodes is None else scope.nodes.tobytes()
    miners[key] = miner = miners.pop(key, None) or Miner()
    for old in list(miners)[:-_SCOPES_KEPT]:
        miners.pop(old, None)
    return miner


def spell(names: Iterable[str]) -> str:
    """Names in a row, with more than three of a kind as "P2×8"."""
    groups = [(name, len(list(group))) for name, group in groupby(names)]
    return " ".join(f"{name}×{n}" if n > 3 else " ".join([name] * n) for name, n in groups)


def place_of(run: Run, blocks: Sequence[int]) -> str:
    """The first line that the blocks have, and the function that it is written in."""
    function = run.code.functions[run.code.blocks[blocks[0]].function]
    lines = (line for block in blocks if block >= 0 for line in run.code.blocks[block].lines)
    file, line = next(lines, (function.file, function.line))
    name = run.code.function_at((file, line)) or function.name
    return f"{name} at {file_name(file)}:{line}" if line else name
