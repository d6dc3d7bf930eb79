"""Tunes ten large kernels on one thread, and times them beside clang -O3 and Polly.

python -m benchmarks.tuning [--polybench FOLDER] [--seconds 60] [NAME...]

Each figure is the kernel's own time inside a whole program, from a timer put round its call.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean

import atlaslab as al
from atlaslab.toolchain.compiler import bundled, zig

NAMES = [
    "gemm",
    "2mm",
    "syrk",
    "syr2k",
    "trmm",
    "covariance",
    "doitgen",
    "jacobi-2d",
    "fdtd-2d",
    "mvt",
]
NATIVE = ["-O3", "-march=native", "-w"]
POLLY = ["clang-19", *NATIVE, "-mllvm", "-polly"]
MOST_RUNS, SECONDS_OF_RUNS = 5, 1.5

TIMER = r"""
#include <stdio.h>
#include <time.h>
static double benchmark_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}
"""
TIMED = r"""  setvbuf(stderr, 0, _IOFBF, 1 << 16);
  double benchmark_start = benchmark_clock();
\g<0>
  fprintf(stderr, "%.9f\\n", benchmark_clock() - benchmark_start);"""


def with_timer(source: Path, folder: Path) -> tuple[Path, str]:
    """A copy that prints its kernel's seconds first on stderr, and the kernel's function."""
    text = source.read_text()
    function = re.search(r"^void (kernel_\w+)", text, re.M) or re.search(r"^void (\w+)", text, re.M)
    copy = folder / source.name
    copy.write_text(TIMER + re.sub(rf"^ +{function[1]} ?\([^;]*;", TIMED, text, flags=re.M))
    return copy, function[1]


def run(executable: Path) -> tuple[float, bytes]:
    done = subprocess.run([executable], capture_output=True, check=True)
    seconds, _, rest = done.stderr.partition(b"\n")
    return float(seconds), done.stdout + rest


def best_seconds(executable: Path) -> float:
    times = [run(executable)[0]]
    while len(times) < MOST_RUNS and sum(times) < SECONDS_OF_RUNS:
        times.append(run(executable)[0])
    return min(times)


def build(compiler: list[str], sources: list[Path], flags: list[str], output: Path) -> Path:
    objects = [output.with_name(f"{output.name}-{source.stem}.o") for source in sources]
    for source, made in zip(sources, objects, strict=True):
        subprocess.run([*compiler, *flags, "-fPIC", "-c", source, "-o", made], check=True)
    subprocess.run(
        [zig(), "cc", "-O2", "-g", "-mcpu=baseline", *objects, "-lm", "-o", output], check=True
    )
    return output


def compare(name: str, polybench: Path | None, seconds: float, folder: Path) -> list[float]:
    source = next((polybench or al.examples.data("kernels")).rglob(f"{name}.c"))
    copy, function = with_timer(source, folder)
    sources, flags = [copy], []
    if polybench:
        sources.append(polybench / "utilities" / "polybench.c")
        flags = [f"-I{polybench / 'utilities'}", f"-I{source.parent}", "-DPOLYBENCH_DUMP_ARRAYS"]
    program = al.load(sources, flags=flags)
    kernels = al.find_kernels(program.run(*[] if polybench else ["64"]))
    kernel = max((k for k in kernels if k.function == function), key=lambda k: k.share)
    tuning = al.autotune(kernel, None if polybench else [[]], seconds, knowledge=False)

    tuned = tuning.program.executable(trace=False)
    same = run(tuned)[1] == run(program.executable(trace=False))[1]
    clang = build([*bundled().c, *NATIVE], sources, flags, folder / "clang")
    polly = shutil.which(POLLY[0]) and build(POLLY, sources, flags, folder / "polly")
    ours, *peers = (best_seconds(each) if each else float("nan") for each in (tuned, clang, polly))
    cells = [f"{1000 * each:,.1f}" for each in (*peers, ours)]
    cells += [f"{each / ours:.2f}×" for each in peers]
    cells += [str(len(tuning.variants) - 1), f"{tuning.seconds:.0f}", "yes" if same else "NO"]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return [each / ours for each in peers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--polybench", type=lambda text: Path(text).absolute())
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    columns = ["kernel", "clang, ms", "Polly, ms", "tuned, ms", "over clang", "over Polly"]
    print(f"| {' | '.join(columns)} | variants | tuning, s | same output |")
    print("|---|" + "--:|" * 8)
    with tempfile.TemporaryDirectory() as folder:
        rows = [compare(n, options.polybench, options.seconds, Path(folder)) for n in options.names]
    clang, polly = (geometric_mean(column) for column in zip(*rows, strict=True))
    print(f"| geomean | | | | {clang:.2f}× | {polly:.2f}× | | | |")
    print("\nclang is the bundled one, with -O3 -march=native; Polly is clang-19's, with the same.")


if __name__ == "__main__":
    main()
