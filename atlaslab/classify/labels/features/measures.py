import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Features = Iterator[tuple[str, float]]


def share(items: Iterable[Item], test: Callable[[Item], object]) -> float:
    results = [bool(test(item)) for item in items]
    return sum(results) / max(1, len(results))


def size(count: float) -> float:
    return math.log2(1 + count)
