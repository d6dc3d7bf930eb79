"""Frames beside the classic regions that they are meant to beat.

A superblock (Hwu et al.) grows from a hot block along its likeliest branches, and may be left by a
side exit. A hyperblock (Mahlke et al.) joins the hot paths from one block, with predicates in place
of the branches between them. Neither goes round a loop or into a call.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.frames.effects import effects_of, is_idle
from atlaslab.frames.mining import Frame, Frames, place_of
from atlaslab.frames.parallelism import Depth, Schedule, touches_memory
from atlaslab.frames.scope import Scope
from atlaslab.frames.straight import point_of
from atlaslab.frames.straightening import straighten
from atlaslab.kernels.capture.rerun import bodies_of
from atlaslab.trace.flow import Exit
from atlaslab.trace.program import Program

if TYPE_CHECKING:
    import pandas as pd

#: A hyperblock takes in each path that has this share of the runs from its first block.
HOT_PATH = 0.01
#: A superblock grows along a branch that is taken this often.
LIKELY = 0.5

Profile = dict[tuple[int, ...], int]  # how often each sequence of blocks ran as a path


class Region(NamedTuple):
    kind: str  # "frame", "superblock" or "hyperblock"
    rank: int
    place: str
    size: int  # instructions
    guards: int  # branches by which it can be left early
    #: The share of its instructions that have nothing to do in an average pass.
    idle: float
    #: Useful operations, and useful loads and stores, for each step of its longest chain of them.
    #: None without the program, and for a frame that cannot be extracted.
    ilp: float | None
    mlp: float | None
    coverage: float


def compare_regions(frames: Frames) -> "pd.DataFrame":
    """A row for each frame, and for as many superblocks and hyperblocks of the same scope."""
    import pandas as pd

    if not isinstance(frames, Frames):
        raise AtlasError(
            f"compare_regions needs frames, not {type(frames).__name__}. "
            "Pass the result of `mine_frames(run)`."
        )
    table = pd.DataFrame(regions_of(frames), columns=list(Region._fields))
    return table.astype({"ilp": float, "mlp": float}).set_index(["kind", "rank"])


def regions_of(frames: Frames) -> list[Region]:
    scope, top = frames.scope, frames.top
    return [*superblocks(scope, top), *hyperblocks(scope, top), *map(measure, frames)]


def measure(frame: Frame) -> Region:
    """A frame runs whole or not at all, so nothing in it is idle."""
    ilp = mlp = None
    if frame.run.program and not frame.effect:
        schedule, steps = Schedule(), straighten(frame).steps
        for step in steps:
            schedule.add(step.operation)
        accesses = sum(touches_memory(step.operation) for step in steps)
        ilp, mlp = _parallelism(len(steps), accesses, schedule.depth)
    guards = len(frame.guards)
    return Region(
        "frame", frame.rank, frame.place, frame.size, guards, 0.0, ilp, mlp, frame.coverage
    )


def superblocks(scope: Scope, top: int) -> list[Region]:
    profile, sizes = _profile(scope), scope.run.code.sizes
    counts: Counter[int] = Counter()
    after: dict[int, Counter[int]] = defaultdict(Counter)
    before: dict[int, Counter[int]] = defaultdict(Counter)
    through = defaultdict(list)
    for blocks, count in profile.items():
        for at, block in enumerate(blocks):
            counts[block] += count
            through[block].append((blocks[at:], count))
        for first, second in pairwise(blocks):
            after[first][second] += count
            before[second][first] += count

    free = set(counts)

    def grow(block: int, neighbours: dict[int, Counter[int]]) -> Iterator[int]:
        while neighbours[block]:
            [(other, weight)] = neighbours[block].most_common(1)
            if other not in free or weight < LIKELY * counts[block]:
                return
            free.remove(block := other)
            yield block

    passes = []
    for seed in sorted(counts, key=lambda block: -counts[block]):
        if seed in free:
            free.remove(seed)
            trace = (*reversed(list(grow(seed, before))), seed, *grow(seed, after))
            # Side entrances go to copies of the tail, so only what passes the head counts.
            passes.append(_follow(through[trace[0]], set(pairwise(trace)), trace))
    passes.sort(key=lambda each: -each.instructions(sizes))
    return [_region(scope, "superblock", rank, each) for rank, each in enumerate(passes[:top])]


def hyperblocks(scope: Scope, top: int) -> list[Region]:
    by_start = defaultdict(list)
    for blocks, count in _profile(scope).items():
        by_start[blocks[0]].append((blocks, count))
    passes = []
    for paths in by_start.values():
        counts = [count for _, count in paths]
        least = min(HOT_PATH * sum(counts), max(counts))
        hot = [blocks for blocks, count in paths if count >= least]
        edges = {edge for blocks in hot for edge in pairwise(blocks)}
        passes.append(_follow(paths, edges, tuple(sorted({b for blocks in hot for b in blocks}))))
    passes.sort(key=lambda each: -each.instructions(scope.run.code.sizes))
    return [_region(scope, "hyperblock", rank, each) for rank, each in enumerate(passes[:top])]


class _Passes(NamedTuple):
    """A region, with how often each of its blocks runs as a part of it. The head comes first."""

    counts: dict[int, int]
    edges: set[tuple[int, int]]

    def instructions(self, sizes: np.ndarray) -> int:
        return sum(count * int(sizes[block]) for block, count in self.counts.items())


def _profile(scope: Scope) -> Profile:
    profile: Profile = defaultdict(int)
    for path, count in enumerate(scope.stream.counts[1:].tolist()):
        if count and (blocks := tuple(scope.run.paths.blocks(path).tolist())):
            profile[blocks] += count
    return profile


def _follow(
    paths: list[tuple[tuple[int, ...], int]], edges: set[tuple[int, int]], blocks: tuple[int, ...]
) -> _Passes:
    counts = dict.fromkeys(blocks, 0)
    for path, count in paths:
        counts[path[0]] += count
        for edge in pairwise(path):
            if edge not in edges:
                break
            counts[edge[1]] += count
    return _Passes(counts, edges)


def _region(scope: Scope, kind: str, rank: int, passes: _Passes) -> Region:
    run, blocks = scope.run, list(passes.counts)
    effects, entries = effects_of(run.code), passes.counts[blocks[0]]
    size, done = int(run.code.sizes[blocks].sum()), passes.instructions(run.code.sizes)
    inside = Counter(first for first, _ in passes.edges)
    guards = sum(
        run.code.numbering.exit[block] == Exit.FLOW
        and effects.ways_out(block) > max(inside[block], 1)
        for block in blocks
    )
    ilp, mlp = _schedule(run.program, passes) if run.program else (None, None)
    idle, coverage = 1 - done / max(entries * size, 1), done / scope.stream.instructions
    return Region(kind, rank, place_of(run, blocks), size, int(guards), idle, ilp, mlp, coverage)


def _schedule(program: Program, passes: _Passes) -> tuple[float, float]:
    """Everything is speculated but stores, which wait for the branches above them."""
    schedule, pieces = Schedule(), program.pieces
    decided: dict[int, Depth] = {}  # when it is known where control goes after each block
    stored: dict[int, dict[str, Depth]] = {}
    entries = next(iter(passes.counts.values()))
    operations = accesses = 0.0
    for block, count in passes.counts.items():
        start = point_of(pieces, block, 0)
        code = bodies_of(program)[start.function].blocks[start.label]
        before = [first for first, second in passes.edges if second == block]
        ways = {f"%{pieces[each].block.label}": decided[each] for each in before}
        schedule.follow(stored[each] for each in before)
        stored[block] = schedule.stored
        decided[block] = reduce(Depth.__or__, ways.values(), Depth())
        for operation in code[start.index :][: len(pieces[block].instructions)]:
            if operation.opcode == "phi":
                schedule.merge(operation, ways)
            elif operation.labels and not operation.operands:
                continue  # a plain jump, which laying the blocks out removes
            elif not is_idle(operation):
                depth = schedule.add(
                    operation, decided[block] if operation.opcode == "store" else None
                )
                operations += count / entries
                accesses += touches_memory(operation) * count / entries
                if operation.labels:
                    decided[block] |= depth
    return _parallelism(operations, accesses, schedule.depth)


def _parallelism(operations: float, accesses: float, depth: Depth) -> tuple[float, float]:
    return operations / max(depth.operations, 1), accesses / max(depth.memory, 1)
