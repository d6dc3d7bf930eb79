"""A hash table for compiled loops, several times quicker than numba's own.

It is an array whose length is a power of two. A row has two words of key and a value, and is
empty while the second word is 0. The caller keeps it at most half full.
"""

import numpy as np
from numpy.typing import NDArray

from atlaslab.trace.compiled import compiled, internal

Table = NDArray[np.int64]


@internal
def find(keys: Table, first: int, second: int) -> int:
    """The row that holds this key, or the empty row where it belongs."""
    mask = len(keys) - 1
    row = ((first * 0x2545F4914F6CDD1D + second * 0x61C8864680B583EB) >> 33) & mask
    while keys[row, 1] != 0 and (keys[row, 0] != first or keys[row, 1] != second):
        row = (row + 1) & mask
    return row


@compiled
def insert(keys: Table, first: int, second: int, value: int) -> None:
    row = find(keys, first, second)
    keys[row, 0], keys[row, 1], keys[row, 2] = first, second, value


@compiled
def rehash(old: Table, new: Table) -> None:
    for row in range(len(old)):
        if old[row, 1] != 0:
            insert(new, old[row, 0], old[row, 1], old[row, 2])


def with_room(keys: Table, entries: int) -> Table:
    """The table, or a larger copy if `entries` would fill more than half of it."""
    if 2 * entries <= len(keys):
        return keys
    larger = np.zeros((1 << int(2 * entries).bit_length(), 3), np.int64)
    rehash(keys, larger)
    return larger
