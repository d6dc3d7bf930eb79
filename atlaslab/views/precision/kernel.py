"""A kernel's floats: the verdict on each variable, error against speed, and the changed C."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from atlaslab.views.axes import linear, logarithmic, times
from atlaslab.views.cards import card, note
from atlaslab.views.markup import Content, tag
from atlaslab.views.palette import category_colour
from atlaslab.views.panel import Box, Panel, legend
from atlaslab.views.wording import clip

if TYPE_CHECKING:
    from atlaslab.classify.precision.result import Precision

_MOST_ROWS, _MOST_LINES = 30, 80
_CHOSEN, _WITHIN, _BEYOND = category_colour(2), category_colour(0), category_colour(5)


def show_precision(shown: Precision) -> str:
    alone = {
        t.floats[0]: f"alone, the error is {t.error:.2g}"
        for t in shown.trials
        if len(t.floats) == 1
    }
    rows = [(name, "float", alone.get(name, "")) for name in shown.floats]
    rows += [(name, "double", reason) for name, reason in shown.doubles.items()]
    more = note("The rest are in .floats and .doubles.") if len(rows) > _MOST_ROWS else None
    return card(
        f"Precision of {shown.kernel.name}",
        shown.summary,
        ("variable", "type", ""),
        rows[:_MOST_ROWS],
        more,
        _trade_off(shown) if len(shown.trials) > 1 else None,
        _changes(shown) if shown.floats else None,
    )


def _trade_off(shown: Precision) -> Content:
    trials = [trial for trial in shown.trials if math.isfinite(trial.seconds)]
    errors = [trial.error for trial in trials if 0 < trial.error < math.inf]
    across = logarithmic([*errors, shown.bound, min([*errors, shown.bound or 1]) / 10], _power)
    up = linear([0, 1.1, *map(shown.speedup_of, trials)], times)
    caption = "largest relative error (0 is drawn at the left end)"
    title = "Measured speed against error, for each choice tried"
    panel = Panel(title, across, up, (caption, ""), Box(560))
    limit = [(shown.bound, up.ticks[0]), (shown.bound, up.ticks[-1])]
    panel.line(limit, "currentColor", 1, stroke_dasharray="4 3")
    panel.write("bound", panel.x(shown.bound) + 4, panel.y(up.ticks[0]) - 5, "start")
    for trial in sorted(trials, key=lambda trial: trial is shown.chosen):
        chosen, speedup = trial is shown.chosen, shown.speedup_of(trial)
        colour = _CHOSEN if chosen else _WITHIN if trial.error <= shown.bound else _BEYOND
        floats = clip(", ".join(trial.floats), 200) or "no floats"
        tip = f"{floats}: error {trial.error:.2g}, {speedup:.2f}×"
        name = "" if trial.floats else "all doubles"
        panel.dot(trial.error, speedup, colour, tip, name, 6 if chosen else 4)
    keys = ("chosen", _CHOSEN), ("within the bound", _WITHIN), ("beyond it", _BEYOND)
    return tag("div", panel.svg(), legend(keys), style="margin: 6px 0")


def _power(value: float) -> str:
    return f"1e{round(math.log10(value))}"


def _changes(shown: Precision) -> Content:
    """Rewriting keeps each line in its place."""
    lines = list(zip(shown.original_c.split("\n"), shown.c.rstrip().split("\n"), strict=False))
    marked = [
        tag("div", new or " ", style=f"background: {_CHOSEN}2e" if new != old else None)
        for old, new in lines[-_MOST_LINES:]
    ]
    title = "The changed C" + f", of which .c has all {len(lines)} lines" * (
        len(lines) > _MOST_LINES
    )
    style = "margin: 2px 0; padding: 4px 8px; background: #8881; font-size: 12px"
    return tag("div", note(title), tag("pre", marked, style=style))
