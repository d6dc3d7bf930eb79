"""The animation of a mapping. Its front end is extension/src/widgets/cgra/."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import traitlets

from atlaslab import progress
from atlaslab.cgra import Cgra, Mapping, map_to_cgra
from atlaslab.cgra.architecture import PRESETS
from atlaslab.cgra.simulation import Simulation
from atlaslab.errors import AtlasError
from atlaslab.files import write_file
from atlaslab.views.base import View, request, slow_request
from atlaslab.views.cgra import messages, movie
from atlaslab.views.cgra.diagram import lay_out
from atlaslab.views.cgra.film import STEADY, Film
from atlaslab.views.cgra.stage import Stage
from atlaslab.views.markup import tag
from atlaslab.views.picture import Figure
from atlaslab.views.wording import clip

# Enough to show and to check, and little enough to repeat after every click.
SIMULATED_OPERATIONS, FRAME_ENTRIES = 20_000, 8
MODES = ("execution", "search")


@dataclass(frozen=True)
class Showing:
    """What is on the screen. Work in the background replaces it whole."""

    cgra: Cgra
    film: Film | None = None
    simulation: Simulation | None = None
    note: str = ""  # why there is no film, or no simulation
    count: int = 0  # of films so far
    subject: int = 0  # of graphs so far


class Animation(View):
    """A mapping's search and execution. `mapping` and `cgra` follow what the user changes."""

    bundle = "cgra"
    mode = traitlets.Enum(MODES, "execution").tag(sync=True)
    position = traitlets.Int(None, allow_none=True, help="Where it is paused").tag(sync=True)
    _film_count = traitlets.Int(0).tag(sync=True)
    _result_count = traitlets.Int(0).tag(sync=True)

    def __init__(
        self, shown: Simulation | Mapping | Cgra, simulate: bool = False, **options: Any
    ) -> None:
        """`simulate` lets it run the program for values; `options` are those of `map_to_cgra`."""
        self._simulates, self._options = simulate, options
        self._wanted: Cgra | None = None  # an array that is being mapped on
        self._showing = Showing(shown if isinstance(shown, Cgra) else Cgra(), note="Mapping…")
        super().__init__(title="CGRA")
        if isinstance(shown, Mapping):
            self._show(shown)
        elif isinstance(shown, Simulation):
            self._show(shown.mapping, shown)

    @property
    def mapping(self) -> Mapping | None:
        film = self._showing.film
        return film.mapping if film else None

    @property
    def cgra(self) -> Cgra:
        return self._showing.cgra

    @property
    def simulation(self) -> Simulation | None:
        return self._showing.simulation

    def remap(self, cgra: Cgra) -> None:
        """Map the same graph on another array. If that fails, the view stays as it was."""
        if mapping := self.mapping:
            self._show(map_to_cgra(mapping.graph, cgra, **self._options))

    def _show(self, mapping: Mapping, simulation: Simulation | None = None) -> None:
        before = self._showing.film
        same = before is not None and before.mapping.graph is mapping.graph
        film = Film(mapping, before.diagram if before and same else lay_out(mapping.graph))
        self.title = f"{mapping.graph.name} on the {mapping.cgra}"
        self._publish(Showing(mapping.cgra, film, simulation), same)
        if self._simulates and not simulation:
            self._simulate()

    def _publish(self, showing: Showing, same_graph: bool = False) -> None:
        progress.check()
        count, subject = self._showing.count + 1, self._showing.subject + (not same_graph)
        self._showing = replace(showing, count=count, subject=subject)
        self._film_count = count

    def _simulate(self) -> None:
        showing = self._showing
        if not showing.film or showing.film.mapping.graph.origin is None:
            return
        mapping = showing.film.mapping
        iterations = max(SIMULATED_OPERATIONS // len(mapping.places), 256)
        entries = FRAME_ENTRIES if mapping.graph.once else iterations
        try:
            done = replace(
                showing, simulation=mapping.simulate(entries=entries, iterations=iterations)
            )
        except AtlasError as error:
            done = replace(showing, note=str(error))
        if self._showing is showing:
            self._showing = done
            self._result_count += 1

    # What the browser asks for

    @request
    def scene(self) -> dict[str, Any]:
        showing = self._showing
        presets = {name: Cgra.preset(name) for name in PRESETS}
        whole = showing.cgra.replace(disabled=())
        return {
            "count": showing.count,
            "subject": showing.subject,
            "array": messages.array_message(showing.cgra),
            "presets": list(presets),
            "preset": next((name for name, cgra in presets.items() if cgra == whole), ""),
            "film": showing.film and messages.film_message(showing.film),
            "note": showing.note,
        }

    @request
    def results(self) -> dict[str, Any]:
        showing = self._showing
        mapping = showing.film.mapping if showing.film else None
        runnable = mapping is not None and mapping.graph.origin is not None
        return {
            "count": showing.count,
            "runnable": runnable,
            "waiting": runnable and self._simulates and not (showing.simulation or showing.note),
            "note": showing.note,
            "simulation": showing.simulation and messages.simulation_message(showing.simulation),
            "estimate": mapping.cost().summary if mapping and runnable else "",
        }

    @slow_request
    def search(self) -> dict[str, Any]:
        film, count = self._showing.film, self._showing.count
        return {"count": count, "moments": messages.search_message(film) if film else []}

    @slow_request
    def capture(self) -> None:
        self._simulates = True
        self._simulate()

    @request
    def change(self, preset: str = "", toggle: list[int] | None = None, **fields: Any) -> None:
        """Remap on a changed array. Changes add up even while an earlier one is being mapped."""
        cgra = Cgra.preset(preset) if preset else self._wanted or self.cgra
        rows, cols = fields.get("rows", cgra.rows), fields.get("cols", cgra.cols)
        off = set(cgra.disabled) ^ ({(toggle[0], toggle[1])} if toggle else set())
        kept = [(row, col) for row, col in off if row < rows and col < cols]
        cgra = self._wanted = cgra.replace(**{"disabled": kept} | fields)

        def remap() -> None:
            try:
                self.remap(cgra)
            finally:
                if self._wanted is cgra:
                    self._wanted = None

        self.background(remap, key="map")

    @slow_request
    def movie(self, suffix: str, mode: str) -> np.ndarray:
        return np.frombuffer(self._movie(suffix, mode), np.uint8)

    def offline_requests(self) -> Iterable[tuple[str, dict[str, Any]]]:
        return [(name, {}) for name in ("scene", "results", "search")]

    def release(self) -> None:
        self._showing = Showing(self.cgra, note="This view has been closed.")

    # Files

    def to_svg(self) -> str:
        if not self._showing.film:
            note = tag("text", clip(self._showing.note, 130), x=12, y=24, font_size=13)
            return Figure(900, 40, [note]).document()
        stage = self._stage()
        mode = self.mode if movie.length(stage, self.mode) else "execution"
        last = movie.length(stage, mode) - 1
        usual = last // 2 if mode == "execution" else last
        position = usual if self.position is None else min(max(self.position, 0), last)
        return movie.still(stage, mode, position)

    def save(self, path: str | os.PathLike[str], mode: str | None = None) -> Path:
        """Write an interactive .html page, or a .gif or animated .svg of one of the two modes."""
        suffix = movie_suffix(path)
        if suffix == ".html":
            return self.save_html(path)
        return write_file(path, self._movie(suffix, mode or self.mode))

    def _movie(self, suffix: str, mode: str) -> bytes:
        if mode not in MODES:
            raise AtlasError(f"mode is {mode!r}. Choose from {', '.join(MODES)}.")
        stage = self._stage(brief=True)
        if not movie.length(stage, mode):
            raise AtlasError("This mapping has no search to replay. Save its execution instead.")
        return (
            movie.gif(stage, mode) if suffix == ".gif" else movie.animated_svg(stage, mode).encode()
        )

    def _stage(self, brief: bool = False) -> Stage:
        film, simulation = self._showing.film, self._showing.simulation
        if not film:
            raise AtlasError(self._showing.note)
        most = max(film.iterations - STEADY // 2, 1) if brief else None
        return Stage(film, simulation.shown if simulation else None, most)


def movie_suffix(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".gif", ".svg"):
        raise AtlasError(
            f"Cannot save an animation as {path}. End the name in .html, .gif or .svg."
        )
    return suffix
