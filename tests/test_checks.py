import math

import numpy as np
import pytest

from atlaslab import AtlasError
from atlaslab.checks import positive, share, whole_number


def test_numpy_numbers_become_plain_ones():
    found = whole_number("n", np.int64(3), 3), positive("s", np.float32(2)), share("p", np.int8(1))
    assert found == (3, 2, 1) and list(map(type, found)) == [int, float, float]


@pytest.mark.parametrize("value", [0, 9, 2.0, True, "2", None])
def test_what_is_no_whole_number_in_range(value):
    with pytest.raises(AtlasError, match=r"rows is .* from 1 to 8"):
        whole_number("rows", value, 8)


@pytest.mark.parametrize("value", [0, -1, math.nan, math.inf, True, "2", None])
def test_what_is_no_time_limit(value):
    with pytest.raises(AtlasError, match="seconds is"):
        positive("seconds", value)


def test_the_ends_can_be_allowed():
    assert whole_number("seed", 0, least=0) == positive("error", 0, or_zero=True) == 0
    assert positive("seconds", math.inf, or_infinite=True) == math.inf
