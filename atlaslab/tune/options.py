"""What the user asked of `autotune`, checked."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass

from atlaslab.errors import AtlasError
from atlaslab.kernels.capture.rerun import whole_number
from atlaslab.toolchain.flags import split_words
from atlaslab.trace.launch import invocation_of
from atlaslab.trace.run import Run

Input = tuple[str, ...] | Run | None


@dataclass(frozen=True)
class Options:
    seconds: float = 60
    reassociate: bool = False
    tolerance: float | None = None
    threads: int = 1
    trials: int | None = None

    def __post_init__(self) -> None:
        if not _is_number(self.seconds) or self.seconds <= 0:
            raise AtlasError(f"seconds is {self.seconds!r}. Give a number above 0, such as 60.")
        if self.tolerance is not None and not (_is_number(self.tolerance) and self.tolerance >= 0):
            raise AtlasError(f"tolerance is {self.tolerance!r}. Give a relative error, as 1e-9.")
        if not isinstance(self.reassociate, bool):
            raise AtlasError(f"reassociate is {self.reassociate!r}. Give True or False.")
        whole_number("threads", self.threads, 1024)
        if self.trials not in (None, 0):
            whole_number("trials", self.trials)

    @property
    def exact(self) -> bool:
        """Whether results must equal the original's bit for bit."""
        return self.tolerance == 0 or (self.tolerance is None and not self.reassociate)


def read_inputs(inputs: object) -> list[Input]:
    """Each input as its arguments or as a run. None stands for the kernel's own run."""
    if inputs is None:
        return [None]
    listed = isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes | dict)
    if not listed or not (given := list(inputs)):  # type: ignore[call-overload]
        raise AtlasError(
            f'inputs is {inputs!r}. Give a list of argument lists, as in [["64"], ["1000"]].'
        )
    return list(dict.fromkeys(map(_read_input, given)))


def _read_input(given: object) -> Input:
    if isinstance(given, Run):
        return given
    words = split_words(given) if isinstance(given, str) else [given]
    return invocation_of(words, (), None, None, None).args


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
