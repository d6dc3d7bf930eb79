"""What `run(memory=True)` and `al.dataflow` cost, beside plain gcc -O2.

python -m benchmarks.memory [NAME...]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import atlaslab as al
from benchmarks.tracing import ENOUGH, PROGRAMS, seconds
from tests.programs import real

REPEATS = 2
DUKTAPE_ROUNDS = "10"


def measure(name: str, folder: Path) -> tuple[float, float, float]:
    """The seconds of the plain program, of the run with memory, and of `al.dataflow`."""
    if name == "duktape":
        (sources, flags, stdin), args = real.PROGRAMS[name], [DUKTAPE_ROUNDS]
    else:
        sources = [ENOUGH if name == "enough" else al.examples.path(name)]
        flags, stdin, args = [], b"", PROGRAMS[name][1].split()
    subprocess.run(["gcc", "-O2", *sources, *flags, "-o", folder / name, "-lm"], check=True)
    program = al.load(sources, flags=flags)
    program.run(*args, memory=True, timeout=0.01)  # builds it

    def once() -> tuple[float, float, al.Run]:
        start = time.perf_counter()
        plain = subprocess.run([folder / name, *args], input=stdin, capture_output=True, check=True)
        middle = time.perf_counter()
        run = program.run(*args, stdin=stdin, memory=True)
        if run.ending.stdout != plain.stdout:
            raise SystemExit(f"{name}: the traced output differs")
        return middle - start, time.perf_counter() - middle, run

    plain, traced, runs = zip(*(once() for _ in range(REPEATS)), strict=True)
    kernels = al.find_kernels(runs[0])
    return min(plain), min(traced), seconds(lambda: al.dataflow(kernels))


def main() -> None:
    al.dataflow(al.find_kernels(al.load(al.examples.path("sieve")).run(memory=True)))  # warms up
    print("| program | kind | gcc -O2 | `memory=True` | `al.dataflow` |\n|---|---|--:|--:|--:|")
    names = sys.argv[1:] or [*PROGRAMS, "duktape"]
    with tempfile.TemporaryDirectory() as folder:

        def row(name: str, kind: str) -> float:
            plain, traced, analysis = measure(name, Path(folder))
            figures = f"{plain:.2f} s | {traced / plain:.1f}× | {1000 * analysis:,.0f} ms"
            print(f"| {name} | {kind} | {figures} |", flush=True)
            return traced / plain

        if ratios := [row(name, PROGRAMS[name][0]) for name in names if name != "duktape"]:
            print(f"| **geomean** | | | **{statistics.geometric_mean(ratios):.1f}×** | |")
            print(f"| **worst** | | | **{max(ratios):.1f}×** | |")
        if "duktape" in names:
            row("duktape", "a large interpreter")


if __name__ == "__main__":
    main()
