"""What goes into the knowledge base, and what comes out of it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from atlaslab.errors import AtlasError

ORIGINAL = "original"
DEVICES = ("cpu", "gpu", "cgra")


@dataclass(frozen=True)
class Measurement:
    """One variant of a kernel, timed at one set of sizes."""

    variant: str = ORIGINAL
    sizes: Mapping[str, float] = field(default_factory=dict)
    #: Of one call, transfers included. None unless `status` is "ok".
    seconds: float | None = None
    #: Any JSON from which the variant can be made again.
    recipe: Any = None
    device: str = "cpu"
    flags: Sequence[str] = ()
    #: None for the bundled clang.
    compiler: str | None = None
    status: str = "ok"
    #: The noise, as a share of `seconds`.
    spread: float | None = None
    samples: int = 1
    #: How many operations the call does, if that is known.
    operations: float | None = None
    transfer_seconds: float | None = None

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise AtlasError(f"device is {self.device!r}. Choose from {', '.join(DEVICES)}.")
        if self.status == "ok" and not (is_number(self.seconds) and (self.seconds or 0) > 0):
            raise AtlasError(
                f"seconds is {self.seconds!r}. Give a number above 0, or a status that says why "
                "there is none."
            )
        if not isinstance(self.sizes, Mapping) or not all(map(is_number, self.sizes.values())):
            raise AtlasError(f'sizes is {self.sizes!r}. Give named numbers, such as {{"n": 64}}.')


@dataclass(frozen=True)
class WarmStart:
    """A variant that beat the original of this kernel, or of one like it."""

    kernel: str
    #: From 0 to 1, which is the same code but for its names.
    similarity: float
    variant: str
    recipe: Any
    device: str
    flags: tuple[str, ...]
    #: Where it won by most, and by how much.
    sizes: Mapping[str, float]
    speedup: float


def format_sizes(sizes: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={value:.10g}" for name, value in sizes.items())


def is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def sizes_text(sizes: Mapping[str, float]) -> str:
    """Equal sizes give equal text, whatever their order and their types."""
    return to_json({str(k): int(v) if v == int(v) else float(v) for k, v in sizes.items()})


def to_json(value: Any) -> str:
    """Numpy's values become plain ones, and anything else, such as a path, its text."""
    try:
        return json.dumps(
            value, sort_keys=True, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
        )
    except (TypeError, ValueError) as error:
        raise AtlasError(f"The knowledge base stores plain JSON, and {error}.") from error
