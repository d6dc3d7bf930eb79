"""The last check, on a bench whose calls take set times and no real ones."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from atlaslab import progress
from atlaslab.outlining import Measurement
from atlaslab.tune.clock import Clock
from atlaslab.tune.confirm import confirm, seconds_to_confirm
from atlaslab.tune.points import Point
from atlaslab.tune.tree import Tree

ORIGINAL_SECONDS = 10.0


class Bench:
    load = 1.0

    def __init__(self, left, dispatcher_seconds):
        self.clock = SimpleNamespace(left=left, seconds=60)
        self.outline = SimpleNamespace(original="original", build=lambda parts: "dispatcher")
        self.times = {"original": ORIGINAL_SECONDS, "dispatcher": dispatcher_seconds}

    def on_gpu(self, names):
        return False

    def check(self, built, *_):
        return self.in_turn([built], None, 0, 1)[0]

    def in_turn(self, builds, point, seconds, rounds, *_):
        self.clock.left -= rounds * sum(map(self.times.get, builds))
        return [Measurement(np.full(rounds, self.times[each])) for each in builds]


def long_call(gain):
    point = Point(SimpleNamespace(values={"n": 9}), {"n": 9}, "the input")
    point.samples = {"original": [ORIGINAL_SECONDS], "v1": [ORIGINAL_SECONDS / gain]}
    return point


def confirmed(bench, point):
    playoff = SimpleNamespace(points=[point], tree=lambda: Tree() if point.refused else Tree("v1"))
    return confirm(bench, playoff, lambda tree: [])


@pytest.mark.parametrize(("gain", "kept"), [(1.8, "v1"), (5, "v1"), (1.05, "original")])
def test_a_gain_under_2x_on_a_long_call_is_kept_when_time_has_run_out(gain, kept):
    assert confirmed(Bench(0, ORIGINAL_SECONDS / gain), long_call(gain)).tree.root == kept


def test_a_gain_that_the_dispatcher_does_not_show_is_struck_out():
    assert confirmed(Bench(200, 1.5 * ORIGINAL_SECONDS), long_call(1.8)).tree.root == "original"


@pytest.mark.parametrize("gain", [1.05, 1.5, 1.9, 3.5, 100])
def test_the_last_check_fits_in_the_time_that_is_kept_for_it(gain):
    bench, point = Bench(0, ORIGINAL_SECONDS / gain), long_call(gain)
    bench.clock.left = seconds_to_confirm(bench, [point])
    confirmed(bench, point)
    assert bench.clock.left >= 0


def test_time_that_is_no_longer_kept_goes_back_to_the_search():
    clock, asked, finished = Clock(600), threading.Event(), []
    almost_all = [0.01]

    def reserve():
        if almost_all:
            return clock.left - almost_all.pop()
        asked.set()
        return 0

    with clock.keeping(reserve):
        assert asked.wait(60)
        progress.check()
        finished.append(True)
    assert finished
