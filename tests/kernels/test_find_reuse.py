"""An answer does not depend on which thresholds were asked for before it."""

import numpy as np
import pytest

import atlaslab as al
from atlaslab.kernels.cycles import decompose


@pytest.mark.parametrize("recur", [0, 0.5, 0.9])
def test_a_kept_decomposition_answers_as_a_fresh_one(recur):
    run = al.load(al.examples.path("sorts")).run(300)
    sizes = set()
    for hot in (200, 2000, 10**30, 3, 1, 700):
        kernels = al.find_kernels(run, hot=hot, recur=recur)
        owner, _, header, entries = decompose(run.graph, hot, recur)
        assert np.array_equal(
            np.append(kernels.headers, -1)[kernels.owner], np.append(header, -1)[owner]
        )
        assert {k.header: k.entries for k in kernels} == dict(zip(header, entries, strict=True))
        sizes.add(len(kernels))
    assert len(sizes) > 2
