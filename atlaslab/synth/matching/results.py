"""What `match` returns."""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel
from atlaslab.outlining import Replacement
from atlaslab.synth.matching.trial import Trial
from atlaslab.synth.model import Model
from atlaslab.trace.program import Program

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    "kernel",
    "function",
    "file",
    "line",
    "share",
    "model",
    "call",
    "tests",
    "error",
    "original_seconds",
    "seconds",
    "speedup",
)


@dataclass(frozen=True, eq=False, repr=False)
class Match(Displayed):
    """A kernel that a model computes. That was tested, not proved."""

    kernel: Kernel
    model: Model
    #: The library call that takes its place, in the kernel's own names.
    call: str
    #: Whether the call also takes the place of the statement before it, such as a zeroing loop.
    with_previous: bool
    #: On how many random calls the two agreed, and on how many captured ones.
    tests: int
    captured: int
    #: The largest relative difference on those, or 0 if every bit was the same.
    error: float
    #: One captured call, before and after.
    original_seconds: float
    seconds: float
    replacement: Replacement

    @property
    def speedup(self) -> float:
        return self.original_seconds / self.seconds

    @property
    def c(self) -> str:
        """The call with its checks, and the original for arguments that fail them."""
        return self.replacement.parts[0].text

    @property
    def program(self) -> Program:
        """The program with only this kernel replaced."""
        return self.replacement.program

    def to_dict(self) -> dict[str, Any]:
        own = {"kernel": self.kernel.index, "model": self.model.symbol}
        place = {name: getattr(self.kernel, name) for name in ("function", "file", "line", "share")}
        return {name: (own | place).get(name, getattr(self, name, None)) for name in COLUMNS}

    def __str__(self) -> str:
        return f"{self.kernel.name} is {self.call}, {self.speedup:.3g}× as fast"

    def __repr__(self) -> str:
        return f"<Match: {self}>"


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Displayed, Sequence[Match]):
    """The kernels that models compute, each with the fastest of its models."""

    found: tuple[Match, ...]
    #: Why each other kernel that was tried has no match.
    unmatched: Mapping[Kernel, str]
    #: The whole program before and after. None if nothing matched or it was not asked for.
    trial: Trial | None = None

    @cached_property
    def replacement(self) -> Replacement:
        if not self.found:
            raise AtlasError("No kernel matched, so there is nothing to replace. See .unmatched.")
        return functools.reduce(operator.add, (each.replacement for each in self.found))

    @property
    def program(self) -> Program:
        """The program with the library calls in place of the kernels."""
        return self.replacement.program

    def export(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write that program's sources, and a Makefile that builds them without AtlasLab."""
        return self.replacement.export(folder, overwrite)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(map(Match.to_dict, self.found), columns=COLUMNS).set_index("kernel")

    @overload
    def __getitem__(self, index: int) -> Match: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Match]: ...
    def __getitem__(self, index: int | slice) -> Match | Sequence[Match]:
        return self.found[index]

    def __len__(self) -> int:
        return len(self.found)

    def __repr__(self) -> str:
        lines = [str(each) for each in self.found] or ["No kernel matched."]
        lines += [self.trial.summary] if self.trial else []
        reasons = [f"  {kernel.name}: {why}" for kernel, why in self.unmatched.items()]
        return "\n".join([*lines, *["Not matched:"] * bool(reasons), *reasons])


def place(kernel: Kernel) -> tuple[object, ...]:
    """The same for all kernels that are one loop of the source, called from different places."""
    written = kernel.file, kernel.line, kernel.column
    depth, outer = 0, kernel.parent
    while outer and (outer.file, outer.line, outer.column) == written:  # made by one macro
        depth, outer = depth + 1, outer.parent
    return (*written, depth)
