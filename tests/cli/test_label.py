import json
from pathlib import Path

from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main

MATMUL = str(al.examples.path("matmul"))
HISTOGRAMS = Path(__file__).parents[1] / "classify" / "labels" / "histograms.c"


def verb(*words):
    return CliRunner().invoke(main, ["label", *map(str, words)])


def test_json_is_the_librarys():
    expected = al.label(al.find_kernels(al.load(MATMUL).run(30))).to_json()
    assert json.loads(verb(MATMUL, "--json", "--", 30).stdout) == json.loads(expected)


def test_the_largest_with_its_reasons():
    line = verb(MATMUL, "--top", 1, "--why", "--", 30).stdout.splitlines()[1]
    assert "MatrixMultiply" in line
    assert "[rows multiplied by columns;" in line


def test_training_and_using_a_model(tmp_path):
    source, model = tmp_path / "marked.c", tmp_path / "mine.npz"
    source.write_text(
        HISTOGRAMS.read_text()
        .replace('KernelStart("Straight");', "")
        .replace('KernelStop("Straight");', "")
    )
    trained = verb(source, "--train", model).stdout
    assert trained.count("Histogram") == 3
    assert verb(source, "--model", model).stdout.count("Histogram") == 3
    assert "not both" in verb(source, "--model", model, "--train", model).output


def test_training_never_writes_over_a_source(tmp_path):
    (helper := tmp_path / "helper.c").write_text("int help;")
    assert "must end in .npz" in verb("--train", helper, HISTOGRAMS).output
    assert helper.read_text() == "int help;"
