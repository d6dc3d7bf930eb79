"""The cluster that a sweep uses when it is given none: a worker process for each core.

Dask's LocalCluster would run a script again in each worker, serve HTTP, and let any user of the
machine submit code. This one listens on loopback only, and only to holders of a key made for it.
"""

import atexit
import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from atlaslab import progress
from atlaslab.errors import AtlasError

IDLE_SECONDS = 120
MOST_FALSE_STARTS = 3

_idle: list[tuple["LocalWorkers", threading.Timer]] = []
_lock = threading.Lock()


class LocalWorkers:
    def __init__(self, count: int) -> None:
        self.reusable = True
        # They start first, so that their imports overlap with ours.
        self._processes = [_spawn() for _ in range(count)]
        self._false_starts = 0
        self._closing = contextlib.ExitStack()
        self._scratch = self._closing.enter_context(
            tempfile.TemporaryDirectory(prefix="atlaslab-", ignore_cleanup_errors=True)
        )
        self._closing.callback(self._stop_processes)
        try:
            self._start_scheduler()
        except BaseException:
            self.close()
            raise
        self.setting = _setting(count)  # only now, since the scheduler adds to sys.path
        atexit.register(self.close)

    def _start_scheduler(self) -> None:
        from distributed import Client, Security, SpecCluster

        from atlaslab.sweeps.nodes import HOST, QuietScheduler

        security = Security.temporary()
        options = {"host": HOST, "port": 0, "protocol": "tls", "security": security}
        options |= {"dashboard": False, "allowed_failures": 0}
        cluster = SpecCluster(
            scheduler={"cls": QuietScheduler, "options": options},
            worker={"cls": None},
            security=security,
            silence_logs=logging.CRITICAL,
        )
        self._closing.enter_context(cluster)
        self.client: Client = Client(cluster, security=security, set_as_default=False)
        self._closing.callback(self.client.close)
        self._closing.callback(self._stop_processes)
        keys = {"key": security.tls_worker_key, "certificate": security.tls_worker_cert}
        self._greeting = keys | {"address": cluster.scheduler_address, "path": sys.path}
        self._greeting["scratch"] = self._scratch
        for process in self._processes:
            self._greet(process)

    def _greet(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(self._greeting, default=str).encode() + b"\n")

    def tend(self) -> None:
        """Replace the workers that have died."""
        for at, process in enumerate(self._processes):
            if process.poll() is None:
                continue
            _stop(process)
            self._false_starts += f"{process.pid}" not in self._joined()
            if self._false_starts >= MOST_FALSE_STARTS:
                raise AtlasError(
                    f"The sweep's workers do not start: one ended with status "
                    f"{process.returncode}. See its message above, or pass your own client."
                )
            self._processes[at] = _spawn()
            self._greet(self._processes[at])

    def _joined(self) -> set[str]:
        return set(self.client.cluster.scheduler.joined)

    def _stop_processes(self) -> None:
        while self._processes:
            _stop(self._processes.pop())

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closing.close()


@contextlib.contextmanager
def local_workers(count: int | None) -> Iterator[LocalWorkers]:
    """Workers that are kept for a while after a sweep, so that the next starts at once."""
    count = count or progress.cores()
    workers = _take_idle()
    if workers and workers.setting != _setting(count):
        workers.close()
        workers = None
    workers = workers or LocalWorkers(count)
    try:
        yield workers
    except BaseException:
        workers.close()  # which alone stops a point that is under way
        raise
    if not workers.reusable:
        workers.close()
        return
    close_idle()
    timer = threading.Timer(IDLE_SECONDS, close_idle)
    timer.daemon = True
    with _lock:
        _idle.append((workers, timer))
    timer.start()


def close_idle() -> None:
    while workers := _take_idle():
        workers.close()


def _take_idle() -> LocalWorkers | None:
    with _lock:
        if not _idle:
            return None
        workers, timer = _idle.pop()
    timer.cancel()
    return workers


def _setting(count: int) -> object:
    """What a worker inherits, and so must not have changed if it is to be used again."""
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    return count, Path.cwd(), environment, list(sys.path)


def _spawn() -> subprocess.Popen[bytes]:
    # A thread for each core in each worker would crowd the machine.
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", "atlaslab.sweeps.nodes"],
        stdin=subprocess.PIPE,
        bufsize=0,
        env=threads | dict(os.environ),
        start_new_session=True,  # Ctrl-C is for the client, and would pass for a point's failure.
    )


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Closing its input has a worker stop the programs that it is running, and then itself."""
    assert process.stdin is not None
    process.stdin.close()
    try:
        process.wait(1)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
