"""The points of a sweep that no other point beats."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from atlaslab.errors import AtlasError

if TYPE_CHECKING:
    import pandas as pd


def pareto_front(
    table: "pd.DataFrame", *, minimize: str | Iterable[str] = (), maximize: str | Iterable[str] = ()
) -> "pd.DataFrame":
    """The rows for which no other is as good in all these columns and better in one."""
    signed = [
        (name, sign)
        for names, sign in ((minimize, 1), (maximize, -1))
        for name in ([names] if isinstance(names, str) else names)
    ]
    numeric = list(table.select_dtypes(["number", "bool"]).columns)
    if not signed or any(name not in numeric for name, _ in signed):
        raise AtlasError(
            "Give minimize and maximize the names of columns of numbers: "
            f"{', '.join(map(str, numeric)) or 'this table has none'}."
        )
    costs = [sign * table[name].to_numpy(float, na_value=np.nan) for name, sign in signed]
    return table[unbeaten(np.stack(costs, axis=1))]


def unbeaten(costs: np.ndarray) -> np.ndarray:
    """Marks the rows that no other dominates, lower being better. A row with a NaN is out."""
    marks = np.zeros(len(costs), bool)
    complete = ~np.isnan(costs).any(axis=1)
    # In lexical order, only an earlier row can dominate a later one.
    rows, copies = np.unique(costs[complete], axis=0, return_inverse=True)
    kept = np.zeros(len(rows), bool)
    kept[:1] = True
    if costs.shape[1] == 2:
        kept[1:] = rows[1:, 1] < np.minimum.accumulate(rows[:, 1])[:-1]
    else:
        left = np.arange(len(rows))
        while len(left):
            kept[left[0]] = True
            left = left[(rows[left] < rows[left[0]]).any(axis=1)]
    marks[complete] = kept[copies.ravel()]
    return marks
