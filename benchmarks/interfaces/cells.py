"""Runs the features' cells in one IPython, and prints the seconds that each took as JSON.
One that is refused takes NaN.

python -m benchmarks.interfaces.cells SUBJECT SCALE...
"""

import json
import math
import sys
import time
from functools import partial
from pathlib import Path

from IPython import InteractiveShell
from IPython.utils.capture import capture_output

import atlaslab as al
from benchmarks.interfaces.features import FEATURES, SUBJECTS


def coverage(run: "al.Run", hot: int) -> float:
    return al.find_kernels(run, hot=hot).coverage


def peak_megabytes() -> float:
    # getrusage would count the memory of the process that started this one.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def main(subject: str, *scales: str) -> None:
    file, size = SUBJECTS[subject]
    shell = InteractiveShell.instance()
    shell.push({"al": al, "file": file, "partial": partial, "coverage": coverage})
    shell.ex("from atlaslab.cgra.subjects import hottest_loop")
    shell.ex("from atlaslab.cli.common import outlinable_at")
    shell.run_line_magic("load_ext", "atlaslab")
    passes = []
    for scale in scales:
        shell.push({"size": size * int(scale)})
        times = {}
        for feature in FEATURES:
            start = time.perf_counter()
            with capture_output():
                outcome = shell.run_cell(feature.code)
            times[feature.name] = time.perf_counter() - start
            if isinstance(outcome.error_in_exec, al.AtlasError):
                print(f"{feature.name}: {outcome.error_in_exec}", file=sys.stderr)
                times[feature.name] = math.nan
            else:
                outcome.raise_error()
        passes.append({"seconds": times, "megabytes": peak_megabytes()})
    print(json.dumps(passes))


if __name__ == "__main__":
    main(*sys.argv[1:])
