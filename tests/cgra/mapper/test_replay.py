from itertools import groupby

from hypothesis import given, settings

from atlaslab.cgra import Cgra, map_to_cgra
from atlaslab.cgra.mapper.replay import replay
from tests.cgra.shapes import arrays, dot_product, graph, graphs


@settings(max_examples=15)
@given(graphs(), arrays())
def test_the_replay_ends_in_the_mapping(graph, cgra):
    mapping = map_to_cgra(graph, cgra, seed=3)
    *_, last = replay(mapping)
    assert last.places == mapping.places
    assert not (last.late or last.blocked or last.congested)
    for route, passed in zip(mapping.routes, last.routes, strict=True):
        assert not route or passed == tuple(tile for tile, _ in groupby(route))


def test_it_shows_the_interval_rising():
    far_apart = Cgra(1, 3, operations={"mul": [(0, 2)]})
    moments = list(replay(map_to_cgra(graph("load mul", (0, 1), (1, 0, 1)), far_apart)))
    attempts = [list(run) for _, run in groupby(moments, key=lambda moment: moment.trial.ii)]
    assert [(run[0].trial.ii, bool(run[-1].late)) for run in attempts] == [
        (2, True),
        (3, True),
        (4, False),
    ]


def test_it_shows_congestion_and_rip_up():
    moments = list(replay(map_to_cgra(dot_product(4), Cgra(2, 3, registers=2))))
    assert [phase for phase, _ in groupby(m.phase for m in moments)][:4] == [
        "place",
        "anneal",
        "route",
        "rip up",
    ]
    assert any(moment.congested and moment.blocked for moment in moments)
    assert moments[0].places.count(None) == 26
