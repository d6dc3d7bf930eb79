"""A real scheduler and two workers on loopback, each with its own folders and build cache."""

import importlib
import os
import shutil
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

import atlaslab as al
from atlaslab import progress

HELPER = """
import os, time

def measure(program, size):
    time.sleep(0.15)
    return {"output": program.run(size).stdout, "pid": os.getpid()}
"""


@pytest.fixture
def cluster(tmp_path):
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler,
        Client(scheduler, set_as_default=False) as client,
    ):
        workers = []
        try:
            for name in ("one", "two"):
                (home := tmp_path / name).mkdir()
                own = {"ATLASLAB_CACHE": str(home / "cache"), "TMPDIR": str(home)}
                command = [sys.executable, "-m", "distributed.cli.dask_worker"]
                command += [scheduler.scheduler_address, "--host", "127.0.0.1", "--nthreads", "1"]
                command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
                workers.append(subprocess.Popen(command, cwd=home, env=os.environ | own))
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_sweep_outlives_a_worker_and_needs_none_of_our_files(cluster, tmp_path, monkeypatch):
    client, workers = cluster
    (ours := tmp_path / "client").mkdir()
    (ours / "sweep_helper.py").write_text(HELPER)
    monkeypatch.syspath_prepend(ours)
    helper = importlib.import_module("sweep_helper")
    program = al.load(shutil.copy(al.examples.path("sieve"), ours))
    run, sizes = program.run(9000), range(100, 2100, 100)
    expected = [program.run(size).stdout for size in sizes]
    shutil.rmtree(ours)

    def measure(size):
        return helper.measure(program, size) | {"lines": len(run.code.sources)}

    def kill_midway(status):
        if status and status.done >= 8:
            workers[0].kill()

    with progress.listen(kill_midway):
        table = al.sweep(measure, {"size": sizes}, client)
    assert workers[0].poll() == -9
    assert table.error.isna().all(), table.error.tolist()
    assert table.output.tolist() == expected
    assert table.pid.iloc[-1] == workers[1].pid
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if "atlaslab" in name]
