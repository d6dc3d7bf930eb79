import json

from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main

SIEVE = str(al.examples.path("sieve"))


def sweep(*options):
    return CliRunner().invoke(main, ["sweep", SIEVE, "--workers", "1", *options])


def test_it_varies_arguments_and_thresholds():
    result = sweep("-v", "n=500,9000", "-v", "hot=100:5000:2", "--json", "--", "{n}")
    program = al.load(SIEVE)
    assert [(row["n"], row["hot"], row["kernels"]) for row in json.loads(result.stdout)] == [
        (n, hot, len(al.find_kernels(program.run(n), hot=hot)))
        for n in (500, 9000)
        for hot in (100, 5000)
    ]


def test_an_axis_that_nothing_uses_is_refused():
    result = sweep("-v", "size=1,2")
    assert result.exit_code == 1
    assert "Nothing uses size" in result.stderr
