"""The summary that one pass over a trace leaves: executed paths, steps and their graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from atlaslab import progress
from atlaslab.trace import decoding as d
from atlaslab.trace.code import Code
from atlaslab.trace.decoder import Decoder
from atlaslab.trace.graph import Contexts, Edge, Graph
from atlaslab.trace.numbering import ENTRY
from atlaslab.trace.ragged import Ints, Ragged, totals
from atlaslab.trace.store import Trace


@dataclass(frozen=True, eq=False)
class Paths:
    """The paths that ran. One from an invoke straight to a loop's header has no blocks."""

    id: Ints  # the same in every run of the program
    blocks: Ragged
    count: Ints
    size: Ints  # instructions
    origin: Ints  # the block of the call that it follows; -1 at a function's entry, -2 at a cut
    next: Ints  # the cut that it reaches, or -1 if it ends in a call or a return

    def __len__(self) -> int:
        return len(self.id)


@dataclass(frozen=True, eq=False)
class Steps:
    """Paths in calling contexts. One reached in several ways may be several steps."""

    path: Ints
    context: Ints
    nodes: Ragged
    count: Ints
    size: Ints

    def __len__(self) -> int:
        return len(self.path)


class Profile(NamedTuple):
    paths: Paths
    steps: Steps
    graph: Graph
    # For each thread, the nodes of its pending calls and then of where it stood at the end.
    stacks: dict[int, list[int]]
    unfinished: frozenset[int]  # threads that ended in the middle of a path


def profile(code: Code, trace: Trace) -> Profile:
    decoder = Decoder(code, trace)
    with progress.step(f"Reading the trace of {code.name}", len(trace.chunks())) as step:
        for _ in decoder.read(listing=False):
            step.advance()
    return _Summary(decoder).profile()


class _Summary:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self.code, self.tables = decoder, decoder.code, decoder.tables
        state = self.tables.state
        self.path_rows = self.tables.paths[: state[d.PATHS]].T
        self.step_rows = self.tables.steps[: state[d.STEPS]].T
        self.paths = self._paths()

        # A node's key orders it by context and then by block.
        path, context = self.step_rows[d.S_PATH].copy(), self.step_rows[d.S_CONTEXT].copy()
        blocks = self.paths.blocks.take(path)
        self.keys, nodes = np.unique(
            self._key(blocks.spread(context), blocks.values), return_inverse=True
        )
        count = self.step_rows[d.S_COUNT].copy()
        self.steps = Steps(
            path, context, Ragged(blocks.offsets, nodes), count, self.paths.size[path]
        )
        self.node_of_site = self._node(*self.tables.sites[: state[d.SITES]].T)
        self.node_of_site[0] = -1

    def _key(self, context: Ints, block: Ints) -> Ints:
        return context * len(self.code.blocks) + block

    def _node(self, context: Ints, block: Ints) -> Ints:
        return np.searchsorted(self.keys, self._key(context, block)).clip(max=len(self.keys) - 1)

    def _paths(self) -> Paths:
        rows = self.path_rows
        offsets = np.append(rows[d.P_BLOCKS], self.tables.state[d.BLOCKS])
        backwards = Ragged(offsets, self.tables.blocks[: offsets[-1]].astype(np.int64))
        mirror = backwards.spread(offsets[:-1] + offsets[1:] - 1) - np.arange(offsets[-1])
        blocks = Ragged(offsets, backwards.values[mirror])
        return Paths(
            id=rows[d.P_ID].copy(),
            blocks=blocks,
            count=totals(self.step_rows[d.S_PATH], self.step_rows[d.S_COUNT], len(offsets) - 1),
            size=blocks.sums(self.code.sizes),
            origin=rows[d.P_ORIGIN].copy(),
            next=np.where(rows[d.P_EXIT] == d.FLOW, rows[d.P_END], -1),
        )

    def profile(self) -> Profile:
        steps, size = self.steps, len(self.keys)
        nodes, weights = steps.nodes.values, steps.nodes.spread(steps.count)
        end = self.node_of_site[self.step_rows[d.S_SITE]]
        empty = steps.nodes.lengths == 0
        first = np.where(empty, end, np.append(nodes, 0)[steps.nodes.offsets[:-1]])
        came = self.node_of_site[self.step_rows[d.S_CAME]]
        origin, link = self.paths.origin[steps.path], self.step_rows[d.S_LINK]
        linked = (came >= 0) & (link != d.SHARED)
        loose = (origin != d.FROM_CUT) & ~linked

        inner = np.flatnonzero(steps.nodes.pairs())
        to_cut = np.flatnonzero((self.paths.next[steps.path] >= 0) & ~empty)
        last = nodes[steps.nodes.offsets[to_cut + 1] - 1]
        kinds = self._arrival_kinds(came[linked], origin[linked], link[linked])
        edges = _merged(
            _edges(nodes[inner], nodes[inner + 1], weights[inner], Edge.FLOW),
            _edges(last, end[to_cut], steps.count[to_cut], Edge.FLOW),
            _edges(came[linked], first[linked], steps.count[linked], kinds),
            self._unwinding(),
        )
        rows = self.tables.contexts[: self.tables.state[d.CONTEXTS]].T.copy()
        rows[d.C_FUNCTION, 0] = rows[d.C_PARENT, 0] = -1
        contexts = Contexts(rows[d.C_PARENT], rows[d.C_FUNCTION], self.node_of_site[rows[d.C_SITE]])
        context, block = np.divmod(self.keys, max(1, len(self.code.blocks)))
        count, starts = totals(nodes, weights, size), totals(first[loose], steps.count[loose], size)
        graph = Graph(self.code, contexts, block, context, count, starts, *edges)
        stacks = {s: self.node_of_site[sites].tolist() for s, sites in self.decoder.stacks.items()}
        return Profile(self.paths, steps, graph, stacks, frozenset(self.decoder.unfinished))

    def _arrival_kinds(self, came: Ints, origin: Ints, link: Ints) -> Ints:
        block = self.keys[came] % len(self.code.blocks)
        returned = self.code.numbering.exit[block]
        return np.select(
            [link > 0, origin == ENTRY, origin == block, np.isin(returned, (d.RETURN, d.TAIL))],
            [Edge.RECURSE, Edge.CALL, Edge.FLOW, Edge.RETURN],
            Edge.JUMP,
        )

    def _unwinding(self) -> Ints:
        keys = self.tables.keys
        sites, tagged, count = keys[keys[:, 1] % (1 << d.TAG_BITS) == d.K_UNWIND].T
        src, dst = (self.node_of_site[site] for site in np.divmod(sites, 1 << 32))
        head = self._node(tagged >> d.TAG_BITS, np.zeros_like(tagged))  # a context's first node
        return np.stack([src, dst, count, np.full_like(src, Edge.UNWIND), head])


def _edges(src: Ints, dst: Ints, weight: Ints, kind: Ints | Edge) -> Ints:
    return np.stack([src, dst, weight, np.broadcast_to(kind, src.shape), dst])


def _merged(*groups: Ints) -> Ints:
    """The edges in order of source, with the weights of equal ones added."""
    src, dst, weight, kind, head = edges = np.concatenate(groups, axis=1)
    pair, role = src << 32 | dst, head << 3 | kind
    order = np.lexsort((role, pair))
    new = (np.diff(pair[order], prepend=-1) != 0) | (np.diff(role[order], prepend=-1) != 0)
    merged = np.ascontiguousarray(edges[:, order[new]])
    merged[2] = totals(np.cumsum(new) - 1, weight[order], merged.shape[1])
    return merged
