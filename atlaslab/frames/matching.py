"""Finds where given sequences of paths occur, with an Aho-Corasick automaton."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from atlaslab.frames.stream import Piece
from atlaslab.trace.compiled import compiled


class Matcher:
    """Reads a stream piece by piece. Each group is an array with one sequence a row.

    `ending[group][state]` is the row that ends at a position in that state, or -1.
    """

    def __init__(self, groups: Sequence[np.ndarray], alphabet: int) -> None:
        self.letters = np.zeros(alphabet, np.int32)
        used = np.unique(np.concatenate([group.ravel() for group in groups]))
        used = used[used >= 0]
        self.letters[used] = np.arange(1, len(used) + 1)

        children: list[dict[int, int]] = [{}]
        ends = []
        for index, group in enumerate(groups):
            for row in np.flatnonzero((group >= 0).all(axis=1)):
                state = 0
                for letter in self.letters[group[row]].tolist():
                    state = children[state].setdefault(letter, len(children))
                    if state == len(children):
                        children.append({})
                ends.append((index, state, row))

        self.ending = np.full((len(groups), len(children)), -1, np.int32)
        for index, state, row in ends:
            self.ending[index, state] = row
        self.moves = np.zeros((len(children), len(used) + 1), np.int32)
        queue = deque([(0, 0)])
        while queue:
            state, suffix = queue.popleft()
            self.moves[state] = self.moves[suffix]
            self.ending[:, state] = np.maximum(self.ending[:, state], self.ending[:, suffix])
            for letter, child in children[state].items():
                queue.append((child, int(self.moves[state, letter])))
                self.moves[state, letter] = child
        self.visits = np.zeros(len(children), np.int64)
        self.state = 0

    def read(self, piece: Piece) -> np.ndarray:
        """The state after each position of the piece, its lookahead included."""
        states = np.empty(len(piece.symbols), np.int32)
        _walk(
            piece.symbols, piece.weights, piece.stop, self.letters, self.moves,
            self.state, self.visits, states,
        )  # fmt: skip
        self.state = int(states[piece.stop - 1])
        return states

    def counts(self, group: int, rows: int) -> np.ndarray:
        """How often each sequence of a group has occurred so far, overlaps included."""
        counts = np.zeros(rows + 1, np.int64)
        np.add.at(counts, self.ending[group], self.visits)
        return counts[:rows]


@compiled
def _walk(
    symbols: np.ndarray, weights: np.ndarray, stop: int, letters: np.ndarray, moves: np.ndarray,
    state: int, visits: np.ndarray, states: np.ndarray,
) -> None:  # fmt: skip
    # Unsigned indices spare the test for negative ones.
    now = np.uint32(state)
    for at in range(len(symbols)):
        now = np.uint32(moves[now, np.uint32(letters[np.uint32(symbols[at])])])
        states[at] = now
        if at < stop:
            visits[now] += weights[at]
