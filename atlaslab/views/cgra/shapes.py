"""SVG shapes at points that are complex numbers."""

from collections.abc import Iterable, Sequence

from atlaslab.views.markup import tag, xy
from atlaslab.views.picture import INK, MONO


def line(points: Sequence[complex], ink: str, **paint: object) -> str:
    return tag("path", d=f"M{xy(*points)}", fill="none", stroke=ink, **paint)


def arrowhead(tip: complex, behind: complex, ink: str, length: float = 7) -> str:
    back = length * (behind - tip) / (abs(behind - tip) or 1)
    return tag("path", d=f"M{xy(tip, tip + back * (1 + 0.4j), tip + back * (1 - 0.4j))}z", fill=ink)


def box(centre: complex, size: complex, radius: float | None = None, **paint: object) -> str:
    corner = centre - size / 2
    radius = min(size.real, size.imag) / 6 if radius is None else radius
    shape = {"x": corner.real, "y": corner.imag, "width": size.real, "height": size.imag}
    return tag("rect", **shape, rx=round(radius, 1), **paint)


def text(
    words: str, centre: complex, size: float, ink: str = INK, mono: bool = False, **style: object
) -> str:
    style |= {"font_size": size, "font_family": MONO if mono else None, "fill": ink}
    return words and tag("text", words, x=centre.real, y=centre.imag + 0.35 * size, **style)


def squares(centres: Iterable[complex], side: float, ink: str) -> str:
    """Many small marks in few bytes."""
    path = "".join(f"M{xy(centre)}h.1" for centre in centres)
    return tag("path", d=path, stroke=ink, stroke_width=side, stroke_linecap="square")


def ink_on(colour: str) -> str:
    """Black or white, whichever reads better on a colour."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 140 else "white"
