"""Reading the head of a for loop."""

from collections.abc import Collection
from dataclasses import dataclass

from atlaslab.nests.index import Index, apply
from atlaslab.nests.integers import Integers, plain_type, quote
from atlaslab.nests.model import NotAffine, unique
from atlaslab.nests.patterns import assigned, assigned_by, comma_separated
from atlaslab.nests.syntax import Node


@dataclass(frozen=True)
class Header:
    """A loop as a counter that moves by one. `for (i = 1; ...; i += 2)` has the value 1 + 2 * i."""

    name: str
    variable: str
    value: Index
    direction: int
    tests: tuple[Index, ...]
    # The variable's value after the loop, where that is simple.
    last: Index | None
    # How many iterations have been, and how many there are if the bounds are in order.
    turn: Index
    turns: Index | None
    # What else its last part does.
    also: tuple[Node, ...]


def read_header(known: Integers, loop: Node, taken: Collection[str]) -> Header:
    """The loop's first part has been read already."""
    head = " ".join(loop.source[loop.start : loop.children[-1].start].decode().split())
    try:
        return _header(known, loop, taken)
    except NotAffine as why:
        raise NotAffine(f"the loop {f'`{head}`' if head else quote(loop)} {why}") from None


def _header(known: Integers, loop: Node, taken: Collection[str]) -> Header:
    *_, condition, advance, body = loop.children
    if not condition.kind:
        raise NotAffine("has no bound")
    condition = condition.bare
    counts_down = not advance.kind and _counts_down(condition)
    steps = [counts_down] if counts_down else comma_separated(advance)
    tested = {node.target for node in condition.walk()}
    advance = next((step for step in steps if assigned(step) & tested), steps[0])
    also = tuple(step for step in steps if step is not advance)
    changed = set().union(*map(assigned, (body, *also)))
    counter = assigned_by(advance)
    if counter is None or counter.target not in known.values:
        raise NotAffine("does not advance exactly one integer counter")
    if counter.target in changed:
        raise NotAffine(f"has a body that changes its counter `{counter.name}`")
    start = known.exact(counter)
    clashes = counter.name in taken or counter.name in start.names
    name = unique(counter.name, known.names) if clashes else counter.name
    before, turn = known.values, Index.of(name)
    known.values = before | dict.fromkeys(changed & before.keys(), "the loop changes")
    known.counters.append(name)
    try:
        known.values[counter.target] = turn
        step = _step(known, advance, name)
        direction, first = (step, start) if abs(step) == 1 else (1, Index())
        value = turn if abs(step) == 1 else start + turn * step
        known.values[counter.target] = value
        started = apply(">=" if direction > 0 else "<=", turn, first)
        if counts_down:
            limit = known.exact(condition.children[1]) if condition.opcode == ">" else Index()
            known.assume(apply(">=", start, limit if condition.opcode != ">" else start))
            tests: tuple[Index, ...] = (apply("<", turn, start), apply(">=", turn, limit))
            return Header(
                name, counter.target, value, -1, tests, None, start - 1 - turn, start - limit, ()
            )
        # The condition is read twice: for what it says, then for where it is evaluated.
        with known.knowing(Index()):
            bounds = _bounds(known, condition, name, direction)
        previous = {name: turn - direction}
        went_on = [test.substitute(previous) for test in (started, *bounds)]
        for reached in ([apply("==", turn, first)], went_on):
            with known.knowing(*reached):
                known.assume_fits(value, plain_type(counter.type))
                _bounds(known, condition, name, direction)
    finally:
        known.values = before
        known.counters.pop()
    stop = _stop(bounds, name, direction) if abs(step) == 1 else None
    last = stop and apply("max" if direction > 0 else "min", start, stop)
    tests, turns = (started, *bounds), stop and (stop - start) * direction
    return Header(
        name, counter.target, value, direction, tests, last, (turn - first) * direction, turns, also
    )


def _counts_down(condition: Node) -> Node | None:
    """The `i--` of `for (i = n; i-- > 0;)` or `for (i = n; i--;)`."""
    node = condition.children[0].bare if condition.opcode == ">" else condition
    return node if node.opcode == "--" and node.get("isPostfix") else None


def _step(known: Integers, advance: Node, name: str) -> int:
    step = None
    if advance.opcode in ("++", "--"):
        step = int(f"{advance.opcode[0]}1")
    elif advance.opcode in ("+=", "-="):
        step = (known.index(advance.children[1]) * int(f"{advance.opcode[0]}1")).constant
    elif advance.opcode == "=":
        step = (known.index(advance.children[1]) - name).constant
    if not step:
        raise NotAffine("does not advance by a constant step")
    return step


def _bounds(known: Integers, condition: Node, name: str, direction: int) -> list[Index]:
    """The condition as tests, each of which stays false once it is false."""
    if condition.opcode == "&&":
        return [b for c in condition.children for b in _bounds(known, c.bare, name, direction)]
    if condition.opcode not in ("<", "<=", ">", ">=", "!="):
        raise NotAffine(f"ends on {quote(condition)}, which is not a bound on its counter")
    a, b = map(known.exact, condition.children)
    slope = (a - b).slope(name)
    if condition.opcode == "!=" and slope in (1, -1):
        ahead = (b - a) * (slope * direction)
        known.assume(apply(">=", ahead, 0))
        return [apply(">", ahead, 0)]
    if slope is None or slope * direction * {"<": 1, ">": -1, "!": 0}[condition.opcode[0]] <= 0:
        raise NotAffine(f"ends on {quote(condition)}, which its counter does not move towards")
    return [apply(condition.opcode, a, b)]


def _stop(bounds: list[Index], name: str, direction: int) -> Index | None:
    bound = bounds[0].op
    if len(bounds) > 1 or bound is None or bound.args[0] != Index.of(name):
        return None
    stop = bound.args[1] + direction * ("=" in bound.kind)
    return None if name in stop.names else stop
