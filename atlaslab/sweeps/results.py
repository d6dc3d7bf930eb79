"""From what the function returns to rows of plain values, and from those to the table."""

import dataclasses
import numbers
import traceback
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab.errors import AtlasError
from atlaslab.sweeps import origin
from atlaslab.sweeps.grid import ERROR, Grid, point_at

if TYPE_CHECKING:
    import pandas as pd

VALUE = "value"
_FORMULA = ("=", "+", "-", "@", "\t", "\r")

Rows = list[dict[str, Any]]


class Failure(NamedTuple):
    message: str
    traceback: str = ""


Outcome = Rows | Failure


def failure_of(error: BaseException) -> Failure:
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, AtlasError):
        shown = [frame for frame in frames if not origin.is_installed(frame.filename)]
    else:
        shown = frames[1:]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    return Failure(_plain(message), _plain("".join(traceback.format_list(shown[-20:]))))


def rows_of(returned: Any) -> Rows:
    """Rows that JSON holds exactly, so that a resumed point is the same as a fresh one."""
    if hasattr(returned, "to_pandas"):
        returned = returned.to_pandas()
    if hasattr(returned, "columns") and hasattr(returned, "reset_index"):
        labelled = any(name is not None for name in returned.index.names)
        records = returned.reset_index(drop=not labelled).to_dict("records")
    elif isinstance(returned, list) and all(_fields(each) is not None for each in returned):
        records = returned
    else:
        records = [returned]
    return [_row(record) for record in records] or [{}]


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if hasattr(value, "to_dict"):
        return dict(value.to_dict())
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return None


def _row(record: Any) -> dict[str, Any]:
    fields = _fields(record)
    if fields is None:
        return {} if record is None else {VALUE: _plain(record)}
    row: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, Mapping):
            row |= {f"{name}.{inner}": _plain(each) for inner, each in value.items()}
        else:
            row[str(name)] = _plain(value)
    return row


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, numbers.Real):
        return int(value.numerator) if isinstance(value, int) else float(value)
    if isinstance(value, list | tuple | set | frozenset | range):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return str(value).encode(errors="backslashreplace").decode()


def table_of(grid: Grid, outcomes: Mapping[int, Outcome]) -> "pd.DataFrame":
    """The parameters, then the results, then the error, in the order of the grid."""
    import pandas as pd

    points, results, errors = [], [], []
    for index, outcome in sorted(outcomes.items()):
        for row in [{}] if isinstance(outcome, Failure) else outcome:
            points.append(point_at(grid.axes, grid.choices[index]))
            results.append(row)
            errors.append(outcome.message if isinstance(outcome, Failure) else None)
    columns = {name: [point[name] for point in points] for name in grid.axes}
    names = dict.fromkeys(name for row in results for name in row)
    for name in names:
        pairs = zip(results, points, strict=True)
        if name in grid.axes and all(r[name] == _plain(p[name]) for r, p in pairs if name in r):
            continue  # The function merely repeats a parameter.
        title = name
        while title in columns or title == ERROR or (title != name and title in names):
            title += "_result"
        columns[title] = [row.get(name) for row in results]
    series = {name: _series(values) for name, values in columns.items()}
    return pd.DataFrame(series | {ERROR: pd.Series(errors, dtype=object)})


def csv_of(table: "pd.DataFrame") -> str:
    """A spreadsheet would run a cell that starts as a formula does, so such a one is quoted."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA) else cell

    cells = table.astype(object).map(as_text, na_action="ignore")
    return str(cells.rename(columns=as_text).to_csv(index=False))


def _series(values: list[Any]) -> "pd.Series":
    import numpy as np
    import pandas as pd

    # Filled one by one, or a Kernels in the grid would be spread out as a sequence.
    series = pd.Series(np.fromiter(values, object, len(values)))
    given = [value for value in values if value is not None]
    if given and all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in given):
        exact = all(abs(value) <= 2**53 for value in given if isinstance(value, int))
        if len(given) < len(values) and exact:
            return series.astype(float)
    return series.infer_objects()
