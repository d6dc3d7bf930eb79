"""SVG and HTML built from values, so that users' text stays text."""

from collections.abc import Iterable

from markupsafe import Markup, escape

Content = str | Iterable[str] | None


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """An element. Content is escaped unless `tag` made it; `font_size` becomes font-size."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_short(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    parts = [[part] if isinstance(part, str) else part for part in content if part is not None]
    inside = Markup().join(piece for part in parts for piece in part)
    return Markup(f"<{name}{written}>{inside}</{name}>")


def xy(*points: complex) -> str:
    """Points as an SVG path lists them, to the nearest pixel."""
    return " ".join(f"{point.real:.0f} {point.imag:.0f}" for point in points)


def _short(value: object) -> object:
    return round(value, 1) if isinstance(value, float) and abs(value) >= 1 else value
