import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main
from tests.trace.oracles import write

MATMUL = al.examples.path("matmul")


def atlaslab(*words, **options):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, **options)


def test_kernels_prints_a_tree_or_json():
    tree = atlaslab("kernels", MATMUL, "--", 30).stdout
    assert any("27,000" in line and "  └ " in line for line in tree.splitlines())
    found = json.loads(atlaslab("kernels", MATMUL, "--json", "--hot", 9999, "--", 30).stdout)
    assert [kernel["iterations"] for kernel in found["kernels"]] == [30, 900, 27000]


def test_the_programs_output_and_failure_stay_out_of_the_json(tmp_path):
    text = "#include <stdio.h>\nint main(int n, char **v) { puts(v[1]); return getchar() + N; }"
    words = ["kernels", write(tmp_path, text), "-f", "-DN=1", "--json", "--stdin", "-"]
    result = atlaslab(*words, "--", "--json", input="A")
    assert json.loads(result.stdout)["exit_code"] == 66
    assert "exited with status 66" in result.stderr


def test_save_open_and_compare(tmp_path):
    small, large = tmp_path / "small.atlas", tmp_path / "large.atlas"
    atlaslab("run", MATMUL, "-o", small, "--", 10)
    atlaslab("run", MATMUL, "-o", large, "--", 30)
    assert "27,000" in atlaslab("kernels", large).stdout
    rows = json.loads(atlaslab("compare", small, large, "--json").stdout)["kernels"]
    assert (1000, 27000) in [(row["iterations_a"], row["iterations_b"]) for row in rows]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["kernels", "absent.c"], "absent.c"),
        (["kernels", MATMUL, "--recur", "2"], "from 0 to 1"),
        (["kernels", MATMUL, "--env", "A"], "NAME=VALUE"),
        (["kernels", "a.atlas", "--", "5"], "not run again"),
        (["run", MATMUL, "-o", "matmul.c"], "must end in .atlas"),
    ],
)
def test_errors_are_one_message(words, message):
    result = atlaslab(*words)
    assert result.exit_code and message in result.stderr and not result.stdout


def test_importing_loads_no_heavy_library():
    code = "import atlaslab, sys; print({'numpy', 'numba', 'pandas'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_clearing_the_cache_frees_it_and_a_loaded_program_still_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("ATLASLAB_CACHE", str(tmp_path))
    (tmp_path / "notes.txt").write_text("not ours")
    program = al.load(MATMUL)
    assert not atlaslab("cache").stdout.endswith(": 0 B of 2 GB\n")
    assert atlaslab("cache", "--clear").stdout.startswith("Freed ")
    assert atlaslab("cache").stdout == f"{tmp_path}: 0 B of 2 GB\n"
    assert (tmp_path / "notes.txt").exists() and program.run(10).exit_code == 0
