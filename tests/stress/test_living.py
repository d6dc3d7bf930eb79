"""Interrupts, shared caches and long sessions, each in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

import atlaslab as al
from atlaslab.toolchain import cache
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
        output, errors = process.communicate(timeout=3600 if THOROUGH else 300)
    finally:
        process.kill()
    assert process.returncode == 0 and "Traceback" not in errors, errors
    return json.loads(output.splitlines()[-1])


# For each feature of interrupting.py, the start of a step that must be among those interrupted.
STEPS = {
    "load": "Compiling", "affinity": "Measuring affinity", "dataflow": "Reading the trace",
    "save": "Saving the run", "frames": "Training the predictor", "simulate": "Simulating",
    "label": "Labelling", "widths": "Running", "precision": "Trying floats", "autotune": "Tuning",
    "synthesize": "Synthesising", "python": "Linking", "optimize": "Compiling array code",
    "sweep": "Sweep of",
}  # fmt: skip
SLOW_STEPS = {
    "match": "Matching", "overview": "Weighing", "plan": "Planning", "calibrate": "Calibrating",
    "switching": "Counting sequences", "network": "Training the network",
    "training": "Training Seq", "label-model": "Training the label", "animation": "Drawing",
}  # fmt: skip


def test_an_interrupt_in_any_step_leaves_no_process_and_no_file(start):
    steps = STEPS | SLOW_STEPS if THOROUGH else STEPS
    report = answer(start(HERE / "interrupting.py", 0.005, *steps))
    assert [step for step in steps.values() if not any(t.startswith(step) for t in report)] == []
    assert {title: left for title, left in report.items() if left} == {}


SHARING = """
import json, sys, atlaslab as al
runs = [al.load(al.examples.path(name)).run(40) for name in sys.argv[1:]]
print(json.dumps({run.name: [run.stdout, len(al.loops(run))] for run in runs}))
"""


def test_two_notebooks_fill_one_small_cache_while_it_is_cleared(start, tmp_path, monkeypatch):
    names = ["blur", "sorts", "fir"]
    outputs = {f"{name}.c": native(al.examples.path(name), ["40"])[1] for name in names}
    monkeypatch.setenv("ATLASLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ATLASLAB_CACHE_MB", "0")
    for turn in range(4 if THOROUGH else 1):
        # What the last turn left is old enough to go, just as it is wanted again.
        for entry in (tmp_path / "cache" / "entries").glob("*"):
            os.utime(entry, (0, 0))
        both = [start("-c", SHARING, *order) for order in (names, names[::-1])]
        time.sleep(turn)
        while all(each.poll() is None for each in both):
            cache.clear()
            cache.trim(0)
            time.sleep(0.1)
        first, second = map(answer, both)
        assert first == second
        assert {name: output for name, (output, _) in first.items()} == outputs
    cache.clear()
    assert cache.size() == 0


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
    counts = [len(me.children(recursive=True)), me.num_threads(), files, runs]
    return {"resident": me.memory_info().rss, "blocks": sys.getallocatedblocks(), "counts": counts}

print(json.dumps([explore(int(times)) for times in sys.argv[1:]]))
"""


def test_exploring_again_and_again_gathers_nothing(start):
    stages = answer(start("-c", EXPLORING, *((8, 100, 100) if THOROUGH else (8, 12))))
    print(stages)
    before, last = stages[-2:]
    assert last["counts"] == stages[0]["counts"] and last["counts"][-1] == 0
    # Memory takes one step in the first hundred, and must then stay level.
    assert last["blocks"] - before["blocks"] < 5000
    assert last["resident"] - before["resident"] < 8 << 20
