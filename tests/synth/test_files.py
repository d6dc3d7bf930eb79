import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from benchmarks.synthesis.problems import FURTHER
from tests.synth.boxes import learn

SAMPLE = Path(__file__).with_name("spmv-version-1.json")


def test_a_saved_model_gives_the_same_c(tmp_path):
    model = learn(next(each for each in FURTHER if each.name == "running_max"))
    model.save(tmp_path / "café model.JSON")
    again = al.read_model(tmp_path / "café model.JSON")
    assert (again.c, again.library, again.requires) == (model.c, model.library, model.requires)
    assert again.evaluate({"n": 4, "x": [3, 1, 4, 1], "y": [0] * 4})["y"].tolist() == [3, 3, 4, 4]


def test_a_model_of_version_1_opens():
    model = al.read_model(SAMPLE)
    call = model.draw(np.random.default_rng(0), least=4)
    dense = np.zeros((call["m"], call["m"]))
    rows = np.repeat(np.arange(call["m"]), np.diff(call["ia"]))
    np.add.at(dense, (rows, call["ja"]), call["a"])
    assert np.allclose(model.evaluate(call)["y"], dense @ call["x"])


def test_a_file_cannot_bring_its_own_c(tmp_path):
    (tmp_path / "m.json").write_text(SAMPLE.read_text().replace('"x"', '"x); system(0"'))
    with pytest.raises(al.AtlasError, match="damaged"):
        al.read_model(tmp_path / "m.json")


@given(st.data())
def test_a_damaged_file_opens_or_is_a_clear_error(tmp_path_factory, data):
    saved = part = json.loads(SAMPLE.read_text())
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not part[key] or not isinstance(part[key], dict | list) or data.draw(st.booleans()):
            break
        part = part[key]
    part[key] = data.draw(st.sampled_from([None, 1e999, "", "sum", [], ["add", ""], {}]))
    file = tmp_path_factory.mktemp("damaged") / "m.json"
    file.write_text(json.dumps(saved))
    with contextlib.suppress(al.AtlasError):
        assert "spmv(" in al.read_model(file).c
