"""Scheduling, placing and routing as one constraint problem, for small graphs."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import product
from typing import Any

from ortools.sat.python import cp_model

from ... import progress
from ..mapping import Mapping, Place
from .attempt import Task, assemble
from .fabric import Fabric

MAX_CHOICES = 60_000  # operations times tiles times cycles


def close_gap(task: Task, fabric: Fabric, found: Mapping, deadline: float) -> Mapping:
    """Ask the solver for ever lower intervals, and add its conclusion to the search's record."""
    best, record, once = found, found.search, task.graph.once
    verdict = ""
    # A schedule cannot be of any length, so proofs hold up to one that is generous.
    horizon = 2 * found.length + found.ii
    for ii in range(found.ii - 1, record.tightest.ii - 1, -1):
        cycles = ii if once else horizon
        if len(task.graph.nodes) * len(fabric.tiles) * cycles > MAX_CHOICES:
            verdict = (
                "The solver was not run: it takes graphs whose operations times tiles times "
                f"cycles are at most {MAX_CHOICES:,}."
            )
            break
        try:
            better = solve(task, fabric, ii, cycles, deadline)
        except TimeoutError:
            verdict = f"The solver ran out of time at {ii}; a larger seconds= may settle it."
            break
        if better:
            best, record = better, replace(record, winner=None)
            continue
        failed = "" if once else f" whose iteration takes up to {horizon} cycles"
        verdict = f"The solver proved that no mapping{failed} does better."
        if once:  # and so no shorter one either
            break
    return replace(best, search=replace(record, solver=verdict))


def solve(task: Task, fabric: Fabric, ii: int, cycles: int, deadline: float) -> Mapping | None:
    """A mapping at this interval whose iteration fits these cycles, or None if there is none."""
    problem = _Problem(task, fabric, ii, cycles)
    solver = cp_model.CpSolver()
    # One worker gives the same answer every time.
    solver.parameters.num_workers = 1
    solver.parameters.random_seed = task.seed % 2**31
    solver.parameters.linearization_level = 0
    solver.parameters.catch_sigint_signal = False
    solver.parameters.max_time_in_seconds = max(deadline - time.monotonic(), 0.0)
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solver.solve, problem.model)
        try:
            while not wait([solving], timeout=0.1).done:
                progress.check()
        finally:
            while not solving.done():
                solver.stop_search()
                wait([solving], timeout=0.1)
    if solving.result() == cp_model.INFEASIBLE:
        return None
    if solving.result() == cp_model.UNKNOWN:
        raise TimeoutError
    return problem.read(solver)


class _Problem:
    """Booleans: a node starts on a tile in a cycle; its value is held there; it crosses a link."""

    def __init__(self, task: Task, fabric: Fabric, ii: int, cycles: int) -> None:
        self.task, self.fabric, self.ii = task, fabric, ii
        self.model = cp_model.CpModel()
        self.starts: dict[tuple[int, int, int], Any] = {}
        self.held: dict[tuple[int, int, int], Any] = {}
        self.crosses: dict[tuple[int, int, int, int], Any] = {}
        self.windows = self._windows(cycles)
        self._place()
        self._route()

    def _windows(self, cycles: int) -> list[range]:
        deps = self.task.deps
        first, last = [0] * len(deps.latency), [cycles - each for each in deps.latency]
        for _ in first:
            for src, dst, distance in deps.keys:
                gap = deps.latency[src] - distance * self.ii
                first[dst], last[src] = (
                    max(first[dst], first[src] + gap),
                    min(last[src], last[dst] - gap),
                )
        return [range(begin, end + 1) for begin, end in zip(first, last, strict=True)]

    def _place(self) -> None:
        model, deps, cycle_of = self.model, self.task.deps, []
        units = defaultdict(list)
        for node, window in enumerate(self.windows):
            tiles = self.fabric.allowed[self.fabric.kind[node]].nonzero()[0].tolist()
            choices = {(node, tile, t): model.new_bool_var("") for tile in tiles for t in window}
            model.add_exactly_one(choices.values())
            cycle_of.append(sum(t * chosen for (_, _, t), chosen in choices.items()))
            for (_, tile, t), chosen in choices.items():
                units[tile, 0 if self.task.cgra.spatial else t % self.ii].append(chosen)
            self.starts |= choices
        for rivals in units.values():
            model.add_at_most_one(rivals)
        for (src, dst, distance), routed in zip(deps.keys, deps.routed, strict=True):
            if not routed:
                model.add(cycle_of[dst] + distance * self.ii >= cycle_of[src] + deps.latency[src])

    def _route(self) -> None:
        model, deps, ii = self.model, self.task.deps, self.ii
        uses = defaultdict(list)
        for (src, dst, distance), routed in zip(deps.keys, deps.routed, strict=True):
            if routed:
                uses[src].append((dst, distance * ii))
        registers, links = defaultdict(list), defaultdict(list)
        for node, users in uses.items():
            end = max(self.windows[user].stop + lag for user, lag in users)
            for t in range(self.windows[node].start + deps.latency[node], end):
                for tile in range(len(self.fabric.tiles)):
                    held = self.held[node, tile, t] = model.new_bool_var("")
                    registers[tile, t % ii].append(held)
                    ways_in = list(self._present(node, tile, t - 1))
                    for before in self._neighbours(tile):
                        crosses = self.crosses[node, before, tile, t] = model.new_bool_var("")
                        links[before, tile, t % ii].append(crosses)
                        model.add_bool_or(~crosses, *self._present(node, before, t - 1))
                        ways_in.append(crosses)
                    model.add_bool_or(~held, *ways_in)
        for (node, users), tile in product(uses.items(), range(len(self.fabric.tiles))):
            for user, lag in users:
                for t in self.windows[user]:
                    if (starts := self.starts.get((user, tile, t))) is not None:
                        model.add_bool_or(~starts, self.held.get((node, tile, t + lag), False))
        for rivals in links.values():
            model.add_at_most_one(rivals)
        for rivals in registers.values():
            model.add(sum(rivals) <= self.task.cgra.registers)

    def _neighbours(self, tile: int) -> list[int]:
        return [other for other in self.fabric.ways[tile, 1:].tolist() if other >= 0]

    def _present(self, node: int, tile: int, t: int) -> Iterator[Any]:
        """The ways for a value to be on a tile in a cycle: held there, or just leaving the unit."""
        started = t + 1 - self.task.deps.latency[node]
        for each in (self.held.get((node, tile, t)), self.starts.get((node, tile, started))):
            if each is not None:
                yield each

    def read(self, solver: cp_model.CpSolver) -> Mapping:
        true, deps, tiles = solver.boolean_value, self.task.deps, self.fabric.tiles
        spots = [(tile, t) for (_, tile, t), chosen in self.starts.items() if true(chosen)]
        paths = []
        for (src, dst, distance), routed in zip(deps.keys, deps.routed, strict=True):
            path, latency = [spots[dst][0]], deps.latency[src]
            used = spots[dst][1] + distance * self.ii
            for t in range(used, spots[src][1] + latency - 1, -1) if routed else ():
                here = path[-1]
                if not any(map(true, self._present(src, here, t - 1))):
                    here = next(
                        n for n in self._neighbours(here) if true(self.crosses[src, n, here, t])
                    )
                path.append(here)
            path += [spots[src][0]] * (latency - 1)
            paths.append([tiles[tile] for tile in reversed(path)])
        first = min(t for _, t in spots)
        places = [Place(*tiles[tile], t - first) for tile, t in spots]
        return assemble(self.task, self.ii, places, paths)
