"""The overview's modelled gains from tuning, beside those that tuning then measures.

python -m benchmarks.overview [--seconds 5] [--programs LIST.json]

The list names other programs: {"name": {"sources": [...], "flags": [...], "args": [...]}}. The
model's constants were fitted with the bundled programs, so only others can test it.
"""

import argparse
import contextlib
import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import atlaslab as al
from atlaslab.units import format_speedup

ARGS = {"doitgen": "60", "mvt": "1200", "jacobi-2d": "300 20", "fdtd-2d": "200"}
EXAMPLES = ("blur", "edges", "fir", "matmul")
LEAST_SHARE = 0.2


def bundled() -> list[dict[str, Any]]:
    kernels = sorted(al.examples.data("kernels").glob("*.c"))
    listed = [{"sources": file, "args": ARGS.get(file.stem, "240").split()} for file in kernels]
    return listed + [{"sources": al.examples.path(name)} for name in EXAMPLES]


def gains(
    program: dict[str, Any], seconds: float, base: Path
) -> Iterator[tuple[str, float, float]]:
    run = al.load(program["sources"], flags=program.get("flags", [])).run(program.get("args", []))
    for row in al.overview(run, knowledge=base):
        if row.share >= LEAST_SHARE and (modelled := row.ways[0].speedup):
            # With a feature, exactly this kernel is tuned, and not the loops beside it too.
            tuning = al.autotune(row.kernel, None, seconds, features={"one": "1"}, knowledge=False)
            yield row.name, modelled, tuning.speedup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--programs", type=Path, help="in place of the bundled ones")
    options = parser.parse_args()
    listed = json.loads(options.programs.read_bytes()).values() if options.programs else bundled()
    print("| kernel | modelled | measured | modelled ÷ measured |\n|---|--:|--:|--:|")
    ratios = []
    with contextlib.redirect_stderr(io.StringIO()), tempfile.TemporaryDirectory() as folder:
        base = Path(folder, "base.sqlite")  # It keeps the calibration, and no tuning.
        for name, *pair in (row for each in listed for row in gains(each, options.seconds, base)):
            ratios.append(pair[0] / pair[1])
            print(
                f"| {name} | {' | '.join(map(format_speedup, pair))} | {ratios[-1]:.2f} |",
                flush=True,
            )
    errors = [max(ratio, 1 / ratio) for ratio in ratios]
    print(f"| geomean | | | {geometric_mean(ratios):.2f} |")
    print(f"| median factor, either way | | | {median(errors):.2f} |")
    print(f"| worst factor | | | {max(errors):.2f} |")


if __name__ == "__main__":
    main()
