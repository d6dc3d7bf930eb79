"""Counts that the first pass over a long trace takes on its way, to spare a second pass."""

import numpy as np

from atlaslab.trace.automaton import COUNT, TRIPS
from atlaslab.trace.ragged import Ints

FEWEST_CHUNKS = 768  # A shorter trace is quick to read again.
_MOST_PARTS = 4096
# Past either of these the tallies would cost the first pass too much, and are dropped.
_MOST_MOVES, _MOST_ROWS = 1 << 14, 1 << 22


class Tallies:
    def __init__(self, chunks: int) -> None:
        #: For each part of the trace, the moves that were made, and their counts and trips.
        self.parts: list[tuple[Ints, Ints]] = []
        self._wanted, self._spacing = chunks >= FEWEST_CHUNKS, chunks // _MOST_PARTS + 1
        self._before, self._chunks, self._rows = np.zeros((0, 2), np.int64), 0, 0

    def add(self, moves: Ints, last: bool) -> None:
        """Called after each chunk, with the moves so far. `last` ends a thread."""
        self._chunks += 1
        if len(moves) > _MOST_MOVES or self._rows > _MOST_ROWS:
            self._wanted, self.parts = False, []
        if not self._wanted or (self._chunks % self._spacing and not last):
            return
        now = moves[:, (COUNT, TRIPS)]
        added = now.copy()
        added[: len(self._before)] -= self._before
        moved = np.flatnonzero(added[:, 0])
        self.parts.append((moved, added[moved]))
        self._before, self._rows = now, self._rows + len(moved)
