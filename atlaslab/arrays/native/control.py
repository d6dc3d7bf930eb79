"""Code for `for` and `while`."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab.arrays.kinds import INT
from atlaslab.arrays.native import bounds, lazies, numbers
from atlaslab.arrays.native.claims import claims_of_for, claims_of_while
from atlaslab.arrays.native.code import FALSE, I32, I64, ONE, TRUE, ZERO, Value
from atlaslab.arrays.nodes import LOOPS, Statement, nodes, nodes_in, statements
from atlaslab.arrays.passes.ranges import is_scan, shrinking

if TYPE_CHECKING:
    from atlaslab.arrays.native.statements import Statements

# Python is asked for Ctrl-C after 2**20 iterations of plain arithmetic, when a count in the top
# bits of a word wraps round. An iteration that works on whole arrays, or calls Python, counts for
# more, and so does the start of a plain `while`, which asks for itself if it goes on.
TICK, HEAVY, WHILE, LONG_WHILE = 1 << 44, 1 << 14, 1 << 10, 1 << 16
# A `for` with no loop around it or in it is run in stretches of this length, to ask in between.
STRETCH = 1 << 24
# A small loop that straddles two cache lines can take a quarter longer.
_ALIGNED = ("align", I32(64))
# In a nest, a small inner loop has a version for so few iterations, which is unrolled.
_WINDOW, _SMALL_BODY = 5, 24


class _Version(NamedTuple):
    block: Any
    proven: numbers.Proven
    is_cautious: bool  # It checks everything, as do the loops in it.
    is_short: bool = False


class Loops:
    def __init__(self, owner: "Statements") -> None:
        self.owner, self.e, self.x = owner, owner.e, owner.x
        self.ticks = self.e.cell(I64)
        self.is_cautious = False

    def endless(self, loop: Statement) -> None:
        e, x, b = self.e, self.x, self.e.b
        mark, head, after = self._enter(loop), e.block(), e.block()
        if _is_plain(loop):
            self._spend(I64(WHILE))
        if _is_plain(loop) and (claims := claims_of_while(loop, x.proven)):
            outer, quick = x.proven, e.block()
            holds, x.proven = bounds.check(x, claims)
            b.cbranch(holds, quick, head).set_weights([2000, 1])
            with self._rounds(loop, quick):
                for name in claims.bounded:
                    value = x.variables.get(name, INT, ())
                    e.unless(b.icmp_unsigned("<", value, I64(claims.bound)), head)
                self._body(loop, b.block, after)
            x.proven = outer
        elif _is_plain(loop) and (variable := shrinking(loop)):
            quick = e.block()
            b.cbranch(e.test(numbers.plain(x.aside(variable)), ">=", 0), quick, head).set_weights(
                [2000, 1]
            )
            with self._rounds(loop, quick, ends_soon=True):
                self._body(loop, b.block, after)
        else:
            b.branch(head)
        with self._rounds(loop, head):
            self._body(loop, b.block, after)
        self._finish(loop, mark, after)

    @contextlib.contextmanager
    def _rounds(self, loop: Statement, head: Any, ends_soon: bool = False) -> Iterator[None]:
        e = self.e
        e.b.position_at_end(head)
        if not _is_plain(loop):
            yield
            self._spend(I64(HEAVY if _is_heavy(loop) else 1))
        elif ends_soon or is_scan(loop):
            yield
            e.hint(e.b.branch(head), [_ALIGNED])
            return
        else:
            with e.loop(ZERO, I64(LONG_WHILE), [("unroll.disable",), _ALIGNED]):
                yield
            self._spend(None)
        e.b.branch(head)

    def counted(self, loop: Statement) -> None:
        e, x, b = self.e, self.x, self.e.b
        start, stop, step = x.wholes(loop.args)
        e.settle()
        count = lazies.steps(e, start, stop, step)
        mark, ended, after = self._enter(loop), e.block(), e.block()
        outer = (x.proven, self.is_cautious)
        for version in self._versions(loop, bounds.Counting(start, step, count)):
            b.position_at_end(version.block)
            x.proven, self.is_cautious = version.proven, version.is_cautious
            with self._iterations(loop, count, version.is_short) as done:
                counter = b.add(start, b.mul(done, step, flags=["nsw"]), flags=["nsw"])
                x.variables.put(loop.name, INT, counter)
                b.store(TRUE, x.variables.flag(loop.name))
                self._body(loop, b.block, after)
            b.branch(ended)
        x.proven, self.is_cautious = outer
        self.owner.inside(loop.blocks[1], ended, after)
        self._finish(loop, mark, after)

    def _versions(self, loop: Statement, counting: bounds.Counting) -> list[_Version]:
        """Branches to one of them."""
        e, x = self.e, self.x
        usual = _Version(e.b.block, x.proven, self.is_cautious)
        if self.is_cautious:
            return [usual]
        if claims := claims_of_for(loop, x.proven):
            holds, proven = bounds.check(x, claims, counting)
            made = [_Version(e.block(), proven, False), _Version(e.block(), x.proven, True)]
            e.b.cbranch(holds, made[0].block, made[1].block).set_weights([2000, 1])
            return made
        is_window = x.proven.indices and _is_plain(loop) and loop.args[1].op != "const"
        if not is_window or sum(1 for _ in nodes_in(loop.blocks[0])) > _SMALL_BODY:
            return [usual]
        made = [usual._replace(block=e.block(), is_short=each) for each in (True, False)]
        e.b.cbranch(e.test(counting.iterations, "<=", _WINDOW), made[0].block, made[1].block)
        return made

    @contextlib.contextmanager
    def _iterations(self, loop: Statement, count: Value, is_short: bool) -> Iterator[Value]:
        """A loop of plain arithmetic pays beforehand, so that it can be vectorised."""
        e, is_heavy, body = self.e, _is_heavy(loop), loop.blocks[0]
        if is_short:
            self._spend(ONE)
            with e.loop(ZERO, e.least(count, I64(_WINDOW)), [("vectorize.width", I32(1))]) as done:
                yield done
            return
        is_plain, is_nested = _is_plain(loop), "break" in self.owner.targets
        with e.stretches(count, STRETCH * (is_plain and not is_nested)) as (low, length):
            if is_plain:
                self._spend(e.b.add(e.least(length, I64(HEAVY)), ONE) if is_nested else None)
            with e.loop(ZERO, length, None if self.is_cautious else [_ALIGNED] * is_plain) as done:
                yield e.b.add(low, done, flags=["nsw"])
                has_paid = _surely_pays(body)
                if is_heavy or not (is_plain or has_paid):
                    self._spend(I64(HEAVY if is_heavy else 1))

    def _enter(self, loop: Statement) -> int:
        for name in loop.resets:
            self.e.b.store(FALSE, self.x.variables.flag(f"once {name}"))
        return len(self.e.buffers)

    def _body(self, loop: Statement, start: Any, after: Any) -> None:
        owner = self.owner
        outer, following = owner.targets, self.e.block()
        owner.targets = outer | {"break": after, "continue": following}
        owner.inside(loop.blocks[0], start, following)
        owner.targets = outer
        self.e.b.position_at_end(following)

    def _finish(self, loop: Statement, mark: int, after: Any) -> None:
        e = self.e
        e.b.position_at_end(after)
        for name in loop.resets:
            self.x.variables.free(f"once {name}")
        if "break" not in self.owner.targets:
            e.temporaries += e.buffers[mark:]

    def _spend(self, cost: Value | None) -> None:
        """An overflow is reported here at the latest, so it cannot keep a loop going for ever."""
        e, b, is_due = self.e, self.e.b, TRUE
        if cost is not None:
            outcome = b.uadd_with_overflow(b.load(self.ticks), b.mul(cost, I64(TICK)))
            b.store(b.extract_value(outcome, 0), self.ticks)
            is_due = b.extract_value(outcome, 1)
        with e.rarely(is_due):
            e.settle()
            e.heed_signals()


def _surely_pays(body: list[Statement]) -> bool:
    """Whether each iteration starts a plain inner loop."""
    always = itertools.takewhile(lambda each: each.op in ("assign", "store", *LOOPS), body)
    return any(each.op in LOOPS and _is_plain(each) for each in always)


def _is_plain(loop: Statement) -> bool:
    return not (_has_loops(loop) or _is_heavy(loop))


def _has_loops(loop: Statement) -> bool:
    return any(each.op in LOOPS for each in statements(loop.blocks[0]))


def _is_heavy(loop: Statement) -> bool:
    """Whether an iteration may take long, apart from the loops in it."""
    pending = list(loop.blocks[0])
    while pending:
        statement = pending.pop()
        is_loop = statement.op in LOOPS
        pending += [each for block in statement.blocks[is_loop:] for each in block]
        for node in nodes(statement.args):
            if node.op == "call" or (node.is_array and node.op not in ("var", "input")):
                return True
            if node.op in ("reduce", "matmul"):
                return True
    return False
