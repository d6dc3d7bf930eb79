"""Read a trace from start to end, in bounded memory."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.trace import decoding as d
from atlaslab.trace.code import Code
from atlaslab.trace.hashing import Table, rehash
from atlaslab.trace.recorder import STRIDE
from atlaslab.trace.store import Trace

# Past this many calling contexts, further calls of a function share its first one.
MAX_CONTEXTS = 200_000
_PADDING = 8  # zero words behind a chunk, more than the longest record
_DAMAGED = "The trace is damaged. The program may have written over it through a stray pointer."


class Stretch(NamedTuple):
    """Consecutive steps of one thread: `steps[i]` ran `repeats[i]` times in a row."""

    thread: int
    steps: NDArray[np.int32]
    repeats: NDArray[np.int64]


class Decoder:
    """One pass over a trace. Every pass numbers paths, steps and contexts in the same way."""

    def __init__(self, code: Code, trace: Trace) -> None:
        self.code, self._trace = code, trace
        # For each stream, the sites of its pending calls and then of where it stood at its end.
        self.stacks: dict[int, list[int]] = {}
        self.unfinished: set[int] = set()  # streams that ended in the middle of a path

        def table(columns: int) -> Table:
            return np.zeros((1024, columns), np.int64)

        state = np.zeros(d.LIMIT + 1, np.int64)
        state[[d.SITES, d.CONTEXTS, d.LIMIT]] = 1, 1, MAX_CONTEXTS  # row 0 is the root
        self.tables = d.Tables(
            state=state,
            paths=table(d.P_STEP + 1),
            blocks=np.zeros(4 * len(code.blocks) + 1024, np.int32),
            steps=table(d.S_COUNT + 1),
            sites=table(2),
            contexts=table(3),
            keys=table(3),
            stack=table(2),
            path_of=np.zeros(code.numbering.base[-1] + len(code.blocks), np.int32),
            first_context=np.zeros(len(code.functions), np.int64),
            function_of=code.function_of,
        )
        self._words = np.zeros(STRIDE // 2 + _PADDING, np.uint16)

    def read(self, listing: bool) -> Iterator[Stretch]:
        """Yield a stretch for each chunk; without `listing` they are empty, which is quicker."""
        state = self.tables.state
        for stream, chunks in groupby(self._chunks(), lambda chunk: chunk[0]):
            state[[d.DEPTH, d.CONTEXT, d.CAME, d.LOOPED]] = 0
            state[[d.LAST_EXIT, d.EARLIER]] = d.RETURN, state[d.CONTEXTS]
            for _, data in chunks:
                progress.check()
                yield self._decode(stream, data, listing)
            self.stacks[stream] = self.tables.stack[1 : state[d.DEPTH] + 1, d.F_SITE].tolist()
            if state[d.LAST_EXIT] in (d.FLOW, d.TAIL):
                self.stacks[stream].append(int(state[d.CAME]))
            if state[d.LAST_EXIT] == d.FLOW:
                block = self.tables.sites[state[d.CAME], d.SITE_BLOCK]
                state[[d.PENDING, d.REPEAT]] = self.code.numbering.base[-1] + block, 1
                self.unfinished.add(stream)
                yield self._decode(stream, b"", listing)

    def _chunks(self) -> Iterator[tuple[int, bytes]]:
        try:
            yield from self._trace.read(STRIDE)
        except zstandard.ZstdError as error:
            raise AtlasError(_DAMAGED) from error

    def _decode(self, stream: int, data: bytes, listing: bool) -> Stretch:
        raw = self._words.view(np.uint8)
        raw[: len(data)] = np.frombuffer(data, np.uint8)
        raw[len(data) :][: 2 * _PADDING] = 0
        room = len(data) // 2 + _PADDING if listing else 0
        order, repeats = np.empty(room, np.int32), np.empty(room, np.int64)
        state = self.tables.state
        state[d.AT] = state[d.WRITTEN] = 0
        status = 0
        while status == 0:
            self._make_room()
            status = d.advance(self.tables, self.code.numbering, self._words, order, repeats)
        if status < 0:
            raise AtlasError(_DAMAGED)
        return Stretch(stream, order[: state[d.WRITTEN]], repeats[: state[d.WRITTEN]])

    def _make_room(self) -> None:
        tables, used = self.tables, self.tables.state.tolist()
        needs = {
            "paths": used[d.PATHS],
            "blocks": used[d.BLOCKS] + len(tables.function_of),
            "steps": used[d.STEPS],
            "sites": used[d.SITES],
            "contexts": used[d.CONTEXTS],
            "keys": 2 * used[d.KEYS],
            "stack": used[d.DEPTH],
        }
        for name, need in needs.items():
            old = getattr(tables, name)
            if need + 2 * d.MARGIN > len(old):
                new = np.zeros((2 * len(old), *old.shape[1:]), old.dtype)
                if name == "keys":
                    rehash(old, new)
                else:
                    new[: len(old)] = old
                self.tables = self.tables._replace(**{name: new})
