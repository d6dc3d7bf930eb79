"""A table's columns as scales from 0 to 1, with labels."""

import numpy as np
import pandas as pd

from atlaslab.views.axes import label

MOST_TICKS = 8


class Column:
    """`codes` index `levels`, the distinct values in order; -1 is a missing one."""

    def __init__(self, name: str, series: pd.Series) -> None:
        self.name = name
        self.numeric = pd.api.types.is_any_real_numeric_dtype(series)
        if self.numeric:
            values = series.to_numpy(float, na_value=np.nan)
            self.values = np.where(np.isfinite(values), values, np.nan)
            self.codes, self.levels = pd.factorize(self.values, sort=True)
        else:
            self.codes, self.levels = pd.factorize(series.map(str, na_action="ignore"))
            self.values = np.where(self.codes < 0, np.nan, self.codes)
        self.logarithmic = self.numeric and _is_geometric(self.levels)

    def place(self, values: np.ndarray) -> np.ndarray:
        ends = np.array([0.0, len(self.levels) - 1])
        if self.numeric and len(self.levels):
            ends = self.levels[[0, -1]]
        if self.logarithmic:
            values, ends = np.log(values), np.log(ends)
        return (values - ends[0]) / (ends[1] - ends[0]) if ends[1] > ends[0] else values * 0 + 0.5

    def ticks(self) -> list[tuple[float, str]]:
        if not self.numeric:
            at = np.arange(0, len(self.levels), -(-len(self.levels) // (2 * MOST_TICKS)) or 1)
            return list(zip(self.place(at * 1.0), map(label, self.levels[at]), strict=True))
        values = self.levels
        if len(values) > MOST_TICKS or (np.diff(self.place(values)) < 0.05).any():
            values = (np.geomspace if self.logarithmic else np.linspace)(values[0], values[-1], 5)
        names = [label(value) for value in values]
        if len(set(names)) < len(names):
            names = [f"{value:.6g}" for value in values]
        return list(zip(self.place(values), names, strict=True))


def _is_geometric(levels: np.ndarray) -> bool:
    if len(levels) < 3 or levels[0] <= 0:
        return False
    return bool(levels[-1] >= 16 * levels[0] and np.median(levels) < levels[-1] / 4)
