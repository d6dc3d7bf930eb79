"""What is mined: a whole run, or the paths that start inside one kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.frames.effects import effects_of
from atlaslab.frames.stream import BREAK, Stream, ahead
from atlaslab.kernels.find import loops
from atlaslab.kernels.kernel import Kernel
from atlaslab.trace.flow import ENTRY, Exit
from atlaslab.trace.ragged import totals
from atlaslab.trace.run import Run


@dataclass(frozen=True, eq=False)
class Scope:
    """Path `p` of the run is symbol `p + 1` of the stream."""

    run: Run
    nodes: np.ndarray | None = None  # None for the whole run
    header: int = -1  # the block at which the kernel is entered

    @classmethod
    def of_kernel(cls, kernel: Kernel) -> "Scope":
        return cls(kernel.run, kernel.nodes, int(kernel.run.graph.block[kernel.header]))

    @cached_property
    def step_symbols(self) -> np.ndarray:
        steps, paths = self.run.steps, self.run.paths
        symbols = (steps.path + 1).astype(np.int32)
        if self.nodes is not None:
            graph, empty = self.run.graph, steps.nodes.lengths == 0
            first = np.append(steps.nodes.values, 0)[steps.nodes.offsets[:-1]]
            inside = np.isin(first, self.nodes)
            # A path without blocks belongs where it leads.
            inside[empty] = np.isin(paths.next[steps.path[empty]], graph.block[self.nodes])
            symbols[~inside] = BREAK
        return symbols

    @cached_property
    def stream(self) -> Stream:
        paths, code = self.run.paths, self.run.code
        blocks, empty = np.append(paths.blocks.values, -1), paths.blocks.lengths == 0
        first = np.where(empty, -1, blocks[paths.blocks.offsets[:-1]])
        last = np.where(empty, paths.origin, blocks[paths.blocks.offsets[1:] - 1])
        returns = ~empty & np.isin(code.numbering.exit[last], (Exit.RETURN, Exit.TAIL))
        # Blocks are in reverse postorder, so only a back edge leads to an earlier one.
        enters = np.where(last < paths.next, paths.next, -1)
        counts = totals(self.step_symbols, self.run.steps.count, len(paths) + 1)
        counts[BREAK] = 0
        return Stream(
            self._chunks,
            ids=np.append(-1, paths.id),
            counts=counts,
            sizes=np.append(0, paths.size),
            starts=np.append(-1, first),
            enters=np.append(self.header, enters),
            nesting=np.append(0, (paths.origin == ENTRY) + 2 * returns),
        )

    def _chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        thread = None
        for stretch in ahead(self.run.replay()):
            if stretch.thread != thread:
                thread = stretch.thread
                yield np.array([BREAK], np.int32), np.ones(1, np.int64)
            yield self.step_symbols.take(stretch.steps), stretch.repeats

    @cached_property
    def irreversible(self) -> frozenset[int]:
        """The symbols of the paths that do something which cannot be undone."""
        effects, blocks = effects_of(self.run.code), self.run.paths.blocks
        marked = np.zeros(len(self.run.code.blocks), np.int64)
        for block in np.unique(blocks.values).tolist():
            marked[block] = effects.of_block(block) is not None
        return frozenset((np.flatnonzero(blocks.sums(marked)) + 1).tolist())

    def name_of(self, path: int | None) -> str:
        """P1, P2 and so on, in the order that the scope first ran them.

        A path that it never ran is "new", and None, which is whatever lies outside, is "…".
        """
        return "…" if path is None else self._names.get(path, "new")

    @cached_property
    def _names(self) -> dict[int, str]:
        # Steps are numbered as they first run.
        symbols, first = np.unique(self.step_symbols, return_index=True)
        symbols = symbols[np.argsort(first)]
        ids = self.stream.ids[symbols[symbols != BREAK]].tolist()
        return {path: f"P{number}" for number, path in enumerate(ids, 1)}

    def nodes_of(self, paths: list[int]) -> list[np.ndarray]:
        """Where to draw consecutive paths: each in its busiest context that follows on."""
        steps, contexts = self.run.steps, self.run.graph.contexts
        drawn, context = [], None
        for path in paths:
            options = np.flatnonzero(self.step_symbols == path + 1)
            theirs, near = steps.context[options], np.zeros(len(options), bool)
            if context is not None:
                near = theirs == context
                near |= (contexts.parent[theirs] == context) | (theirs == contexts.parent[context])
            step = options[np.lexsort((steps.count[options], near))[-1]]
            drawn.append(steps.nodes(step))
            context = steps.context[step]
        return drawn

    def within(self, other: Run, kernel: Kernel | None) -> "Scope":
        """The same scope in another run, where the kernel may take branches that it did not."""
        if other is self.run:
            return self
        if kernel is None:
            return Scope(other)
        here, there = _identities(self.run), _identities(other)
        known = {here[node] for node in kernel.nodes.tolist()}
        nodes = {node for node, identity in enumerate(there) if identity in known}
        if not nodes:
            raise AtlasError(
                f"The kernel in {kernel.name} never ran in that run. "
                "Choose an input that reaches it, or mine the whole run."
            )
        for twin in loops(other):
            if there[twin.header] == here[kernel.header] and twin.kind == kernel.kind:
                nodes.update(twin.nodes.tolist())
        return Scope(other, np.array(sorted(nodes)), self.header)


def _identities(run: Run) -> list[tuple[int, int]]:
    """For each node, a name that it has in every run: its chain of calls, hashed, and its block."""
    graph, chains = run.graph, [0]
    for parent, function, call in zip(*(c[1:].tolist() for c in graph.contexts), strict=True):
        chains.append(hash((chains[parent], function, int(graph.block[call]) if call >= 0 else -1)))
    return [
        (chains[c], b) for c, b in zip(graph.context.tolist(), graph.block.tolist(), strict=True)
    ]
