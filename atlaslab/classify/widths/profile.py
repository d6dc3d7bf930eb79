"""`profile_widths`, which runs the program again with a probe after each integer operation."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from atlaslab import toolchain
from atlaslab.classify.widths.probes import Site, probe
from atlaslab.classify.widths.result import Width, Widths
from atlaslab.errors import AtlasError
from atlaslab.ir.bodies import Bodies
from atlaslab.kernels.capture.rerun import bodies_of, program_of, run_again
from atlaslab.kernels.kernel import Kernel
from atlaslab.trace.launch import Ending
from atlaslab.trace.names import name_of
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run

_RUNTIME = Path(__file__).with_name("runtime.c")
_TABLES, _FIELDS = 32, 8  # as runtime.c lays out its file
_SLOWEST_PROBE = 1e-7  # seconds an instruction


def profile_widths(subject: Run | Kernel, *, program: Program | None = None) -> Widths:
    """The bits that each integer operation of a run, or of one of its kernels, really used.

    This runs the program again, to its end. A function that the kernel calls counts with all its
    calls, from anywhere. A run that was opened from a file needs its `program`.
    """
    if not isinstance(subject, Run | Kernel):
        raise AtlasError(
            f"This needs a run or one kernel, not {type(subject).__name__}. "
            "Pass al.load(...).run(), or `kernels[0]`."
        )
    run = subject.run if isinstance(subject, Kernel) else subject
    program = program_of(run, program)
    ran = run.graph.block[subject.nodes] if isinstance(subject, Kernel) else run.graph.block
    pieces = [program.pieces[block] for block in np.unique(ran).tolist()]
    bodies = bodies_of(program)
    module, sites = probe(bodies, dict.fromkeys((p.function.name, p.block.label) for p in pieces))
    if not sites:
        return Widths(run, subject.name, ())

    key = toolchain.cache.digest(module)
    executable = toolchain.build_executable(program.build, key, lambda: module, [_RUNTIME])
    stopped = run.timed_out or run.interrupted
    # A program that had to be stopped may never end.
    patience = 1 + 5 * run.seconds
    patience += 0 if stopped else 10 + _SLOWEST_PROBE * run.instructions
    title = f"Running {run.name} again to profile the integer widths of {subject.name}"
    with tempfile.TemporaryFile() as file:
        ending = run_again(executable, run.invocation, title, file, patience=patience)
        file.seek(0)
        data = file.read()
    # What the compiler made up or moved has no line, and comes last.
    found = _widths(bodies, sites, data)
    operations = sorted(found, key=lambda w: (not w.line, w.file, w.line, w.column))
    if not operations:
        raise AtlasError(
            f"Run again, {run.name} did not reach the integer operations of {subject.name}. "
            "Check that its input files are still there, and that it does the same each time."
        )
    return Widths(run, subject.name, tuple(operations), tuple(_notes(run, ending)))


def _widths(bodies: Bodies, sites: list[Site], data: bytes) -> Iterator[Width]:
    tables = np.frombuffer(data, np.uint64)[_TABLES:].reshape(-1, len(sites), _FIELDS)
    rows = np.hstack([tables[..., :2].sum(axis=0), tables[..., 2:].max(axis=0, initial=0)])
    for site, row in zip(sites, rows.tolist(), strict=True):
        count, bits, below, above, under, largest, *widest = row
        if not count:
            continue
        low, high = 2**63 - 1 - below, above - 2**63
        signed = max(max(low, ~low), max(high, ~high)).bit_length() + 1
        if largest - (least := 2**64 - 1 - under) < high - low:
            low, high = least, largest
        at = bodies.location(site.operation)
        where = (name_of(at.scope), *at[:3]) if at else (site.function, "", 0, 0)
        needed = min(*widest, site.declared)
        yield Width(
            *where, site.name, count, site.declared, low, high,
            signed, max(1, largest.bit_length()), needed, bits / count,
        )  # fmt: skip


def _notes(run: Run, ending: Ending) -> Iterator[str]:
    if ending.timed_out:
        yield "The program was stopped before its end, so later values may be wider."
    elif ending.exit_code != run.exit_code:
        yield f"Run again, the program ended with status {ending.exit_code}, not {run.exit_code}."
    if run.truncated:
        yield "The trace was cut short, and code that only ran after that is left out."
