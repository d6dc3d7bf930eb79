"""Learns each function of the list, then compiles the result with cc and checks it apart.

python -m benchmarks.synthesis [--infer] [NAME OR GROUP...]     # needs cc and libopenblas-dev

With --infer, the sizes are left to probing too.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import atlaslab as al
from benchmarks.synthesis.check import difference, source
from benchmarks.synthesis.generated import generate
from benchmarks.synthesis.problems import FURTHER, THESIS, Problem

LIMIT_SECONDS, GENERATED = 30, 40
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
        return time.perf_counter() - start, "not found" if isinstance(error, al.NotFound) else str(
            error
        )
    seconds = time.perf_counter() - start
    wrong = difference(problem, library, build(found.c, boxes.with_name(f"{problem.name}.so")))
    return seconds, f"WRONG: {wrong}" if wrong else "right"


def main() -> None:
    infer, wanted = "--infer" in sys.argv, set(sys.argv[1:]) - {"--infer"}
    sets = {"thesis": (THESIS, 2), "further": (FURTHER, LIMIT_SECONDS)}
    sets["generated"] = [generate(seed) for seed in range(GENERATED)], LIMIT_SECONDS
    totals = []
    print("| function | group | result | seconds | AccSynt |\n|---|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        boxes = build(
            source([p for problems, _ in sets.values() for p in problems]), Path(folder, "boxes.so")
        )
        for name, (problems, target) in sets.items():
            times = []
            chosen = [p for p in problems if not wanted or wanted & {name, p.name, p.group}]
            for problem in chosen:
                seconds, result = attempt(problem, boxes, infer)
                times += [seconds] * (result == "right" and seconds < target)
                peer = ACCSYNT.get(problem.name, "")
                print(
                    f"| {problem.name} | {problem.group} | {result} | {seconds:.2f} | {peer} |",
                    flush=True,
                )
            if times:
                middle = sorted(times)[len(times) // 2]
                right = f"{len(times)} of {len(chosen)} in {target} s"
                totals.append(f"| {name} | {right} | {middle:.2f} | {max(times):.2f} |")
    print("\n| set | right | median | slowest |\n|---|---|--:|--:|", *totals, sep="\n")


if __name__ == "__main__":
    main()
