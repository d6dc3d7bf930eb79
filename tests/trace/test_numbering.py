from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.trace.numbering import ENTRY, FROM_CUT, WIDE, Exit, number_paths, path_of


class Block(NamedTuple):
    exit: Exit
    successors: tuple[int, ...]
    splittable: bool = True

    def trips(self, header, most):
        return 0


@st.composite
def functions(draw):
    """Any graph, irreducible ones included, whose blocks each follow some earlier one."""
    size = draw(st.integers(1, 12))
    successors = [set() for _ in range(size)]
    for block in range(1, size):
        successors[draw(st.integers(0, block - 1))].add(block)
        successors[block] |= draw(st.sets(st.integers(1, size - 1), max_size=2))
    kinds = st.sampled_from([Exit.FLOW, Exit.FLOW, Exit.FLOW, Exit.CALL])
    return [Block(draw(kinds) if s else Exit.RETURN, tuple(sorted(s))) for s in successors]


def all_paths(blocks, cut):
    """By brute force, from the starts forward."""
    waiting = [(ENTRY, (), 0)] + [(FROM_CUT, (), ~b) for b in range(len(blocks)) if cut[b]]
    waiting += [
        (b, (), s) for b, x in enumerate(blocks) if x.exit == Exit.CALL for s in x.successors
    ]
    while waiting:
        origin, walked, block = waiting.pop()
        if block >= 0 and cut[block]:
            yield origin, walked, block, Exit.FLOW
            continue
        block = max(block, ~block)
        if blocks[block].exit == Exit.FLOW:
            waiting += [(origin, (*walked, block), s) for s in blocks[block].successors]
        else:
            yield origin, (*walked, block), block, blocks[block].exit


@given(functions(), st.sampled_from([1, 3, 4096]))
def test_ids_and_paths_match_one_to_one(blocks, cap):
    numbering = number_paths(blocks, cap).as_lists()
    ids = range(numbering.base[0], numbering.base[-1])
    assert sorted(path_of(numbering, i) for i in ids) == sorted(all_paths(blocks, numbering.cut))


@given(functions())
def test_a_counted_loop_has_one_path_round_it(blocks):
    numbering = number_paths(blocks).as_lists()
    for header, cycle in enumerate(numbering.cycle):
        if cycle:
            paths = all_paths(blocks, numbering.cut)
            around = [p for p in paths if p[2:] == (header, Exit.FLOW) and p[1][-1:] >= (header,)]
            assert around == [path_of(numbering, cycle)]
            assert around[0][1][0] == header


def test_no_probe_mixes_narrow_and_wide_ids():
    blocks = []
    for _ in range(400):  # diamonds
        start = len(blocks)
        blocks += [Block(Exit.FLOW, (start + 1, start + 2)), Block(Exit.FLOW, (start + 2,))]
    numbering = number_paths([*blocks, Block(Exit.RETURN, ())])
    assert numbering.base[-1] > WIDE and WIDE in numbering.base
    with pytest.raises(ValueError, match="no path"):
        path_of(numbering, numbering.base[-1])
