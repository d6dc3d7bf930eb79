"""Proves extraction by running the program with its frames switched in."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from atlaslab import progress, toolchain
from atlaslab.checks import whole_number
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError, worded
from atlaslab.frames.linking import link, tally_rows
from atlaslab.frames.mining import Frame
from atlaslab.frames.straightening import straighten
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.trace.launch import Ending, launch
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd

_RUNTIME = Path(__file__).parent / "runtime.c"


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Displayed):
    """A run with frames switched in, beside the same run without."""

    frames: tuple[Frame, ...]  # those that were switched in
    run: Run
    ending: Ending
    commits: tuple[int, ...]
    #: For each frame, how often each of its guards failed.
    failed_guards: tuple[tuple[int, ...], ...]

    @property
    def rollbacks(self) -> tuple[int, ...]:
        return tuple(map(sum, self.failed_guards))

    @property
    def differences(self) -> tuple[str, ...]:
        """Which of stdout, stderr, exit_code and a Python result are not what they were."""
        names = ("stdout", "stderr", "exit_code", "result")
        return tuple(n for n in names if getattr(self.ending, n) != getattr(self.run.ending, n))

    @property
    def matches(self) -> bool:
        return not self.differences

    @property
    def verdict(self) -> str:
        counts = f"{sum(self.commits):,} commits and {sum(self.rollbacks):,} rollbacks"
        if self.ending.timed_out:
            return f"It timed out after {counts}. Allow a longer timeout, or fewer attempts."
        if self.matches:
            return f"The output and the exit code are the same, after {counts}."
        return (
            f"Its {' and '.join(self.differences)} changed, after {counts}. "
            "That is expected only of a program that prints times or addresses, or has races."
        )

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        names = [frame.name for frame in self.frames]
        columns = {"name": names, "commits": self.commits, "rollbacks": self.rollbacks}
        return pd.DataFrame(columns, pd.Index([frame.rank for frame in self.frames], name="rank"))

    def __repr__(self) -> str:
        return f"<Trial of {len(self.frames)} frames in {self.run.name}. {self.verdict}>"


def run_with_frames(
    frames: Frame | Iterable[Frame],
    run: Run | None = None,
    *,
    attempts: int = 1_000_000,
    timeout: float | None = None,
    program: Program | None = None,
) -> Trial:
    """Run the program again on the input of `run`, by default the one that was mined.

    No predictor is asked. Wherever frames could start they are tried in order until one commits,
    each up to `attempts` times in all, so guards both hold and fail. Frames that cannot be rolled
    back are left out. `program` is needed only for a run that was opened from a file.
    """
    given = list(frames) if isinstance(frames, Iterable) else [frames]
    if not all(isinstance(frame, Frame) for frame in given):
        raise AtlasError("run_with_frames needs frames. Pass the result of `mine_frames(run)`.")
    chosen = [frame for frame in given if not frame.effect]
    if not chosen:
        why = given[0].effect if given else "There are none."
        option = worded("reversible=True", shell="--reversible")
        raise AtlasError(f"No frame can be switched in. {why} Try mining with {option}.")
    attempts = whole_number("attempts", attempts, 2**62)
    run = run or chosen[0].run
    program = program_of(chosen[0].run, program or getattr(run, "program", None))
    if not isinstance(run, Run) or run.code.key != program.code.key:
        raise AtlasError(f"The frames are of {program.name}. Pass a run of that same Program.")
    if run.timed_out or run.interrupted:
        raise AtlasError("That run was cut short, so there is no output to compare. Let it finish.")

    lines = [straighten(frame, program) for frame in chosen]
    module, rows = link(program, lines), tally_rows(lines)
    # A frame does its caller's work inside a callee, which breaks what the optimiser has inferred.
    build = replace(program.build, opt=0)
    variant = f"frames {toolchain.cache.digest(module)}"
    executable = toolchain.build_executable(build, variant, lambda: module, [_RUNTIME])

    tally = np.zeros(rows[-1], np.int64)
    tally[rows[:-1]] = attempts
    with tempfile.TemporaryFile() as file, progress.step(f"Running {run.name} again, with frames"):
        os.write(file.fileno(), tally.tobytes())
        ending = launch(executable, run.invocation, timeout, {"ATLASLAB_FRAMES": file.fileno()})
        tally = np.frombuffer(os.pread(file.fileno(), tally.nbytes, 0), np.int64)
    if ending.interrupted:
        raise KeyboardInterrupt
    counters = [each.tolist() for each in np.split(tally, rows[1:-1])]
    commits, failed = (tuple(c[1] for c in counters), tuple(tuple(c[2:]) for c in counters))
    return Trial(tuple(chosen), run, ending, commits, failed)
