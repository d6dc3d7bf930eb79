import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.views.panes.forest import TOP, Forest

forests = st.integers(1, 25).flatmap(
    lambda size: st.tuples(*(st.integers(TOP, member - 1) for member in range(size)))
)


def ancestry(parents, member):
    line = [member]
    while line[-1] != TOP:
        line.append(parents[line[-1]])
    return line


@given(forests, st.data())
def test_answers_agree_with_climbing_to_the_root(parents, data):
    forest = Forest(parents)
    members = np.arange(TOP, len(parents))
    first = data.draw(st.sampled_from(members.tolist()))
    lines = [ancestry(parents, member) for member in members]
    trunk = ancestry(parents, first)

    assert forest.holds(first, members).tolist() == [first in line for line in lines]
    assert forest.totals(members, np.ones(len(members)))[first] == sum(first in x for x in lines)
    outside = [[member for member in line if member not in trunk] for line in lines]
    assert forest.branch(trunk, members).tolist() == [x[-1] if x else TOP for x in outside]
