import re

import pytest
from hypothesis import given

from atlaslab import AtlasError
from atlaslab.cgra import Cgra
from atlaslab.cgra.architecture import PRESETS
from tests.cgra.shapes import arrays


def test_default_is_a_mesh_with_memory_on_the_left():
    cgra = Cgra(3, 4)
    assert cgra.neighbours((0, 0)) == [(0, 1), (1, 0)]
    assert [tile for tile in cgra.tiles if cgra.supports(tile, "store")] == [(0, 0), (1, 0), (2, 0)]
    assert (cgra.registers, cgra.latency("fdiv")) == (8, 1)
    assert repr(cgra) == "Cgra(rows=3, cols=4)"


def test_links():
    assert set(Cgra(links="torus").neighbours((0, 0))) == {(0, 1), (1, 0), (0, 3), (3, 0)}
    assert Cgra(1, 2, links="torus").neighbours((0, 0)) == [(0, 1)]
    assert len(Cgra(links="diagonal").neighbours((1, 1))) == 8
    assert Cgra().without((0, 1)).neighbours((0, 0)) == [(1, 0)]


def test_an_operation_overrides_its_group():
    cgra = Cgra(latencies={"float": 4, "multiply": 3, "fma": 2}, operations={"divide": [(1, 1)]})
    assert [cgra.latency(op) for op in ("sin", "fmul", "fma", "trunc")] == [4, 3, 2, 1]
    assert [tile for tile in cgra.tiles if cgra.supports(tile, "urem")] == [(1, 1)]


@given(arrays())
def test_a_file_gives_the_same_array_back(tmp_path_factory, cgra):
    path = tmp_path_factory.getbasetemp() / "array.json"
    path.write_text(cgra.to_json(), encoding="utf-8-sig")
    assert Cgra.load(path) == cgra
    assert hash(Cgra.load(path)) == hash(cgra)


def test_presets(tmp_path):
    assert all(Cgra.preset(name).tiles for name in PRESETS)
    (tmp_path / "a.json").write_text('{"preset": "deepframe", "registers": 2.0}')
    assert Cgra.load(tmp_path / "a.json") == Cgra(32, 32, memory="all", registers=2, spatial=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"rows": 33}', "from 1 to 32"),
        ('{"cols": 2.5}', "whole number"),
        ('{"links": "ring"}', "mesh, torus, diagonal"),
        ('{"memory": "middle"}', "checkerboard"),
        ('{"disabled": [[4, 0]]}', "does not have"),
        ('{"disabled": [1, 1]}', "(row, col) pairs"),
        ('{"latencies": {"mul": 0}}', "latencies['mul']"),
        ('{"operations": ["mul"]}', "keys are operations"),
        ('{"colums": 4}', "has no 'colums'"),
        ('{"preset": "tpu"}', "deepframe"),
        ("[]", "one JSON object"),
        ("rows = 4", "not JSON"),
    ],
)
def test_mistakes_are_named(tmp_path, text, words):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(AtlasError, match=re.escape(words)):
        Cgra.load(tmp_path / "a.json")
