"""Why a piece of code has no dataflow graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from atlaslab.errors import AtlasError
from atlaslab.trace.code import file_name

if TYPE_CHECKING:
    from atlaslab.kernels.kernel import Kernel


class Unmappable(AtlasError):
    """`reason` says what the code does at `file` and `line`, and `advice` what to try.

    For an outer loop, `inner` holds the kernels inside it that can be mapped.
    """

    def __init__(
        self, reason: str, advice: str = "", file: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(reason)
        self.reason, self.advice, self.file, self.line = reason, advice, file, line
        self.source = ""
        self.inner: tuple[Kernel, ...] = ()

    def __str__(self) -> str:
        place = f"{file_name(self.file)}:{self.line}: " if self.file and self.line else ""
        quoted = f"\n{self.line:6} | {self.source}\n" if self.source else " "
        return f"{place}{self.reason}{quoted}{self.advice}".rstrip()

    def quote(self, sources: Mapping[str, str]) -> None:
        """Looks up the text of the line."""
        lines = sources.get(self.file or "", "").split("\n")
        if self.line and self.line <= len(lines):
            self.source = lines[self.line - 1].strip()
