"""Watching a mapping being found, and running."""

from typing import Any

from atlaslab.cgra import Cgra, Mapping, map_to_cgra
from atlaslab.cgra.simulation import Simulation
from atlaslab.errors import AtlasError
from atlaslab.views.cgra.view import Animation

__all__ = ["Animation", "animate", "display"]


def animate(
    subject: Any, cgra: Cgra | None = None, *, simulate: bool = True, **options: Any
) -> Animation:
    """Show a mapping or a simulation. Anything else is first mapped, as by `map_to_cgra`.

    simulate: run the program again, to capture the real values that the animation shows.
    """
    simulation = subject if isinstance(subject, Simulation) else None
    subject = simulation.mapping if simulation else subject
    if not isinstance(subject, Mapping):
        subject = map_to_cgra(subject, cgra, **options)
    elif cgra or options:
        raise AtlasError("A mapping has its array and settings. Pass mapping.graph to map anew.")
    options.pop("unroll", None)
    return Animation(simulation or subject, simulate, **{"seed": subject.search.seed} | options)


def display(mapping: Mapping) -> Animation:
    # Merely showing a value must not run a program, so this one offers a button for that.
    return animate(mapping, simulate=False)
