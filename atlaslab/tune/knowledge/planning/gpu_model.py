"""A described GPU, and what a CUDA variant would cost on it."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from atlaslab.checks import known_fields, positive
from atlaslab.tune import gpu_device

if TYPE_CHECKING:
    from atlaslab.nests.cuda.mapping import Work


@dataclass(frozen=True, kw_only=True)
class Gpu:
    """The defaults are what AtlasLab's own CUDA variants reach on an H100, not its peak figures."""

    name: str = "an H100"
    #: With enough threads: reads and writes of arrays a second, and operations a second.
    accesses: float = 2.7e12
    operations: float = 4e12
    #: How many accesses one costs when neighbouring threads are far apart.
    scatter: float = 8
    #: What one thread takes for one statement, when too few run to hide it.
    statement_seconds: float = 1e-7
    launch_seconds: float = 3e-6
    #: Between the program's own arrays and the GPU: bytes a second, and the delay of each copy.
    link: float = 11e9
    link_seconds: float = 9e-6
    start_seconds: float = gpu_device.START_SECONDS

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)[1:]):
            positive(name, getattr(self, name), or_zero=name.endswith("seconds"))

    def replace(self, **changes: Any) -> "Gpu":
        known_fields("A GPU", self, changes)
        return replace(self, **changes)

    def seconds(self, kernels: Iterable["Work"]) -> float:
        """Of one call, with its data already there."""
        return sum(
            max(
                work.launches * self.launch_seconds,
                (work.accesses + (self.scatter - 1) * work.scattered) / self.accesses,
                work.operations / self.operations,
                self.statement_seconds * work.instances * work.launches / max(1, work.threads),
            )
            for work in kernels
        )

    def transfer_seconds(self, size: float, copies: int = 1) -> float:
        return size / self.link + copies * self.link_seconds
