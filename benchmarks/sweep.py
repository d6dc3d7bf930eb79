"""Times a 1,000-point threshold sweep, and a heavy sweep on one worker and on two.

python -m benchmarks.sweep [FILE]     # another program in place of the example
"""

import sys
import time

import numpy as np

import atlaslab as al
from atlaslab.sweeps.local import close_idle
from atlaslab.units import format_speedup
from tests.programs.real import PROGRAMS


def timed(function: object, grid: dict, workers: int, cold: bool = True) -> float:
    if cold:
        close_idle()
    start = time.perf_counter()
    table = al.sweep(function, grid, workers=workers)
    assert table["error"].isna().all(), table["error"].dropna().iloc[0]
    return time.perf_counter() - start


def threshold_rows(name: str, run: al.Run) -> None:
    al.find_kernels(run)  # so that Numba has compiled

    def measure(hot: int, recur: float) -> dict[str, float]:
        kernels = al.find_kernels(run, hot=hot, recur=recur)
        return {"kernels": len(kernels), "coverage": kernels.coverage}

    grid = {"hot": range(100, 4100, 100), "recur": np.linspace(0, 1, 25)}
    cold, warm = timed(measure, grid, 2), timed(measure, grid, 2, cold=False)
    print(f"| 1,000 thresholds on {name}, starting the workers | {cold:.2f} s | 5 s |")
    print(f"| the same, workers running | {warm:.2f} s | 5 s |", flush=True)


def heavy(seed: int) -> int:
    return sum(number * seed % 7 for number in range(8_000_000))


def main() -> None:
    program = al.load(sys.argv[1] if sys.argv[1:] else al.examples.path("edges"))
    duktape = PROGRAMS["duktape"]
    print("| sweep | measured | target |\n|---|--:|--:|")
    threshold_rows(program.name, program.run())
    engine = al.load(duktape.sources, flags=duktape.flags)
    threshold_rows("Duktape", engine.run(10, stdin=duktape.stdin))
    one, two = (timed(heavy, {"seed": range(60)}, workers) for workers in (1, 2))
    name = f"60 points of Python arithmetic, with start-up: {one:.1f} s on one worker"
    print(f"| {name}, {two:.1f} s on two | {format_speedup(one / two)} | 1.7× |")


if __name__ == "__main__":
    main()
