import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from atlaslab.cgra import Mapping
from atlaslab.cli import main
from tests.cgra.shapes import dot_product

PROGRAM = """#include <stdio.h>
int main(int argc, char **argv) {
    unsigned hash = argc;
    for (int i = 0; i < 9000; i++) hash = hash * 31 + i;
    for (int i = 0; i < 600; i++) printf("%u", hash + i);
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cgra")
    (folder / "hash.c").write_text(PROGRAM)
    (folder / "dot.JSON").write_text(dot_product(2).to_json())
    (folder / "array.json").write_text('{"rows": 1, "cols": 1}')
    return folder


@pytest.fixture
def cgra(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda words: CliRunner().invoke(main, ["cgra", *words.split()])


def test_a_graph_on_an_array_of_a_size_or_from_a_file(cgra):
    mapping = json.loads(cgra("dot.JSON --json -a 2x3 --disable 0,0").stdout)
    assert (mapping["rows"], mapping["cols"], mapping["ii"]) == (2, 3, 4)
    assert "15 operations share 1 tile" in cgra("dot.JSON -a array.json").stdout


def test_a_program_is_mapped_simulated_and_saved(cgra, folder):
    result = cgra("hash.c --simulate -o hash.svg")
    assert result.exit_code == 0
    assert all(words in result.stdout for words in ("hash.c:4", "interval 2", "Matches native"))
    assert "<animate" in (folder / "hash.svg").read_text()


def test_all_loops_and_a_frame(cgra):
    assert "printf" in cgra("hash.c --all").stderr
    assert "32×32 spatial mesh" in cgra("hash.c --frame 4").stdout


def test_a_mismatch_sets_the_exit_status(cgra, monkeypatch):
    simulate = Mapping.simulate
    monkeypatch.setattr(Mapping, "simulate", lambda mapping: simulate(replace(mapping, ii=1)))
    result = cgra("hash.c --simulate")
    assert (result.exit_code, "Does not match" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dot.JSON -a 40x4", "from 1 to 32"),
        ("dot.JSON -a big", "no preset"),
        ("dot.JSON --disable 3", "ROW,COL"),
        ("dot.JSON -o a.avi", ".gif"),
        ("dot.JSON --simulate", "cannot be run"),
        ("dot.JSON --unroll 2", "need a program"),
        ("missing.json", "Cannot read"),
        ("hash.c -k 9", "no kernel 9"),
        ("hash.c --hot 100000", "No kernel"),
    ],
)
def test_mistakes_are_named(cgra, words, message):
    result = cgra(words)
    assert result.exit_code
    assert message in result.stderr
