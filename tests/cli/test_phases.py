"""The verbs phases, domain, widths and precision."""

import json

import pytest
from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main

MATMUL = str(al.examples.path("matmul"))


def verb(name, *options):
    return CliRunner().invoke(main, [name, MATMUL, *options, "--", "30"])


@pytest.mark.parametrize(
    ("name", "function", "words"),
    [
        ("phases", al.find_phases, "multiply at matmul.c:20"),
        ("domain", al.find_domain, "is most like"),
        ("widths", al.profile_widths, "of the declared bits go unused"),
    ],
)
def test_json_is_the_librarys(name, function, words):
    expected = json.loads(function(al.load(MATMUL).run(30)).to_json())
    assert json.loads(verb(name, "--json").stdout) == expected
    assert words in verb(name).stdout


def test_precision_tunes_the_largest_kernel():
    report = json.loads(verb("precision", "--no-arrays", "--json").stdout)
    assert (report["kernel"], report["floats"]) == ("multiply at matmul.c:20", ["sum"])
    assert "float sum" in report["c"]
    assert "no kernel 99" in verb("precision", "-k", "99").stderr


def test_precision_trains_on_digits():
    words = ["precision", "digits", "--bits", "6", "--epochs", "1", "--json"]
    (epoch,) = json.loads(CliRunner().invoke(main, words).stdout)
    assert epoch["bits 0"] == 6 and epoch["accuracy"] > 0.5
