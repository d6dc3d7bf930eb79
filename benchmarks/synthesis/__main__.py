"""Learns each function of the list, then compiles the result with cc and checks it apart.

python -m benchmarks.synthesis [--all] [--infer] [NAME OR GROUP...]  # needs cc and libopenblas-dev

It prints the thesis's problems, any that fail, and a row for each group.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import atlaslab as al
from benchmarks.synthesis.check import difference, source
from benchmarks.synthesis.generated import generate
from benchmarks.synthesis.problems import FURTHER, THESIS, Problem

THESIS_SECONDS, LIMIT_SECONDS, GENERATED = 2, 30, 40
# Mean seconds in table 6.1 of the thesis, on three threads of an i5-6500.
ACCSYNT = dict(
    zip(
        (each.name for each in THESIS),
        (0.013, 0.021, 4.2, 0.016, 0.023, 0.8, 0.309, 110, 323, 224),
        strict=True,
    )
)


def build(c: str, library: Path) -> Path:
    command = ["cc", "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-xc", "-", "-o", library, "-lm"]
    subprocess.run(command, input=c.encode(), check=True)
    return library


def attempt(problem: Problem, boxes: Path, infer: bool) -> tuple[float, str]:
    library = boxes if problem.body else "libopenblas.so.0"
    start = time.perf_counter()
    try:
        sizes = None if infer else problem.sizes
        found = al.synthesize(
            library, problem.signature, sizes, seconds=LIMIT_SECONDS, fixed=problem.fixed
        )
    except al.AtlasError as error:
        why = "not found" if isinstance(error, al.NotFound) else str(error)
        return time.perf_counter() - start, why
    seconds = time.perf_counter() - start
    wrong = difference(problem, library, build(found.c, boxes.with_name(f"{problem.name}.so")))
    return seconds, f"WRONG: {wrong}" if wrong else "right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of functions or groups; by default all")
    parser.add_argument("--all", action="store_true", help="print a row for every function")
    parser.add_argument("--infer", action="store_true", help="leave the sizes to probing too")
    options = parser.parse_args()
    problems = [*THESIS, *FURTHER, *map(generate, range(GENERATED))]
    chosen = [p for p in problems if not options.names or {p.name, p.group} & {*options.names}]
    if not chosen:
        parser.error("no function or group has such a name")
    groups: dict[str, list[tuple[float, str]]] = {}
    print("| Function | Result | AtlasLab, s | AccSynt, s |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        boxes = build(source(chosen), Path(folder, "boxes.so"))
        for problem in chosen:
            seconds, result = attempt(problem, boxes, options.infer)
            groups.setdefault(problem.group, []).append((seconds, result))
            if options.all or problem.name in (*ACCSYNT, *options.names) or result != "right":
                peer = ACCSYNT.get(problem.name, "")
                print(f"| {problem.name} | {result} | {seconds:.2f} | {peer} |", flush=True)
    print("\n| Group | Right | Median, s | Slowest, s |\n|---|---|--:|--:|")
    for group, attempts in groups.items():
        target = THESIS_SECONDS if group == "thesis" else LIMIT_SECONDS
        times = [seconds for seconds, _ in attempts]
        right = sum(result == "right" and seconds < target for seconds, result in attempts)
        print(
            f"| {group} | {right} of {len(attempts)} in {target} s "
            f"| {statistics.median(times):.2f} | {max(times):.2f} |"
        )


if __name__ == "__main__":
    main()
