"""The blocks that a sequence of paths goes through, with its calls, returns and guards.

This needs only what a saved run holds, so it works without the program.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from atlaslab.frames.effects import effects_of
from atlaslab.trace.code import Code, file_name
from atlaslab.trace.flow import ENTRY, Exit
from atlaslab.trace.run import Run


class Visit(NamedTuple):
    block: int  # in `run.code.blocks`
    function: str  # as the IR spells it
    label: str
    part: int
    #: 0 for the call that the frame starts in. Each other that it enters takes the next number.
    activation: int
    path: int  # its position in the frame
    #: What happens at its end: "branch", "call", "library" (a call that stays in the frame as one
    #: operation), "return", or "stop" (the frame ends before the call or the return).
    exit: str
    #: The block that a branch leads to, the entry that a call does, or the call returned to.
    target: int


class Guard(NamedTuple):
    """A choice that the frame takes for granted."""

    visit: int
    path: int
    block: int
    kind: str  # "branch", "call" or "return"
    file: str
    line: int

    def __str__(self) -> str:
        what = {"branch": "branch", "call": "indirect call", "return": "return"}[self.kind]
        return f"the {what}{_at(self.file, self.line)}"


@dataclass(frozen=True)
class Route:
    visits: tuple[Visit, ...]
    guards: tuple[Guard, ...]
    #: Why the frame cannot run speculatively, or None.
    effect: str | None
    #: The positions of the paths that have such an effect.
    culprits: frozenset[int]


def route_of(run: Run, paths: Sequence[int]) -> Route:
    """`paths` are indices of `run.paths`."""
    code, known = run.code, run.paths
    effects = effects_of(code)
    visits: list[Visit] = []
    guards: list[Guard] = []
    reasons: list[tuple[str, int]] = []
    # Calls that are under way, as (activation, block). A tail call returns with its callee.
    waiting: list[tuple[int, int]] = []
    activation = newest = 0
    culprits = set()

    for position, path in enumerate(paths):
        blocks, earlier = known.blocks(path).tolist(), len(reasons)
        following = paths[position + 1] if position + 1 < len(paths) else None
        for block, successor in zip(blocks, [*blocks[1:], int(known.next[path])], strict=False):
            here, exit_ = code.blocks[block], code.numbering.exit[block]
            if reason := effects.of_block(block):
                reasons.append((reason, block))
            instructions = effects.instructions(block)
            last = instructions[-2 if exit_ == Exit.TAIL else -1]
            kind, target, guarded, then = "stop", -1, False, activation

            if exit_ == Exit.FLOW:
                kind, target, guarded = "branch", successor, effects.ways_out(block) > 1
                if successor < 0:
                    reasons.append(("is where the program stopped", block))
            elif following is not None:
                origin, entered = int(known.origin[following]), known.blocks(following)
                if exit_ == Exit.RETURN:
                    while waiting and code.numbering.exit[waiting[-1][1]] == Exit.TAIL:
                        waiting.pop()
                    kind, target, guarded = "return", origin, not waiting
                    newest += guarded
                    then, expected = waiting.pop() if waiting else (newest, origin)
                    if origin < 0 or origin != expected or not _may_run_traced(code, origin):
                        reasons.append(("returns into a library, which was not traced", block))
                elif origin == ENTRY and last.callee in (None, _symbol(code, entered[0])):
                    kind, target, guarded = "call", int(entered[0]), last.callee is None
                    waiting.append((activation, block))
                    then = newest = newest + 1
                elif origin == block and last.callee and last.callee not in effects.traced:
                    kind = "library"
                elif last.callee is None:
                    reasons.append(("calls through a pointer into code that was not traced", block))
                else:
                    reasons.append(("is left by a jump, an exception or a signal", block))

            if guarded:
                guards.append(Guard(len(visits), position, block, kind, *_line(code, block)))
            place = _symbol(code, block), here.label, here.part
            visits.append(Visit(block, *place, activation, position, kind, target))
            activation = then
        if len(reasons) > earlier:
            culprits.add(position)
        if not blocks and not visits:
            reasons.append(
                ("starts between two blocks, on the way back from a call", known.origin[path])
            )

    effect = None
    if reasons:
        reason, block = reasons[0]
        effect = f"It {reason}{_at(*_line(code, block))}."
    return Route(tuple(visits), tuple(guards), effect, frozenset(culprits))


def failed_guard(route: Route, matched: int, actual: Sequence[int]) -> int | None:
    """Which guard fails when, after `matched` paths, execution takes the blocks `actual`.

    None if no guard would notice, as when the thread ends or a signal arrives.
    """
    visit = next((at for at, v in enumerate(route.visits) if v.path >= matched), len(route.visits))
    for block in actual:
        own = visit < len(route.visits) and route.visits[visit].path == matched
        if not own or route.visits[visit].block != block:
            break
        visit += 1
    return next((at for at, guard in enumerate(route.guards) if guard.visit == visit - 1), None)


def _symbol(code: Code, block: int) -> str:
    return code.functions[code.blocks[block].function].symbol


def _may_run_traced(code: Code, block: int) -> bool:
    effects = effects_of(code)
    callee = effects.instructions(block)[-1].callee
    return callee is None or callee in effects.traced


def _line(code: Code, block: int) -> tuple[str, int]:
    function = code.functions[code.blocks[block].function]
    return (code.blocks[block].lines or [(function.file, function.line)])[-1]


def _at(file: str, line: int) -> str:
    return f" ({file_name(file)}:{line})" if line else ""
