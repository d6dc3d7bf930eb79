"""Running built code on a call in a process of its own, so that a crash or a hang costs little."""

from __future__ import annotations

import functools
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from atlaslab.errors import AtlasError, CompileError
from atlaslab.kernels.capture.calls import Segment, Shared
from atlaslab.outlining.building import Built
from atlaslab.outlining.call import Call
from atlaslab.toolchain import cache
from atlaslab.toolchain.compiler import bundled
from atlaslab.toolchain.executable import link
from atlaslab.toolchain.process import messages, run_tool
from atlaslab.trace.launch import Ending, Invocation, launch

MOST_SAMPLES = 4000
_DONE, _ADDRESS_TAKEN = 2, 3
_ATTEMPTS = 4
_SET_UP_SECONDS = 60


@dataclass(frozen=True, eq=False, repr=False)
class Measurement:
    """How one piece of code did on one call."""

    #: Seconds for one call, in the order that they were taken.
    samples: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    problem: str = ""
    timed_out: bool = False
    #: Whether its results equal the reference's bit for bit, and their largest relative error.
    identical: bool = False
    error: float = float("nan")
    #: The memory afterwards. Only `run` and `expected` keep it.
    after: Call | None = None

    @property
    def ok(self) -> bool:
        return not self.problem

    @property
    def seconds(self) -> float:
        """The median."""
        return float(np.median(self.samples)) if len(self.samples) else float("inf")

    def __repr__(self) -> str:
        timing = f"{self.seconds:.3g} s, the median of {len(self.samples)}"
        return f"<Measurement: {self.problem or timing}>"


def execute(
    builds: Sequence[Built],
    call: Call,
    seconds: float,
    rounds: int,
    timeout: float,
    env: Mapping[str, str] | None = None,
    keep: bool = False,
) -> list[Measurement]:
    """Times them in turns. If one fails, the others are measured again without it."""
    results: dict[int, Measurement] = {}
    while pending := [index for index in range(len(builds)) if index not in results]:
        found = _execute(
            [builds[index] for index in pending], call, seconds, rounds, timeout, env, keep
        )
        results |= {pending[index]: each for index, each in found.items()}
    return [results[index] for index in range(len(builds))]


def _execute(
    builds: Sequence[Built],
    call: Call,
    seconds: float,
    rounds: int,
    timeout: float,
    env: Mapping[str, str] | None,
    keep: bool,
) -> dict[int, Measurement]:
    after, room, arguments = Shared(), max(MOST_SAMPLES, rounds), call.words()
    table = [(s.address, len(s.data), s.shared.file.fileno(), s.offset, 0) for s in call.segments]
    limits = int(seconds * 1e9), rounds, max(int(min(timeout, 1e9) * 1e9), 1000), room
    head = [0, 0, len(arguments), len(table), *limits, after.file.fileno() * keep, *arguments]
    results = len(head) + 5 * len(table)
    shared = Shared(8 * (results + len(builds) * (1 + room)))
    job = shared.view().view("u8")
    job[:results] = [*head, *(word for row in table for word in row)]
    files = {after.file.fileno(), *(row[2] for row in table)}
    share = {"ATLASLAB_JOB": shared.file.fileno(), **{f"ATLASLAB_FILE_{n}": n for n in files}}
    invocation = Invocation(tuple(str(built.library) for built in builds), env=env)
    # The harness stops a slow call itself. This is for code that hangs with its alarm blocked.
    patience = _SET_UP_SECONDS + seconds + 4 * timeout * (rounds + 2) * len(builds)
    for _ in range(_ATTEMPTS):
        job[0] = 0
        ending = launch(_harness(), invocation, patience, share)
        if ending.interrupted:
            raise KeyboardInterrupt
        if job[0] != _ADDRESS_TAKEN:
            break
    else:
        raise AtlasError(
            "This call's data holds pointers, and its addresses are not free in a new process. "
            "Turn address space randomisation on (kernel.randomize_va_space=2)."
        )
    if job[0] != _DONE:
        return {int(job[1]): _failure(ending, timeout)}
    changed = job[len(head) : results].reshape(-1, 5)[:, 4]
    memory = replace(call, segments=_overlaid(call.segments, changed, after)) if keep else None
    rows = job[results:].view("f8").reshape(len(builds), -1)
    return {
        n: Measurement(row[1 : 1 + int(row[0])] / 1e9, after=memory) for n, row in enumerate(rows)
    }


def _failure(ending: Ending, timeout: float) -> Measurement:
    if ending.timed_out or ending.exit_code == -signal.SIGALRM:
        return Measurement(problem=f"timed out after {timeout:.3g} s", timed_out=True)
    code, said = ending.exit_code, ending.stderr.decode(errors="replace").strip()[-300:]
    how = f"exited with status {code}"
    if code < 0:
        how = f"crashed with signal {-code} ({signal.strsignal(-code)})"
    return Measurement(problem=f"{how}: {said}" if said else how)


def _overlaid(
    segments: Sequence[Segment], changed: NDArray[np.uint64], after: Shared
) -> tuple[Segment, ...]:
    memory, offset, found = after.view(), 0, list(segments)
    memory.flags.writeable = False
    for index in np.flatnonzero(changed):
        address, size = found[index].address, len(found[index].data)
        found[index] = Segment(address, memory[offset : offset + size], after, offset)
        offset += size
    return tuple(found)


def _harness() -> Path:
    def make(folder: Path) -> None:
        source = folder / "harness.c"
        source.write_bytes(_source())
        # Position-independent, which leaves the addresses of the user's globals and heap free.
        compiling = [*bundled().c, "-O2", "-w", "-fPIE", "-c", "harness.c"]
        result = run_tool(compiling, cwd=folder)
        if not result.returncode:
            result = link(["-pie", "harness.o", "-o", "harness"], folder)
        if result.returncode:
            raise CompileError(f"The timing harness does not build:\n{messages(result)}")

    return cache.entry(cache.digest("harness", bundled().identity, _source()), make) / "harness"


@functools.cache
def _source() -> bytes:
    return Path(__file__).with_name("harness.c").read_bytes()
