from hypothesis import given
from hypothesis import strategies as st

from atlaslab.cgra.extract.addresses import MAYBE, Addresses
from atlaslab.cgra.extract.terms import Terms
from atlaslab.ir.types import POINTER, integer

sizes, offsets = st.sampled_from([1, 2, 4, 8]), st.integers(-40, 40)


def overlap(step, scale, accesses, bits=64, flags=()):
    terms, index = Terms(hoist=True), integer(bits)
    counter = terms.new("phi", index, [terms.leaf("input", index, "i")])
    counter.following = terms.make("add", index, counter, terms.constant(index, step), flags=flags)
    base = terms.leaf("input", POINTER, "p")
    loads = [
        terms.new("load", integer(8 * size), [terms.address(base, offset, [(counter, scale)])])
        for offset, size in accesses
    ]
    return Addresses(terms.all).overlap(*loads)


@given(st.integers(-3, 3), st.integers(1, 12), st.tuples(offsets, sizes), st.tuples(offsets, sizes))
def test_distances_are_the_least_at_which_bytes_are_shared(step, scale, first, second):
    def touched(access, iteration):
        start = access[0] + iteration * step * scale
        return set(range(start, start + access[1]))

    forward = next((d for d in range(99) if touched(first, 0) & touched(second, d)), None)
    backward = next((d for d in range(1, 99) if touched(second, 0) & touched(first, d)), None)
    assert overlap(step, scale, [first, second]) == (forward, backward, True)


def test_a_narrow_counter_proves_nothing_unless_it_cannot_wrap():
    accesses = [(0, 4), (0, 4)]
    assert overlap(1, 4, accesses, bits=8) == MAYBE
    assert overlap(1, 4, accesses, bits=8, flags=["nsw"]) == (0, None, True)
