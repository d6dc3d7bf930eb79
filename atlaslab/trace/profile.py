"""The summary that one pass over a trace leaves: executed paths, steps and their graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from atlaslab.garbage import without_collections
from atlaslab.trace import automaton
from atlaslab.trace.calls import ROOT, Meaning
from atlaslab.trace.code import Code
from atlaslab.trace.decoder import Replayer, Survey
from atlaslab.trace.flow import Exit
from atlaslab.trace.graph import Contexts, Edge, Graph
from atlaslab.trace.numbering import FROM_CUT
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
    """Paths in calling contexts, in the order that they first ran."""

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
    replayer: Replayer
    # For each thread, the nodes of its pending calls and then of where it stood at the end.
    stacks: dict[int, list[int]]
    unfinished: frozenset[int]  # threads that ended in the middle of a path


@without_collections()
def profile(code: Code, trace: Trace) -> Profile:
    survey = Survey(code, trace)
    summary = _Summary(code, survey)
    step, cycle, *_, script = summary.moves
    step = np.where(script < 0, step, len(summary.steps) + script)
    survey.moves[:, automaton.STEP], survey.moves[:, automaton.CYCLE] = step, cycle
    scripts = *summary.scripts, len(summary.steps)
    replayer = Replayer(code, trace, survey.moves, survey.known, *scripts, survey.tallies)
    sites, standing = survey.calls.sites.items, survey.stacks.items()
    stacks = {thread: summary.node_of_site[stack].tolist() for thread, stack in standing}
    unfinished = frozenset(
        t for t, stack in standing if stack and sites[stack[-1]].exit == Exit.FLOW
    )
    return Profile(summary.paths, summary.steps, summary.graph(), replayer, stacks, unfinished)


class _Summary:
    """The survey's findings as arrays."""

    def __init__(self, code: Code, survey: Survey) -> None:
        self.code, self.calls = code, survey.calls
        self.moved = survey.moves[:, automaton.COUNT]
        moves = _columns(survey.meanings, len(Meaning._fields))
        identity, context = _columns(self.calls.steps.items, 2)
        counted = survey.moves[:, (automaton.COUNT, automaton.TRIPS)].T
        count = totals(moves[:2].ravel(), counted.ravel(), len(identity) + 1)[:-1]
        lines = _columns([line for script in self.calls.scripts for line in script], 2)
        scripts = Ragged(np.cumsum([0, *map(len, self.calls.scripts)]), lines[0])
        played = scripts.spread(self.moved[moves[-1] >= 0])  # Each script has one move.
        count += totals(scripts.values, lines[1] * played, len(count))
        # A loop that was entered may never have gone round.
        ran = count > 0
        renumbered = np.append(np.where(ran, np.cumsum(ran) - 1, -1), -1)
        moves[:2] = renumbered[moves[:2]]
        self.scripts = Ragged(scripts.offsets, renumbered[scripts.values]), lines[1]
        self.moves, count, context = moves, count[ran], context[ran]
        ids, path = np.unique(identity[ran], return_inverse=True)
        self.paths = self._paths(ids, totals(path, count, len(ids)))

        blocks = self.paths.blocks.take(path)
        keys = self._key(blocks.spread(context), blocks.values)
        self.keys, nodes = np.unique(keys, return_inverse=True)
        self.steps = Steps(
            path, context, Ragged(blocks.offsets, nodes), count, self.paths.size[path]
        )
        site_context, site_block, _, self.links = _columns(self.calls.sites.items, 4)
        self.node_of_site = self._node(site_context, site_block)
        self.node_of_site[ROOT] = -1

    def _key(self, context: Ints, block: Ints | int) -> Ints:
        """Orders nodes by context and then by block."""
        return context * len(self.code.blocks) + block

    def _node(self, context: Ints, block: Ints | int) -> Ints:
        return np.searchsorted(self.keys, self._key(context, block)).clip(max=len(self.keys) - 1)

    def _paths(self, ids: Ints, count: Ints) -> Paths:
        paths = [self.calls.paths[identity] for identity in ids.tolist()]
        offsets = np.cumsum([0, *(len(path.blocks) for path in paths)])
        blocks = Ragged(
            offsets, np.fromiter(chain.from_iterable(p.blocks for p in paths), np.int64)
        )
        ends = [(path.origin, path.end if path.exit == Exit.FLOW else -1) for path in paths]
        return Paths(ids, blocks, count, blocks.sums(self.code.sizes), *_columns(ends, 2))

    def graph(self) -> Graph:
        steps, moves, size = self.steps, self.moves, len(self.keys)
        nodes, weights = steps.nodes.values, steps.nodes.spread(steps.count)
        following, empty = self.paths.next[steps.path], steps.nodes.lengths == 0
        reached = self._node(steps.context, following)
        first = np.where(empty, reached, np.append(nodes, 0)[steps.nodes.offsets[:-1]])
        inner = np.flatnonzero(steps.nodes.pairs())
        to_cut = np.flatnonzero((following >= 0) & ~empty)
        last = nodes[steps.nodes.offsets[to_cut + 1] - 1]
        step, _, source, kind, returned, call, _ = moves
        linked, unwound = np.flatnonzero(source), np.flatnonzero(call)
        site = self.node_of_site
        unwinding = _edges(
            site[returned[unwound]], site[call[unwound]], self.moved[unwound], Edge.UNWIND
        )
        unwinding[-1] = self._node(self.links[call[unwound]], 0)  # the first node
        edges = _merged(
            _edges(nodes[inner], nodes[inner + 1], weights[inner], Edge.FLOW),
            _edges(last, reached[to_cut], steps.count[to_cut], Edge.FLOW),
            _edges(site[source[linked]], first[step[linked]], self.moved[linked], kind[linked]),
            unwinding,
        )
        opens = np.append(self.paths.origin[steps.path] != FROM_CUT, False)
        loose = opens[step] & (source == ROOT)
        starts = totals(first[step[loose]], self.moved[loose], size)
        parent, function, caller = _columns(self.calls.contexts, 3)
        contexts = Contexts(parent, function, site[caller])
        context, block = np.divmod(self.keys, max(1, len(self.code.blocks)))
        return Graph(
            self.code, contexts, block, context, totals(nodes, weights, size), starts, *edges
        )


def _columns(rows: Sequence[Sequence[int]], width: int) -> Ints:
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width).T.copy()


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
