import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.synth.evaluation import reduce_segments

PLAINLY = {
    "sum": lambda values: 1 + sum(values),
    "product": math.prod,
    "most": lambda values: max([1, *values]),
    "last": lambda values: [1, *values][-1],
    "argmin": lambda values: values.index(min(values)) if values else 1,
    "ranked": lambda values: sorted(values)[1] if len(values) > 1 else math.nan,
}


@given(
    st.sampled_from(sorted(PLAINLY)), st.lists(st.lists(st.integers(-3, 3), max_size=5), max_size=5)
)
def test_segments_reduce_as_plain_python_does(op, segments):
    owners = np.array([at for at, segment in enumerate(segments) for _ in segment], int)
    turns = np.array([turn for segment in segments for turn in range(len(segment))], float)
    values = np.array([value for segment in segments for value in segment], float)
    got = reduce_segments(op, values, owners, np.ones(len(segments)), turns)
    np.testing.assert_array_equal(got, [PLAINLY[op](segment) for segment in segments])
