"""What the memory tracer leaves: read from shared memory, and checked when read from a file."""

import mmap
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.errors import AtlasError, worded
from atlaslab.trace.code import Code
from atlaslab.trace.ragged import Ints, Ragged

# These mirror runtime/memory.h.
_MOST_STEPS, _MOST_PLACES, _MOST_CONTEXTS, _MOST_THREADS = 1 << 23, 1 << 24, 1 << 20, 4096
_MOST_ROWS, ROW_WORDS = 1 << 24, 7
_NO_ROOM = 125  # the exit code
UNTOUCHED = 1  # the empty set of touchers
STEP_LIMIT = _MOST_STEPS
# A cell becomes crowded when its touchers, times the steps so far, exceed this.
CROWDING = 1 << 18
_ROW = np.dtype([("key", "u8"), ("bits", "i8", ROW_WORDS)])
_STEP = np.dtype([("source", "u4"), ("place", "u4"), ("copier", "u4"), ("", "u4"), ("bytes", "i8")])
_MEMO = np.dtype(
    {"names": ["bytes", "steps"], "formats": ["i8", "2u4"], "offsets": [24, 32], "itemsize": 64}
)
_PARTS = {
    "header": np.dtype(("i8", 16)),
    "steps": np.dtype((_STEP, _MOST_STEPS)),
    "contexts": np.dtype(("u4", (_MOST_CONTEXTS, 4))),
    "distances": np.dtype(("i8", _MOST_PLACES)),
    "rows": np.dtype((_ROW, _MOST_ROWS)),
}
_THREAD_MEMOS = 1 << 14
_FIXED = np.dtype(list(_PARTS.items()))
_SHARED_BYTES = _FIXED.itemsize + _MOST_THREADS * _THREAD_MEMOS * _MEMO.itemsize


# A run with no crowded cell leaves these out, and so stays a file of version 1.
_NO_ROWS = {
    "row_place": np.zeros(1, np.int64),
    "row_block": np.zeros(1, np.int64),
    "row_bits": np.zeros(ROW_WORDS, np.int64),
}


class Tables(NamedTuple):
    """docs/dataflow.md describes each array. Row 0 of each stands for none."""

    context_parent: Ints
    context_call: Ints
    context_function: Ints
    place_context: Ints
    place_block: Ints
    place_distance: Ints
    step_source: Ints
    step_place: Ints
    step_copier: Ints
    step_bytes: Ints
    full: Ints
    row_place: Ints
    row_block: Ints
    row_bits: Ints

    @classmethod
    def checked(cls, arrays: Mapping[str, NDArray[Any]], code: Code) -> "Tables":
        """From `Run.memory`, which may come from a file. Compiled code trusts these indices."""
        columns = [{**_NO_ROWS, **arrays}.get(name) for name in cls._fields]
        if all(c is not None and c.ndim == 1 and len(c) and c.dtype.kind == "i" for c in columns):
            tables = cls(*(np.asarray(column, np.int64) for column in columns))
            if tables._consistent(code):
                return tables
        again = worded("memory=True", shell="--memory")
        raise AtlasError(f"This run's memory tables are damaged. Record it again with {again}.")

    def arrays(self) -> dict[str, Ints]:
        """For `Run.memory`."""
        left_out = _NO_ROWS if len(self.row_place) == 1 else ()
        return {name: array for name, array in self._asdict().items() if name not in left_out}

    def _consistent(self, code: Code) -> bool:
        groups = self[0:3], self[3:6], self[6:10], self[11:13]
        if any(len(column) != len(group[0]) for group in groups for column in group):
            return False
        contexts, places, steps, rows = (len(group[0]) for group in groups)
        if len(self.row_bits) != ROW_WORDS * rows:
            return False
        limits = (
            (self.context_parent, np.maximum(np.arange(contexts), 1)),
            (self.context_call, len(code.blocks)),
            (self.context_function, len(code.functions)),
            (self.place_context, contexts),
            (self.place_block, len(code.blocks)),
            (self.step_source, np.maximum(np.arange(steps), 1)),
            (self.step_place, places),
            (self.step_copier, places),
            (self.row_place, places),
        )
        return all(((column >= 0) & (column < limit)).all() for column, limit in limits)


def prepare_tables(descriptor: int) -> None:
    """Make an empty file into the memory that the program shares."""
    os.ftruncate(descriptor, _SHARED_BYTES)
    os.pwrite(descriptor, np.array([STEP_LIMIT, CROWDING], np.int64).tobytes(), 0)


def read_tables(descriptor: int, exit_code: int, places: Ragged, calls: Ragged) -> Tables:
    """After the program has ended, in whatever way. `places` and `calls` list functions' blocks."""
    memory = mmap.mmap(descriptor, 0)
    shared = np.frombuffer(memory, _FIXED, 1)[0]
    # A program can be stopped before the tracer has made even the rows that stand for none.
    steps_used, contexts_used, rows_used = shared["header"][[2, 3, 6]].clip(min=1).tolist()
    threads, full, started = shared["header"][[5, 7, 8]].tolist()
    if not started and exit_code == _NO_ROOM:
        raise AtlasError(
            "The memory tracer could not reserve its shadow, which takes 13 TB of addresses but "
            "little real memory. Lift `ulimit -v`, and set vm.overcommit_memory to 0 or 1."
        )
    steps = shared["steps"][:steps_used]
    # Counts wait in each thread's memos until the memo is used for something else.
    counted = steps["bytes"].copy()
    for memos in np.frombuffer(memory, (_MEMO, _THREAD_MEMOS), threads, _FIXED.itemsize):
        waiting = memos[memos["bytes"] > 0]
        np.add.at(counted, waiting["steps"], waiting["bytes"][:, None])

    parent, site, function, first = shared["contexts"][:contexts_used].astype(np.int64).T
    called = np.append(calls.values, 0)[calls.offsets[function[parent]] + site] * (parent > 0)
    held = places.take(function[1:])
    numbers = np.arange(len(held.values)) + held.spread(first[1:] - held.offsets[:-1])
    rows = shared["rows"][:rows_used]
    marker, marked = np.divmod(rows["key"], 1 << 40)
    last = max(numbers.max(initial=1), steps["place"].max(), int(marker.max()))
    context, block = np.zeros((2, last + 1), np.int64)
    context[numbers], block[numbers] = held.spread(np.arange(1, contexts_used)), held.values
    distance = shared["distances"][: len(block)]
    source, place, copier = (steps[name] for name in ("source", "place", "copier"))
    columns = parent, called, function, context, block, distance, source, place, copier, counted
    marks = marker, marked, rows["bits"].ravel()
    return Tables._make(np.array(column, np.int64) for column in (*columns, [full], *marks))
