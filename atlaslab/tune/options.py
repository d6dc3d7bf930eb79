"""What the user asked of `autotune`, checked."""

from dataclasses import dataclass

from atlaslab.checks import positive, whole_number
from atlaslab.errors import AtlasError, worded


def rounding_options() -> str:
    return worded("tolerance= or reassociate=True", shell="--tolerance or --reassociate")


@dataclass(frozen=True)
class Options:
    seconds: float = 60
    reassociate: bool = False
    tolerance: float | None = None
    threads: int = 1
    trials: int | None = None

    def __post_init__(self) -> None:
        positive("seconds", self.seconds)
        if self.tolerance is not None:
            positive("tolerance", self.tolerance, or_zero=True)
        if not isinstance(self.reassociate, bool):
            raise AtlasError(f"reassociate is {self.reassociate!r}. Give True or False.")
        whole_number("threads", self.threads, 1024)
        if self.trials is not None:
            whole_number("trials", self.trials, least=0)

    @property
    def exact(self) -> bool:
        """Whether results must equal the original's bit for bit."""
        return self.tolerance == 0 or (self.tolerance is None and not self.reassociate)
