"""Interrupts, shared caches and long sessions, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import atlaslab as al
from tests.trace.oracles import native

HERE = Path(__file__).parent
THOROUGH = settings().max_examples > 1000


@pytest.fixture
def start(tmp_path):
    (tmp_path / "temporary").mkdir()

    def python(*words, **variables):
        env = os.environ | {"TMPDIR": str(tmp_path / "temporary")} | variables
        command = [sys.executable, *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=tmp_path, env=env, **pipes)

    return python


def answer(process):
    try:
        output, errors = process.communicate(timeout=900 if THOROUGH else 300)
    finally:
        process.kill()
    assert process.returncode == 0 and "Traceback" not in errors, errors
    return json.loads(output.splitlines()[-1])


def test_an_interrupt_in_any_step_leaves_no_process_and_no_file(start):
    report = answer(start(HERE / "interrupting.py"))
    assert len(report) > 12
    assert {title: left for title, left in report.items() if left} == {}


SHARING = """
import json, sys, atlaslab as al
runs = [al.load(al.examples.path(name)).run(40) for name in sys.argv[1:]]
print(json.dumps({run.name: [run.stdout, len(al.loops(run))] for run in runs}))
"""


def test_two_notebooks_fill_one_small_cache_at_once(start, tmp_path):
    names = ["blur", "sorts", "fir"]
    shared = {"ATLASLAB_CACHE": str(tmp_path / "cache"), "ATLASLAB_CACHE_MB": "0"}
    both = [start("-c", SHARING, *order, **shared) for order in (names, names[::-1])]
    first, second = map(answer, both)
    assert first == second
    for name in names:
        assert first[f"{name}.c"][0] == native(al.examples.path(name), ["40"])[1]


EXPLORING = """
import ctypes, gc, json, os, sys, tempfile, psutil, atlaslab as al
me = psutil.Process()

def explore(times):
    for turn in range(times):
        name = ["sorts", "blur", "calculator", "tree"][turn % 4]
        explorer = al.explore(al.examples.path(name), args=[40 + turn % 8])
        explorer.thresholds = {"method": "affinity"}
        settings = explorer.settings
        explorer.tags(settings, 0), explorer.phases(settings), explorer.to_svg()
        explorer.close()
    del explorer
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that the allocator keeps is no leak.
    files = len(os.listdir(tempfile.gettempdir())) + me.num_fds()
    runs = sum(isinstance(each, al.Run) for each in gc.get_objects())
    return [me.memory_info().rss, len(me.children(recursive=True)), me.num_threads(), files, runs]

print(json.dumps([explore(8), explore(int(sys.argv[1]))]))
"""


def test_exploring_again_and_again_gathers_nothing(start):
    (warm, *before), (memory, *after) = answer(start("-c", EXPLORING, 200 if THOROUGH else 12))
    assert after == before and after[-1] == 0
    assert memory - warm < 8 << 20
