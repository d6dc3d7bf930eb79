"""`map_to_cgra`: from a kernel, a frame or a graph to a mapping."""

from __future__ import annotations

import os
from numbers import Integral
from typing import TYPE_CHECKING, Any

from .. import progress
from ..checks import positive
from ..errors import AtlasError
from .architecture import Cgra
from .graph import Dfg, read_dfg
from .mapping import Mapping
from .spelling import warn_of_unused

if TYPE_CHECKING:
    from ..trace.program import Program

MAX_NODES = 4096
SECONDS = 30.0


def map_to_cgra(
    subject: Any,
    cgra: Cgra | None = None,
    *,
    unroll: int = 1,
    seed: int = 0,
    seconds: float = SECONDS,
    exact: bool = False,
    program: Program | None = None,
) -> Mapping:
    """Schedule, place and route a kernel, a frame or a dataflow graph on an array.

    A loop is modulo scheduled. A frame runs once, in as few cycles as can be found. The array is
    `Cgra()` if none is given, or the "deepframe" preset for a frame.

    unroll: how many iterations of a kernel make one of the graph.
    seed: the same seed gives the same mapping, unless time runs out.
    seconds: when to stop and return the best mapping so far.
    exact: if the interval is above its bound, let a solver lower it or prove that it cannot.
    program: needed only for a kernel or frame of a run that was opened from a file.
    """
    if not (cgra is None or isinstance(cgra, Cgra)):
        raise AtlasError(f"{cgra!r} is not an array. Use Cgra(), Cgra.preset() or Cgra.load().")
    if not isinstance(seed, Integral):
        raise AtlasError(f"seed is {seed!r}. Give a whole number.")
    seconds = positive("seconds", seconds, or_infinite=True)
    graph = _graph(subject, unroll, program)
    if not 1 <= len(graph.nodes) <= MAX_NODES:
        raise AtlasError(
            f"{graph.name} has {len(graph.nodes):,} operations. Map from 1 to {MAX_NODES:,}."
        )
    cgra = cgra or (Cgra.preset("deepframe") if graph.once else Cgra())
    warn_of_unused([*cgra.operations, *cgra.latencies], (node.op for node in graph.nodes))

    from .mapper.search import Searcher, warm_up

    warm_up()
    with progress.step(f"Mapping {graph.name} on the {cgra}") as step:
        searcher = Searcher(graph, cgra, int(seed), seconds)
        mapping = searcher.run(step)
        if exact and mapping.ii > mapping.search.tightest.ii:
            from .mapper.exact import close_gap

            step.note(f"asking the solver for less than {mapping.ii}")
            mapping = close_gap(searcher.task, searcher.whole, mapping, searcher.deadline)
    if faults := mapping.faults():
        raise RuntimeError(f"A bug in the mapper made an invalid mapping: {faults[0]}")
    return mapping


def _graph(subject: Any, unroll: int, program: Program | None) -> Dfg:
    if isinstance(subject, str | os.PathLike):
        subject = read_dfg(subject)
    if not isinstance(subject, Dfg):
        from .extract import graph_of

        return graph_of(subject, unroll, program)
    if unroll != 1:
        raise AtlasError("unroll= applies to a kernel, not to a finished graph. Leave it out.")
    return subject
