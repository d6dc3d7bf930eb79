import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.synth.matching.expressions import Expression, fit, monomials

NAMES = ["i", "m", "n"]
POINTS = [
    dict(zip(NAMES, row, strict=True))
    for row in np.random.default_rng(0).integers([150, 2, 2], [400, 10, 10], (72, 3)).tolist()
]
factors = st.integers(-5000, 5000).filter(bool)


@given(st.dictionaries(st.sampled_from(monomials(NAMES)), factors, max_size=4))
def test_a_polynomial_is_recovered_and_its_text_has_its_value(terms):
    values = [Expression(tuple(terms.items()))(point) for point in POINTS]
    found = fit(NAMES, POINTS, values)
    assert dict(found.terms) == terms
    assert [eval(found.text(), dict(point)) for point in POINTS] == values


def test_other_functions_are_not():
    assert fit(NAMES, POINTS, [point["i"] // point["n"] for point in POINTS]) is None
