import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.sweeps.pareto import unbeaten


@given(st.integers(1, 4), st.lists(st.sampled_from([0, 1, 2, 3, np.inf, np.nan]), max_size=60))
def test_the_pareto_front_is_that_of_brute_force(width, cells):
    costs = np.array(cells[: len(cells) // width * width], float).reshape(-1, width)
    expected = [
        not np.isnan(row).any() and not any((r <= row).all() and (r < row).any() for r in costs)
        for row in costs
    ]
    assert unbeaten(costs).tolist() == expected


def test_each_column_has_its_direction():
    table = pd.DataFrame({"cost": [1, 2, 3], "gain": [5, 4, 9]})
    assert al.pareto_front(table, minimize="cost", maximize="gain").index.tolist() == [0, 2]
