"""Running a program again, with probes, until they have seen enough."""

from __future__ import annotations

import signal
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple
from weakref import WeakKeyDictionary

from atlaslab import progress, toolchain
from atlaslab.errors import AtlasError, worded
from atlaslab.ir.bodies import Bodies
from atlaslab.kernels.capture.probes import Probes
from atlaslab.kernels.capture.snapshot import Record, read_records
from atlaslab.trace.launch import Ending, Invocation, launch
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run

_RUNTIME = Path(__file__).with_name("runtime.c")
_SHORT_SECONDS = 1.0
_bodies = WeakKeyDictionary[Program, Bodies]()
_recorded = WeakKeyDictionary[Run, dict[tuple[str, "Plan"], list[Record]]]()


class Plan(NamedTuple):
    """When to stop: after so many entries, or iterations rounded up to a multiple."""

    entries: int
    iterations: int = 1
    multiple: int = 1


def program_of(run: Run, program: Program | None = None) -> Program:
    """The program behind a run. One opened from a file has none, and the user must give it."""
    found = program or run.program
    if found is None:
        advice = worded(
            "Build it with al.load, and run it again or pass it as program=.",
            shell="Give the sources in place of the saved run.",
        )
        raise AtlasError(
            f"This run of {run.name} was opened from a file, which holds no program. {advice}"
        )
    if not isinstance(found, Program) or found.code.key != run.code.key:
        raise AtlasError(
            f"{found!r} is not the program that made this run of {run.name}. "
            "Load the same sources with the same flags and opt."
        )
    return found


def bodies_of(program: Program) -> Bodies:
    if program not in _bodies:
        _bodies[program] = Bodies(program.module)
    return _bodies[program]


def run_again(
    executable: Path,
    invocation: Invocation,
    title: str,
    file: IO[bytes],
    settings: Mapping[str, str] | None = None,
    patience: float | None = None,
    has_enough: Callable[[], bool] = lambda: False,
    repeated: bool = False,
) -> Ending:
    """The one way in which a user's program is run for its values.

    Its runtime finds `settings` in the environment, and `file` as ATLASLAB_CAPTURE_FILE. A
    `repeated` run has been announced already.
    """
    # Programs have side effects, so this is said however quick it is.
    if not repeated:
        progress.notice(f"{title}.")
    invocation = replace(invocation, env={**(invocation.env or {}), **(settings or {})})
    with progress.step(title):
        share = {"ATLASLAB_CAPTURE_FILE": file.fileno()}
        ending = launch(executable, invocation, patience, share, has_enough)
    if ending.interrupted:
        raise KeyboardInterrupt
    return ending


def rerun(run: Run, program: Program, probes: Probes, plan: Plan, what: str) -> list[Record]:
    """Gives the program the run's arguments and input again. Asking twice runs it once."""
    module = probes.module()
    key = toolchain.cache.digest(module)
    known = _recorded.setdefault(run, {})
    if (key, plan) in known:
        return known[key, plan]
    settings = {"ATLASLAB_CAPTURE_PLAN": " ".join(map(str, plan))}
    title = f"Running {run.name} again to capture the values of {what}"
    # The first run may have been stopped, and the probes slow the program down.
    patience = 10 + 100 * run.seconds
    for build in _builds(run, program.build):
        variant = f"{key} {build.opt}"
        executable = toolchain.build_executable(build, variant, lambda: module, [_RUNTIME])
        with tempfile.TemporaryFile() as file:
            ending = run_again(executable, run.invocation, title, file, settings, patience)
            file.seek(0)
            records = list(read_records(file.read(), probes.slots, probes.size))
        if ending.exit_code != -signal.SIGSEGV or ending.exit_code == run.exit_code:
            break
    if not records:
        how = "timed out" if ending.timed_out else f"ended with status {ending.exit_code}"
        raise AtlasError(
            f"Run again, {run.name} {how} without getting through {what}. "
            "Check that its input files are still there, and that it does the same each time."
        )
    known[key, plan] = records
    return records


def _builds(run: Run, build: toolchain.Build) -> list[toolchain.Build]:
    """Without the second optimisation, a build is nine times as quick and its run a few times as
    slow. Its stack frames are larger too, so a deep recursion may need the usual one after all.
    """
    is_short = run.seconds < _SHORT_SECONDS and build.opt and not build.is_python
    return [replace(build, opt=0), build] if is_short else [build]
