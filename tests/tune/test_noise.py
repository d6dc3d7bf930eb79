import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.tune.noise import is_faster, typical


def noisy(random, seconds, count):
    """Jitter of a few percent, and now and then another process takes the core."""
    stalls = random.exponential(1, count) * (random.random(count) < 0.2)
    return list(seconds * (random.lognormal(0, 0.05, count) + stalls))


def share_believed(speedup, count):
    random = np.random.default_rng(0)
    trials = [(noisy(random, 1 / speedup, count), noisy(random, 1, count)) for _ in range(400)]
    return np.mean([is_faster(*pair) for pair in trials])


def test_noise_is_seldom_taken_for_a_gain_and_a_real_gain_is_found():
    assert share_believed(1, 15) < 0.02
    assert share_believed(1, 3) < 0.03
    assert share_believed(1.3, 30) > 0.95
    assert share_believed(10, 1) > 0.95


def test_a_steady_gain_must_also_be_worth_having():
    assert not is_faster([1.0] * 50, [1.01] * 50)
    assert is_faster([1.0] * 50, [1.1] * 50)
    assert not is_faster([1.0], [1.5])


def test_one_lucky_sample_does_not_make_the_typical_time():
    assert typical([0.1, 1, 1, 1, 1, 9]) == 1


@given(*[st.lists(st.floats(1e-9, 100), max_size=12)] * 2)
def test_two_cannot_each_be_faster_than_the_other(a, b):
    assert not (is_faster(a, b) and is_faster(b, a))
