"""How often each node ran at each distance from another: the summary behind affinity.

Counting pairs at every block would cost ten table look-ups a block. Instead the last few nodes
are the state of an automaton that steps drive, and only its transitions are counted.
"""

from typing import NamedTuple

import numpy as np

from atlaslab import progress
from atlaslab.trace.compiled import compiled, internal
from atlaslab.trace.hashing import Table, find, with_room
from atlaslab.trace.ragged import Ints
from atlaslab.trace.run import Run

_MAX_TRANSITIONS = 1 << 18  # then they are added to the pairs, and the automaton starts afresh
_STATE, _TRANSITION = 1, 2  # tags of keys
_FROM, _STEP, _TO, _COUNT = range(4)
_CURRENT, _STATES, _MOVES, _PAIRS = range(4)


class Windows(NamedTuple):
    """The rows of a node are `offsets[node] : offsets[node + 1]`, in order of `other`."""

    offsets: Ints
    other: Ints
    distance: Ints
    times: Ints


class _Automaton(NamedTuple):
    used: Ints
    keys: Table
    states: Ints  # each a window of nodes, latest first, and -1 before a thread's start
    moves: Ints


def count_windows(run: Run, reach: int, floor: int) -> Windows:
    """The neighbours, up to `reach` blocks away, of each node that ran at least `floor` times."""
    counter = _Counter(run, reach, floor)
    thread = -1
    with progress.step(f"Measuring affinity in {run.name}", run.steps.count.sum()) as step:
        for stretch in run.replay():
            if stretch.thread != thread:
                thread, counter.automaton.used[_CURRENT] = stretch.thread, 0
            counter.add(stretch.steps, stretch.repeats)
            step.advance(stretch.repeats.sum())
    counter.flush()
    pair, distance, count = counter.pairs[counter.pairs[:, 1] != 0].T
    order = np.argsort(pair)
    node, other = np.divmod(pair[order], 1 << 32)
    offsets = np.searchsorted(node, np.arange(len(run.graph) + 1))
    return Windows(offsets, other, distance[order], count[order])


class _Counter:
    def __init__(self, run: Run, reach: int, floor: int) -> None:
        self.nodes, self.wanted = run.steps.nodes, run.graph.count >= floor
        room = _MAX_TRANSITIONS + reach + 4
        self.automaton = _Automaton(
            np.array([0, 1, 0, 0]),
            np.zeros((8 * _MAX_TRANSITIONS, 3), np.int64),
            np.zeros((room, reach), np.int64),
            np.zeros((room, 4), np.int64),
        )
        self.automaton.states[0] = -1
        self.pairs = np.zeros((1 << 12, 3), np.int64)

    def add(self, steps: np.ndarray, repeats: Ints) -> None:
        while (done := _follow(self.automaton, *self.nodes, steps, repeats)) < len(steps):
            steps, repeats = steps[done:], repeats[done:]
            self.flush()
            used, keys, states, _ = self.automaton
            states[1] = states[used[_CURRENT]]
            used[:_PAIRS], keys[:] = (1, 2, 0), 0

    def flush(self) -> None:
        used, _, states, moves = self.automaton
        moves = moves[: used[_MOVES]]
        while True:
            moves = moves[_pair(used, states, moves, *self.nodes, self.wanted, self.pairs) :]
            if not len(moves):
                return
            self.pairs = with_room(self.pairs, len(self.pairs) // 2 + 1)


@compiled
def _follow(a: _Automaton, offsets: Ints, nodes: Ints, steps: np.ndarray, repeats: Ints) -> int:
    """Count transitions until the automaton is full. Returns how many steps were taken."""
    used, keys, moves, state = a.used, a.keys, a.moves, a.used[_CURRENT]
    taken, most = 0, len(moves) - a.states.shape[1] - 4  # One step can add that many more.
    while taken < len(steps) and used[_MOVES] < most:
        step, left = np.int64(steps[taken]), repeats[taken]
        while left:
            row = find(keys, state, step << 2 | _TRANSITION)
            move = keys[row, 2]
            if keys[row, 1] == 0:
                move = used[_MOVES]
                used[_MOVES] += 1
                keys[row, 0], keys[row, 1], keys[row, 2] = state, step << 2 | _TRANSITION, move
                moves[move, _FROM], moves[move, _STEP], moves[move, _COUNT] = state, step, 0
                moves[move, _TO] = _shifted(a, state, nodes[offsets[step] : offsets[step + 1]])
            # Once a repeated step leaves the window as it was, the other repeats do too.
            times = left if moves[move, _TO] == state else 1
            moves[move, _COUNT] += times
            state, left = moves[move, _TO], left - times
        taken += 1
    used[_CURRENT] = state
    return taken


@internal
def _shifted(a: _Automaton, state: int, added: Ints) -> int:
    """The state after `added`. Windows are told apart by two 64-bit hashes."""
    new, first, second = a.used[_STATES], 0, 0
    for age in range(a.states.shape[1]):
        node = added[-1 - age] if age < len(added) else a.states[state, age - len(added)]
        a.states[new, age] = node
        first = (first ^ first >> 29 & 0x7FFFFFFFF) * 0x5851F42D4C957F2D + node
        second = (second ^ second >> 31 & 0x1FFFFFFFF) * 0x3C6EF372FE94F82B + node
    second = second << 2 | _STATE
    row = find(a.keys, first, second)
    if a.keys[row, 1] == 0:
        a.keys[row, 0], a.keys[row, 1], a.keys[row, 2] = first, second, new
        a.used[_STATES] += 1
    return a.keys[row, 2]


@compiled
def _pair(
    used: Ints,
    states: Ints,
    moves: Ints,
    offsets: Ints,
    nodes: Ints,
    wanted: np.ndarray,
    pairs: Table,
) -> int:
    """Add the moves' pairs until the table is full. Returns how many moves were added."""
    reach = states.shape[1]
    for move in range(len(moves)):
        state, step = moves[move, _FROM], moves[move, _STEP]
        start, stop = offsets[step], offsets[step + 1]
        if 2 * (used[_PAIRS] + 2 * reach * (stop - start)) > len(pairs):
            return move
        for at in range(start, stop):
            for distance in range(1, reach + 1):
                behind = at - distance
                earlier = nodes[behind] if behind >= start else states[state, start - behind - 1]
                if earlier < 0:
                    break
                for node, other in ((nodes[at], earlier), (earlier, nodes[at])):
                    if wanted[node]:
                        row = find(pairs, node << 32 | other, distance)
                        used[_PAIRS] += pairs[row, 1] == 0
                        pairs[row, 0], pairs[row, 1] = node << 32 | other, distance
                        pairs[row, 2] += moves[move, _COUNT]
    return len(moves)
