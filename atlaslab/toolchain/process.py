"""Running a tool so that an interrupt leaves nothing behind."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from atlaslab import progress


def run_tool(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str | Path] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` to its end, with `env` added to the environment, and collect its output."""
    progress.check()
    with subprocess.Popen(
        [*_dies_with_us(), *command],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # A compiler driver has children, which must end with it.
    ) as child:
        try:
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    stdout, stderr = child.communicate(timeout=0.1)
                    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)
                progress.check()
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            raise


@functools.cache
def _dies_with_us() -> tuple[str, ...]:
    """A prefix that ends the tool even if this process is killed, as a Jupyter kernel may be.

    setpriv has this option from util-linux 2.33: RHEL 8 and BusyBox lack it.
    """
    prefix = ("setpriv", "--pdeathsig", "KILL")
    works = (
        shutil.which(prefix[0])
        and not subprocess.run([*prefix, "true"], capture_output=True).returncode
    )
    return prefix if works else ()


def messages(result: subprocess.CompletedProcess[bytes]) -> str:
    """What a tool said on its standard error."""
    return result.stderr.decode(errors="replace").strip()
