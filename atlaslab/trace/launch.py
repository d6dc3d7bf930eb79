"""Run an executable to its end, its time limit or an interrupt, and leave nothing behind."""

import contextlib
import functools
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.toolchain.flags import split_words

if TYPE_CHECKING:
    from atlaslab.trace.python.call import Call

# Of each of stdout and stderr, this much is kept from the start and as much from the end.
KEPT_BYTES = 16 << 20
_TICK_SECONDS = 0.05
# How long the program's own children may go on writing to its output after it has ended.
_LINGER_SECONDS = 1.0


@dataclass(frozen=True)
class Invocation:
    """What a program is given: enough to run it again."""

    args: tuple[str, ...] = ()
    stdin: bytes | Path | None = None
    cwd: Path | None = None
    env: Mapping[str, str] | None = None  # added to this process's environment
    call: "Call | None" = None  # for a Python function, whose values `args` only describes


@dataclass(frozen=True)
class Ending:
    exit_code: int  # negative for death by a signal
    seconds: float
    stdout: bytes
    stderr: bytes
    timed_out: bool = False
    interrupted: bool = False
    result: bytes = b""  # what a Python function gave back, for its `Call` to read


class _Output:
    def __init__(self) -> None:
        self.head, self.tail, self.size = bytearray(), bytearray(), 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = KEPT_BYTES - len(self.head)
        self.head += data[:room]
        self.tail += data[room:]
        del self.tail[:-KEPT_BYTES]

    def value(self) -> bytes:
        lost = self.size - len(self.head) - len(self.tail)
        gap = f"\n[AtlasLab left out {lost:,} bytes of output here]\n" if lost else ""
        return b"".join([self.head, gap.encode(), self.tail])


def launch(
    executable: Path,
    invocation: Invocation,
    timeout: float | None = None,
    share: Mapping[str, int] | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Ending:
    """Run the program. `share` passes it open files, each named by an environment variable."""
    share, call = share or {}, invocation.call
    env = {**(invocation.env or {}), **{name: str(file) for name, file in share.items()}}
    files = list(share.values())
    # On a busy machine, a short program may be over before we hear that it has started.
    start = time.perf_counter()
    if call is None:
        return _finish(_start(executable, invocation, env, files), start, timeout, should_stop)
    with open(os.memfd_create("atlaslab-result"), "rb") as answer:  # noqa: PTH123
        files.append(answer.fileno())
        instead = functools.partial(call.make, executable, env, files, answer.fileno())
        with call.forking:
            start = time.perf_counter()
            process = _start(executable, invocation, env, files, instead)
        ending = _finish(process, start, timeout, should_stop)
        answer.seek(0)
        return ending if ending.exit_code else replace(ending, result=answer.read())


def _start(
    executable: Path,
    invocation: Invocation,
    env: Mapping[str, str],
    files: Sequence[int],
    instead: Callable[[], object] | None = None,
) -> subprocess.Popen[bytes]:
    """`instead` runs in the fork, in place of the executable, and must not return."""
    try:
        with _input(invocation.stdin) as stdin:
            return subprocess.Popen(
                [executable.name, *invocation.args],
                executable=executable,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=invocation.cwd,
                env={**os.environ, **env},
                pass_fds=files,
                preexec_fn=instead,
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        raise AtlasError(
            f"Cannot start the program: {error}. Check its arguments, stdin, cwd and env."
        ) from error


def _finish(
    process: subprocess.Popen[bytes],
    start: float,
    timeout: float | None,
    should_stop: Callable[[], bool],
) -> Ending:
    with process:
        try:
            return _watch(process, start, timeout, should_stop)
        finally:
            _kill(process)


def _watch(
    process: subprocess.Popen[bytes],
    start: float,
    timeout: float | None,
    should_stop: Callable[[], bool],
) -> Ending:
    assert process.stdout and process.stderr
    stdout, stderr = _Output(), _Output()
    seconds, timed_out, interrupted = None, False, False
    with selectors.DefaultSelector() as selector, open(os.pidfd_open(process.pid)) as alive:  # noqa: PTH123
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        selector.register(alive, selectors.EVENT_READ)
        while selector.get_map():
            try:
                elapsed = time.perf_counter() - start
                if seconds is not None and elapsed > seconds + _LINGER_SECONDS:
                    break
                pause = _TICK_SECONDS
                if seconds is None and not (timed_out or interrupted):
                    progress.check()
                    if timeout is not None:
                        timed_out, pause = elapsed >= timeout, min(pause, timeout - elapsed)
                    if timed_out or should_stop():
                        _kill(process)
                for key, _ in selector.select(pause):
                    if key.data and (data := os.read(key.fd, 1 << 20)):
                        key.data.add(data)
                        continue
                    selector.unregister(key.fileobj)
                    if key.fileobj is alive:
                        seconds = time.perf_counter() - start
            except KeyboardInterrupt:
                interrupted = True
                _kill(process)
    _kill(process)
    output = stdout.value(), stderr.value()
    return Ending(process.wait(), seconds or 0.0, *output, timed_out, interrupted)


def _kill(process: subprocess.Popen[bytes]) -> None:
    # Until the program has been waited for, its number cannot name another group.
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def _input(stdin: bytes | Path | None) -> Iterator[IO[bytes] | int]:
    if stdin is None:
        yield subprocess.DEVNULL
    elif isinstance(stdin, Path):
        with stdin.open("rb") as file:
            yield file
    else:
        with tempfile.TemporaryFile() as file:
            file.write(stdin)
            file.seek(0)
            yield file


def invocation_of(
    words: Sequence[object],
    listed: Sequence[object] | str,
    stdin: str | bytes | os.PathLike[str] | None,
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, object] | None,
) -> Invocation:
    """Check and normalise what a user passed to `Program.run`."""
    args = [*words[0]] if len(words) == 1 and isinstance(words[0], list | tuple) else [*words]
    args += split_words(listed) if isinstance(listed, str) else listed
    for arg in args:
        if arg is None or isinstance(arg, list | tuple | dict | set):
            raise AtlasError(f"{arg!r} is not an argument. Pass each as a string, number or path.")
    texts = tuple(os.fsdecode(a) if isinstance(a, bytes | os.PathLike) else str(a) for a in args)
    given: bytes | Path | None
    if isinstance(stdin, os.PathLike):
        given = Path(stdin).expanduser().absolute()
    elif stdin is None or isinstance(stdin, str | bytes):
        given = stdin.encode() if isinstance(stdin, str) else stdin
    else:
        raise AtlasError("stdin must be text, bytes, or a pathlib.Path to read from.")
    folder = Path(cwd or ".").expanduser().absolute()
    if not folder.is_dir():
        raise AtlasError(f"cwd is {folder}, which is not a folder. Create it or name another.")
    if env is not None and not isinstance(env, Mapping):
        raise AtlasError('env must be a dictionary, such as {"OMP_NUM_THREADS": "4"}.')
    return Invocation(texts, given, folder, {str(k): str(v) for k, v in (env or {}).items()})
