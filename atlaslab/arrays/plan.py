"""Which statements of a function are compiled, and which are left to Python.

At first nearly all are meant to be compiled. When a region turns out to have a statement that
cannot be, that one goes to Python with the loops around it, and what lies between is tried anew.
"""

import ast
import contextlib
import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from atlaslab.arrays import flow, runtime
from atlaslab.arrays.driver import Driver, Piece
from atlaslab.arrays.helpers import Helpers
from atlaslab.arrays.kinds import UnsupportedError
from atlaslab.arrays.parallel import BOUNDS, ParallelLoop, is_pfor
from atlaslab.arrays.passes.pipeline import Switches
from atlaslab.arrays.reading.program import Excerpt
from atlaslab.arrays.region import IdleError, Region
from atlaslab.arrays.source import Source, is_docstring
from atlaslab.arrays.splitting import split
from atlaslab.errors import AtlasError

_COMPOUND = ast.If | ast.For | ast.While | ast.With


class Plan:
    def __init__(
        self, function: Any, source: Source, switches: Switches, strict: bool, helpers: Helpers
    ) -> None:
        self.function, self.source, self.switches, self.strict = function, source, switches, strict
        self.helpers = helpers
        self.tree = copy.deepcopy(source.tree)
        body = self.tree.body = [each for each in self.tree.body if not is_docstring(each)]
        if not (body and isinstance(body[-1], ast.Return)):
            body.append(ast.copy_location(ast.Return(None), (body or [self.tree])[-1]))
        self.names = set(source.locals)
        self.left: dict[ast.stmt, str] = {}  # To Python, and why; no reason if nothing is lost.
        self.regions: dict[tuple[ast.stmt, ...], Region] = {}
        self.loops: dict[ast.stmt, ParallelLoop] = {}
        self._plain: dict[int, Any] = {}
        self._leave_what_never_compiles()
        self._changed()

    def _changed(self) -> None:
        self.live: dict[ast.stmt, flow.Live] = {}
        flow.live_before(self.tree.body, flow.Live(), self.live)
        vars(self).pop("driver", None)

    @functools.cached_property
    def driver(self) -> Callable[..., Any]:
        """The whole function, which takes every parameter by position."""
        driver = Driver(self.function, self.source, self.helpers, self.divide)
        return driver.build(self.source.parameters, self.tree.body, self.names)  # type: ignore[no-any-return]

    @property
    def whole(self) -> Region | None:
        """The region that is all of the function, if there is one."""
        return None if self.left else self.regions.get(tuple(self.tree.body))

    def prepare(self, values: Any) -> None:
        """Compile for such arguments without running, as far as that can be done."""
        list(self.divide(self.tree.body))
        if self.whole:
            with contextlib.suppress(UnsupportedError):  # A global may not be defined yet.
                self.whole.versions = [self.whole.compile(values)]

    def compiled(self) -> Iterator[Region]:
        """The regions that have run, from the top of the function down."""
        regions = [*self.regions.values(), *(loop.region for loop in self.loops.values())]
        used = [region for region in regions if region.versions]
        return iter(sorted(used, key=lambda region: region.excerpt.body[0].lineno))

    def statements(self) -> Iterator[Any]:
        pending = self.tree.body[::-1]
        while pending:
            yield (statement := pending.pop())
            pending += _inside(statement)[::-1]

    def _leave_what_never_compiles(self) -> None:
        captured = flow.captured(self.tree) & self.names
        for statement in self.statements():
            own = _own_parts(statement)
            if flow.closures(node for part in own for node in ast.walk(part)):
                self.left[statement] = ""
            elif names := sorted(flow.written(*own) & captured):
                self.left[statement] = f"an inner function reads {names[0]}"
            elif isinstance(statement, ast.Import | ast.ImportFrom) or _unbinds(statement):
                self.left[statement] = ""
            elif isinstance(statement, ast.With) and "raise" in ast.unparse(own[0]):
                inner = [node for node in ast.walk(statement) if isinstance(node, ast.stmt)]
                self.left |= dict.fromkeys(inner, "") | {statement: "np.errstate is to raise"}

    def _is_parallel(self, statement: ast.stmt) -> bool:
        is_part = any(loop.loop is statement for loop in self.loops.values())
        return (
            self.switches.parallel and not is_part and is_pfor(statement, self.function, self.names)
        )

    def _is_left(self, statement: ast.stmt, parallel: bool = True) -> bool:
        inner = [node for node in ast.walk(statement) if isinstance(node, ast.stmt)]
        return any(each in self.left or (parallel and self._is_parallel(each)) for each in inner)

    def divide(self, block: Sequence[ast.stmt]) -> Iterator[Piece]:
        for is_left, group in itertools.groupby(block, self._is_left):
            run = tuple(group)
            if not is_left:
                if run not in self.regions:
                    self.regions[run] = Region(self, self._excerpt(run, self.live[run[-1]]))
                yield self.regions[run].run, self.regions[run].excerpt, []
                continue
            for statement in run:
                if self._is_parallel(statement):
                    loop = self._parallel_loop(statement)
                    if not self._is_left(statement, parallel=False):
                        yield loop.run, loop.region.excerpt, [statement.iter]  # type: ignore[attr-defined]
                        continue
                yield statement

    def _excerpt(self, body: Sequence[ast.stmt], live: flow.Live) -> Excerpt:
        written = flow.written(*body) & self.names
        needed = flow.live_before(list(body), live) & (written | flow.read(*body)) & self.names
        outs = written & (live.after | live.broken | live.continued)
        names = frozenset(self.names)
        ins = tuple(sorted(needed))
        if list(body) == self.tree.body:
            ins = tuple(self.source.parameters)
        return Excerpt(self.function, self.source, body, ins, tuple(sorted(outs)), live, names)

    def _parallel_loop(self, statement: Any) -> ParallelLoop:
        if statement not in self.loops:
            part = copy.copy(statement)
            bounds: list[ast.expr] = [ast.Name(name, ast.Load()) for name in BOUNDS]
            part.iter = ast.copy_location(ast.Call(statement.iter.func, bounds, []), statement.iter)
            excerpt = self._excerpt([ast.fix_missing_locations(part)], self.live[statement])
            ins, names = (*excerpt.ins, *BOUNDS), excerpt.names | set(BOUNDS)
            region = Region(
                self, dataclasses.replace(excerpt, ins=ins, names=names), releases_gil=True
            )
            self.loops[statement] = ParallelLoop(region, statement.iter.args)
        return self.loops[statement]

    def give_up(self, region: Region, error: UnsupportedError, values: Any) -> Any:
        """Leave to Python what `error` blames, and return a function to stand in for `region`."""
        body, reason = list(region.excerpt.body), str(error)
        compounds = [each for each in body if isinstance(each, _COMPOUND)]
        culprit = error.statement
        if error.variable is not None:
            earlier = [each for each in compounds if not culprit or each.lineno <= culprit.lineno]
            changing = [each for each in earlier if error.variable in flow.written(each)]
            culprit = changing[-1] if changing else culprit
        if self.strict and not isinstance(error, IdleError):
            advice = "Rewrite it, or drop strict=True and Python will run it."
            raise AtlasError(self.source.place(culprit or body[0]).says(f"{reason}. {advice}"))
        if culprit is None:
            inner = [node for each in body for node in ast.walk(each) if isinstance(node, ast.stmt)]
            self.left |= dict.fromkeys(inner, "") | {body[0]: reason}
        elif isinstance(culprit, _COMPOUND) or not _has_arrays(culprit, values):
            self.left[culprit] = reason
        else:
            made, left = split(culprit, error.syntax, self._new_name, self.names)
            self.left[left] = reason
            holders = [*self.statements(), self.tree]
            blocks = [getattr(each, side, []) for each in holders for side in ("body", "orelse")]
            for block in (body, *blocks):
                if culprit in block:
                    block[block.index(culprit) : block.index(culprit) + 1] = made
        if error.in_helper and isinstance(call := error.syntax, ast.Call):
            helper = ast.Call(ast.Name("_al_helper", ast.Load()), [call.func], [])
            call.func = ast.fix_missing_locations(ast.copy_location(helper, call))
        for statement, loop in self.loops.items():
            if loop.region is region:
                self.left[body[0]] = ""
                self.left[statement] = f"this pfor runs in order, since {reason}"
        self._changed()
        return self._function(region.excerpt, body, self.divide)

    def plain(self, excerpt: Excerpt) -> Callable[..., Any]:
        if id(excerpt) not in self._plain:
            self._plain[id(excerpt)] = self._function(excerpt, excerpt.body, lambda block: block)
        return self._plain[id(excerpt)]  # type: ignore[no-any-return]

    def _function(self, excerpt: Excerpt, body: Sequence[ast.stmt], divide: Any) -> Any:
        driver = Driver(self.function, self.source, self.helpers, divide, excerpt.outs)
        return driver.build(excerpt.ins, body, self.names)

    def _new_name(self) -> str:
        names = (f"_t{number}" for number in itertools.count(1))
        taken = {*self.names, *self.source.code.co_names, *self.source.code.co_freevars}
        self.names.add(name := next(each for each in names if each not in taken))
        return name


def _inside(statement: Any) -> list[ast.stmt]:
    is_compound = isinstance(statement, _COMPOUND)
    return [*statement.body, *getattr(statement, "orelse", ())] if is_compound else []


def _unbinds(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Delete) and bool(flow.written(statement))


def _own_parts(statement: ast.stmt) -> list[ast.AST]:
    """The statement without the statements inside it."""
    if not isinstance(statement, _COMPOUND):
        return [statement]
    return [part for part in ast.iter_child_nodes(statement) if not isinstance(part, ast.stmt)]


def _has_arrays(statement: ast.stmt, values: Any) -> bool:
    """Whether splitting the statement may leave some array code to compile."""
    given = any(isinstance(value, np.ndarray) or runtime.is_sparse(value) for value in values)
    return given or "np." in ast.unparse(statement)
