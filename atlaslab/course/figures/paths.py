"""A function's Ball-Larus numbering, as the probes in the traced program have it."""

import textwrap
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from atlaslab.course.figures.drawing import Drawing
from atlaslab.course.figures.flowchart import Arrow, Flowchart, Subject, arrange
from atlaslab.trace.flow import ENTRY, Exit
from atlaslab.trace.numbering import FROM_CUT, path_of
from atlaslab.units import counted
from atlaslab.views.cgra.shapes import line, text
from atlaslab.views.picture import BORDER, EDGE, INK, MUTED, TONES, Figure

MOST_ROWS = 24
_WIDTH, _LINE, _ROUTE_LETTERS = 560, 15, 60


class Row(NamedTuple):
    end: str  # where the path stops, in words
    number: int  # among the paths that stop there
    additions: tuple[int, ...]
    times: int
    route: str


def draw_paths(subject: Subject, function: str | None = None) -> Drawing:
    """Draw what each edge adds to a path's number, and list the paths with how often they ran.

    The function is the one named, the one that holds a kernel, or else the busiest.
    """
    chart = Flowchart(subject, function)
    numbering, reaching = chart.numbering, _paths_reaching(chart)
    boxes = {}
    for block in chart.blocks:
        cut = bool(numbering.cut[block])
        aside = "paths start" if cut else counted(reaching[block], "path")
        boxes[block] = chart.box(block, aside, TONES["accent"] if cut else EDGE)
    arrows = []
    for source, target in chart.edges:
        offset = chart.offsets[source, target]
        ends = bool(numbering.cut[target]) or numbering.exit[source] != Exit.FLOW
        label, colour = (f"+{offset}", TONES["bad"]) if offset else ("", EDGE)
        arrows.append(Arrow(source, target, label, colour, dashed=ends))

    rows, total = listed_paths(chart)
    ran = sum(row.times > 0 for row in rows)
    notes = [
        "A block shows how many paths reach it. Where edges meet, each adds the number of paths "
        "that arrive by the edges before it.",
        "At a dashed edge, into a loop's header or after a call, the path's number is recorded "
        "and a new path starts from 0.",
        f"Of {counted(total, 'path')}, {ran:,} ran."
        + f" The table has the {MOST_ROWS} commonest." * (ran > MOST_ROWS)
        + " The table has only those." * (ran <= MOST_ROWS < total),
    ]
    commonest = set(sorted(rows, key=lambda row: -row.times)[:MOST_ROWS])
    table = _table([row for row in rows if row in commonest])
    return Drawing.of(f"Paths of {chart.name}", notes, arrange(boxes, arrows, gap=16), table)


def _paths_reaching(chart: Flowchart) -> dict[int, int]:
    """The offset of a block's last arrival, and the paths that come by that arrival."""
    numbering, reaching = chart.numbering, dict[int, int]()
    last = {block: (source, offset) for (source, block), offset in chart.offsets.items()}
    # Only an edge into a cut leads backwards, so the cuts can wait until the rest are known.
    for block in sorted(chart.blocks, key=lambda block: bool(numbering.cut[block])):
        source, offset = last[block]
        fresh = source == ENTRY or numbering.exit[source] != Exit.FLOW or numbering.cut[source]
        reaching[block] = offset + (1 if fresh else reaching[source])
    return reaching


def listed_paths(chart: Flowchart) -> tuple[list[Row], int]:
    """Every path of a small function, or else those that ran; and how many there are."""
    numbering, paths = chart.numbering, chart.run.paths
    times = dict(zip(paths.id.tolist(), paths.count.tolist(), strict=True))
    reaching = _paths_reaching(chart)
    through = {block: 1 if numbering.cut[block] else reaching[block] for block in chart.blocks}
    probes = [
        (int(first), size[block])
        for block in chart.blocks
        for first, size in ((numbering.cut[block], reaching), (numbering.end[block], through))
        if first
    ]
    total = sum(size for _, size in probes)
    return [
        _row(chart, first, number, times.get(first + number, 0))
        for first, size in probes
        for number in range(size)
        if total <= MOST_ROWS or first + number in times
    ], total


def _row(chart: Flowchart, first: int, number: int, times: int) -> Row:
    path = path_of(chart.numbering, first + number)
    stops = [*path.blocks, *[path.end] * (path.exit == Exit.FLOW)]
    edges = pairwise([*[path.origin] * (path.origin != FROM_CUT), *stops])
    additions = tuple(filter(None, (chart.offsets[edge] for edge in edges)))
    label = chart.label(path.end)
    endings = {Exit.FLOW: f"on reaching {label}", Exit.RETURN: f"by returning from {label}"}
    end = endings.get(Exit(path.exit), f"at the call in {label}")
    return Row(end, number, additions, times, " → ".join(map(chart.label, stops)))


def _table(rows: list[Row]) -> Figure:
    parts: list[str] = []
    y = 8
    for end, group in groupby(rows, key=lambda row: row.end):
        parts.append(text(f"Paths that end {end}", complex(0, y), 12, font_weight="bold"))
        parts += _cells("number", "times run", ["blocks"], y + _LINE + 2, MUTED)
        y += 2 * _LINE + 6
        for row in group:
            working = " + ".join(map(str, row.additions)) + " = " if row.additions[1:] else ""
            number = f"{working if len(working) <= 18 else ''}{row.number}"
            route = textwrap.wrap(row.route, _ROUTE_LETTERS)
            times = f"{row.times:,}" if row.times else "never"
            parts.append(line([complex(0, y - 10), complex(_WIDTH, y - 10)], BORDER))
            parts += _cells(number, times, route, y, INK if row.times else EDGE)
            y += _LINE * len(route) + 5
        y += 12
    return Figure(_WIDTH, y, parts)


def _cells(number: str, times: str, route: list[str], y: float, ink: str) -> Iterator[str]:
    yield text(number, complex(112, y), 12, ink, text_anchor="end")
    yield text(times, complex(186, y), 12, ink, text_anchor="end")
    for at, words in enumerate(route):
        yield text(words, complex(202, y + _LINE * at), 11.5, ink)
