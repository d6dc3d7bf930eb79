"""Real programs, long traces, threads and threshold changes.

python -m benchmarks.scale [PART...]
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import atlaslab as al
from benchmarks.tracing import ENOUGH, seconds
from tests.programs.real import PROGRAMS

ARGS = {"duktape": "20", "stb_image": "100", "eigen": "1000"}
THREADS = """
#include <pthread.h>
#include <stdlib.h>
static long rounds;
static void *work(void *out) {
    long steps = 0;
    for (long start = 1; start < rounds; start++)
        for (long n = start % 100000 + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return (void *)steps;
}
int main(int argc, char **argv) {
    pthread_t threads[4];
    int count = atoi(argv[1]);
    rounds = 2400000 / count;
    for (int i = 0; i < count; i++) pthread_create(threads + i, 0, work, 0);
    for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
}"""
BILLION = """
import time, atlaslab as al
run = al.load(al.examples.path("nqueens")).run(15)
start = time.perf_counter()
al.find_kernels(run)
# getrusage would count the memory of the process that started this one.
megabytes = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
print(f"| {run.graph.count.sum() / 1e9:.1f} billion | {run.trace.size / 1e6:.0f} MB |",
      f"{time.perf_counter() - start:.1f} s | {megabytes:.0f} MB |")
"""


def best(work: Callable[[], object]) -> float:
    return min(seconds(work) for _ in range(3))


def heading(*columns: str) -> None:
    print("\n|", " | ".join(columns), "|\n|---|" + "--:|" * (len(columns) - 1))


def real_programs(folder: Path) -> None:
    os.environ["ATLASLAB_CACHE"] = str(folder / "cache")  # so that every build is cold
    al.find_kernels(al.load(al.examples.path("sieve")).run())
    heading(
        "program", "gcc -O2 build", "source to kernels", "traced run", "contexts",
        "cycles cover", "affinity covers",
    )  # fmt: skip
    for name, (sources, flags, stdin) in PROGRAMS.items():
        gcc = ["g++" if name == "eigen" else "gcc", "-O2", *sources, *flags, "-o", folder / name]
        build = seconds(partial(subprocess.run, [*gcc, "-lm"], check=True))
        start = time.perf_counter()
        program = al.load(sources, flags=flags)
        kernels = al.find_kernels(run := program.run(ARGS[name], stdin=stdin))
        ours = time.perf_counter() - start
        native = partial(subprocess.run, [folder / name, ARGS[name]], capture_output=True)
        plain = best(partial(native, input=stdin, check=True))
        traced = best(partial(program.run, ARGS[name], stdin=stdin))
        print(
            f"| {name} | {build:.1f} s | {ours / build:.2f}× | {traced / plain:.2f}× |",
            f"{len(run.graph.contexts.parent) - 1:,} | {kernels.coverage:.2%} |",
            f"{al.find_kernels(run, 'affinity').coverage:.2%} |",
        )


def thresholds(_: Path) -> None:
    duktape = PROGRAMS["duktape"]
    runs = {
        "enough": al.load(ENOUGH).run(200, 9, 15),
        "duktape": al.load(duktape.sources, flags=duktape.flags).run(20, stdin=duktape.stdin),
    }
    hots = [{"hot": 2**n} for n in range(5, 20)]
    changes = {
        "cycles": hots + [{"recur": n / 10} for n in range(11)],
        "affinity": hots + [{"affinity": n / 10, "radius": n} for n in range(1, 11)],
    }
    heading("threshold change", "first call", "median", "slowest")
    for name, run in runs.items():
        for method, settings in changes.items():

            def coverage(run: al.Run = run, method: str = method, **setting: float) -> float:
                return al.find_kernels(run, method, **setting).coverage

            first = seconds(coverage)
            times = [1000 * seconds(partial(coverage, **setting)) for setting in settings]
            figures = f"{first:.2f} s | {statistics.median(times):.1f} ms | {max(times):.1f} ms"
            print(f"| {name}, {method} | {figures} |")


def long_trace(_: Path) -> None:
    heading("blocks in nqueens 15", "trace", "`find_kernels`", "peak memory of the process")
    sys.stdout.flush()
    subprocess.run([sys.executable, "-c", BILLION], check=True)


def threads(folder: Path) -> None:
    def cpu(work: Callable[[], object]) -> float:
        def used() -> float:
            return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        start = used()
        work()
        return used() - start

    (source := folder / "threads.c").write_text(THREADS)
    subprocess.run(["gcc", "-O2", "-pthread", source, "-o", folder / "threads"], check=True)
    program = al.load(source)
    heading("threads", "CPU time over gcc -O2, compression included")
    for count in ("1", "4"):
        plain = min(cpu(partial(subprocess.run, [folder / "threads", count])) for _ in range(3))
        traced = min(cpu(partial(program.run, count)) for _ in range(3))
        print(f"| {count} | {traced / plain:.2f}× |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real_programs, thresholds, long_trace, threads)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(scratch))
