"""Which loops and functions the memory tracer must follow as the program runs."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import networkx as nx

from atlaslab import ir
from atlaslab.ir.module import NAME
from atlaslab.ir.types import Layout
from atlaslab.trace.flow import Exit
from atlaslab.trace.layout import Piece
from atlaslab.trace.memory.effects import WRAPPED, Effect, Kind, effects_of


@dataclass(eq=False)
class Loop:
    header: int
    blocks: set[int]
    parent: "Loop | None"
    place: int  # among its function's; 0 is the code outside the loops
    depth: int
    # One that writes no memory carries no dependence, so its iterations need no probe.
    timed: bool = False
    # It holds other timed loops or calls, so its iterations are not one tick each.
    logged: bool = False
    level: int = 0  # how many of the function's timed loops it is in, itself included


@dataclass(eq=False)
class Plan:
    """For one function. Blocks are indices into the program's pieces."""

    number: int
    function: ir.Function
    blocks: list[int]
    effects: dict[int, list[Effect]]
    loops: list[Loop] = field(default_factory=list)
    loop_of: dict[int, Loop] = field(default_factory=dict)
    calls: list[int] = field(default_factory=list)  # the blocks whose calls open a context
    # Code that we do not see may call it: a library, the loader or a signal.
    exposed: bool = False
    # It has no loop, and calls only its like, so it can count as part of its caller's place.
    plain: bool = False

    @property
    def places(self) -> list[int]:
        """The block that stands for each place."""
        return [self.blocks[0], *(loop.header for loop in self.loops)]


def make_plans(module: ir.Module, text: str, pieces: Sequence[Piece]) -> dict[str, Plan]:
    """A plan for each traced function of `module`, which was read from `text`."""
    layout = Layout(module.types)
    plans: dict[str, Plan] = {}
    for name, members in itertools.groupby(range(len(pieces)), lambda i: pieces[i].function.name):
        function = module.function[name]
        plan = plans[name] = Plan(len(plans), function, list(members), effects_of(function, layout))
        _find_loops(plan, pieces)
    calls = Counter(piece.call.callee for piece in pieces if _calls(piece))
    mentions = Counter(re.findall(f"@({NAME})", text))
    for name, plan in plans.items():
        # A library may also call a function that replaces one of its own, such as malloc.
        public = not plan.function.header.startswith(("define internal ", "define linkonce_odr "))
        plan.exposed = public or mentions[name] != calls[name] + 1
    _find_plain(plans, pieces, {n for n in plans if mentions[n] == calls[n] + 1 and calls[n]})
    for plan in plans.values():
        callees = {
            b: plans.get(pieces[b].call.callee or "") for b in plan.blocks if _calls(pieces[b])
        }
        plan.calls = [block for block, callee in callees.items() if not (callee and callee.plain)]
        _time_loops(plan, pieces)
    return plans


def _calls(piece: Piece) -> bool:
    return piece.exit in (Exit.CALL, Exit.SETJMP, Exit.TAIL)


def _find_loops(plan: Plan, pieces: Sequence[Piece]) -> None:
    """Nested strongly connected components, as the cycle detector finds them in a run."""
    edges = [(block, next_) for block in plan.blocks for next_ in pieces[block].successors]
    pending: list[tuple[Loop | None, list[tuple[int, int]]]] = [(None, edges)]
    while pending:
        parent, edges = pending.pop()
        if all(source < target for source, target in edges):
            continue
        graph = nx.DiGraph(edges)
        for blocks in sorted(nx.strongly_connected_components(graph), key=min):
            header = min(blocks)
            if len(blocks) > 1 or graph.has_edge(header, header):
                loop = Loop(
                    header, blocks, parent, len(plan.loops) + 1, 1 + (parent.depth if parent else 0)
                )
                plan.loops.append(loop)
                plan.loop_of.update(dict.fromkeys(blocks, loop))
                inner = [(a, b) for a, b in graph.out_edges(blocks) if b in blocks and b != header]
                pending.append((loop, inner))


def _find_plain(plans: dict[str, Plan], pieces: Sequence[Piece], only_called: set[str]) -> None:
    """From the leaves of the call graph up, which never reaches a recursion."""
    waiting, callers = {}, defaultdict(list)
    for name in only_called:
        if not plans[name].loops:
            calling = (pieces[block] for block in plans[name].blocks if _calls(pieces[block]))
            waiting[name] = {piece.call.callee for piece in calling}
            for callee in waiting[name]:
                callers[callee].append(name)
    ready = [name for name, callees in waiting.items() if not callees]
    for name in ready:  # It grows as we go.
        plans[name].plain = True
        for caller in callers[name]:
            waiting[caller].remove(name)
            if not waiting[caller]:
                ready.append(caller)


def _time_loops(plan: Plan, pieces: Sequence[Piece]) -> None:
    opening = set(plan.calls)
    for block, loop in plan.loop_of.items():
        code = pieces[block].instructions
        kinds = {effect.kind for i in code for effect in plan.effects.get(id(i), ())}
        calls = _calls(pieces[block]) or any(i.callee in WRAPPED for i in code)
        loop.timed |= calls or not kinds.isdisjoint((Kind.WRITE, Kind.COPY))
        loop.logged |= block in opening
    for loop in reversed(plan.loops):
        if loop.parent and loop.timed:
            loop.parent.timed = loop.parent.logged = True
    for loop in plan.loops:
        loop.level = loop.timed + (loop.parent.level if loop.parent else 0)
