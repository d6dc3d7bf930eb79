"""Tables as static HTML, which reads well in either theme and needs no running Python."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from atlaslab.views.export import to_base64
from atlaslab.views.markup import Content, tag
from atlaslab.views.palette import category_colour
from atlaslab.views.wording import clip, percent

LONGEST_CELL = 90

_MUTED = "opacity: 0.7; font-weight: normal"
_CELL = "padding: 2px 8px; border: 0; background: none; white-space: nowrap; text-align: "


@dataclass(frozen=True)
class Bar:
    """A share from 0 to 1, written over a bar of that length."""

    share: float
    colour: str = category_colour(0)


@dataclass(frozen=True)
class Nested:
    """A name in a tree."""

    text: str
    depth: int


def card(
    title: str,
    subtitle: str = "",
    columns: Sequence[str] = (),
    rows: Iterable[Sequence[object]] = (),
    *after: Content,
) -> str:
    """A heading over a table. Whole numbers are set to the right, with separators."""
    table = [list(row) for row in rows]
    numeric = [
        any(isinstance(cell, int | float | Bar) for cell in column)
        for column in zip(*table, strict=True)
    ]
    styles = [_CELL + ("right" if right else "left") for right in numeric]
    heads = [
        tag("th", name, style=f"{style}; {_MUTED}")
        for name, style in zip(columns, styles, strict=False)
    ]
    body = [
        tag(
            "tr",
            [tag("td", _cell(cell), style=style) for cell, style in zip(row, styles, strict=True)],
            style="background: none",
        )
        for row in table
    ]
    return str(
        tag(
            "div",
            tag("div", tag("b", title), " ", tag("span", subtitle, style=_MUTED)),
            tag("table", tag("thead", tag("tr", heads)), tag("tbody", body), style="margin: 4px 0")
            if table
            else None,
            *after,
            # Without this class MathJax would typeset whatever lies between two dollar signs.
            class_="mathjax_ignore tex2jax_ignore",
            style="font-size: 13px; line-height: 1.4; overflow-x: auto",
        )
    )


def note(text: str) -> Content:
    return tag("div", text, style=_MUTED)


def listing(title: str, text: str) -> Content:
    """Some lines of output or code, under a small heading."""
    style = "margin: 2px 0 6px; padding: 4px 8px; background: #8881; font-size: 12px"
    style += "; word-break: normal; overflow-wrap: anywhere"  # JupyterLab would break any word
    return tag("div", note(title), tag("pre", text, style=style))


def fitted(svg: str, title: str) -> str:
    """A picture that shrinks to its output's width, as JupyterLab does not do for SVG itself."""
    source = f"data:image/svg+xml;base64,{to_base64(svg.encode())}"
    return str(tag("img", src=source, alt=title, style="max-width: 100%")).removesuffix("</img>")


def folded(title: str, *content: Content) -> str:
    """Shown only once its title is clicked."""
    summary = tag("summary", title, style="cursor: pointer; display: list-item")
    return tag("details", summary, *content)


def _cell(cell: object) -> Content:
    if isinstance(cell, Bar):
        fill = f"linear-gradient(90deg, {cell.colour}66 {cell.share:.1%}, #8881 0)"
        style = f"width: 110px; padding: 0 4px; border-radius: 2px; background: {fill}"
        return tag("div", percent(cell.share), style=style)
    if isinstance(cell, Nested):
        return tag("span", clip(cell.text, LONGEST_CELL), style=f"margin-left: {14 * cell.depth}px")
    if isinstance(cell, int):
        return f"{cell:,}"
    return "" if cell is None else clip(str(cell), LONGEST_CELL)
