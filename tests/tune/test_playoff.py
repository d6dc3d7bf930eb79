"""The playoff, on a bench whose calls take set times and no real ones."""

from types import SimpleNamespace

import pytest

from atlaslab.tune.playoff import Playoff, choice
from atlaslab.tune.points import Point


class Bench:
    load = 1.0

    def __init__(self, point, times):
        self.clock, self.points, self.times = SimpleNamespace(left=12), [point], times
        kinds = {"original": "original", "v1": "recipe"}
        self.variants = {name: SimpleNamespace(kind=kind, fixed={}) for name, kind in kinds.items()}
        self.failed, self.narrow = {}, {}

    def usable(self, name, point):
        return True

    def on_gpu(self, names):
        return False

    def time(self, name, point):
        return self.times[name]

    def race(self, names, point, seconds, rounds):
        point.samples |= {name: [self.times[name]] * rounds for name in names}


@pytest.mark.parametrize(("gain", "kept"), [(1.8, "v1"), (1.3, "v1"), (1.01, "original")])
def test_a_gain_under_2x_on_a_call_that_was_timed_once_is_found(gain, kept):
    times = {"original": 1.2, "v1": 1.2 / gain}
    point = Point(SimpleNamespace(values={"n": 900}), {"n": 900}, "the input", count=1)
    point.samples = {name: [seconds] for name, seconds in times.items()}
    playoff = Playoff(Bench(point, times), [point], between=True)
    playoff.settle_calls()
    assert choice(playoff.tree(), point) == kept
