"""Times the programs in data/arrays as they are, under numba.njit, and under al.optimize.

python -m benchmarks.arrays [NAME... | scalar | pfor]

All but the last table are CPU times on one thread. Each array program gets a process of its own,
in which both compilers start with an empty cache and have compiled one other function before.
"""

import os
import runpy
import statistics
import sys
import tempfile
import time
import types
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import numba
import numpy as np

import atlaslab as al
from atlaslab.units import format_speedup
from benchmarks import scalar_programs

WORKLOADS = ["sinkhorn", "ista", "pr_nibble", "ipnsw", "bigclam", "changepoint"]
FURTHER = "black_scholes heat kmeans logistic nbody softmax pagerank factorise life mandelbrot"


class Row(NamedTuple):
    plain: float
    jitted: float | None
    ours: float
    jit_compile: float | None
    our_compile: float

    @property
    def speedup(self) -> float:
        return min(self.plain, self.jitted or self.plain) / self.ours


def timed(function: Callable[..., Any], args: Any, clock: Any = time.process_time) -> float:
    start = clock()
    function(*args)
    return clock() - start


def best(function: Callable[..., Any], args: Any, clock: Any = time.process_time) -> float:
    times = [timed(function, args, clock)]
    while len(times) < 2 or (sum(times) < 0.5 and len(times) < 20):
        times.append(timed(function, args, clock))
    return min(times)


def program(name: str) -> dict[str, Any]:
    return runpy.run_path(str(al.examples.data("arrays") / f"{name}.py"))


def jitted(function: Any) -> Any:
    """njit of the same source, and of the helpers that it calls."""
    scope = dict(function.__globals__)
    for name, value in scope.items():
        if isinstance(value, types.FunctionType):
            scope[name] = numba.njit(types.FunctionType(value.__code__, scope))
    return scope[function.__name__]


def agree(got: Any, expected: Any) -> None:
    pairs = zip(
        *((each if type(each) is tuple else (each,)) for each in (got, expected)), strict=True
    )
    for ours, theirs in pairs:
        tolerance = 1e-4 if theirs.dtype == np.float32 else 1e-8
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=1e-12, strict=True)


def warm_up(x: np.ndarray) -> np.ndarray:
    return x + 1


def warm_compilers() -> None:
    for compiler in (numba.njit, al.optimize):
        compiler(warm_up)(np.ones(2, np.int8))


def measure(name: str) -> Row:
    warnings.simplefilter("ignore")
    warm_compilers()
    found = program(name)
    function, args = found[name], found["inputs"]()
    # Whichever compiles first pays for what both need of Numba, so that is us.
    fast = al.optimize(function)
    first, ours = timed(fast, args), best(fast, args)
    agree(fast(*args), function(*args))
    try:
        theirs = jitted(function)
        their_first, their_best = timed(theirs, args), best(theirs, args)
    except (numba.core.errors.NumbaError, AssertionError):  # The latter, for a 2-D mask.
        return Row(best(function, args), None, ours, None, first - ours)
    return Row(best(function, args), their_best, ours, their_first - their_best, first - ours)


def table(title: str, names: list[str]) -> None:
    if not names:
        return
    print(f"\n| {title} | NumPy/SciPy | njit | al.optimize | over the faster | ", end="")
    print("njit compiles | we compile |\n|---|--:|--:|--:|--:|--:|--:|")
    rows = []
    for name in names:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            rows.append(row := pool.submit(measure, name).result())
        theirs = f"{row.jitted * 1e3:.1f} ms" if row.jitted else "does not compile"
        compiles = f"{row.jit_compile:.2f} s" if row.jit_compile else "–"
        print(
            f"| {name} | {row.plain * 1e3:.1f} ms | {theirs} | {row.ours * 1e3:.1f} ms "
            f"| {format_speedup(row.speedup)} | {compiles} | {row.our_compile:.2f} s |",
            flush=True,
        )
    speedups = [row.speedup for row in rows]
    ratios = [row.our_compile / row.jit_compile for row in rows if row.jit_compile]
    worst = f"at worst {format_speedup(max(ratios))} njit's (target 1.5×)" if ratios else ""
    print(
        f"| geomean (target 3×) | | | | {format_speedup(statistics.geometric_mean(speedups))}, "
        f"at worst {format_speedup(min(speedups))} (target 0.91×) | | {worst} |"
    )


def scalar() -> None:
    """Plain Python takes tens of times as long on these, so njit alone is the peer."""
    print("\n| scalar program | njit | al.optimize | over njit | njit compiles | we compile |")
    print("|---|--:|--:|--:|--:|--:|")
    warm_compilers()
    speedups = []
    for function, args in scalar_programs.calls().items():
        start = time.process_time()  # Annotations may let it compile at once.
        fast = al.optimize(function, strict=True)
        our_first = time.process_time() - start + timed(fast, args)
        peers = jitted(function), fast
        their_first = timed(peers[0], args)
        np.testing.assert_allclose(peers[1](*args), peers[0](*args), rtol=1e-12)
        theirs, ours = np.min([[timed(each, args) for each in peers] for _ in range(10)], axis=0)
        speedups.append(theirs / ours)
        print(
            f"| {function.__name__} | {theirs * 1e3:.1f} ms | {ours * 1e3:.1f} ms "
            f"| {format_speedup(theirs / ours)} | {their_first - theirs:.2f} s "
            f"| {our_first - ours:.2f} s |",
            flush=True,
        )
    mean, worst = (format_speedup(pick(speedups)) for pick in (statistics.geometric_mean, min))
    print(f"| geomean | | | {mean}, at worst {worst} (target 0.91×) | | |")


def sinkhorn() -> None:
    print(
        "\n| sinkhorn's non-zeros | dense NumPy | SciPy sparse | al.optimize of the SciPy form ",
        end="",
    )
    print("| over dense NumPy (target 40× at 0.1%) | over SciPy |\n|---|--:|--:|--:|--:|--:|")
    found = program("sinkhorn")
    fast = al.optimize(found["sinkhorn"])
    for density in (0.001, 0.01):
        args = found["inputs"](density=density)
        dense_args = (args[0], args[1].toarray(), *args[2:])
        agree(fast(*args), found["sinkhorn_dense"](*dense_args))
        dense, sparse = best(found["sinkhorn_dense"], dense_args), best(found["sinkhorn"], args)
        ours = best(fast, args)
        print(
            f"| {density:.1%} | {dense * 1e3:.0f} ms | {sparse * 1e3:.0f} ms | {ours * 1e3:.1f} ms "
            f"| {format_speedup(dense / ours)} | {format_speedup(sparse / ours)} |"
        )


def potentials(points: np.ndarray) -> np.ndarray:
    out = np.empty(len(points))
    for i in al.pfor(len(points)):
        out[i] = np.exp(-((points - points[i]) ** 2).sum(axis=1)).sum()
    return out


def parallel() -> None:
    args = (np.random.default_rng(0).normal(size=(4000, 3)),)
    one, many = (
        best(al.optimize(potentials, parallel=each), args, time.perf_counter)
        for each in (False, True)
    )
    print(f"\n| pfor | one thread | {numba.get_num_threads()} threads | gain |\n|---|--:|--:|--:|")
    print(
        f"| potentials | {one * 1e3:.1f} ms | {many * 1e3:.1f} ms | {format_speedup(one / many)} |"
    )


def main() -> None:
    chosen = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ATLASLAB_CACHE"] = folder
        for title, names in (("workload", WORKLOADS), ("further program", FURTHER.split())):
            table(title, [name for name in names if not chosen or name in chosen])
        if not chosen or "scalar" in chosen:
            scalar()
        if not chosen or "sinkhorn" in chosen:
            sinkhorn()
        if not chosen or "pfor" in chosen:
            parallel()


if __name__ == "__main__":
    main()
