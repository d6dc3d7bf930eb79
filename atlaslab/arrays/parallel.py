"""pfor: a loop's iterations in parts, each run by compiled code on some thread."""

import ast
import functools
import operator
import os
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, cast

import numba
import numpy as np

from atlaslab import progress
from atlaslab.arrays import flow, runtime
from atlaslab.arrays.kinds import is_number
from atlaslab.arrays.races import Accesses
from atlaslab.arrays.region import Region, Version
from atlaslab.arrays.runtime import Unbound
from atlaslab.errors import AtlasError
from atlaslab.units import counted

BOUNDS = ("_al_start", "_al_stop", "_al_step")
PARTS_PER_THREAD = 8
# Waking other threads takes about as long as this.
QUICK_SECONDS = 1e-4
_COMBINE = {ast.Add: "add", ast.Sub: "add", ast.Mult: "mul"}
_EXTREMES = {"max": max, "min": min, "np.maximum": np.maximum, "np.minimum": np.minimum}


def is_pfor(statement: ast.stmt, function: Any, local: Collection[str]) -> bool:
    if not (isinstance(statement, ast.For) and isinstance(statement.iter, ast.Call)):
        return False
    first, *rest = ast.unparse(statement.iter.func).split(".")
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    try:
        found = cells[first].cell_contents if first in cells else function.__globals__[first]
        is_ours = first not in local and rest in ([], ["pfor"], ["arrays", "pfor"])
        return is_ours and functools.reduce(getattr, rest, found) is runtime.pfor
    except (KeyError, ValueError, AttributeError):
        return False


class ParallelLoop:
    def __init__(self, region: Region, bounds: list[ast.expr]) -> None:
        self.region, self.excerpt, self.bounds = region, region.excerpt, bounds
        self.loop = cast(ast.For, self.excerpt.body[0])
        self.outcome = "has not run"
        self._accesses: dict[Version, Accesses] = {}
        self._seconds_each = float("inf")
        if flow.jumps_in(self.loop.body) - {ast.Continue} or self.loop.orelse:
            raise self._refusal(self.loop, "a pfor cannot have `break`, `return` or `else`")
        carried = flow.live_before(self.loop.body, flow.Live()) & flow.written(*self.loop.body)
        self.reductions = {
            n: self._reduction(n) for n in sorted(carried - flow.written(self.loop.target))
        }
        self.tallies = [name for name in self.excerpt.ins if self._is_tally(name)]

    def _refusal(self, syntax: ast.AST, cause: str) -> AtlasError:
        place = self.excerpt.source.place(syntax)
        return AtlasError(place.says(f"{cause}. Use range, or make the iterations independent."))

    def _mentions(self, name: str) -> list[Any]:
        """The simple statements and the tests in which `name` occurs."""
        parts = [
            part
            for node in ast.walk(self.loop)
            if isinstance(node, ast.If | ast.For | ast.While | ast.With)
            for part in ast.iter_child_nodes(node)
            if not hasattr(part, "body") or isinstance(part, ast.expr)
        ]
        return [part for part in parts if name in flow.read(part) | flow.written(part)]

    def _reduction(self, name: str) -> Any:
        """How the parts' values of a variable that passes between iterations are combined."""
        mentions = self._mentions(name)
        ways = [_combining(statement, name) for statement in mentions]
        for statement, way in zip(mentions, ways, strict=True):
            if way is None or way is not ways[0]:
                cause = (
                    f"{name} passes between the iterations of a pfor other than by +, *, max or min"
                )
                raise self._refusal(statement, cause)
        return ways[0]

    def _is_tally(self, name: str) -> bool:
        """Whether the loop only adds to elements of an array, at places that may coincide."""
        mentions, counter = self._mentions(name), ast.unparse(self.loop.target)
        for each in mentions:
            match each:
                case ast.AugAssign(
                    ast.Subscript(ast.Name(id), index), ast.Add() | ast.Sub(), value
                ):
                    entries = [ast.unparse(entry) for entry in getattr(index, "elts", [index])]
                    if (
                        id == name
                        and name not in flow.read(index, value)
                        and counter not in entries
                    ):
                        continue
            return False
        return bool(mentions)

    def run(self, counters: range, *values: Any) -> Any:
        region = self.region
        whole = (*values, counters.start, counters.stop, counters.step)
        private = dict.fromkeys(self.tallies, operator.iadd) | self.reductions
        is_quick = self._seconds_each * len(counters) < QUICK_SECONDS
        if len(counters) < 2 or region.python:
            return region.run(*whole)
        if is_quick and not private:
            return self._run_whole(whole, len(counters))
        region.run(*values, counters.start, counters.start, counters.step)  # Finds the version.
        given = dict(zip(self.excerpt.ins, values, strict=False))
        if reason := self._obstacle(counters, whole, given):
            self.outcome = f"ran in order, since {reason}"
            return region.run(*whole)
        threads = numba.get_num_threads()
        # Where parts are combined, their number must not depend on timing, or rounding would.
        count = threads * (1 if any(np.ndim(given[name]) for name in private) else PARTS_PER_THREAD)
        count = min(len(counters), 1 if threads == 1 else count)
        self.outcome = f"ran on {counted(threads, 'thread')}"
        if count == 1:
            return self._run_whole(whole, len(counters))
        results = self._run_parts(counters, given, private, count, 0 if is_quick else threads - 1)
        return self._combined(results, given, private)

    def _run_whole(self, values: Any, iterations: int) -> Any:
        began, result = time.perf_counter(), self.region.run(*values)
        self._seconds_each = (time.perf_counter() - began) / iterations
        return result

    def _obstacle(self, counters: range, values: Any, given: dict[str, Any]) -> str | None:
        if self.region.python:
            return "part of it is left to Python"
        if (version := self.region.versions[0]) not in self._accesses:
            self._accesses[version] = Accesses(version)
        private = [*self.tallies, *self.reductions]
        for name in private:
            if not (is_number(given[name]) or type(given[name]) is np.ndarray):
                return f"{name} is not a number or an array"
        race = self._accesses[version].race(counters, values, private)
        if race and race.certain:
            raise self._refusal(self.loop, race.reason.replace("may reach", "of a pfor reach"))
        return race and race.reason

    def _run_parts(
        self, counters: range, given: dict[str, Any], private: Any, count: int, helpers: int
    ) -> list[Any]:
        results: list[Any] = [None] * count
        numbers, seconds = iter(range(count)), []

        def work() -> None:
            began = time.perf_counter()
            for number in numbers:
                part = counters[
                    len(counters) * number // count : len(counters) * (number + 1) // count
                ]
                own = given | {name: _neutral(way, given[name]) for name, way in private.items()}
                own |= {name: Unbound for name in self.excerpt.outs if name in own.keys() - private}
                try:
                    ended = self.region.run(*own.values(), part.start, part.stop, part.step)
                    results[number] = own | dict(zip(self.excerpt.outs, ended[1:], strict=True))
                except BaseException as error:
                    results[number] = error
                    list(numbers)
            seconds.append(time.perf_counter() - began)

        others = [_pool(os.getpid()).submit(work) for _ in range(helpers)]
        work()
        wait([each for each in others if not each.cancel()])
        self._seconds_each = sum(seconds) / len(counters)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return results

    def _combined(self, results: list[Any], given: dict[str, Any], private: Any) -> Any:
        """Any other variable gets its value from the last iteration that gave it one."""
        for result in results:
            given |= {name: way(given[name], result[name]) for name, way in private.items()}
            last = {name: result[name] for name in self.excerpt.outs if name not in private}
            given |= {name: value for name, value in last.items() if value is not Unbound}
        return (0, *(given.get(name, Unbound) for name in self.excerpt.outs))


def _combining(statement: Any, name: str) -> Any:
    match statement:
        case ast.AugAssign(ast.Name(id), op, value) if id == name and type(op) in _COMBINE:
            return None if name in flow.read(value) else getattr(operator, f"i{_COMBINE[type(op)]}")
        case ast.Assign([ast.Name(id)], ast.BinOp(ast.Name(first), op, value)) if (
            id == first == name
        ):
            is_plain = type(op) in _COMBINE and name not in flow.read(value)
            return getattr(operator, _COMBINE[type(op)]) if is_plain else None
        case ast.Assign([ast.Name(id)], ast.Call(function, [ast.Name(first), value], [])):
            if id == first == name and name not in flow.read(value):
                return _EXTREMES.get(ast.unparse(function))
    return None


def _neutral(way: Any, value: Any) -> Any:
    """What a part starts from, of the same type as `value`."""
    if way in _EXTREMES.values():
        return value
    number = int(way in (operator.mul, operator.imul))
    return np.full_like(value, number) if isinstance(value, np.ndarray) else type(value)(number)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, and needs its own."""
    return ThreadPoolExecutor(progress.cores(), "atlaslab-pfor")
