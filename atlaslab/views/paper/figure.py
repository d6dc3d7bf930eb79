"""`plot_sweep`: a sweep's table as a figure for print. matplotlib is imported on first use."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from atlaslab.checks import positive
from atlaslab.errors import AtlasError, path_from
from atlaslab.files import write_file
from atlaslab.sweeps.results import csv_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from atlaslab.sweeps.comparison import Comparison

COLUMN_INCHES = 3.33
MOST_PANELS, MOST_BARS = 48, 400
# Each with the metadata that would make two saves of one figure differ.
PICTURES: dict[str, dict[str, None]] = {
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
    ".png": {},
}
_DOTS_AN_INCH = 300


@dataclass(frozen=True, eq=False, repr=False)
class SweepFigure:
    """`figure` is matplotlib's, for any change that you want before saving."""

    figure: Figure
    comparison: Comparison

    def to_pandas(self) -> pd.DataFrame:
        """The numbers that are drawn, geomeans included."""
        return self.comparison.table.copy()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .pdf, .svg or .png at the figure's own size, or its numbers as a .csv."""
        suffix = path_from(path).suffix.lower()
        if suffix == ".csv":
            return write_file(path, csv_of(self.comparison.table).encode())
        if suffix not in PICTURES:
            raise AtlasError(f"Cannot save {path}. End its name in {', '.join(PICTURES)} or .csv.")
        return write_file(path, self._picture(suffix))

    def _picture(self, suffix: str) -> bytes:
        from matplotlib import rc_context

        from atlaslab.views.paper.drawing import STYLE

        with io.BytesIO() as file, rc_context(STYLE):
            options = {"dpi": _DOTS_AN_INCH, "metadata": PICTURES[suffix]}
            self.figure.savefig(file, format=suffix[1:], **options)  # type: ignore[arg-type]
            return file.getvalue()

    def _repr_svg_(self) -> str:
        return self._picture(".svg").decode()

    def __repr__(self) -> str:
        size = "{:.2f} × {:.2f} in".format(*self.figure.get_size_inches())
        return f"<SweepFigure of {self.comparison.value} against {self.comparison.x}, {size}>"


def plot_sweep(
    table: pd.DataFrame,
    value: str | None = None,
    *,
    x: str | None = None,
    series: str | None = None,
    panels: str | None = None,
    geomean: str | bool = True,
    labels: Mapping[str, str] | None = None,
    modelled: bool = False,
    log: bool = False,
    width: float = COLUMN_INCHES,
) -> SweepFigure:
    """Draw a sweep's table for a paper: lines over a numeric `x`, and bars over any other.

    `.save()` writes it as PDF, SVG or PNG, or its numbers as CSV. It reads in greyscale.

    value: the column to draw. By default a speedup, or else the first result.
    x, series, panels: the columns that place a mark. The parameters that vary fill those left out.
    geomean: the column to take geometric means over. By default "program", if there is one.
    labels: what to call columns in the figure, as in `{"length": "paths in a frame"}`.
    modelled: say in the figure that it is modelled, as it does if the column's name has that word.
    log: a logarithmic vertical axis.
    width: in inches. The default is one column of a two-column paper.
    """
    from matplotlib import rc_context

    from atlaslab.sweeps.comparison import compare
    from atlaslab.views.paper.drawing import MOST_SERIES, STYLE, draw

    if not 1.5 <= positive("width", width) <= 50:
        raise AtlasError(f"width is {width!r}. Give it in inches, from 1.5 to 50.")
    if not isinstance(labels, Mapping | None):
        raise AtlasError(f"labels is {labels!r}. Give a dictionary from columns to their names.")
    shown = compare(table, value, x, series, panels, geomean)
    bars = None if shown.table[shown.x].cat.categories.dtype.kind in "iuf" else shown.x
    limits = (shown.series, MOST_SERIES), (shown.panels, MOST_PANELS), (bars, MOST_BARS)
    for column, most in limits:
        if (count := len(shown.levels(column))) > most:
            raise AtlasError(
                f"{column} has {count:,} values, and at most {most} can be told apart there. "
                "Keep fewer rows, or choose other columns for x, series and panels."
            )
    if log and (shown.table[shown.value] <= 0).any():
        raise AtlasError(f"{shown.value} is not always above 0, so its axis cannot be logarithmic.")
    notes = ["Modelled, not measured."] * (modelled or "modelled" in shown.value.lower())
    with rc_context(STYLE):
        figure = draw(shown, labels or {}, [*notes, *shown.notes], width, log)
    return SweepFigure(figure, shown)
