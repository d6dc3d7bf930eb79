import json

import llvmlite.binding as llvm
import pytest
from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main

SIEVE = str(al.examples.path("sieve"))


def frames(*options):
    return CliRunner().invoke(main, ["frames", SIEVE, *options, "--", "9000"])


def test_json_has_what_the_library_gives():
    result = frames("--kernel", "0", "--length", "3", "--test", "20000", "--verify", "--json")
    report = json.loads(result.stdout)
    program = al.load(SIEVE)
    mined = al.mine_frames(al.find_kernels(program.run(9000))[0], length=3)
    outcome = al.train_predictor(mined).evaluate(program.run(20000))
    assert [each["name"] for each in report["frames"]] == [frame.name for frame in mined]
    assert (report["coverage"], report["outcome"]["success"]) == (mined.coverage, outcome.success)
    assert report["verified"]["matches"] and not report["outcome"]["on_training_run"]


def test_text_lists_frames_baselines_and_the_outcome():
    text = frames("--baselines", "--model", "oracle").stdout
    for words in ("in cross_out at sieve.c", "hyperblock 0", '"oracle" on its training run'):
        assert words in text


def test_llvm_prints_a_module():
    assert llvm.parse_assembly(frames("--llvm", "1").stdout).get_function("frame1")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--length", "0"], "length is 0"),
        (["--kernel", "9"], "no kernel 9"),
        (["--model", "x"], "no model"),
        (["--test", "'1"], "Check its quotes"),
    ],
)
def test_mistakes_are_explained(options, words):
    result = frames(*options)
    assert result.exit_code == 1 and words in result.stderr
