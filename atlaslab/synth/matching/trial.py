"""Running a program before and after its kernels were replaced."""

from __future__ import annotations

import re
import tempfile
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest

from atlaslab.kernels.capture.rerun import run_again
from atlaslab.trace.launch import Ending, Invocation
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run
from atlaslab.units import format_seconds, format_speedup

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)")
_ROUNDS = 3
_REPEAT_SECONDS = 1.0
# What a few runs of one program may differ by.
_NOISE, _NOISE_SECONDS = 1.05, 0.005


@dataclass(frozen=True, repr=False)
class Trial:
    """The whole program, untraced, with the run's arguments and input."""

    #: "identical", "equal up to rounding" or "different", for its exit status, stdout and stderr.
    output: str
    #: The first line that is different, before and after.
    difference: tuple[str, str] | None
    #: How many lines differ between two runs of the original, as timings do. They are not compared.
    varying_lines: int
    original_seconds: float
    seconds: float

    @property
    def equal(self) -> bool:
        return self.output != "different"

    @property
    def speedup(self) -> float:
        return self.original_seconds / self.seconds

    @property
    def is_slower(self) -> bool:
        return self.seconds > _NOISE * self.original_seconds + _NOISE_SECONDS

    @property
    def summary(self) -> str:
        counted = (
            "1 line that varies"
            if self.varying_lines == 1
            else f"{self.varying_lines} lines that vary"
        )
        skipped = f", apart from {counted} from run to run" * bool(self.varying_lines)
        shown = ": {!r} became {!r}".format(*self.difference) if self.difference else ""
        before, after = map(format_seconds, (self.original_seconds, self.seconds))
        return (
            f"The output is {self.output}{skipped}{shown}. "
            f"The program takes {before} before and {after} after: "
            f"{format_speedup(self.speedup)} as fast."
        )

    def __repr__(self) -> str:
        return f"<Trial: {self.summary}>"


def try_out(run: Run, original: Program, replaced: Program, tolerance: float) -> Trial:
    """Each is timed up to three times if it is quick, and its best time counts."""
    invocation: Invocation = run.invocation
    before: list[Ending] = []
    after: list[Ending] = []
    with tempfile.TemporaryFile() as unused:
        while not before or (len(before) < _ROUNDS and before[0].seconds < _REPEAT_SECONDS):
            for program, endings, how in (
                (original, before, "as it is"),
                (replaced, after, "with the library calls"),
            ):
                title = f"Running {run.name} {how}, up to {_ROUNDS} times, to compare the two"
                executable, patience = program.executable(trace=False), 10 + 20 * run.seconds
                endings.append(
                    run_again(
                        executable,
                        invocation,
                        title,
                        unused,
                        patience=patience,
                        repeated=bool(endings),
                    )
                )
    output, difference, varying = compare([run.ending, *before], after[0], tolerance)
    return Trial(
        output, difference, varying, *(min(e.seconds for e in each) for each in (before, after))
    )


def compare(
    originals: list[Ending], replaced: Ending, tolerance: float
) -> tuple[str, tuple[str, str] | None, int]:
    verdict, varying = "identical", 0
    for *olds, new in zip_longest(*map(_lines, (*originals, replaced)), fillvalue=""):
        if len(set(olds)) > 1:
            varying += 1
        elif new != olds[0]:
            if not _is_close(olds[0], new, tolerance):
                return "different", (olds[0][:200], new[:200]), varying
            verdict = "equal up to rounding"
    return verdict, None, varying


def _lines(ending: Ending) -> list[str]:
    texts = (stream.decode(errors="surrogateescape") for stream in (ending.stdout, ending.stderr))
    return [
        f"exit status {ending.exit_code}",
        *(line for text in texts for line in text.split("\n")),
    ]


def _is_close(old: str, new: str, tolerance: float) -> bool:
    """Whether only fractions differ, by `tolerance` or by one in the last digit that is printed."""
    olds, news = _NUMBER.split(old), _NUMBER.split(new)
    if len(olds) != len(news) or [t.strip() for t in olds[::2]] != [t.strip() for t in news[::2]]:
        return False
    for a, b in zip(olds[1::2], news[1::2], strict=True):
        if a == b:
            continue
        x, y = Decimal(a), Decimal(b)
        last_digit = Decimal(1).scaleb(min(int(each.as_tuple().exponent) for each in (x, y)))
        if "." not in a + b or abs(x - y) > max(last_digit, Decimal(tolerance) * abs(x)):
            return False
    return True
