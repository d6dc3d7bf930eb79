"""The search as it went. Attempts are deterministic, so they are run again rather than stored."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ... import progress
from ..architecture import Tile
from ..mapping import Mapping, Place
from .attempt import Attempt, Task
from .fabric import Fabric
from .outcome import Trial

# How many moments are kept of a stretch of one kind, and of a whole attempt.
MOMENTS = {"place": 16, "anneal": 12, "route": 1, "rip up": 10}
MOMENTS_OF_ATTEMPT = 72
FAILED_TRIALS = 4


@dataclass(frozen=True)
class Moment:
    """The state of an attempt after a stretch of work. Edges and nodes are the graph's."""

    trial: Trial
    phase: str  # a key of MOMENTS
    places: tuple[Place | None, ...]
    routes: tuple[tuple[Tile, ...], ...]  # the tiles that each passes through; () if it has none
    late: tuple[int, ...]  # edges whose values cannot arrive in time
    blocked: tuple[int, ...]  # edges whose routes overload something
    congested: tuple[tuple[Tile, Tile], ...]  # those links; a tile twice stands for its registers


def shown_trials(mapping: Mapping) -> list[Trial]:
    """The first failures on the likeliest corner, and then the attempt that gave the mapping."""
    trials, winner = mapping.search.trials, mapping.search.winner
    first = [t for t in trials if (t.rows, t.cols) == (trials[0].rows, trials[0].cols)]
    if winner is None:
        return first[-FAILED_TRIALS:]
    failed = [trial for trial in first if trial.obstacle and trial.ii <= winner.ii]
    return [*failed[:FAILED_TRIALS], winner]


def replay(mapping: Mapping) -> Iterator[Moment]:
    """A selection of the moments of `shown_trials`, in order."""
    task = Task(mapping.graph, mapping.cgra, mapping.search.seed)
    trials = shown_trials(mapping)
    with progress.step("Replaying the search", len(trials)) as step:
        for trial in trials:
            attempt = Attempt(task, Fabric(task.needs, trial.rows, trial.cols), trial.ii)
            kept: list[Moment] = []
            for phase, run in groupby(_moments(attempt, trial), key=lambda moment: moment.phase):
                kept += _thinned(list(run), MOMENTS[phase])
            yield from _thinned(kept, MOMENTS_OF_ATTEMPT)
            step.advance()


def _thinned(moments: list[Moment], most: int) -> list[Moment]:
    chosen = np.linspace(len(moments) - 1, 0, min(most, len(moments))).round().astype(int)
    return [moments[index] for index in reversed(chosen)]


def _moments(attempt: Attempt, trial: Trial) -> Iterator[Moment]:
    for phase in attempt.run():
        progress.check()
        moment = _observe(attempt, trial, phase)
        if phase != "place":
            yield moment
            continue
        # List scheduling never revisits a node, so each of its states is a prefix of the last.
        order, edges = attempt.deps.order, attempt.task.graph.edges
        for count in np.unique(np.linspace(1, len(order), MOMENTS["place"]).astype(int)):
            placed = set(order[:count])
            places = tuple(p if node in placed else None for node, p in enumerate(moment.places))
            late = tuple(e for e in moment.late if {edges[e].src, edges[e].dst} <= placed)
            yield replace(moment, places=places, late=late)


def _observe(attempt: Attempt, trial: Trial, phase: str) -> Moment:
    on, tiles = attempt.traffic, attempt.fabric.tiles
    graph = attempt.task.graph
    number = {key: index for index, key in enumerate(attempt.deps.keys)}
    of_edge = [number[edge.src, edge.dst, edge.distance] for edge in graph.edges]
    places = tuple(attempt.places())
    late = (attempt.waits() < attempt.delays())[of_edge]
    if graph.once and phase == "anneal":  # its cycles are set only once the tiles are
        late[:] = False
    moment = Moment(trial, phase, places, ((),) * len(of_edge), _indexes(late), (), ())
    if on is None:
        return moment
    paths = [on.path[e, : on.steps[e] + bool(on.steps[e])].tolist() for e in of_edge]
    room = np.array([on.registers] + [1] * (on.ways.shape[1] - 1))
    overloaded = np.argwhere(on.load.max(axis=2) > room)
    return replace(
        moment,
        routes=tuple(tuple(tiles[tile] for tile, _ in groupby(path)) for path in paths),
        blocked=_indexes(on.troubled[of_edge] & ~late),
        congested=tuple((tiles[tile], tiles[on.ways[tile, way]]) for tile, way in overloaded),
    )


def _indexes(flags: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(flags).tolist())
