"""A table cut down to the numbers of one figure: a value for each mark, and their geomeans."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from atlaslab.errors import AtlasError
from atlaslab.sweeps.grid import ERROR

GEOMEAN, PROGRAM = "geomean", "program"


@dataclass(frozen=True, eq=False)
class Comparison:
    """`table` has the columns in use. Those that place a mark are categories, in drawing order."""

    table: pd.DataFrame
    value: str
    x: str
    series: str | None
    panels: str | None
    notes: tuple[str, ...]

    def levels(self, column: str | None) -> list[Any]:
        return [None] if column is None else list(self.table[column].cat.categories)


def compare(
    table: pd.DataFrame,
    value: str | None = None,
    x: str | None = None,
    series: str | None = None,
    panels: str | None = None,
    geomean: str | bool = True,
) -> Comparison:
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise AtlasError("This needs the table that al.sweep returned, or some rows of it.")
    table = table.rename(columns=str)
    for name in (value, x, series, panels, None if isinstance(geomean, bool) else geomean):
        _check_column(table, name)
    if geomean is True:
        geomean = PROGRAM if PROGRAM in table and _distinct(table[PROGRAM]) > 1 else False
    known = [name for name in table.attrs.get("sweep", {}).get("parameters", ()) if name in table]
    known += [name for name in (PROGRAM, "length") if name in table and name not in known]
    value = _value(table, value, [*known, x, series, panels])
    spare = [n for n in known if n not in (x, series, panels, value) and _distinct(table[n]) > 1]
    x, series, panels = _roles(table, spare, x, series, panels)

    placing = [name for name in (panels, series, x) if name]
    if len({*placing, value}) <= len(placing):
        raise AtlasError("Give value, x, series and panels a different column each.")
    keys = list(dict.fromkeys([*placing, geomean] if geomean else placing))
    # A point that failed has no value in a column that the function makes, such as "length".
    drawn = pd.DataFrame({name: _categories(table[name]) for name in keys})
    drawn[value] = table[value].to_numpy(float, na_value=np.nan)
    absent = int((~np.isfinite(drawn[value])).sum())
    drawn = drawn[np.isfinite(drawn[value])].dropna()
    if drawn.empty:
        raise AtlasError(f"No row has a number in {value!r}. Look at the table's column 'error'.")
    if drawn.duplicated(keys).any():
        others = ", ".join(n for n in spare if n not in keys) or "some other column"
        raise AtlasError(
            f"Several rows fall on one mark, since they differ only in {others}. "
            "Keep the rows of one value, or use that column for x, series, panels or geomean."
        )
    notes = [f"{absent:,} of {len(table):,} results missing."] * bool(absent)
    if geomean:
        drawn, note = _with_geomeans(drawn, value, placing, str(geomean))
        notes += [note] * bool(note)
    drawn = drawn.sort_values(placing, ignore_index=True)
    return Comparison(drawn, value, x, series, panels, tuple(notes))


def likeliest(results: Sequence[str]) -> str:
    """The result to draw when none is named."""
    return max(results, key=lambda name: "speedup" in name, default="")


def _check_column(table: pd.DataFrame, name: object) -> None:
    if name is not None and name not in list(table):
        close = difflib.get_close_matches(str(name), table.columns, 1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Use {', '.join(table.columns)}."
        raise AtlasError(f"The table has no column {name!r}. {advice}")


def _value(table: pd.DataFrame, chosen: str | None, taken: Sequence[str | None]) -> str:
    results = [name for name in table if _is_numeric(table[name]) and name not in taken]
    if chosen is None and results:
        return likeliest(results)
    if chosen is None or not _is_numeric(table[chosen]):
        errors = table[ERROR].dropna().tolist() if ERROR in table else []
        why = f"A point failed with {errors[0]}" if errors else ""
        use = f"Use {', '.join(results)}." if results else why or "Return some from the function."
        raise AtlasError(f"There are no numbers to draw in {chosen or 'the table'}. {use}")
    return chosen


def _roles(
    table: pd.DataFrame, spare: list[str], x: str | None, series: str | None, panels: str | None
) -> tuple[str, str | None, str | None]:
    """The parameters that vary fill the roles that were not chosen."""
    spare = list(spare)
    if x is None:
        if not spare:
            raise AtlasError("No parameter varies here. Name the column to go across, with x.")
        x = max(reversed(spare), key=lambda name: (_is_numeric(table[name]), name == PROGRAM))
        spare.remove(x)
    if panels is None and PROGRAM in spare:
        spare.remove(panels := PROGRAM)
    series = series or (spare.pop() if spare else None)
    return x, series, panels or (spare.pop() if spare else None)


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_any_real_numeric_dtype(column))


def _distinct(column: pd.Series) -> int:
    return len(_categories(column).categories)


def _categories(column: pd.Series) -> pd.Categorical:
    """Numbers in their order. Anything else by its shortest name that tells it from the rest."""
    if _is_numeric(column):
        whole = (column.dropna() % 1 == 0).all() and column.abs().max() < 2**53
        return pd.Categorical(column.astype("Int64") if whole else column)
    wordings = (lambda each: str(getattr(each, "name", each)), str, repr)
    names = max((column.map(wording) for wording in wordings), key=lambda each: each.nunique())
    return pd.Categorical(names, names.unique())


def _with_geomeans(
    drawn: pd.DataFrame, value: str, placing: list[str], over: str
) -> tuple[pd.DataFrame, str]:
    """Every mean is over the same members, or a failure would pass for a gain."""
    cells, members = [name for name in placing if name != over], list(drawn[over].cat.categories)
    usable = drawn[drawn[value] > 0]
    marks = len(drawn[cells].drop_duplicates()) if cells else 1
    counts = usable[over].value_counts()
    complete = [member for member in members if counts[member] == marks]
    if not complete or GEOMEAN in members:
        if over not in placing:
            raise AtlasError(f"No {over} has a positive {value} at every point, for a geomean.")
        return drawn, "" if complete else f"No geomean: no {over} is positive at every point."
    logs = usable[usable[over].isin(complete)].assign(**{over: GEOMEAN})
    logs[value] = np.log(logs[value])
    means = logs.groupby([*cells, over], observed=True, as_index=False)[value].mean()
    means[value] = np.exp(means[value])
    left_out = ", ".join(str(member) for member in members if member not in complete)
    note = f"The geomean leaves out {left_out}." if left_out else ""
    if over not in placing:
        return means.drop(columns=over), f"Geomeans over {over} ({len(complete)}). {note}".strip()
    both = pd.concat([drawn.astype({over: object}), means], ignore_index=True)
    both[over] = pd.Categorical(both[over], [*members, GEOMEAN])
    return both, note
