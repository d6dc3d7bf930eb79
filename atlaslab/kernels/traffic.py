"""From the memory tracer's sets of places to bytes, for any grouping of a run's nodes."""

from typing import NamedTuple

import numpy as np

from atlaslab.kernels.forest import Forest
from atlaslab.trace.compiled import compiled
from atlaslab.trace.graph import Edge, Graph
from atlaslab.trace.memory.tables import ROW_WORDS, UNTOUCHED, Tables
from atlaslab.trace.ragged import Ints, totals


class Flows(NamedTuple):
    """A row for each pair of different groups. The producer -1 is everything outside them."""

    producer: Ints
    consumer: Ints
    bytes: Ints
    copied: Ints  # of those, how many came through a copy


class Traffic:
    """A run's memory tables, tied to the nodes of its graph."""

    def __init__(self, tables: Tables, graph: Graph) -> None:
        self.tables = tables
        self.nodes = _nodes_of_places(tables, graph)
        source = tables.step_source
        root = np.where(source > 0, source, np.arange(len(source)))
        while (root != (further := root[root])).any():
            root = further
        counted = (source > 0) & (tables.step_bytes != 0)
        self._touches = np.flatnonzero(counted & (root == UNTOUCHED))
        self._reads = np.flatnonzero(counted & (root != UNTOUCHED))
        self._writers = tables.step_place[root[self._reads]]
        self._copiers = tables.step_copier[root[self._reads]]
        self._rows = 1 + np.argsort(tables.row_block[1:])

    def flows(self, owner: Ints, stop: Ints) -> Flows:
        """`owner` gives each node's group or -1, and group `g` encloses those up to `stop[g]`."""
        group = self._groups(owner)
        consumer, below, _ = self._nearest_members(self._reads, group)
        first = below != consumer
        consumer, size = consumer[first], self.tables.step_bytes[self._reads[first]]
        writer, copier = group[self._writers[first]], group[self._copiers[first]]
        copied = size * (self._copiers[first] > 0)
        # A copy in a kernel of its own is a task that the consumer waits for too.
        around = (copier <= consumer) & (consumer < np.append(stop, 0)[copier])
        moved = (copier >= 0) & (copier != writer) & ~around
        kept = (writer != consumer) & ~(moved & (writer < 0))
        producer, consumer, size, copied = (
            np.concatenate([direct[kept], through[moved]])
            for direct, through in (
                (writer, copier),
                (consumer,) * 2,
                (size,) * 2,
                (copied, 0 * size),
            )
        )
        pairs, row = np.unique((producer + 1) << 32 | (consumer + 1), return_inverse=True)
        sums = (totals(row, column, len(pairs)) for column in (size, copied))
        return Flows((pairs >> 32) - 1, (pairs & 0xFFFFFFFF) - 1, *sums)

    def footprints(self, forest: Forest) -> Ints:
        """How many distinct bytes each region touched, its children included."""
        region, below, above = self._nearest_members(self._touches, self._groups(forest.owner))
        # A byte is new to each region from this one up to the first that had touched it before.
        seen, stop = region.copy(), np.append(forest.stop, 0)
        rows = np.arange(len(seen))
        while len(rows := rows[(seen[rows] > below[rows]) & (above[rows] >= stop[seen[rows]])]):
            seen[rows] = forest.parent[seen[rows]]
        size, regions = self.tables.step_bytes[self._touches], len(stop)
        sizes = forest.inclusive((totals(region, size, regions) - totals(seen, size, regions))[:-1])
        if len(self._rows):
            t, union = self.tables, np.zeros((len(sizes), 1 + ROW_WORDS), np.int64)
            marker = self._groups(forest.owner)[t.row_place]
            _add_marks(self._rows, marker, t.row_block, t.row_bits, forest.parent, union, sizes)
        return sizes

    def _groups(self, owner: Ints) -> Ints:
        return np.append(owner, -1)[self.nodes]

    def _nearest_members(self, steps: Ints, group: Ints) -> tuple[Ints, Ints, Ints]:
        """Each step's group, and its source set's nearest groups up to that one and past it."""
        source, member = self.tables.step_source, group[self.tables.step_place]
        below, above = np.full(len(steps), -1), np.full(len(steps), np.iinfo(np.int64).max)
        _scan_sets(steps, source, member, below, above)
        return member[steps], below, above


@compiled
def _scan_sets(steps: Ints, source: Ints, member: Ints, below: Ints, above: Ints) -> None:
    for row, step in enumerate(steps):
        own, at = member[step], source[step]
        while source[at] and below[row] != own:
            if member[at] <= own:
                below[row] = max(below[row], member[at])
            else:
                above[row] = min(above[row], member[at])
            at = source[at]


@compiled
def _add_marks(
    rows: Ints, marker: Ints, block: Ints, bits: Ints, parent: Ints, union: Ints, sizes: Ints
) -> None:
    """Count the bytes of crowded cells. A region's `union` has a block's bits and number."""
    for row in rows:
        region, added = marker[row], 1
        while region >= 0 and added:  # What a region has, those around it have too.
            same, added = union[region, ROW_WORDS] == block[row], 0
            union[region, ROW_WORDS] = block[row]
            for word in range(ROW_WORDS):
                had, marked = union[region, word] * same, bits[ROW_WORDS * row + word]
                union[region, word], new = had | marked, np.uint64(marked & ~had)
                while new:
                    new &= new - np.uint64(1)
                    added += 1
            sizes[region] += added
            region = parent[region]


def _nodes_of_places(tables: Tables, graph: Graph) -> Ints:
    """Follow the tracer's tree of calls through the graph. -1 for a place that never ran."""
    calls = np.isin(graph.kind, (Edge.CALL, Edge.RECURSE))
    src, callee, function = (
        graph.src[calls],
        graph.context[graph.dst[calls]],
        graph.contexts.function,
    )
    sites = (column.tolist() for column in (graph.context[src], graph.block[src], function[callee]))
    called = dict(zip(zip(*sites, strict=True), callee.tolist(), strict=True))
    # Threads and calls past the limit on contexts share a function's first one.
    first = {name: context for context, name in reversed(list(enumerate(function.tolist())))}
    starts = np.flatnonzero(graph.contexts.call < 0)
    started = dict(zip(function[starts].tolist(), starts.tolist(), strict=True))

    contexts = [-1]
    rows = zip(*(column[1:].tolist() for column in tables[:3]), strict=True)
    for parent, call, name in rows:
        found = called.get((contexts[parent], call, name)) or started.get(name)
        contexts.append(found or first.get(name, -1))

    blocks = len(graph.code.blocks)
    keys = np.append(graph.context * blocks + graph.block, np.iinfo(np.int64).max)
    wanted = np.array(contexts)[tables.place_context] * blocks + tables.place_block
    nodes = np.searchsorted(keys, wanted)
    return np.where(keys[nodes] == wanted, nodes, -1)
