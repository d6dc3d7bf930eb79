"""Lists of different lengths, held in two arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


class Ragged(NamedTuple):
    """List `i` is `values[offsets[i] : offsets[i + 1]]`. Calling it with `i` gives that."""

    offsets: Ints
    values: Ints

    def __call__(self, index: int) -> Ints:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def spread(self, each: Ints) -> Ints:
        """One item for each list, repeated for each of the list's values."""
        return np.repeat(each, self.lengths)

    def take(self, indices: Ints) -> "Ragged":
        lengths = self.lengths[indices]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        shift = np.repeat(self.offsets[indices] - offsets[:-1], lengths)
        return Ragged(offsets, self.values[np.arange(offsets[-1]) + shift])

    def sums(self, weights: Ints) -> Ints:
        """For each list, the total of `weights` at its values."""
        return np.diff(np.concatenate([[0], np.cumsum(weights[self.values])])[self.offsets])

    def pairs(self) -> NDArray[np.bool_]:
        """Marks each value that is followed by another in its list."""
        followed = np.ones(len(self.values), bool)
        followed[self.offsets[1:][self.lengths > 0] - 1] = False
        return followed


def totals(index: Ints, weights: Ints, size: int) -> Ints:
    """The sum of `weights` at each index. Unlike bincount, it is exact beyond 2**53."""
    result = np.zeros(size, np.int64)
    np.add.at(result, index, weights)
    return result
