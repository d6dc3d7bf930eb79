import json

from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main
from tests.synth.boxes import AMPLE_SECONDS, library

SIGNATURE = "double pick(int mode, int n, double *x, int at)"


def synthesize(*options):
    box = library(SIGNATURE, "return mode == 2 ? 3 * x[at] : 0;")
    return CliRunner().invoke(
        main, ["synthesize", str(box), SIGNATURE, "--seconds", AMPLE_SECONDS, *options]
    )


def test_it_prints_c_and_saves_the_model(tmp_path):
    options = ["--fixed", "mode=2", "--size", "x=n", "--range", "at=0:n-1"]
    result = synthesize(*options, "--save", tmp_path / "pick.json")
    assert "return 3.0 * x[at];" in result.stdout
    assert al.read_model(tmp_path / "pick.json").c == result.stdout


def test_json_has_what_was_inferred():
    facts = json.loads(synthesize("--fixed", "mode=2", "--size", "x=n", "--json").stdout)
    assert "at <= n - 1" in facts["requires"] and "@pick(" in facts["llvm"]


def test_mistakes_are_one_line():
    assert "needs a name and a value" in synthesize("--size", "x").stderr
    result = synthesize("--size", "y=n")
    assert result.exit_code == 1 and "It can name x" in result.stderr


def test_saving_never_writes_over_a_source(tmp_path):
    (source := tmp_path / "pick.c").write_text("int mine;")
    assert "must end in .json" in synthesize("--save", source).stderr
    assert source.read_text() == "int mine;"
