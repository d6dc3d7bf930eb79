"""Integer widths beside the source lines that they belong to."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from atlaslab.units import counted
from atlaslab.views.cards import card, note
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.panes.listing import Listing
from atlaslab.views.wording import clip, compact, place

if TYPE_CHECKING:
    from atlaslab.classify.widths import Width, Widths

_MOST_LINES, _MOST_CHIPS, _MOST_DETAILS = 40, 5, 30
_CONTEXT = 2  # A gap of up to so many lines is shown.
_CELL = "padding: 1px 6px; border: 0; background: none; white-space: nowrap; text-align: "
# These only move a value or change its type, so the others say more of a line.
_MOVES = frozenset({"load", "store", "zext", "sext", "trunc"})


def show_widths(shown: Widths) -> str:
    lines, listing = shown.by_line, Listing(shown.run)
    busiest = sorted(lines, key=lambda line: -sum(each.count for each in lines[line]))
    rows, last = list[str](), ("", 0)
    for file, line in sorted(busiest[:_MOST_LINES]):
        near = file == last[0] and line - last[1] <= _CONTEXT + 1
        if not near:
            heading = tag("td", note(place(file, line)), colspan=5, style=_CELL + "left")
            rows.append(tag("tr", heading, style="background: none"))
        source = listing.lines(file)
        for number in range(last[1] + 1 if near else line, line + 1):
            code = "".join(source[number - 1 : number])
            rows.append(_row(number, code, lines.get((file, number), [])))
        last = file, line
    hidden = len(lines) - _MOST_LINES
    legend = (
        "Each operation shows the bits that it needed out of its type's: s with a sign, u without. "
        "Orange ones need them all. Point at one for its values."
    )
    return card(
        "Integer widths",
        f"in {shown.subject}",
        (),
        (),
        tag("div", shown.summary),
        tag("table", tag("tbody", rows), style="margin: 4px 0; table-layout: auto")
        if rows
        else None,
        note(legend) if rows else None,
        note(f"{counted(hidden, 'colder line')} left to to_pandas().") if hidden > 0 else None,
        note("With no source lines, see to_pandas().") if shown and not lines else None,
        *map(note, shown.notes),
    )


def _row(number: int, code: str, operations: list[Width]) -> str:
    alike = defaultdict(list)
    for each in operations:
        alike[each.opcode, each.declared].append(each)
    groups = sorted(alike.values(), key=lambda g: (g[0].opcode in _MOVES, -max(w.bits for w in g)))
    rest = [each for group in groups[_MOST_CHIPS:] for each in group]
    more = (
        tag("span", f"+{len(rest)}", title=_details(rest), style="opacity: 0.7") if rest else None
    )
    code = code.expandtabs(4)
    indented = " " * min(len(code) - len(code.lstrip()), 24) + clip(code, 64)
    count = compact(max(each.count for each in operations)) if operations else ""
    mono = "font-family: var(--jp-code-font-family, monospace); font-size: 12px; white-space: pre"
    wrapping = "white-space: normal; min-width: 270px; max-width: none"
    cells = [
        tag("td", str(number), style=f"{_CELL}right; opacity: 0.6"),
        tag("td", count, style=f"{_CELL}right; opacity: 0.6"),
        tag("td", indented, style=f"{_CELL}left; max-width: none; {mono}"),
        tag("td", map(_chip, groups[:_MOST_CHIPS]), more, style=f"{_CELL}left; {wrapping}"),
    ]
    return tag("tr", cells, style="background: none")


def _chip(alike: list[Width]) -> str:
    """The widest of a line's operations of one kind, over a bar of the bits that it needed."""
    widest = max(alike, key=lambda each: each.bits)
    signed = widest.signed < widest.unsigned
    colour = category_colour(5 if widest.bits == widest.declared else 0)
    fill = f"linear-gradient(90deg, {colour}77 {widest.bits / widest.declared:.0%}, #8882 0)"
    style = "display: inline-block; min-width: 78px; margin-right: 3px; padding: 0 4px; "
    return tag(
        "span",
        f"{widest.opcode} ",
        tag("b", f"{'s' if signed else 'u'}{widest.bits}"),
        f"/{widest.declared}",
        title=_details(alike),
        style=f"{style}border-radius: 2px; font-size: 11px; background: {fill}",
    )


def _details(operations: list[Width]) -> str:
    return "\n".join(
        f"{each.opcode} at column {each.column}, {counted(each.count, 'time')}: {each.low:,} to "
        f"{each.high:,}, {each.signed} bits signed, {each.unsigned} unsigned"
        for each in operations[:_MOST_DETAILS]
    )
