"""Presses Ctrl-C at the start of each step that a feature announces, and prints what is left."""

import gc
import json
import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

import atlaslab as al
from atlaslab import progress


def fresh_run(**options):
    return al.load(al.examples.path("matmul")).run(150, **options)


def outer():
    return max(al.find_kernels(fresh_run()).roots, key=lambda kernel: kernel.share)


def inner():
    return max(al.find_kernels(fresh_run()), key=lambda kernel: kernel.iterations)


def python_function():
    offset = time.time()  # so that it is compiled anew
    return al.load(lambda n: n + offset).run(1)


def total(n, x):
    return float((x * x).sum())


FEATURES = {
    "load": lambda: al.load(al.examples.path("sorts"), flags=[f"-DNOW={time.time_ns()}"]),
    "affinity": lambda: al.find_kernels(fresh_run(), "affinity"),
    "dataflow": lambda: al.dataflow(al.find_kernels(fresh_run(memory=True))),
    "save": lambda: fresh_run().save("run.atlas"),
    "frames": lambda: al.train_predictor(al.mine_frames(fresh_run())).evaluate(fresh_run()),
    "simulate": lambda: al.map_to_cgra(inner(), al.Cgra()).simulate(),
    "label": lambda: (al.label(inner()), al.find_phases(fresh_run())),
    "widths": lambda: al.profile_widths(inner()),
    "precision": lambda: al.tune_precision(outer(), error=1e-3),
    "autotune": lambda: al.autotune(outer(), seconds=2),
    "synthesize": lambda: al.synthesize(total, "double total(int n, double *x)"),
    "python": python_function,
}


def interrupted_at(title, work):
    """The titles of the steps that began. The press comes from another thread, as a user's does."""
    seen, press = [], threading.Timer(0.005, os.kill, (os.getpid(), signal.SIGINT))

    def hear(status):
        if status and status.title not in seen:
            seen.append(status.title)
            if status.title == title:
                press.start()

    try:
        with progress.listen(hear):
            work()
        if title in seen:
            press.join()
            time.sleep(0.05)  # The step was over before the press.
    except KeyboardInterrupt:
        pass
    return seen


def leftovers():
    gc.collect()
    children = psutil.Process().children(recursive=True)
    _, alive = psutil.wait_procs(children, timeout=10)
    drafts = Path().glob("*draft*")
    return [*map(str, alive), *map(str, Path(tempfile.gettempdir()).iterdir()), *map(str, drafts)]


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    done, report = set(), {}
    for name in sys.argv[1:] or FEATURES:
        for title in interrupted_at(None, FEATURES[name]):
            if title not in done:
                done.add(title)
                interrupted_at(title, FEATURES[name])
                report[title] = leftovers()
        FEATURES[name]()  # It still works.
    print(json.dumps(report))
