import pytest

from atlaslab.synth.matching.trial import compare
from atlaslab.trace.launch import Ending


def printed(text, status=0):
    return Ending(status, 1, text.encode(), b"")


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("sum 1.25", "sum 1.25", "identical"),
        ("sum 1.25", "sum 1.26", "equal up to rounding"),
        ("1.2345678901234567e+10", "1.2345678901234999e+10", "equal up to rounding"),
        ("sum 1.25", "sum 1.27", "different"),
        ("count 125", "count 126", "different"),
        ("sum 1.25", "sun 1.25", "different"),
        ("1.5", "nan", "different"),
        ("1.5", "1.5\nmore", "different"),
    ],
)
def test_numbers_may_differ_only_by_rounding(old, new, verdict):
    assert compare([printed(old)], printed(new), 1e-9)[0] == verdict


def test_the_exit_status_counts():
    assert compare([printed("")], printed("", -11), 1e-9)[0] == "different"


def test_a_line_that_varies_by_itself_is_left_out():
    originals = [printed("7\ntook 1.31 s"), printed("7\ntook 1.52 s")]
    assert compare(originals, printed("7\ntook 0.02 s"), 1e-9) == ("identical", None, 1)
