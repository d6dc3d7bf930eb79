"""What tracing a Python function costs, beside numba.njit on the same source."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import atlaslab as al

Array = np.ndarray


def matrix_product(a: Array, b: Array) -> Array:
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def heat(grid: Array, steps: int) -> Array:
    for _ in range(steps):
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        grid[1:-1, 1:-1] = around / 4
    return grid


def mandelbrot(size: int) -> int:
    inside = 0
    for row in range(size):
        for column in range(size):
            c, z, step = complex(3 * column / size - 2, 2 * row / size - 1), 0j, 0
            while step < 200 and z.real * z.real + z.imag * z.imag < 4:
                z, step = z * z + c, step + 1
            inside += step == 200
    return inside


def edit_distance(a: Array, b: Array) -> int:
    row = np.arange(len(b) + 1)
    for i in range(len(a)):
        corner, row[0] = row[0], i + 1
        for j in range(len(b)):
            best = min(row[j] + 1, row[j + 1] + 1, corner + (a[i] != b[j]))
            corner, row[j + 1] = row[j + 1], best
    return row[-1]


def k_means(points: Array, clusters: int, rounds: int) -> Array:
    centres = points[:clusters].copy()
    for _ in range(rounds):
        sums, counts = np.zeros_like(centres), np.zeros((clusters, 1))
        for point in points:
            nearest = np.argmin(((centres - point) ** 2).sum(axis=1))
            sums[nearest] += point
            counts[nearest] += 1
        centres = sums / np.maximum(counts, 1)
    return centres


def sieve(limit: int) -> int:
    prime = np.ones(limit, np.bool_)
    for n in range(2, int(limit**0.5) + 1):
        if prime[n]:
            prime[n * n :: n] = False
    return prime.sum() - 2


def sort(values: Array) -> Array:
    return np.sort(values)


def n_body(places: Array, steps: int) -> Array:
    speeds = np.zeros_like(places)
    for _ in range(steps):
        for i in range(len(places)):
            for j in range(len(places)):
                x, y = places[j, 0] - places[i, 0], places[j, 1] - places[i, 1]
                pull = 1e-6 / (x * x + y * y + 0.01) ** 1.5
                speeds[i, 0] += pull * x
                speeds[i, 1] += pull * y
        places += speeds
    return places


def cases() -> list[tuple[Callable[..., Any], tuple[Any, ...]]]:
    random = np.random.default_rng(1)
    return [
        (matrix_product, (random.random((1000, 1000)), random.random((1000, 1000)))),
        (heat, (random.random((400, 400)), 600)),
        (mandelbrot, (1200,)),
        (edit_distance, (random.integers(4, size=10_000), random.integers(4, size=10_000))),
        (k_means, (random.random((20_000, 8)), 16, 20)),
        (sieve, (60_000_000,)),
        (sort, (random.random(2_000_000),)),
        (n_body, (random.random((500, 2)), 40)),
    ]


def timed(call: Callable[..., Any], values: tuple[Any, ...]) -> tuple[float, Any]:
    fresh = [value.copy() if isinstance(value, Array) else value for value in values]
    start = time.perf_counter()
    result = call(*fresh)
    return time.perf_counter() - start, result


def main() -> None:
    print("| Function | njit | `program.run` | Ratio | First call: njit | ours |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = []
    for function, values in cases():
        jitted, program = numba.njit(function), al.load(function)
        (cold, expected), (ours_cold, run) = timed(jitted, values), timed(program.run, values)
        assert np.allclose(run.result, expected), function.__name__
        pairs = [(timed(jitted, values)[0], timed(program.run, values)[0]) for _ in range(3)]
        plain, traced = map(min, zip(*pairs, strict=True))
        ratios.append(traced / plain)
        times = f"{plain * 1e3:.0f} ms | {traced * 1e3:.0f} ms | {ratios[-1]:.2f}×"
        print(f"| {function.__name__} | {times} | {cold:.1f} s | {ours_cold:.1f} s |", flush=True)
    print(f"\nGeomean {statistics.geometric_mean(ratios):.2f}×, worst {max(ratios):.2f}×.")


if __name__ == "__main__":
    main()
