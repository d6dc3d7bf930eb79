"""A finished figure, which a notebook shows and a handout can hold."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from atlaslab.errors import AtlasError
from atlaslab.files import write_file
from atlaslab.views.cards import fitted
from atlaslab.views.export import svg_to_png
from atlaslab.views.markup import tag
from atlaslab.views.picture import MUTED, Figure

_MARGIN, _GAP, _LINE, _WIDEST = 12, 36, 17, 1200
_LETTER = 6.3  # a generous width for a letter of a note


@dataclass(frozen=True)
class Drawing:
    """A static figure. `notes` are the sentences under its title."""

    title: str
    notes: tuple[str, ...]
    svg: str

    @classmethod
    def of(cls, title: str, notes: Sequence[str], *panels: Figure) -> "Drawing":
        """The panels stand side by side, or one above another if they are too wide for that."""
        parts: list[str] = [tag("text", title, x=_MARGIN, y=22, font_size=15, font_weight="bold")]
        for row, note in enumerate(notes):
            parts.append(tag("text", note, x=_MARGIN, y=42 + _LINE * row, font_size=12, fill=MUTED))
        stacked = sum(panel.width for panel in panels) > _WIDEST
        left, top, bottom = float(_MARGIN), 42.0 + _LINE * len(notes), 0.0
        right = max(9.5 * len(title), *(_LETTER * len(note) for note in notes))
        for panel in panels:
            parts.append(panel.at(left, top))
            right, bottom = max(right, left + panel.width), max(bottom, top + panel.height)
            left, top = (left, bottom + _GAP) if stacked else (left + panel.width + _GAP, top)
        return cls(title, tuple(notes), Figure(right + _MARGIN, bottom + _MARGIN, parts).document())

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write an .svg or a .png file."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png"):
            raise AtlasError(f"Cannot save a figure as {path}. End the name in .svg or .png.")
        return write_file(path, svg_to_png(self.svg) if suffix == ".png" else self.svg.encode())

    def __repr__(self) -> str:
        return f"<Drawing: {self.title}>"

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return fitted(self.svg, " ".join([f"{self.title}.", *self.notes]))
