"""Ball-Larus path numbering, on a plain graph.

A path starts at a function's entry, after a call, or at a cut; it ends at a call, a return, or
on reaching a cut. Every loop header is a cut, and so is a block that too many paths reach.

Paths are numbered from their ends: the paths that reach a block are those of its first arrival,
then those of its second, and so on. A running path therefore adds an arrival's offset only where
control merges, and each probe owns one range of ids.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.errors import AtlasError
from atlaslab.trace.flow import ENTRY, Exit, Vertex
from atlaslab.trace.shortcuts import fixed_loops, has_one_cycle

# The trace is a stream of 16-bit words; docs/run-files.md describes it.
END_WORD, JUMP_WORD, FIRST_ID = 0, 1, 2
WIDE = 0xF000  # ids from here up take two words
MAX_IDS = 1 << 28
MAX_PATHS = 4096  # that reach one block
FROM_CUT = -2


class Numbering(NamedTuple):
    """All that is needed to turn a path's id back into its blocks."""

    # For each block.
    exit: NDArray[np.int32]
    cut: NDArray[np.int32]  # the first id of the paths that stop on reaching it, or 0
    end: NDArray[np.int32]  # the first id of the paths that stop at its end, or 0
    cycle: NDArray[np.int32]  # for a loop with one path, which is counted, that path's id; or 0
    fixed: NDArray[np.int32]  # 1 for the header of a fixed loop, which records nothing inside
    # Where its rows start below, and one more entry for the last.
    arrivals: NDArray[np.int32]
    script: NDArray[np.int32]
    # For the paths that an outermost fixed loop runs, in order.
    script_id: NDArray[np.int32]
    script_times: NDArray[np.int32]
    # For each arrival.
    source: NDArray[np.int32]
    offset: NDArray[np.int32]
    # For each probe, in order of ids: the first id, and one more entry; the block, or its
    # complement for the probe of a cut.
    base: NDArray[np.int32]
    probe: NDArray[np.int32]

    @property
    def target(self) -> NDArray[np.int64]:
        """The block that each arrival reaches."""
        return np.repeat(np.arange(len(self.exit)), np.diff(self.arrivals))

    def as_lists(self) -> "Numbering":
        """The same in lists, which Python indexes faster."""
        return Numbering(*(column.tolist() for column in self))


class Path(NamedTuple):
    origin: int  # the block of the call that it follows, ENTRY or FROM_CUT
    blocks: tuple[int, ...]
    end: int  # its last block or, if `exit` is FLOW, the cut that it reaches
    exit: int


def number_paths(blocks: Sequence[Vertex], max_paths: int = MAX_PATHS) -> Numbering:
    sources: list[list[int]] = [[] for _ in blocks]
    for index, block in enumerate(blocks):
        for successor in block.successors:
            sources[successor].append(index)
    sources = [listed or [ENTRY] for listed in sources]

    through = [1] * len(blocks)  # how many paths run through each block

    def arriving(index: int) -> list[int]:
        flows = (s != ENTRY and blocks[s].exit == Exit.FLOW for s in sources[index])
        return [through[s] if flow else 1 for s, flow in zip(sources[index], flows, strict=True)]

    cuts = []
    for index in range(len(blocks)):
        if sources[index][-1] >= index or (paths := sum(arriving(index))) > max_paths:
            cuts.append(index)
        else:
            through[index] = paths

    sizes = {~index: sum(arriving(index)) for index in cuts}
    sizes |= {i: through[i] for i, block in enumerate(blocks) if block.exit != Exit.FLOW}
    if sum(sizes.values()) + WIDE >= MAX_IDS:
        if max_paths == 1:
            raise AtlasError("The program has too many blocks to trace. Load a part of it.")
        return number_paths(blocks, max(1, max_paths // 8))
    base = _allot_ids(sizes)

    offsets: list[int] = []
    starts = [0]
    for index in range(len(blocks)):
        offset = 0
        for paths in arriving(index):
            offsets.append(offset)
            offset += paths
        starts.append(len(offsets))

    def reaching(cut: int, arrival: int) -> int:
        return base[~cut] + offsets[starts[cut] : starts[cut + 1]][arrival]

    fixed, scripts = fixed_loops(cuts, blocks, sources)
    script = [scripts.get(index, []) for index in range(len(blocks))]
    cycle = [0] * len(blocks)
    for index in cuts:
        if index not in fixed and has_one_cycle(index, blocks, sources):
            cycle[index] = reaching(index, -1)

    total = max((first + sizes[probe] for probe, first in base.items()), default=FIRST_ID)
    columns = (
        [block.exit for block in blocks],
        [base.get(~index, 0) for index in range(len(blocks))],
        [base.get(index, 0) for index in range(len(blocks))],
        cycle,
        [index in fixed for index in range(len(blocks))],
        starts,
        [0, *accumulate(map(len, script))],
        [reaching(cut, arrival) for lines in script for cut, arrival, _ in lines],
        [times for lines in script for _, _, times in lines],
        [source for listed in sources for source in listed],
        offsets,
        [*base.values(), total],
        list(base),
    )
    return Numbering(*(np.array(column, np.int32) for column in columns))


def path_of(numbering: Numbering, identity: int) -> Path:
    """Walk a path back from its end."""
    n = numbering
    if not FIRST_ID <= identity < n.base[-1]:
        raise ValueError(f"no path has the id {identity}")
    probe = bisect_right(n.base, identity) - 1
    rest, at_cut = identity - n.base[probe], n.probe[probe] < 0
    block = end = ~n.probe[probe] if at_cut else n.probe[probe]
    blocks = [] if at_cut else [end]
    cut, arrivals, source, offset, exits = n.cut, n.arrivals, n.source, n.offset, n.exit
    while not (blocks and cut[block]):
        arrival = bisect_right(offset, rest, arrivals[block] + 1, arrivals[block + 1]) - 1
        block, rest = source[arrival], rest - offset[arrival]
        if block == ENTRY or exits[block]:  # any exit but FLOW
            break
        blocks.append(block)
    else:
        block = FROM_CUT
    return Path(block, tuple(reversed(blocks)), end, Exit.FLOW if at_cut else n.exit[end])


def in_loops(numbering: Numbering) -> NDArray[np.bool_]:
    """Marks the blocks from each loop's header to its latch, which include all of its own."""
    blocks, target = len(numbering.exit), numbering.target
    back = numbering.source >= target
    opened = np.bincount(target[back], minlength=blocks + 1)
    return np.cumsum(opened - np.bincount(numbering.source[back] + 1, minlength=blocks + 1)) > 0


def _allot_ids(sizes: dict[int, int]) -> dict[int, int]:
    """Each probe's first id. One-word ids go to probes with few paths, and loops come first."""
    base, free = {}, FIRST_ID
    for probe in sorted(sizes, key=lambda probe: sizes[probe] * (1 if probe < 0 else 16)):
        if free < WIDE < free + sizes[probe]:
            free = WIDE
        base[probe] = free
        free += sizes[probe]
    return base
