"""Made-up streams of paths, and slow but plain references to compare with."""

from collections import Counter

import numpy as np
from hypothesis import strategies as st

from atlaslab.frames.stream import BREAK, Stream

repeat_lists = st.lists(
    st.tuples(st.integers(0, 4), st.one_of(st.integers(1, 3), st.integers(1, 130))), max_size=40
)
size_lists = st.lists(st.integers(1, 40), min_size=4, max_size=4)


def make_stream(entries, sizes=None, *, chunk=1 << 16, starts=None, enters=None):
    """`entries` are (symbol, repeats). All paths start at one block unless `starts` says not."""
    entries = np.array(entries, np.int64).reshape(-1, 2)
    symbols, repeats = entries[:, 0].astype(np.int32), entries[:, 1].copy()
    sizes = np.array([0, *(sizes or [10] * int(symbols.max(initial=1)))])
    counts = np.zeros(len(sizes), np.int64)
    np.add.at(counts, symbols, repeats)
    counts[BREAK] = 0

    def chunks():
        for at in range(0, len(symbols), chunk):
            yield symbols[at : at + chunk], repeats[at : at + chunk]

    return Stream(
        chunks,
        ids=np.array([-1, *range(1, len(sizes))]),
        counts=counts,
        sizes=sizes,
        starts=np.array([-1, *(starts or [0] * (len(sizes) - 1))]),
        enters=np.array([-1, *(enters or [-1] * (len(sizes) - 1))]),
        nesting=np.zeros(len(sizes), np.int64),
    )


def singly(symbols):
    return np.column_stack([symbols, np.ones(len(symbols), np.int64)])


def expand(entries):
    return [symbol for symbol, repeats in entries for _ in range(repeats)]


def rank_by_brute_force(history, sizes, length):
    """(sequence, count, size), heaviest first, and the earlier of two equals first."""
    windows = (tuple(history[at : at + length]) for at in range(len(history) - length + 1))
    counts = Counter(window for window in windows if BREAK not in window)
    found = [(gram, count, sum(sizes[s] for s in gram)) for gram, count in counts.items()]
    return sorted(found, key=lambda row: -row[1] * row[2])


def cover_by_brute_force(history, sizes, grams):
    best = [0] * (len(history) + 1)
    for at in reversed(range(len(history))):
        best[at] = best[at + 1]
        for gram in grams:
            if tuple(history[at : at + len(gram)]) == gram:
                best[at] = max(best[at], sum(sizes[s] for s in gram) + best[at + len(gram)])
    return best[0]
