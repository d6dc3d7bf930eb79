"""The local cluster's scheduler and workers. Run as a module, this is one worker."""

import asyncio
import contextlib
import json
import logging
import os
import sys
import threading
from typing import Any, BinaryIO

import psutil
from distributed import Scheduler, Security, Worker

HOST = "127.0.0.1"


class QuietScheduler(Scheduler):
    def __init__(self, **options: Any) -> None:
        self.joined: list[str] = []  # the name of each worker that it has ever had
        # A point may hold the interpreter for long. A dead worker's connection closes anyway.
        super().__init__(**options)
        self.worker_ttl = None

    def start_http_server(self, *args: Any, **options: Any) -> None:
        pass

    async def add_worker(self, comm: Any, **options: Any) -> None:  # type: ignore[override]
        self.joined.append(options["name"])
        await super().add_worker(comm, **options)


class QuietWorker(Worker):
    def start_http_server(self, *args: Any, **options: Any) -> None:
        pass


async def _serve(greeting: dict[str, Any]) -> None:
    key, certificate = greeting["key"], greeting["certificate"]
    security = Security(
        require_encryption=True,
        tls_ca_file=certificate,
        tls_worker_cert=certificate,
        tls_worker_key=key,
    )
    worker = await QuietWorker(
        greeting["address"],
        host=HOST,
        protocol="tls",
        security=security,
        name=str(os.getpid()),
        nthreads=1,
        local_directory=greeting["scratch"],
        memory_limit=0,
        dashboard=False,
    )
    sys.path[:] = greeting["path"]
    await worker.finished()


def _end_with(lifeline: BinaryIO) -> None:
    """The client's end closes when it is done with us, and also if it is killed."""
    lifeline.read()
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.kill()
    os._exit(0)


def main() -> None:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    lifeline = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if line := lifeline.readline():
        threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
        asyncio.run(_serve(json.loads(line)))


if __name__ == "__main__":
    main()
