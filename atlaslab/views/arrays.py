"""How the array optimiser's explanation looks: a table of steps, and each one's changes."""

import difflib
from typing import TYPE_CHECKING

from atlaslab.units import format_seconds, format_speedup
from atlaslab.views.cards import card, note
from atlaslab.views.markup import Content, tag
from atlaslab.views.palette import category_colour

if TYPE_CHECKING:
    from atlaslab.arrays.explanation import Explanation, Step

_REMOVED, _ADDED = "#e0443e2e", "#2fa84f2e"
_CODE = (
    "font-family: var(--jp-code-font-family, monospace); font-size: 12px; padding: 0 8px; "
    "white-space: pre-wrap; overflow-wrap: anywhere"
)


def show_explanation(shown: "Explanation") -> str:
    columns = ["optimisation", "switch", "what it saved"]
    rows: list[list[object]] = [
        [step.title, f"{step.name}={step.on}", step.saved] for step in shown
    ]
    subtitle = "counted in the source; give explain() arguments to time each step"
    chart = None
    if shown.speedup:
        subtitle = f"{format_speedup(shown.speedup)} as fast as the plain function, measured"
        chart = _chart(shown)
    left = [note(f"Line {line} is left to Python: {reason}.") for line, _, reason in shown.left]
    changes = [_changes(step) for step in shown if step.changed]
    hint = note("Switch one off with .using(fuse=False), or with al.optimize(f, fuse=False).")
    return card(shown.name, subtitle, columns, rows, chart, *left, *changes, hint)


def _chart(shown: "Explanation") -> Content:
    """A bar for the time with each optimisation on top of those above it."""
    bars = [("plain Python", shown.plain_seconds or 0, "")]
    bars.append(("compiled, all off", shown.compiled_seconds or 0, ""))
    bars += [
        (
            f"+ {step.name}",
            step.seconds or 0,
            f", {format_speedup(step.speedup or 1)} as fast as the bar above",
        )
        for step in shown
        if step.changed
    ]
    longest, cells = max(seconds for _, seconds, _ in bars), []
    for place, (name, seconds, gain) in enumerate(bars):
        colour = category_colour(0) if place else "#888"
        style = (
            f"height: 11px; width: {seconds / longest:.1%}; min-width: 1px; background: {colour}"
        )
        cells += [
            tag("div", name),
            tag("div", tag("div", style=style)),
            tag("div", format_seconds(seconds), tag("span", gain, style="opacity: 0.7")),
        ]
    grid = "display: grid; grid-template-columns: max-content minmax(80px, 320px) max-content"
    return tag("div", cells, style=f"{grid}; gap: 2px 10px; align-items: center; margin: 8px")


def _changes(step: "Step") -> Content:
    """The source before and after, side by side."""
    before, after = step.before.splitlines(), step.after.splitlines()
    cells = [
        tag("div", side, style="opacity: 0.7; padding: 2px 8px") for side in ("before", "after")
    ]
    for kind, *bounds in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        sides = before[bounds[0] : bounds[1]], after[bounds[2] : bounds[3]]
        for lines, colour in zip(sides, (_REMOVED, _ADDED), strict=True):
            fill = colour if kind != "equal" and lines else "none"
            cells.append(tag("div", [_line(line) for line in lines], style=f"background: {fill}"))
    style = "display: grid; grid-template-columns: 1fr 1fr; background: #8881; margin: 2px 0 8px"
    summary = tag("summary", tag("b", step.title), style="cursor: pointer")
    return tag("details", summary, tag("div", cells, style=style), open="")


def _line(line: str) -> str:
    """A long line wraps further in than it starts."""
    depth = len(line) - len(line.lstrip())
    hanging = f"padding-left: calc(8px + {depth + 4}ch); text-indent: -4ch"
    return tag("div", line.lstrip(), style=f"{_CODE}; {hanging}")
