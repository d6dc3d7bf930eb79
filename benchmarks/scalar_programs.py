"""Programs that work on one number at a time, as people write them for numba.njit."""

from typing import Any

import numpy as np

Array = np.ndarray


def collatz(limit: int) -> int:
    longest = 0
    for start in range(1, limit):
        n, steps = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        longest = max(longest, steps)
    return longest


def triple_loop(a: Array, b: Array) -> Array:
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def gather(x: Array, picks: Array, rounds: int) -> Array:
    out = np.empty(len(picks))
    for _ in range(rounds):
        for i in range(len(picks)):
            out[i] = x[picks[i]]
    return out


def checksum(rows: int, columns: int) -> int:
    total = 0
    for i in range(rows):
        for j in range(columns):
            total += (i * j) ^ (i + j)
    return total


def bit_counts(limit: int) -> int:
    total = 0
    for value in range(limit):
        rest = value
        while rest:
            total += rest & 1
            rest >>= 1
    return total


def convolve(image: Array, weights: Array) -> Array:
    out = np.zeros((image.shape[0] - 2, image.shape[1] - 2))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for u in range(weights.shape[0]):
                for v in range(weights.shape[1]):
                    total += image[i + u, j + v] * weights[u, v]
            out[i, j] = total
    return out


def edit_distance(a: Array, b: Array) -> Any:
    table = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    table[0], table[:, 0] = np.arange(len(b) + 1), np.arange(len(a) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table[-1, -1]


def insertion_sort(values: Array) -> Array:
    x = values.copy()
    for i in range(1, len(x)):
        key, j = x[i], i - 1
        while j >= 0 and x[j] > key:
            x[j + 1] = x[j]
            j -= 1
        x[j + 1] = key
    return x


def sieve(limit: int) -> int:
    prime, count = np.ones(limit, np.bool_), 0
    for n in range(2, limit):
        if prime[n]:
            count += 1
            for multiple in range(n * n, limit, n):
                prime[multiple] = False
    return count


def fibonacci(n: int) -> int:
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


def place_queens(columns: Array, row: int) -> int:
    if row == len(columns):
        return 1
    ways = 0
    for column in range(len(columns)):
        for above in range(row):
            if columns[above] == column or abs(columns[above] - column) == row - above:
                break
        else:
            columns[row] = column
            ways += place_queens(columns, row + 1)
    return ways


def queens(size: int) -> int:
    return place_queens(np.zeros(size, np.int64), 0)


def commonest(values: Array) -> Any:
    counts: dict[Any, int] = {}
    for value in values:
        if value in counts:
            counts[value] += 1
        else:
            counts[value] = 1
    best, most = values[0], 0
    for value, count in counts.items():
        if count > most:
            best, most = value, count
    return best, most


def calls() -> dict[Any, tuple[Any, ...]]:
    random = np.random.default_rng(0)
    return {
        collatz: (60_000,),
        triple_loop: (random.random((200, 200)), random.random((200, 200))),
        gather: (random.random(4000), random.integers(0, 4000, 20_000), 500),
        checksum: (5000, 5000),
        bit_counts: (400_000,),
        convolve: (random.random((600, 600)), random.random((3, 3))),
        edit_distance: (random.integers(0, 4, 1500), random.integers(0, 4, 1500)),
        insertion_sort: (random.random(8000),),
        sieve: (3_000_000,),
        fibonacci: (32,),
        queens: (10,),
        commonest: (random.integers(0, 5000, 500_000),),
    }
