from hypothesis import given, settings
from hypothesis import strategies as st

from tests.arrays.checking import check, define
from tests.arrays.programs import Writer, arguments

SWITCHES = [{}, {}, {}, {"fuse": False}, {"hoist": False}, {"sparse": False}, {"reuse": False}]


@settings(max_examples=settings().max_examples // 2)
@given(st.randoms(use_true_random=True))
def test_a_generated_program_gives_what_numpy_gives(random):
    make = arguments(random)
    text = Writer(random, make).program()
    print(text)
    check(define(text)["f"], make=make, **random.choice(SWITCHES))
