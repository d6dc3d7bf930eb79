"""Numbers and names as the views write them. The browser's common/format.ts agrees with this."""

import re
from typing import TYPE_CHECKING

from atlaslab.trace.code import file_name
from atlaslab.units import counted

if TYPE_CHECKING:
    from atlaslab.kernels.kernel import Kernels

_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def compact(count: float) -> str:
    """1.23M"""
    count = float(f"{count:.3g}")
    for suffix in ("", "K", "M", "B"):
        if count < 1000:
            return f"{count:.3g}{suffix}"
        count /= 1000
    return f"{count:,.3g}T"


def percent(share: float) -> str:
    return f"{share:.1%}"


def place(file: str | None, line: int | None) -> str:
    """blur.c:12"""
    return f"{file_name(file)}:{line}" if file and line else "no source"


def clip(text: str, width: int) -> str:
    """One line of at most `width` characters, none of which XML forbids."""
    text = _CONTROL.sub(" ", text).strip()
    return text if len(text) <= width else text[: width - 1] + "…"


def excerpt(text: str, most: int) -> str:
    """A long output's start and end."""
    if len(text) <= most:
        return text
    gap = counted(len(text) - most, "character")
    return f"{text[: most // 2]}\n[{gap} not shown]\n{text[-most // 2 :]}"


def headline(kernels: "Kernels") -> str:
    used = kernels.thresholds.used()
    numbers = ", ".join(f"{name}={value}" for name, value in used.items() if name != "method")
    return (
        f"{counted(len(kernels), 'kernel')}, covering {percent(kernels.coverage)} of "
        f"{compact(kernels.run.instructions)} instructions ({used['method']}: {numbers})"
    )
