import json

import pytest
from click.testing import CliRunner

from atlaslab.cli import main
from tests.tune.tuned import BY_ROWS, PROGRAMS, printed


def tune(*options):
    words = ["tune", PROGRAMS / "product.c", "--trials", 0, "--no-knowledge", *options, "--", 20]
    return CliRunner().invoke(main, list(map(str, words)))


def test_it_tunes_the_largest_kernel_and_exports(tmp_path):
    (tmp_path / "mine.c").write_text(BY_ROWS)
    given = ["--candidate", tmp_path / "mine.c", "--recipe", "permute i k j"]
    result = tune("-i", "6 9", *given, "--json", "--export", tmp_path / "out")
    found = json.loads(result.stdout)
    assert [(s["label"], s["count"]) for s in found["sizes"] if s["count"]] == [("n=6", 9)]
    assert {trial["variant"] for trial in found["trials"]} == {"by_rows", "recipe_2"}
    printed("make", "-C", tmp_path / "out")
    printed("cc", PROGRAMS / "product.c", "-o", tmp_path / "plain")
    assert printed(tmp_path / "out" / "product", 30) == printed(tmp_path / "plain", 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--feature", "n"], "NAME="),
        (["--kernel", 99], "no kernel 99"),
        (["--export", PROGRAMS], "--overwrite"),
    ],
)
def test_mistakes_are_named_before_any_tuning(options, message):
    result = tune(*options)
    assert result.exit_code == 1 and message in result.stderr
