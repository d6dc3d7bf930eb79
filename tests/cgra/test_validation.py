from dataclasses import replace

import pytest

from atlaslab.cgra import Cgra, Mapping, Place
from tests.cgra.shapes import graph

A, B, C = (0, 0), (0, 1), (0, 2)
# Made by hand: a load feeds two additions over one shared hop, and a store must follow it.
VALID = Mapping(
    graph("load add add store", (0, 1), (0, 2), (0, 3, 0, "order")),
    Cgra(2, 3),
    ii=2,
    places=(Place(*A, 0), Place(*B, 1), Place(*C, 2), Place(*A, 1)),
    routes=((A, B), (A, B, C), ()),
)


def moved(node, place):
    return tuple(place if index == node else old for index, old in enumerate(VALID.places))


def test_routes_of_one_value_share_links_and_registers():
    assert replace(VALID, cgra=Cgra(2, 3, registers=1)).faults() == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"ii": 0}, "less than one"),
        ({"ii": 1}, "both need the unit"),
        ({"routes": ()}, "one route for each edge"),
        ({"cgra": Cgra(2, 3, memory=[C])}, "cannot run load 0"),
        ({"cgra": Cgra(2, 3, disabled=[B])}, "needs a link (0, 0) → (0, 1)"),
        ({"cgra": Cgra(2, 2)}, "cannot run add 2"),
        ({"cgra": Cgra(2, 3, depth=1)}, "configuration words"),
        ({"cgra": Cgra(2, 3, spatial=True)}, "both need the unit"),
        ({"cgra": Cgra(2, 3, latencies={"load": 2})}, "does not lead from the finished result"),
        ({"graph": replace(VALID.graph, once=True)}, "before it has finished"),
        ({"places": moved(3, Place(1, 0, 0))}, "load 0 → store 3, the second starts before"),
        ({"places": moved(2, Place(*C, 3))}, "takes 2 cycles where it has 3"),
        ({"routes": ((A, A), (A, B, C), ())}, "does not lead"),
        ({"routes": ((A, B), (A, A, C), ())}, "needs a link (0, 0) → (0, 2)"),
    ],
)
def test_each_rule_is_held(change, words):
    assert any(words in fault for fault in replace(VALID, **change).faults())


def test_two_iterations_of_one_value_share_nothing():
    late = replace(VALID, places=moved(2, Place(*C, 4)), routes=((A, B), (A, A, A, B, C), ()))
    assert late.faults() == ["The link (0, 0) → (0, 1) carries 2 values in slot 0."]
    waiting = replace(late, cgra=Cgra(2, 3, registers=1), routes=((A, B), (A, B, B, B, C), ()))
    assert waiting.faults() == ["Tile (0, 1) holds 2 values in slot 1, more than its registers."]
