"""A hash table for compiled loops, several times quicker than numba's own.

It is an array whose length is a power of two. A row has two words of key and a value, and is
empty while the second word is 0. The caller keeps it at most half full.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Table = NDArray[np.int64]


@njit(cache=True, nogil=True)
def find(keys: Table, first: int, second: int) -> int:
    """The row that holds this key, or the empty row where it belongs."""
    mask = len(keys) - 1
    row = ((first * 0x2545F4914F6CDD1D + second * 0x61C8864680B583EB) >> 33) & mask
    while keys[row, 1] != 0 and (keys[row, 0] != first or keys[row, 1] != second):
        row = (row + 1) & mask
    return row


@njit(cache=True, nogil=True)
def rehash(old: Table, new: Table) -> None:
    for row in range(len(old)):
        if old[row, 1] != 0:
            target = find(new, old[row, 0], old[row, 1])
            for column in range(3):
                new[target, column] = old[row, column]
