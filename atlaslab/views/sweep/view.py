"""The sweep view's state, and its answers to the browser: see extension/src/widgets/sweep."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import traitlets
from IPython.display import display

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.sweeps import parcel
from atlaslab.sweeps.comparison import likeliest
from atlaslab.sweeps.grid import ERROR, point_at
from atlaslab.sweeps.results import Failure, failure_of
from atlaslab.sweeps.session import Sweep, sweep_of
from atlaslab.units import counted
from atlaslab.views.base import View, latest_request, request
from atlaslab.views.sweep.columns import Column
from atlaslab.views.sweep.opening import main_result, view_of
from atlaslab.views.sweep.plots import Plot
from atlaslab.views.wording import clip

KINDS = ("heatmap", "parallel", "pareto")
WIDTH = 860
REDRAW_SECONDS = 0.5


class Sheet:
    """A table, with its columns sorted into parameters and results."""

    def __init__(self, table: pd.DataFrame, parameters: Iterable[str] | None = None) -> None:
        self.table = table = table.rename(columns=str)
        named = parameters or table.attrs.get("sweep", {}).get("parameters") or table.columns[:2]
        self.parameters = [name for name in named if name in table]
        columns = {name: Column(name, table[name]) for name in table if name != ERROR}
        self.results = [n for n, c in columns.items() if c.numeric and n not in self.parameters]
        self.columns = {name: columns[name] for name in self.parameters + self.results}
        self.numeric = [name for name, column in self.columns.items() if column.numeric]
        self.failed = table[ERROR].notna().to_numpy() if ERROR in table else np.zeros(len(table))

    def settle(self, chosen: dict[str, Any]) -> dict[str, Any]:
        """The settings, with a default for each that was not chosen."""
        varied = sorted(self.parameters, key=lambda name: len(self.columns[name].levels) < 2)
        x = chosen.get("x") or varied[0]
        value = chosen.get("value") or likeliest(self.results)
        rivals = [name for name in self.results + self.numeric if name != value]
        defaults = {"kind": KINDS[0], "x": x, "value": value, "against": next(iter(rivals), value)}
        settings = defaults | {"y": next((name for name in varied if name != x), "")} | chosen
        return {"minimize": [settings["against"]] if rivals else []} | settings

    def cells(self, row: int, names: Iterable[str]) -> dict[str, Any]:
        values = {name: self.table[name].iat[row] for name in names}
        return {n: v.item() if isinstance(v, np.generic) else v for n, v in values.items()}

    def describe(self, row: int) -> str:
        cells = self.cells(row, self.columns).items()
        return ", ".join(f"{name} = {_exactly(value)}" for name, value in cells)


class SweepView(View):
    """A sweep's results. `al.explore_sweep` makes one."""

    bundle = "sweep"

    settings = traitlets.Dict().tag(sync=True)
    row = traitlets.Int(-1).tag(sync=True)
    tally = traitlets.Dict().tag(sync=True)
    # Sent unasked, since the browser's requests may have to wait for the running cell.
    _preview = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, sheet: Sheet, sweep: Sweep | None, show: Callable[..., Any] | None, **settings: Any
    ) -> None:
        self._sheet, self._sweep, self._show = sheet, sweep, show
        self._opened: View | None = None
        tally = {"text": _summary(sheet), "done": len(sheet.table)}
        super().__init__(title=sweep.title if sweep else "Sweep", settings=settings, tally=tally)

    @property
    def table(self) -> pd.DataFrame:
        """The rows that are drawn. Of an interrupted sweep, those that had arrived."""
        return self._sheet.table

    @property
    def selection(self) -> dict[str, Any] | None:
        """The parameters of the point that was clicked."""
        return None if self.row < 0 else self._sheet.cells(self.row, self._sheet.parameters)

    def update(self, state: str, running: bool) -> None:
        assert self._sweep is not None
        sweep, done = self._sweep, len(self._sweep.outcomes)
        if done != self.tally["done"] or not running:
            self._sheet = Sheet(sweep.table())
        self._preview = self.to_svg() if running else ""
        total = len(sweep.grid.choices)
        notes = [f"{done:,} of {counted(total, 'point')}", state, sweep.note]
        notes += [f"{sweep.failed:,} failed"] * bool(sweep.failed)
        notes += [f"{sweep.resumed:,} resumed"] * bool(sweep.resumed)
        text = " · ".join(filter(None, notes))
        self.tally = {"text": text, "done": done, "total": total, "running": running}

    def _draw(self, settings: dict[str, Any], width: int) -> str:
        sheet = self._sheet
        return Plot(sheet.columns, sheet.failed, sheet.settle(settings), width).draw().document()

    def to_svg(self) -> str:
        return self._draw(self.settings, WIDTH)

    @request
    def scene(self, settings: dict[str, Any], width: int, done: int) -> dict[str, Any]:
        sheet = self._sheet
        names = {"parameters": sheet.parameters, "results": sheet.results, "numeric": sheet.numeric}
        failures = [int(row) for row in np.flatnonzero(sheet.failed)[:1]]
        drawn = {"svg": self._draw(settings, max(width, 420)), "failures": failures}
        return names | drawn | {"settings": sheet.settle(settings)}

    @request
    def point(self, row: int) -> dict[str, Any]:
        sheet = self._sheet
        failure = str(sheet.table[ERROR].iat[row]) if sheet.failed[row] else ""
        outcomes = self._sweep.outcomes.copy().values() if self._sweep and failure else ()
        same = (each for each in outcomes if isinstance(each, Failure) and each.message == failure)
        failure = next((each.traceback for each in same), "") + failure
        return {"text": sheet.describe(row), "error": failure}

    @latest_request
    def opened(self, row: int) -> dict[str, Any]:
        """Work the point out again, here, and answer with a view of it."""
        if self._opened:
            self._opened.close()
        point = self._sheet.cells(row, self._sheet.parameters)
        if self._sheet.failed[row]:
            return {}
        with progress.step("Opening the point"):
            try:
                result = self._show(**point) if self._show else self._redo(point)
            except Exception as error:
                raise AtlasError(f"The point did not open. {failure_of(error).message}") from error
            if (view := view_of(result)) is None:
                return {} if result is None else {"text": clip(repr(result), 2000)}
        self._opened = view
        return {"view": self.adopt(view)}

    @cached_property
    def _as_swept(self) -> tuple[Callable[..., Any], dict[str, list[Any]]]:
        """The function as the workers had it, whatever the notebook has redefined since."""
        assert self._sweep is not None
        return parcel.unpack(self._sweep.packed)

    def _redo(self, point: dict[str, Any]) -> object:
        sweep = self._sweep
        if sweep is None or b"atlaslab" not in sweep.packed:
            return None
        function, axes = self._as_swept
        choice = tuple(_position(sweep.grid.axes[name], point.get(name)) for name in axes)
        return None if -1 in choice else main_result(function, point_at(axes, choice))

    def offline_requests(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for kind in KINDS:
            yield "scene", {"settings": self.settings | {"kind": kind}, "width": WIDTH, "done": 0}
        for row in range(min(len(self.table), 5000)):
            yield "point", {"row": row}

    def offline_state(self) -> dict[str, Any]:
        settings = self.settings | {"kind": self._sheet.settle(self.settings)["kind"]}
        return {"settings": settings, "tally": self.tally | {"done": 0, "running": False}}

    def release(self) -> None:
        self._opened = self._show = None
        self.__dict__.pop("_as_swept", None)


def explore_sweep(
    table: pd.DataFrame,
    kind: str = "heatmap",
    *,
    x: str | None = None,
    y: str | None = None,
    value: str | None = None,
    against: str | None = None,
    minimize: str | Iterable[str] | None = None,
    parameters: Iterable[str] | None = None,
    open: Callable[..., Any] | None = None,
) -> SweepView:
    """Draw a sweep's table as a "heatmap", "parallel" coordinates or a "pareto" front.

    The heat map shows `value` over `x` and `y`, and the front weighs it `against` another column.
    Higher is better, but in the columns that `minimize` names: by default `against`. A click shows
    what `open(**point)` returns, or else the kernels, frames or mapping that the function made.
    """
    if not isinstance(table, pd.DataFrame) or not len(table.columns):
        raise AtlasError("This needs the table that al.sweep returned, or some rows of it.")
    if kind not in KINDS:
        raise AtlasError(f"There is no plot {kind!r}. Use one of {', '.join(KINDS)}.")
    sheet = Sheet(table, parameters)
    if not sheet.parameters:
        raise AtlasError("The table has no column of parameters. Name some with parameters=[...].")
    lower = [minimize] if isinstance(minimize, str) else list(minimize or ())
    for names, known in (([x, y], list(sheet.columns)), ([value, against, *lower], sheet.numeric)):
        if unknown := [name for name in names if name is not None and name not in known]:
            raise AtlasError(f"{unknown[0]!r} cannot be drawn there. Use {', '.join(known)}.")
    chosen = {"x": x, "y": y, "value": value, "against": against}
    settings: dict[str, Any] = {name: each for name, each in chosen.items() if each is not None}
    settings |= {} if minimize is None else {"minimize": lower}
    return SweepView(sheet, sweep_of(table), open, kind=kind, **settings)


@contextlib.contextmanager
def live(sweep: Sweep) -> Iterator[None]:
    """Show a sweep while it runs. Its progress goes to the view."""
    view = SweepView(Sheet(sweep.table()), sweep, None)
    output, due = display(view, display_id=True), 0.0

    def redraw(status: progress.Status | None) -> None:
        nonlocal due
        if status and (start := time.monotonic()) >= due:
            view.update(status.note or f"{status.seconds:.0f} s", running=True)
            # However large the table, drawing takes a small share of the time.
            due = start + max(REDRAW_SECONDS, 10 * (time.monotonic() - start))

    state = "stopped: run the cell again to go on"
    try:
        with progress.listen(redraw):
            yield
        state = ""
    finally:
        view.update(state, running=False)
        if output and not getattr(view.comm, "kernel", None):  # No browser will renew its picture.
            output.update(view)


def _exactly(value: Any) -> str:
    return f"{value:.8g}" if isinstance(value, float) else clip(str(value), 80)


def _summary(sheet: Sheet) -> str:
    failed = int(sheet.failed.sum())
    return counted(len(sheet.table), "row") + f" · {failed:,} failed" * bool(failed)


def _position(values: list[Any], wanted: Any) -> int:
    """Where a cell of the table came from. The table holds None among numbers as NaN."""
    for at, value in enumerate(values):
        if value is wanted or (np.isscalar(value) and np.isscalar(wanted) and value == wanted):
            return at
    return next((at for at, v in enumerate(values) if v is None and wanted != wanted), -1)
