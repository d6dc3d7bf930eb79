"""Presses Ctrl-C in each step that a feature announces, and prints what is left.

interrupting.py SECONDS_INTO_THE_STEP FEATURE...
"""

import gc
import itertools
import json
import os
import runpy
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

import atlaslab as al
from atlaslab import progress

DOT = """#include <stdio.h>
double x[999], y[999];
double dot(int n, double *x, double *y) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}
int main(int n, char **v) {
  for (int i = 0; i < 999; i++) x[i] = i, y[i] = i % 7;
  printf("%g\\n", dot(990 + n, x, y));
}
"""
_numbers = itertools.count(time.time_ns() % 10**12)  # so that what uses one is compiled anew


def fresh_run(**options):
    return al.load(al.examples.path("matmul")).run(150, **options)


def outer():
    return max(al.find_kernels(fresh_run()).roots, key=lambda kernel: kernel.share)


def inner():
    return max(al.find_kernels(fresh_run()), key=lambda kernel: kernel.iterations)


def python_function():
    offset = next(_numbers)
    return al.load(lambda n: n + offset).run(1)


def array_code():
    file = Path(f"scaled{next(_numbers)}.py").absolute()
    file.write_text(f"def scaled(x):\n    return (x * {next(_numbers)} + x).sum()\n")
    return al.optimize(runpy.run_path(str(file))["scaled"])(np.ones(9))


def total(n, x):
    return float((x * x).sum())


def matches():
    Path("dot.c").write_text(DOT)
    if not Path("dot.json").exists():
        signature = "double cblas_ddot(int n, double *x, int ix, double *y, int iy)"
        al.synthesize("libopenblas.so.0", signature, fixed={"ix": 1, "iy": 1}).save("dot.json")
    return al.match(al.find_kernels(al.load("dot.c").run()), ["dot.json"])


def sweep():
    from atlaslab.sweeps.local import close_idle

    try:
        al.sweep(lambda x: time.sleep(0.1), {"x": range(8)}, workers=1)
    finally:
        close_idle()  # They would wait two minutes for another sweep.


def label_model():
    marked = DOT.replace("  double sum", '  KernelStart("Dot");\n  double sum')
    marked = marked.replace("  return sum", '  KernelStop("Dot");\n  return sum')
    Path("marked.c").write_text(f"#include <atlaslab.h>\n{marked}")
    return al.train_labels(al.load("marked.c").run())


def animation():
    view = al.animate(inner(), al.Cgra(2, 2), simulate=False)
    try:
        view.save("array.html"), view.save("array.gif")
    finally:
        view.close()


FEATURES = {
    "load": lambda: al.load(al.examples.path("sorts"), flags=[f"-DNOW={next(_numbers)}"]),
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
    "optimize": array_code,
    "match": matches,
    "overview": lambda: al.overview(fresh_run(), knowledge=False),
    "sweep": sweep,
    "plan": lambda: al.plan(al.find_kernels(fresh_run(memory=True))),
    "calibrate": lambda: al.calibrate(False),
    "switching": lambda: al.run_with_frames(al.mine_frames(fresh_run())),
    "network": lambda: al.train_predictor(al.mine_frames(fresh_run()), "cbow"),
    "training": lambda: al.tune_precision("digits", epochs=2, every=1, compare=()),
    "label-model": label_model,
    "animation": animation,
}


def interrupted_at(title, work, delay):
    """The titles of the steps that began. The press comes from another thread, as a user's does."""
    seen, press = [], threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))

    def hear(status):
        if status and status.title not in seen:
            seen.append(status.title)
            if status.title == title:
                press.start()

    try:
        try:
            with progress.listen(hear):
                work()
        finally:
            if title in seen:  # The work may have been over before the press.
                press.join()
                time.sleep(0.05)
    except KeyboardInterrupt:
        pass
    return seen


def leftovers():
    gc.collect()
    _, alive = psutil.wait_procs(psutil.Process().children(recursive=True), timeout=60)
    # A thread that is no daemon would keep Python from exiting.
    threads = [t for t in threading.enumerate() if not t.daemon and t != threading.main_thread()]
    for thread in threads:
        thread.join(10)
    files = [*Path(tempfile.gettempdir()).iterdir(), *Path().glob("*draft*")]
    # Dask and PyTorch each keep one folder there.
    files = [file for file in files if not file.name.startswith(("dask-scratch", "torchinductor"))]
    return list(map(str, [*alive, *(thread for thread in threads if thread.is_alive()), *files]))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    delay, report = float(sys.argv[1]), {}
    # Python drops an interrupt that lands in a finaliser, and says so. That is no fault of ours.
    sys.unraisablehook = lambda lost: (
        lost.exc_type is KeyboardInterrupt or sys.__unraisablehook__(lost)
    )
    for name in sys.argv[2:]:
        for title in interrupted_at(None, FEATURES[name], delay):
            # A step whose result is now in the cache does not come again.
            if title not in report and title in interrupted_at(title, FEATURES[name], delay):
                report[title] = leftovers()
                print(name, title, report[title], flush=True)
        FEATURES[name]()  # It still works.
    print(json.dumps(report))
