import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.synth.expressions.closing import spanning
from atlaslab.synth.expressions.constants import multiples, row_weights, simplest

factors = (
    st.integers(-9999, 9999).filter(lambda value: abs(value) > 99).map(lambda value: value / 1000)
)
VALUES = np.random.default_rng(0).normal(size=(2000, 40))


@given(
    st.lists(st.integers(0, 1999), min_size=2, max_size=2, unique=True), factors, factors, factors
)
def test_the_pair_that_spans_a_target_is_found_with_its_constants(rows, a, b, c):
    target = a * VALUES[rows[0]] + b * VALUES[rows[1]] + c
    assert spanning(VALUES, target, VALUES[:0], row_weights(target), 4e-16) == [tuple(sorted(rows))]
    assert next(multiples(VALUES[rows], target, 4e-16, False)) == [a, b, c]


def test_nothing_spans_noise():
    target = np.random.default_rng(1).normal(size=40)
    assert not spanning(VALUES, target, VALUES[:0], row_weights(target), 4e-16)
    assert not list(multiples(VALUES[:9], target, 4e-16, False))


@given(st.floats(-1e9, 1e9), st.floats(0, 1e3))
def test_the_simplest_number_is_inside_its_interval(low, width):
    assert low <= simplest(low, low + width) <= low + width


def test_and_has_few_digits():
    assert [simplest(*ends) for ends in ((0.2989, 0.2992), (-3, 8), (251, 349))] == [0.299, 0, 300]
