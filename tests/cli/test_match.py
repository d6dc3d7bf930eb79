import json

from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main
from atlaslab.synth.native import compile_library

SIGNATURE = "void twice(int n, double *x)"
PROGRAM = """#include <stdio.h>
#include <stdlib.h>
double x[1000] = {1, 2, 3};
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  for (int i = n - 1; i >= 0; i--) x[i] += x[i];
  printf("%g\\n", x[2]);
}
"""


def test_a_saved_model_is_matched_and_the_program_exported(tmp_path):
    library = compile_library(SIGNATURE + " { for (int i = 0; i < n; i++) x[i] *= 2; }")
    al.synthesize(library, SIGNATURE, {"x": "n"}).save(tmp_path / "twice.json")
    (tmp_path / "double.c").write_text(PROGRAM)
    options = ["--model", str(tmp_path / "twice.json"), "--export", str(tmp_path / "out")]
    words = ["match", str(tmp_path / "double.c"), *options, "--json", "--keep-slower"]
    words += ["--", "900"]
    report = json.loads(CliRunner().invoke(main, words, catch_exceptions=False).stdout)
    assert [(each["line"], each["call"]) for each in report["matches"]] == [(6, "twice(n, x)")]
    assert report["trial"]["output"] == "identical"
    assert (tmp_path / "out" / "Makefile").exists()
