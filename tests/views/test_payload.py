import json

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers

from atlaslab.views.payload import pack


@given(arrays(np.int64, array_shapes(max_dims=2, min_side=0), elements=integers(-(2**53), 2**53)))
def test_counts_survive_exactly_whatever_their_layout(counts):
    text, buffers = pack({"rows": [counts.T, counts > 0]})
    sent = [np.frombuffer(buffers[a["buffer"]], a["$array"]) for a in json.loads(text)["rows"]]
    assert sent[0].tolist() == counts.T.ravel().tolist()
    assert sent[1].tolist() == (counts > 0).ravel().tolist()


def test_numpy_numbers_and_nan_become_plain_json():
    assert pack({1: np.int64(7), "x": float("nan")}) == ('{"1":7,"x":null}', [])
