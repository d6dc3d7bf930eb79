import csv
import dataclasses
import json
import re
import shlex
import shutil
import string
from pathlib import Path

import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.cli import main
from atlaslab.cli.options import Source
from atlaslab.cli.sweep import _axis
from atlaslab.cli.sweep.suite import read_suite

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


def test_a_list_of_programs_goes_over_a_cluster_into_a_figure_and_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(al.examples.path("fir"), "a é.c")
    lines = f"# two programs\r\n=fir: 'a *.c' -- 200\r\n\r\nsieve: {shlex.quote(SIEVE)}\r\n"
    Path("ten.TXT").write_text(lines, "utf-8-sig")
    options = "-v array=2x2,mesh4 --csv -o a.svg -o a.csv --scheduler"
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        words = ["sweep", "ten.TXT", *options.split(), cluster.scheduler_address, "--", "9000"]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.stdout == Path("a.csv").read_text()
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(row["program"], row["array"], row["error"]) for row in rows] == [
        (name, array, "") for name in ("'=fir", "sieve") for array in ("2x2", "mesh4")
    ]
    kernels = al.find_kernels(al.load(SIEVE).run(9000))
    loop = next(each for each in kernels if each.name == rows[2]["loop"])
    expected = al.map_to_cgra(loop, al.Cgra(2, 2)).cost().program_speedup
    assert float(rows[2]["modelled speedup"]) == pytest.approx(expected)
    assert "Modelled, not measured." in Path("a.svg").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a.c", "line 1: Start it with a name"),
        ("a: a.c\na: b.c", "line 2: Start it with a name of its own"),
        ("a: a.c --flgs x", "line 1: No such option"),
        ("a:", "line 1: Missing argument"),
        ("a: 'a.c", "line 1: .* Check its quotes"),
        ("# nothing", "lists no program"),
    ],
)
def test_a_mistake_in_a_list_is_placed(tmp_path, text, said):
    (tmp_path / "list.txt").write_text(text)
    result = CliRunner().invoke(main, ["sweep", str(tmp_path / "list.txt")])
    assert result.exit_code == 1
    assert re.search(said, result.stderr)


@given(st.lists(st.text(string.ascii_letters + " '\"#:\\é", min_size=1), max_size=4))
def test_a_lines_arguments_arrive_as_they_were_quoted(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "quoted.txt"
    path.write_text(f"a: a.c -f -DA -- {shlex.join(words)}", "utf-8")
    blank = dict.fromkeys(each.name for each in dataclasses.fields(Source))
    shared = blank | {"files": (path,), "args": (), "flags": ("-DB",), "env": (), "opt": 1}
    own = read_suite(Source(**shared))["a"]
    assert (own.args, own.flags, own.opt) == (tuple(words), ("-DB", "-DA"), 1)


def test_a_file_that_cannot_be_saved_is_refused_before_the_sweep():
    assert "End its name in .pdf" in sweep("-v", "hot=1,2", "-o", "a.eps").stderr


@pytest.mark.parametrize(
    "text", ["n=10,20,30", " n = 10, 20, 30,", "n=10 : 30 : 3", "n=1e1,2E+1,+30", "n=1e1:3e1:3"]
)
def test_an_axis_is_read_as_people_type_it(text):
    assert repr(_axis(text)) == "('n', [10, 20, 30])"
