"""What earlier tuning showed, without a model in between."""

import math
from collections.abc import Iterable

from atlaslab.tune.knowledge.queries import Row, identity
from atlaslab.tune.knowledge.records import ORIGINAL


def timed_speedup(rows: Iterable[Row]) -> float:
    """The best of the CPU variants that met the original at the most sizes, over those sizes."""
    rows = [row for row in rows if row["device"] == "cpu"]
    original = {row["sizes"]: row["seconds"] for row in rows if row["variant"] == ORIGINAL}
    pairs: dict[object, list[tuple[float, float]]] = {}
    for row in rows:
        if row["variant"] != ORIGINAL and row["sizes"] in original:
            pairs.setdefault(identity(row), []).append((original[row["sizes"]], row["seconds"]))
    most = max(map(len, pairs.values()), default=0)
    finalists = (each for each in pairs.values() if 2 * len(each) > most)
    ratios = (sum(a for a, _ in each) / sum(b for _, b in each) for each in finalists)
    return max(ratios, default=math.inf)  # With no size in common, nothing is known.
