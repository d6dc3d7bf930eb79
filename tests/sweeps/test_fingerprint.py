import subprocess
import sys

import pytest

import atlaslab as al
from atlaslab.sweeps.fingerprint import fingerprints

NOTEBOOK = """
import dataclasses, functools, os
import numpy as np
SCALE, NAMES, TABLE = 2, {"a", "b", "c"}, np.arange(5)
@dataclasses.dataclass
class Model:
    size: int = 3
    @property
    def area(self): return self.size ** 2
@functools.cache
def helper(n): return helper(n - 1) + 7 if n else 0
def f(x, k=11):
    return [helper(x) * SCALE + Model().area + TABLE[i] for i in NAMES], k, os.getenv("SWEPT")
"""


def digest(source, file="cell"):
    namespace = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), namespace)
    return fingerprints(namespace["f"], {})[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2,", "= 3,"),
        ('"b"', '"d"'),
        ("(5)", "(6)"),
        ("** 2", "** 3"),
        ("+ 7", "- 7"),
        ("11", "1"),
    ],
)
def test_any_edit_that_the_function_can_reach_is_noticed(old, new):
    assert digest(NOTEBOOK.replace(old, new)) != digest(NOTEBOOK)


def test_the_environment_counts_where_it_is_named(monkeypatch):
    before = digest(NOTEBOOK)
    monkeypatch.setenv("OTHER", "1")
    assert digest(NOTEBOOK) == before
    monkeypatch.setenv("SWEPT", "1")
    assert digest(NOTEBOOK) != before


def test_a_restart_or_a_moved_cell_changes_nothing():
    ending = "from atlaslab.sweeps.fingerprint import *; print(fingerprints(f, {})[0])"
    printed = subprocess.check_output([sys.executable, "-c", NOTEBOOK + ending], text=True)
    assert printed.strip() == digest("\n# A comment\n" + NOTEBOOK, "another cell")


def test_a_run_counts_by_what_it_did():
    program = al.load(al.examples.path("sieve"))
    first, again, other = (program.run(size) for size in (900, 900, 901))
    al.find_kernels(first)
    plain = [fingerprints(lambda r=run: r.cfg, {})[0] for run in (first, again, other)]
    timed = [fingerprints(lambda r=run: r.seconds, {})[0] for run in (first, again)]
    assert plain[0] == plain[1] != plain[2]
    assert timed[0] != timed[1]
