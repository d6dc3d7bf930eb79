"""What tracing and finding kernels cost, beside plain gcc -O2 and callgrind.

python benchmarks/tracing.py [--no-callgrind] [--hard] [NAME...]
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import atlaslab as al

ENOUGH = Path("/usr/share/doc/zlib1g-dev/examples/enough.c")
# Each takes some tenths of a second untraced.
PROGRAMS = {
    "blur": ("tight loops", "4000"),
    "matmul": ("tight loops", "700"),
    "fir": ("tight loops", "6000000"),
    "fft": ("tight loops", "12000"),
    "sieve": ("tight loops", "50000000"),
    "mandelbrot": ("tight loops", "1300"),
    "life": ("tight loops", "2500"),
    "editdistance": ("tight loops", "12000"),
    "edges": ("branchy", "4500"),
    "sorts": ("branchy", "800000"),
    "lz": ("branchy", "12000000"),
    "dijkstra": ("branchy", "500000"),
    "interpreter": ("branchy", "50000"),
    "hashtable": ("call-heavy", "6000000"),
    "calculator": ("call-heavy", "80000"),
    "tree": ("call-heavy", "500000"),
    "nqueens": ("call-heavy", "13"),
    "enough": ("call-heavy", "200 9 15"),
}
# Written to be the worst for a tracer.
HARD = {path.stem: path for path in sorted(Path(__file__).with_name("hard").glob("*.c"))}
REPEATS = 3


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(name: str, folder: Path, callgrind: bool) -> tuple[float, list[float]]:
    """The plain program's seconds, and the other times as multiples of that."""
    source = HARD.get(name) or (ENOUGH if name == "enough" else al.examples.path(name))
    args = [] if name in HARD else PROGRAMS[name][1].split()
    plain = [str(folder / name), *args]
    subprocess.run(["gcc", "-O2", source, "-o", plain[0], "-lm"], check=True)
    expected = subprocess.run(plain, capture_output=True, text=True, check=True).stdout
    program = al.load(source)

    def once() -> tuple[float, float, float]:
        base = seconds(lambda: subprocess.run(plain, capture_output=True, check=True))
        start = time.perf_counter()
        run = program.run(*args)
        traced = time.perf_counter() - start
        if run.stdout != expected:
            raise SystemExit(f"{name}: the traced output differs")
        return base, traced, traced + seconds(lambda: al.find_kernels(run))

    base, *others = map(min, zip(*(once() for _ in range(REPEATS)), strict=True))
    if callgrind:
        command = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/out", *plain]
        others.append(seconds(lambda: subprocess.run(command, capture_output=True, check=True)))
    return base, [each / base for each in others]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--no-callgrind", dest="callgrind", action="store_false")
    parser.add_argument("--hard", action="store_true", help="only the programs in hard/")
    options = parser.parse_args()
    al.find_kernels(al.load(al.examples.path("sieve")).run())  # loads the compiled reader

    columns = ["run", "run and kernels", "callgrind"][: 2 + options.callgrind]
    print("| program | kind | gcc -O2 |", " | ".join(columns), "|")
    print("|---|---|" + "--:|" * (len(columns) + 1))
    table = []
    with tempfile.TemporaryDirectory() as folder:
        for name in HARD if options.hard else options.names:
            base, ratios = measure(name, Path(folder), options.callgrind)
            table.append(ratios)
            cells = " | ".join(f"{ratio:.2f}×" for ratio in ratios)
            kind = "hard" if name in HARD else PROGRAMS[name][0]
            print(f"| {name} | {kind} | {base:.2f} s | {cells} |", flush=True)
    for title, summary in (("geomean", statistics.geometric_mean), ("worst", max)):
        cells = " | ".join(f"**{summary(column):.2f}×**" for column in zip(*table, strict=True))
        print(f"| **{title}** | | | {cells} |")


if __name__ == "__main__":
    main()
