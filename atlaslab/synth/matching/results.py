"""What `match` returns."""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlaslab.displayed import Displayed, Listed
from atlaslab.errors import AtlasError, worded
from atlaslab.kernels.kernel import Kernel
from atlaslab.outlining import Replacement
from atlaslab.synth.matching.trial import Trial
from atlaslab.synth.model import Model
from atlaslab.trace.program import Program
from atlaslab.units import format_speedup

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
    "is_used",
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
    #: Whether it is in `Matches.program`. One that was measured slower is not.
    is_used: bool = True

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
        unused = "" if self.is_used else " (not used)"
        return f"{self.kernel.name} is {self.call}, {format_speedup(self.speedup)} as fast{unused}"

    def __repr__(self) -> str:
        return f"<Match: {self}>"


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Listed[Match]):
    """The kernels that models compute, each with the fastest of its models."""

    found: tuple[Match, ...]
    #: Why each other kernel that was tried has no match.
    unmatched: Mapping[Kernel, str]
    #: The whole program before and after, with the faster matches, or with all if none is faster.
    #: None if nothing matched or it was not asked for.
    trial: Trial | None = None
    #: The program as it was.
    original: Program | None = None

    @property
    def _items(self) -> Sequence[Match]:
        return self.found

    @property
    def used(self) -> tuple[Match, ...]:
        """Those that are in `program`."""
        return tuple(each for each in self.found if each.is_used)

    @property
    def note(self) -> str:
        """Why some matches are not used, or nothing."""
        if len(self.used) == len(self):
            return ""
        some = "Matches that are slower than their loops are not used."
        none = "The library calls would slow the program down, so it is left as it was."
        keep = worded("keep_slower=True", shell="--keep-slower")
        return f"{some if self.used else none} To use them all the same, give {keep}."

    @cached_property
    def replacement(self) -> Replacement:
        if not self.found:
            raise AtlasError("No kernel matched, so there is nothing to replace. See .unmatched.")
        if not self.used:
            raise AtlasError(f"There is nothing to replace. {self.note}")
        return joined(self.used)

    @property
    def program(self) -> Program:
        """The program with library calls in place of the kernels, where that is faster."""
        if self.original and self.found and not self.used:
            return self.original
        return self.replacement.program

    def export(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write that program's sources, and a Makefile that builds them without AtlasLab."""
        return self.replacement.export(folder, overwrite)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(map(Match.to_dict, self.found), columns=COLUMNS).set_index("kernel")

    def __repr__(self) -> str:
        lines = [str(each) for each in self.found] or ["No kernel matched."]
        lines += [self.trial.summary] if self.trial else []
        lines += [self.note] if self.note else []
        reasons = [f"  {kernel.name}: {why}" for kernel, why in self.unmatched.items()]
        return "\n".join([*lines, *["Not matched:"] * bool(reasons), *reasons])


def joined(matches: Sequence[Match]) -> Replacement:
    return functools.reduce(operator.add, (each.replacement for each in matches))


def place(kernel: Kernel) -> tuple[object, ...]:
    """The same for all kernels that are one loop of the source, called from different places."""
    written = kernel.file, kernel.line, kernel.column
    depth, outer = 0, kernel.parent
    while outer and (outer.file, outer.line, outer.column) == written:  # made by one macro
        depth, outer = depth + 1, outer.parent
    return (*written, depth)
