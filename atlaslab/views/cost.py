"""The cost model's figures, each marked as modelled, and the verdict of a simulation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING

from atlaslab.units import format_joules, format_speedup
from atlaslab.views.axes import Axis, linear, times
from atlaslab.views.cards import Bar, Nested, card, note
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.panel import Box, Panel, text
from atlaslab.views.picture import Figure
from atlaslab.views.wording import clip, compact, percent

if TYPE_CHECKING:
    from atlaslab.cgra.cost import CostModel, Estimate, Scaling
    from atlaslab.cgra.simulation import Simulation

_PANEL = Box(360, 270)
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
    title = "Modelled speedup against frame length"
    content = [
        text(title, 16, 24, "start", font_size=15, font_weight="bold", opacity=1),
        text(about, 16, 43, "start"),
        _panel("Over the host alone", lengths, speedups, hints, category_colour(0)).at(0, 58),
        _panel(f"Over offloading {shortest}", lengths, relative, hints, category_colour(1)).at(
            _PANEL.width, 58
        ),
    ]
    return Figure(2 * _PANEL.width, _PANEL.height + 62, content).document()


def _panel(
    title: str, lengths: Sequence[int], values: Sequence[float], hints: Sequence[str], colour: str
) -> Figure:
    margin = (lengths[-1] - lengths[0]) / 14
    across = Axis(lengths, ends=(lengths[0] - margin, lengths[-1] + margin / 2))
    up = linear([0, 1.1 * max(1.0, *values)], times)
    panel = Panel(title, across, up, ("paths in a frame", ""), _PANEL)
    panel.rule(1, opacity=0.7, stroke_dasharray="4 3")
    panel.line(zip(lengths, values, strict=True), colour)
    written = -math.inf
    for length, value, hint in zip(lengths, values, hints, strict=True):
        tip = f"Length {length}: {format_speedup(value)} (modelled), {hint}"
        panel.dot(length, value, colour, tip)
        if panel.x(length) - written >= 26:  # or the labels would overlap
            written = panel.x(length)
            panel.write(f"{value:.2f}", written + 4, panel.y(value) - 9, "end", font_size=10)
    return Figure(_PANEL.width, _PANEL.height, panel.parts)
