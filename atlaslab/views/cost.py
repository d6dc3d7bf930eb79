"""The cost model's figures, each marked as modelled, and the verdict of a simulation."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING

from atlaslab.units import format_joules
from atlaslab.views.cards import Bar, Nested, card, note
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.picture import INK, MUTED, Figure
from atlaslab.views.wording import clip, compact, percent

if TYPE_CHECKING:
    from atlaslab.cgra.cost import CostModel, Estimate, Scaling
    from atlaslab.cgra.simulation import Simulation

_WIDTH, _HEIGHT = 720, 330
_PANEL_WIDTH, _TOP, _BOTTOM = 285, 84, 280
_GRID = "#e4e4e4"
_MOST_ENTRIES = 8


def show_simulation(shown: Simulation) -> str:
    def remark(at: int) -> str:
        entry = shown.entries[at]
        if entry.failed_guard is not None:
            return f"rolled back at {shown.mapping.graph.describe(entry.failed_guard)}"
        part = (
            "when cut short: " if entry.cut else "the same entry's end: " if entry.skipped else ""
        )
        return part + ", ".join(f"{name} = {value}" for name, value in entry.live_outs.items())

    # Mismatches come first. The last entry is often of another kind than the first ones.
    order = sorted(range(len(shown.entries)), key=lambda at: shown.entries[at].matches_native)
    order = order[: _MOST_ENTRIES - 1] + order[_MOST_ENTRIES - 1 :][-1:]
    rows = [
        (at, e.iterations, e.cycles, e.written, "yes" if e.matches_native else "NO", remark(at))
        for at in order
        for e in [shown.entries[at]]
    ]
    columns = ("entry", "iterations", "cycles", "bytes written", "matches", "results")
    hidden = len(shown.entries) - len(rows)
    more = note(f"And {hidden:,} more: see .to_pandas().") if hidden else None
    title = f"Simulation of {shown.mapping.graph.name}"
    return card(title, f"on a {shown.mapping.cgra}", columns, rows, tag("div", shown.summary), more)


def show_estimate(shown: Estimate) -> str:
    parts = [(Nested(name, 1), *cost) for name, cost in shown.offloaded.items() if any(cost)]
    total = ("offloaded, in all", shown.array_cycles, shown.array_energy)
    longest = max(shown.host_cycles, shown.array_cycles) or 1
    rows = [
        (name, compact(cycles), Bar(cycles / longest), _joules(energy))
        for name, cycles, energy in (("host alone", *shown.host), total, *parts)
    ]
    columns = ("", "modelled cycles", "of the longer", "modelled energy")
    remarks = [tag("div", shown.summary), *map(note, shown.notes)]
    return card("Modelled cost", f"of {shown.subject}", columns, rows, *remarks)


def _joules(femtojoules: float) -> str:
    return format_joules(femtojoules * 1e-15)


def show_model(shown: CostModel) -> str:
    rows = [
        (each.name, f"{getattr(shown, each.name):,g}", each.metadata["meaning"], source)
        for each in fields(shown)
        for source in [
            each.metadata["source"] if getattr(shown, each.name) == each.default else "you"
        ]
    ]
    return card(
        "Cost model", "what it gives is modelled", ("parameter", "value", "of", "from"), rows
    )


def show_scaling(shown: Scaling) -> dict[str, str]:
    return {"image/svg+xml": plot(shown)}


def plot(scaling: Scaling) -> str:
    """The whole program's modelled speedup against frame length, as SVG."""
    lengths, estimates = list(scaling.estimates), list(scaling.estimates.values())
    speedups = [each.program_speedup for each in estimates]
    hints = [f"{percent(each.share)} of the instructions offloaded" for each in estimates]
    relative = [speedup / speedups[0] for speedup in speedups]
    shortest = "superblocks" if lengths[0] == 1 else f"length {lengths[0]}"
    about = f'{clip(scaling.subject, 60)}, whole program, under the "{scaling.predictor}" predictor'
    content = [
        _text("Modelled speedup against frame length", 16, 24, font_size=15, font_weight="bold"),
        _text(about, 16, 43, fill=MUTED),
        *_panel("Over the host alone", 56, lengths, speedups, hints, category_colour(0)),
        *_panel(f"Over offloading {shortest}", 410, lengths, relative, hints, category_colour(1)),
    ]
    return Figure(_WIDTH, _HEIGHT, [tag("g", content, font_size=12)]).document()


def _panel(
    title: str,
    left: int,
    lengths: Sequence[int],
    values: Sequence[float],
    hints: Sequence[str],
    colour: str,
) -> Iterator[str]:
    highest = 1.1 * max(1.0, *values)
    power = 10 ** math.floor(math.log10(highest / 6))
    step = next(n * power for n in (1, 2, 5, 10) if highest / (n * power) <= 6)
    ticks = [n * step for n in range(math.ceil(highest / step) + 1)]

    def x(length: int) -> float:
        return (
            left
            + 22
            + (_PANEL_WIDTH - 32) * (length - lengths[0]) / (lengths[-1] - lengths[0] or 1)
        )

    def y(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * value / ticks[-1]

    def rule(value: float, **style: str) -> str:
        return tag("path", d=f"M{left} {y(value):.1f}h{_PANEL_WIDTH}", **style)

    yield _text(title, left, _TOP - 12, font_weight="bold")
    for tick in ticks:
        yield rule(tick, stroke=_GRID)
        yield _text(f"{tick:g}×", left - 6, y(tick) + 4, text_anchor="end", fill=MUTED)
    yield rule(1, stroke=MUTED, stroke_dasharray="4 3")
    points = " ".join(
        f"{x(n):.1f},{y(value):.1f}" for n, value in zip(lengths, values, strict=True)
    )
    yield tag("polyline", points=points, fill="none", stroke=colour, stroke_width=2)
    written = -math.inf
    for length, value, hint in zip(lengths, values, hints, strict=True):
        tip = tag("title", f"Length {length}: {value:.2f}× (modelled), {hint}")
        yield tag("circle", tip, cx=x(length), cy=y(value), r=4, fill=colour)
        if x(length) - written >= 26:  # or the labels would overlap
            written = x(length)
            yield _text(
                f"{value:.2f}", x(length) + 4, y(value) - 9, text_anchor="end", font_size=10
            )
            yield _text(str(length), x(length), _BOTTOM + 16, text_anchor="middle", fill=MUTED)
    yield _text("paths in a frame", left + _PANEL_WIDTH / 2, _BOTTOM + 34, text_anchor="middle")


def _text(content: str, x: float, y: float, fill: str = INK, **style: object) -> str:
    return tag("text", content, x=x, y=y, fill=fill, **style)
