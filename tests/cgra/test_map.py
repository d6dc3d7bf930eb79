import re
import threading
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlaslab import AtlasError, progress
from atlaslab.cgra import Cgra, map_to_cgra
from atlaslab.cgra.mapper import search
from atlaslab.cgra.mapper.search import Searcher
from tests.cgra.shapes import arrays, dot_product, graph, graphs


def frame(times):
    loop = dot_product(times)
    return replace(loop, edges=[edge for edge in loop.edges if not edge.distance], once=True)


@given(graphs(), arrays(), st.integers())
def test_any_graph_maps_within_the_rules(graph, cgra, seed):
    mapping = map_to_cgra(graph, cgra, seed=seed)
    assert mapping.faults() == []
    assert mapping.ii >= max(bound.ii for bound in mapping.search.bounds)
    assert min(place.cycle for place in mapping.places) == 0


@settings(max_examples=25)
@given(graphs(), st.integers(1, 4), st.integers(2, 4), st.integers(0, 3), st.integers(0, 3))
def test_a_larger_array_is_never_worse(graph, rows, cols, more_rows, more_cols):
    small = Cgra(rows, cols, operations={"mul": [(0, 1)]}, latencies={"load": 2})
    large = small.replace(rows=rows + more_rows, cols=cols + more_cols)
    assert map_to_cgra(graph, large).ii <= map_to_cgra(graph, small).ii


def test_a_corner_of_a_large_array_is_searched_like_an_array_of_its_size():
    def on_corner(cgra):
        task = search.Task(dot_product(3), cgra, 5)
        attempt = search.Attempt(task, search.Fabric(task.needs, 3, 1), 8)
        list(attempt.run())
        return attempt.mapping().places, attempt.mapping().routes

    assert on_corner(Cgra(3, 1)) == on_corner(Cgra(9, 9))


@pytest.mark.parametrize(
    ("cgra", "ii", "words"),
    [
        (Cgra(8, 8), 4, "the recurrence add → add → add → add needs 4 cycles"),
        (Cgra(2, 2), 7, "27 operations share 4 tiles"),
        (Cgra(1, 1), 27, "27 operations share 1 tile"),
        (Cgra(memory=[(1, 1)]), 8, "8 load operations share 1 memory tile"),
        (Cgra(8, 8, latencies={"add": 2}), 8, "the recurrence"),
        (Cgra(operations={"getelementptr": [(2, 1)]}), 8, "8 getelementptr operations share"),
    ],
)
def test_it_reaches_and_names_the_bound(cgra, ii, words):
    mapping = map_to_cgra(dot_product(4), cgra)
    assert (mapping.ii, mapping.min_ii) == (ii, ii)
    assert words in mapping.limit


def test_links_into_the_memory_tiles_are_a_bound_of_their_own():
    stores = graph("add add store " * 4, *((n, n // 3 * 3 + 2) for n in range(12) if n % 3 < 2))
    mapping = map_to_cgra(stores, Cgra(2, 8))
    assert (mapping.min_ii, mapping.ii) == (2, 3)
    assert "8 values must reach 2 memory tiles over 2 links" in mapping.limit


def test_a_seed_fixes_the_result():
    first, again, other = (map_to_cgra(dot_product(4), seed=seed) for seed in (1, 1, 2))
    assert first.to_json() == again.to_json() != other.to_json()


def test_disabled_tiles_carry_nothing_even_when_they_cut_the_array():
    wall = [(2, col) for col in range(4)]
    mapping = map_to_cgra(dot_product(2), Cgra(8, 4, disabled=wall))
    assert min(row for route in mapping.routes for row, _ in route) > 2


def test_an_ordering_edge_costs_time_and_no_route():
    update = [(0, 1), (1, 2)]
    assert map_to_cgra(graph("load add store", *update)).ii == 1
    ordered = map_to_cgra(graph("load add store", *update, (2, 0, 1, "order")))
    assert (ordered.ii, ordered.routes[2]) == (3, ())


def test_a_frame_gets_a_tile_for_each_operation():
    mapping = map_to_cgra(frame(50))
    assert mapping.cgra == Cgra.preset("deepframe")
    assert len({place.tile for place in mapping.places}) == 303
    assert mapping.ii == mapping.length
    assert "the chain" in mapping.limit


def test_a_frame_shares_tiles_in_time_where_it_may():
    assert 123 <= map_to_cgra(frame(20), Cgra(1, 1)).ii <= 130


@pytest.mark.parametrize(
    ("subject", "cgra", "words"),
    [
        (dot_product(), Cgra(memory="none"), "can run load 4"),
        (dot_product(), Cgra(operations={"multiply": []}), "can run mul 7"),
        (dot_product(), Cgra(1, 1, disabled=[(0, 0)]), "No working tile"),
        (dot_product(), Cgra(registers=1), "needs 2 values at once"),
        (dot_product(4), Cgra(depth=3), "needs 4 configuration words"),
        (dot_product(), Cgra(1, 3, operations={"mul": [(0, 2)]}, disabled=[(0, 1)]), "cut the"),
        (frame(4), Cgra(spatial=True), "27 operations, and the 4×4 spatial mesh has only 16"),
        (graph("add add", (0, 1), (1, 0)), Cgra(), "wait for each other"),
        (graph("add", (0, 0, 30)), Cgra(1, 2), "registers ran out"),
        (graph(""), Cgra(), "has 0 operations"),
        (graph("add " * 5000), Cgra(), "Map from 1 to 4,096"),
        (dot_product(), "4x4", "not an array"),
    ],
)
def test_a_hopeless_case_is_refused_with_the_reason(subject, cgra, words):
    with pytest.raises(AtlasError, match=re.escape(words)):
        map_to_cgra(subject, cgra)


def test_time_running_out_gives_the_best_so_far_or_says_so(monkeypatch):
    far_apart = graph("load mul", (0, 1), (1, 0, 1)), Cgra(3, 4, operations={"mul": [(0, 3)]})
    search.warm_up()
    ticks = count()
    monkeypatch.setattr(search, "monotonic", lambda: next(ticks))
    map_to_cgra(*far_apart, seconds=1e9)
    hurried = map_to_cgra(*far_apart, seconds=next(ticks) - 10)
    assert "ran out of time" in hurried.limit
    generous = map_to_cgra(*far_apart, seconds=300)
    assert generous.search.timed_out
    assert generous.ii == 2 * generous.search.trials[-2].ii
    with pytest.raises(AtlasError, match="Allow more with seconds="):
        map_to_cgra(*far_apart, seconds=3)


def test_it_shows_progress_and_can_be_cancelled():
    search.warm_up()
    titles, cancel = [], threading.Event()

    def hear(status):
        titles.append(status and status.title)
        cancel.set()

    with progress.listen(hear, cancel), pytest.raises(KeyboardInterrupt):
        map_to_cgra(dot_product())
    assert titles[0] == "Mapping test on the 4×4 mesh"


@pytest.mark.parametrize("setting", [{"latencies": {"mult": 3}}, {"operations": {"mult": "top"}}])
def test_a_misspelt_operation_is_refused(setting):
    with pytest.raises(AtlasError, match=r"names 'mult', .* Did you mean 'mul'\?"):
        Cgra(**setting)


def test_a_name_like_no_other_is_warned_of_where_the_graph_lacks_it():
    with pytest.warns(UserWarning, match="names 'butterfly'"):
        map_to_cgra(dot_product(), Cgra(latencies={"butterfly": 3}))


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_graph_may_have_operations_of_its_own_and_lack_known_ones():
    cgra = Cgra(latencies={"butterfly": 3, "sqrt": 9}, operations={"divide": "top"})
    assert map_to_cgra(graph("butterfly", (0, 0, 1)), cgra).ii == 3
    assert map_to_cgra(graph("vadd", (0, 0, 1)), Cgra(latencies={"own:vadd": 4})).ii == 4


def test_when_tight_intervals_use_up_the_time_the_rest_goes_on_halving_the_gap(monkeypatch):
    watched = Searcher._watched

    def slow_when_tight(self, attempt):
        if attempt.ii < 13:
            raise TimeoutError
        return watched(self, attempt)

    ring = graph("add " * 10, *((at, at + 1, 0) for at in range(9)), (9, 0, 1))
    assert map_to_cgra(ring).ii == 10
    monkeypatch.setattr(Searcher, "_watched", slow_when_tight)
    assert map_to_cgra(ring).ii == 13
