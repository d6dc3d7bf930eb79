"""A film as the browser reads it: see extension/src/widgets/cgra/types.ts. Tiles are numbered."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from atlaslab.cgra import Cgra, Dfg, Place
from atlaslab.cgra.architecture import Tile
from atlaslab.trace.code import file_name
from atlaslab.views.cgra.diagram import NODE_HEIGHT, NODE_WIDTH
from atlaslab.views.cgra.film import FAMILIES, Film, family, memory_tiles, named_bounds, short_name
from atlaslab.views.panes.syntax import highlight_source

if TYPE_CHECKING:
    from atlaslab.cgra.simulation import Entry, Simulation

Message = dict[str, Any]
_LINES_AROUND = 2


def array_message(cgra: Cgra) -> Message:
    tiles = cgra.tiles
    lacking = [[op for op in cgra.operations if not cgra.supports(tile, op)] for tile in tiles]
    links = ((a, b) for a in tiles for b in cgra.neighbours(a) if a < b)
    return {
        "name": str(cgra),
        "rows": cgra.rows,
        "cols": cgra.cols,
        "kind": cgra.links,
        "registers": cgra.registers,
        "links": _numbers(cgra, (end for link in links for end in link)),
        "memory": _numbers(cgra, memory_tiles(cgra)),
        "disabled": _numbers(cgra, cgra.disabled),
        "lacking": {n: ops for n, ops in zip(_numbers(cgra, tiles), lacking, strict=True) if ops},
    }


def film_message(film: Film) -> Message:
    mapping, diagram = film.mapping, film.diagram
    graph, cgra = mapping.graph, mapping.cgra
    lines = _source_lines(graph)
    rows = {(line["path"], line["number"]): row for row, line in enumerate(lines)}
    nodes = [
        {
            "op": node.op,
            "name": short_name(node),
            "label": node.label,
            "family": family(node),
            "latency": cgra.latency(node.op),
            "row": rows.get((node.file, node.line), -1),
            "x": centre.real,
            "y": centre.imag,
        }
        for node, centre in zip(graph.nodes, diagram.centres, strict=True)
    ]
    edges = [
        vars(edge) | {"curve": [round(part, 1) for p in curve for part in (p.real, p.imag)]}
        for edge, curve in zip(graph.edges, diagram.curves, strict=True)
    ]
    transfers = [(cycle, node, *_numbers(cgra, ends)) for cycle, node, *ends in film.transfers]
    return {
        "name": graph.name,
        "once": graph.once,
        "headline": film.headline,
        "limit": mapping.limit,
        "limiting": mapping.search.tightest.nodes,
        "bounds": _bounds(film),
        "reach": film.reach,
        "length": mapping.length,
        "iterations": film.iterations,
        "families": FAMILIES,
        "diagram": {"width": diagram.width, "height": diagram.height},
        "box": {"width": NODE_WIDTH, "height": NODE_HEIGHT},
        "nodes": nodes,
        "edges": edges,
        "lines": [{key: line[key] for key in ("file", "number", "tokens")} for line in lines],
        "layout": _layout(cgra, mapping.ii, mapping.places, mapping.routes),
        "transfers": np.array(transfers, np.int32),
    }


def _bounds(film: Film) -> list[Message]:
    ii = film.mapping.ii
    about = {"reason": "The initiation interval: cycles between iterations.", "nodes": []}
    bounds = [
        bound._asdict()
        | {"name": name, "reason": f"{bound.reason.capitalize()}.", "binding": bound.ii == ii}
        for name, bound in named_bounds(film.mapping).items()
    ]
    return [{"name": "II", "ii": ii, "binding": False} | about, *bounds] if bounds else []


def search_message(film: Film) -> list[Message]:
    cgra = film.mapping.cgra

    def period(ii: int, places: Sequence[Place | None]) -> int:
        # A frame has no period: its table is as long as its schedule.
        once = film.mapping.graph.once
        return max(ii, *(place.cycle + 1 for place in places if place)) if once else ii

    return [
        _layout(cgra, period(moment.trial.ii, moment.places), moment.places, moment.routes)
        | {
            "trial": moment.trial._asdict(),
            "phase": moment.phase,
            "caption": film.narrate(index),
            "late": moment.late,
            "blocked": moment.blocked,
            "congested": _numbers(cgra, (end for link in moment.congested for end in link)),
        }
        for index, moment in enumerate(film.moments)
    ]


def simulation_message(simulation: Simulation) -> Message:
    def of(entry: Entry | None) -> Message | None:
        fields = ("iterations", "values", "failed_guard")
        return {field: getattr(entry, field) for field in fields} if entry else None

    return {
        "matches": simulation.matches_native,
        "summary": simulation.summary,
        "shown": of(simulation.shown),
        "rolled_back": of(simulation.rolled_back),
    }


def _layout(
    cgra: Cgra, ii: int, places: Sequence[Place | None], routes: Sequence[Sequence[Tile]]
) -> Message:
    passed = [_numbers(cgra, (tile for tile, _ in groupby(route))) for route in routes]
    return {
        "ii": ii,
        "tile": np.array([p.row * cgra.cols + p.col if p else -1 for p in places], np.int16),
        "cycle": np.array([place.cycle if place else 0 for place in places], np.int32),
        "routes": np.array([tile for route in passed for tile in route], np.int16),
        "offsets": np.cumsum([0, *map(len, passed)], dtype=np.int32),
    }


def _numbers(cgra: Cgra, tiles: Iterable[Tile]) -> list[int]:
    return [row * cgra.cols + col for row, col in tiles]


def _source_lines(graph: Dfg) -> list[Message]:
    """The lines that the operations come from, with a little of what surrounds them."""
    found = []
    for path in dict.fromkeys(node.file for node in graph.nodes):
        if path not in graph.sources:
            continue
        text = graph.sources[path].split("\n")
        used = {node.line for node in graph.nodes if node.file == path and node.line}
        near = {line + step for line in used for step in range(-_LINES_AROUND, _LINES_AROUND + 1)}
        shown = sorted(number for number in near if 1 <= number <= len(text))
        for _, run in groupby(enumerate(shown), key=lambda pair: pair[1] - pair[0]):
            numbers = [number for _, number in run]
            coloured = highlight_source(text, numbers[0] - 1, numbers[-1], path)
            found += [
                {"path": path, "file": file_name(path), "number": number, "tokens": tokens}
                for number, tokens in zip(numbers, coloured, strict=False)
            ]
    return found
