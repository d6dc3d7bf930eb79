"""Phases of billion-block traces, and what narrow layers cost in accuracy.

python -m benchmarks.phases [time] [training]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import atlaslab as al

# One is all short paths and calls, and the other all long counted loops.
LONG_RUNS = {"nqueens": 14, "matmul": 1000}
# In a new process, so that imports and the first reading of the trace count.
TIMED = """
import sys, time
start = time.perf_counter()
import atlaslab as al
run = al.open(sys.argv[1])
run.graph
read = time.perf_counter()
phases = al.find_phases(run)
end = time.perf_counter()
print(f"{run.graph.count.sum() / 1e9:.2f} billion | {len(phases)} | {end - read:.2f} s |",
      f"{end - start:.2f} s |")
"""


def time() -> None:
    print("\n| run | blocks | phases | `find_phases` | with imports and reading the trace |")
    print("|---|--:|--:|--:|--:|")
    al.find_phases(al.load(al.examples.path("nqueens")).run(8))  # fills numba's cache
    with tempfile.TemporaryDirectory() as folder:
        for name, size in LONG_RUNS.items():
            al.load(al.examples.path(name)).run(size).save(file := Path(folder, "run.atlas"))
            print(f"| {name} {size} | ", end="", flush=True)
            subprocess.run([sys.executable, "-c", TIMED, file], check=True)


def training() -> None:
    print("\n| widths | accuracy on digits, mean of 5 seeds | modelled memory | arithmetic |")
    print("|---|--:|--:|--:|")
    found = [al.tune_precision("digits", seed=n, compare=(2, 3, 4, 8, 32)) for n in range(5)]
    fixed = {f"{bits} bits": [each.compared[bits] for each in found] for bits in found[0].compared}
    for name, trainings in ({"chosen": found} | fixed).items():
        figures = ("accuracy", "memory", "compute")
        means = (fmean(getattr(each, figure) for each in trainings) for figure in figures)
        print(f"| {name} |", *(f"{mean:.1%} |" for mean in means))
    print(f"\nTrying candidates: {fmean(each.search_compute for each in found):.1%} more.")


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("time", "training"):
        {"time": time, "training": training}[chosen]()
