"""Times a 1,000-point threshold sweep, and a heavy sweep on one worker and on two.

python benchmarks/sweep.py [FILE]     # another program in place of the example
"""

import sys
import time

import numpy as np

import atlaslab as al
from atlaslab.sweeps.local import close_idle


def timed(function: object, grid: dict, workers: int, cold: bool = True) -> float:
    if cold:
        close_idle()
    start = time.perf_counter()
    table = al.sweep(function, grid, workers=workers)
    assert table["error"].isna().all(), table["error"].dropna().iloc[0]
    return time.perf_counter() - start


def main() -> None:
    program = al.load(sys.argv[1] if sys.argv[1:] else al.examples.path("edges"))
    run = program.run()
    al.find_kernels(run)  # so that Numba has compiled

    def thresholds(hot: int, recur: float) -> dict[str, float]:
        kernels = al.find_kernels(run, hot=hot, recur=recur)
        return {"kernels": len(kernels), "coverage": kernels.coverage}

    def heavy(seed: int) -> int:
        return sum(number * seed % 7 for number in range(8_000_000))

    grid = {"hot": range(100, 4100, 100), "recur": np.linspace(0, 1, 25)}
    print("| sweep | measured | target |\n|---|--:|--:|")
    print(f"| 1,000 thresholds, starting the workers | {timed(thresholds, grid, 2):.2f} s | 5 s |")
    print(f"| the same, workers running | {timed(thresholds, grid, 2, False):.2f} s | 5 s |")
    one, two = (timed(heavy, {"seed": range(60)}, workers) for workers in (1, 2))
    name = f"60 points of Python arithmetic, with start-up: {one:.1f} s on one worker"
    print(f"| {name}, {two:.1f} s on two | {one / two:.2f}x | 1.7x |")


if __name__ == "__main__":
    main()
