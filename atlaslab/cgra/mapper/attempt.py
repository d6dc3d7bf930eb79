"""One try at mapping a graph on one corner of the array at one interval."""

from __future__ import annotations

import random
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from ..architecture import Cgra, Tile
from ..graph import Dfg
from ..mapping import Mapping, Place
from .dependences import Dependences
from .fabric import Fabric, Needs
from .placement import anneal, place, postpone
from .routing import negotiate
from .tables import Layout, Traffic

# Each round anneals for so many moves a node and then routes. The next, longer round follows only
# if no more than this share of the edges stayed troubled, so that hopeless attempts end early.
ROUNDS = ((100, 0.08), (300, 0.03), (1000, 0.015), (3000, 0.0))
TEMPERATURES = np.geomspace(1.5, 0.15, 24)
SPATIAL_TEMPERATURES = np.geomspace(10, 0.2, 96)
FRAME_ROUNDS = 24
URGENCY = 2.0  # what a cycle's lateness costs at first, where a hop costs 1
OVERHANG = 1.0  # what a cycle outside the shortest schedule costs, so that loops start and end soon
RENT = 4.0  # what it costs to take a slot from a class of operations that needs nearly all
LEAD = 16  # cycles that a frame's operations may run ahead of their pace, if there is room
SINGLE_ROUNDS = 6
PATIENCE = 6  # spells of rip-up without progress before a round gives up


class Task:
    """A graph and an array, with what all attempts share."""

    def __init__(self, graph: Dfg, cgra: Cgra, seed: int) -> None:
        self.graph, self.cgra, self.seed = graph, cgra, seed
        self.deps = Dependences(graph, cgra)
        self.needs = Needs(graph, cgra)


class Attempt:
    """What happens depends on the task's seed and on the corner, never on tiles outside it.

    A frame's iterations do not overlap. Its `ii` is the length to aim for, not a period.
    """

    def __init__(self, task: Task, fabric: Fabric, ii: int) -> None:
        self.task, self.deps, self.fabric, self.ii = task, task.deps, fabric, ii
        self.period = 2 * (ii + fabric.rows + fabric.cols) if task.graph.once else ii
        self._random = random.Random(f"{task.seed} {ii} {fabric.rows} {fabric.cols}")
        self._order = np.array(self.deps.order)
        # A frame's operations are paced by its tiles, and more slowly the higher the aim.
        pace = int((fabric.demand / fabric.supply).max())
        spread = pace + ii - max(pace, self.deps.critical_path[0]) if task.graph.once else ii
        self._starts = self.deps.starts(self.period, spread)
        if task.graph.once and not task.cgra.spatial and spread == pace:
            self._starts = np.maximum(self._starts - min(LEAD, len(fabric.tiles) - 1), 0)
        self.layout = self._empty_layout()
        self.traffic: Traffic | None = None
        self.listed_length = 0  # of the list schedule, where a frame keeps that
        self.obstacle: str | None = "tiles"  # what stands in the way, as a key of OBSTACLES

    @property
    def solved(self) -> bool:
        return self.obstacle is None

    @property
    def swamped(self) -> bool:
        """Whether so many values wait that routing them was not even tried."""
        return self.obstacle == "registers" and self.traffic is None

    def run(self) -> Iterator[str]:
        """Search, pausing after each stretch of work to name it."""
        if self._place():
            if self.task.graph.once and not self.task.cgra.spatial:
                at = self.layout
                self.listed_length = int((at.time + at.latency).max() - at.time.min())
            yield "place"
            yield from self._as_frame() if self.task.graph.once else self._as_loop()

    def _as_loop(self) -> Iterator[str]:
        at = self.layout
        # Odd shapes are many and seldom win, so only the usual ones get the long rounds.
        rows, cols = self.fabric.rows, self.fabric.cols
        usual = rows == cols or rows % 4 == cols % 4 == 0
        for sweeps, tolerated in ROUNDS if usual else ROUNDS[:2]:
            self.traffic = None
            at.urgency[:] = URGENCY
            moves = sweeps * len(at.tile) // len(TEMPERATURES)
            for step, heat in enumerate(TEMPERATURES):
                anneal(at, moves, heat, 32 - step, self._seed())
                yield "anneal"
            postpone(at, self._order, self.deps.component)
            troubled = yield from self._route(sweeps)
            if self.solved or troubled > tolerated * (len(at.src) + 40):
                break
        # Annealing scrambles the order of the list schedule, which is sparing with registers.
        if self.obstacle == "registers" and self._place():
            yield "place"
            postpone(at, self._order, self.deps.component)
            yield from self._route(ROUNDS[1][0])

    def _as_frame(self) -> Iterator[str]:
        at = self.layout
        if self.task.cgra.spatial:
            yield from self._shorten_critical_paths()
        # A frame can always take longer: edges that stay troubled are given more time.
        margin = np.zeros_like(at.lag)
        for _ in range(FRAME_ROUNDS):
            postpone(at._replace(lag=-margin), self._order, self.deps.component)
            troubled = yield from self._route(ROUNDS[0][0])
            if self.solved or not self.traffic:
                return
            if self.obstacle == "registers" and troubled > ROUNDS[1][1] * (len(at.src) + 40):
                return
            spare = np.maximum(self.waits() - self.delays(), 0)
            margin = np.where(self.traffic.troubled, spare + 1, np.minimum(margin, spare))

    def delays(self) -> np.ndarray:
        """The cycles that each edge needs, as its ends are placed."""
        at = self.layout
        hops = at.hops[at.tile[at.src], at.tile[at.dst]] * self.deps.routed
        return at.latency[at.src] + np.maximum(hops - 1, 0)

    def _place(self) -> bool:
        at, fabric, self.traffic = self.layout, self.fabric, None
        at.tile[:], at.occupant[:], at.time[:], at.urgency[:] = -1, -1, self._starts, URGENCY
        spare = fabric.supply * at.occupant.shape[1] - fabric.demand
        rent = RENT * fabric.demand / (fabric.supply * (1 if self.task.cgra.spatial else self.ii))
        return place(at, self._order, fabric.within, spare, rent)

    def _shorten_critical_paths(self) -> Iterator[str]:
        """Anneal tiles alone, with each edge pulling the harder the more often it is critical."""
        at = self.layout
        # With every edge hopelessly late at no price, cycles play no part in a move's cost.
        timeless = at._replace(lag=at.lag - (1 << 30), urgency=at.urgency.copy())
        criticality = np.zeros(len(at.src))
        for step, heat in enumerate(SPATIAL_TEMPERATURES):
            slack, length = self.deps.slack(self.delays())
            criticality += 0.05 * ((1 - slack / length) ** 32 - criticality)
            timeless.urgency[:] = 0
            pull = at.pull / 2 + 64 * criticality * self.deps.routed
            anneal(
                timeless._replace(pull=pull), 8 * len(at.tile), heat, 64 - step // 2, self._seed()
            )
            at.time[:] = self._starts
            yield "anneal"

    def _peak_registers(self) -> float:
        """The most values that wait in one slot, wherever they do so."""
        at, routed = self.layout, self.deps.routed
        ready = at.time + at.latency
        freed = ready.copy()
        np.maximum.at(freed, at.src[routed], (at.time[at.dst] + at.lag + 1)[routed])
        change = np.bincount(np.r_[ready, freed] - ready.min(), np.repeat([1, -1], len(ready)))
        return np.bincount(np.arange(len(change)) % self.period, change.cumsum()).max()

    def _route(self, sweeps: int) -> Generator[str, None, int]:
        """Route and repair. Returns the fewest troubled edges seen."""
        at = self.layout
        # Repairs shorten some waits, but never by half.
        if self._peak_registers() > 1.5 * self.task.cgra.registers * len(at.hops):
            self.obstacle, self.traffic = "registers", None
            return len(at.src) + 40
        on = self.traffic = self._empty_traffic()
        fewest = negotiate(at, on, True, 1, 0, self._seed())
        self._judge(on, fewest)
        yield "route"
        idle, work = 0, sweeps * (len(at.tile) + 20)
        for spell in count():
            if not fewest or idle >= PATIENCE:
                break
            # The first spells are single rounds, which is what a replay wants to show.
            single = spell < SINGLE_ROUNDS
            troubled = negotiate(at, on, False, 1 if single else work, work, self._seed())
            fewest, idle = (troubled, 0) if troubled < fewest else (fewest, idle + (not single))
            self._judge(on, troubled)
            yield "rip up"
        return fewest

    def _judge(self, on: Traffic, troubled: int) -> None:
        if not troubled:
            self.obstacle = None
        elif (on.load[:, 0] > on.registers).any():
            self.obstacle = "registers"
        else:
            self.obstacle = "links" if (on.load[:, 1:] > 1).any() else "time"

    def places(self) -> list[Place]:
        at, tiles = self.layout, self.fabric.tiles
        spots = zip(at.tile.tolist(), (at.time - at.time.min()).tolist(), strict=True)
        return [Place._make((*tiles[tile], cycle)) for tile, cycle in spots]

    def mapping(self) -> Mapping:
        """The result of an attempt that is solved."""
        at, on, tiles = self.layout, self.traffic, self.fabric.tiles
        assert on is not None
        paths = [
            [tiles[t] for t in on.path[e, : on.steps[e] + 1].tolist()] for e in range(len(at.src))
        ]
        return assemble(self.task, self.ii, self.places(), paths)

    def waits(self) -> np.ndarray:
        at = self.layout
        return at.time[at.dst] + at.lag - at.time[at.src]

    def _seed(self) -> int:
        return self._random.getrandbits(31)

    def _empty_layout(self) -> Layout:
        deps, fabric, nodes = self.deps, self.fabric, len(self._order)
        fan_out = np.bincount(deps.src[deps.routed], minlength=nodes)
        between = np.flatnonzero(deps.src != deps.dst)
        ends = np.concatenate([deps.src[between], deps.dst[between]])
        by_node = np.argsort(ends, kind="stable")
        return Layout(
            src=deps.src,
            dst=deps.dst,
            lag=deps.distance * self.period,
            # Routes of one value share their first stretch, so each counts for less.
            pull=deps.routed / np.sqrt(np.maximum(fan_out[deps.src], 1)),
            urgency=np.zeros(len(deps.src)),
            latency=np.array(deps.latency),
            kind=fabric.kind,
            first=np.searchsorted(ends[by_node], np.arange(nodes + 1)),
            touching=np.tile(between, 2)[by_node],
            tile=np.full(nodes, -1),
            time=self._starts.copy(),
            last_start=int(self._starts.max()),
            overhang=0.0 if self.task.graph.once else OVERHANG,
            hops=fabric.hops,
            allowed=fabric.allowed,
            nearest=fabric.nearest,
            supply=fabric.supply,
            occupant=np.full((len(fabric.tiles), 1 if self.task.cgra.spatial else self.period), -1),
        )

    def _empty_traffic(self) -> Traffic:
        at, ways = self.layout, self.fabric.ways
        edges, tiles = len(at.src), len(ways)
        ages = int(self.waits()[self.deps.routed].max(initial=0)) + min(self.ii, 32) + 8
        return Traffic(
            ways=ways,
            first_out=np.searchsorted(at.src, np.arange(len(at.tile) + 1)),
            path=np.zeros((edges, ages), np.int16),
            steps=np.zeros(edges, np.int64),
            load=np.zeros((*ways.shape, self.period), np.int32),
            toll=np.zeros((*ways.shape, self.period), np.float32),
            registers=self.task.cgra.registers,
            troubled=np.zeros(edges, np.bool_),
            work=np.zeros(1, np.int64),
            shared=np.zeros((ages, tiles), np.int16),
            came_from=np.zeros((ages, tiles), np.int16),
            price=np.full((2, tiles), np.inf),
            frontier=np.zeros((2, tiles), np.int16),
            lifted=np.zeros(edges, np.int64),
            saved_path=np.zeros((edges, ages), np.int16),
            saved_steps=np.zeros(edges, np.int64),
        )


def assemble(task: Task, ii: int, places: list[Place], paths: list[list[Tile]]) -> Mapping:
    """A mapping from a place for each node and a path for each of the task's dependences."""
    path_of = dict(zip(task.deps.keys, map(tuple, paths), strict=True))
    routes = tuple(path_of[e.src, e.dst, e.distance] if e.routed else () for e in task.graph.edges)
    mapping = Mapping(task.graph, task.cgra, ii, tuple(places), routes)
    return replace(mapping, ii=mapping.length) if task.graph.once else mapping
