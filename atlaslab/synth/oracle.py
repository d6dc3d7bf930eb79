"""The black box, which is only ever called, and in another process."""

import contextlib
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from atlaslab import progress
from atlaslab.errors import AtlasError, path_from, worded
from atlaslab.synth import worker
from atlaslab.synth.calls import Arguments, Batch, count_of, describe
from atlaslab.synth.signature import Signature
from atlaslab.synth.terms import RESULT

PATIENCE_SECONDS = 5.0
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Source = str | os.PathLike | Callable[..., Any]


class OracleError(AtlasError):
    """The function crashed, overran an array, exited, hung, or gave two answers."""


class Failure(OracleError):
    """It did not get through a batch of calls. `what` follows the function's name."""

    def __init__(self, name: str, what: str, arguments: Arguments | None = None) -> None:
        scalars = {
            name: values[0]
            for name, values in (arguments or {}).items()
            if values.ndim == 1 and (values == values[0]).all()
        }
        when = f" when called with {describe(scalars)}" if scalars else ""
        options = worded("ranges= or fixed=", shell="--range or --fixed")
        advice = f" Check the signature and sizes, or keep an argument valid with {options}."
        super().__init__(f"{name} {what}{when}.{advice * (arguments is not None)}")
        self.what, self.arguments = what, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return OracleError, self.args


class Oracle:
    """A function in a child process, which starts again after a failure."""

    def __init__(
        self,
        source: Source,
        signature: Signature,
        patience: float = PATIENCE_SECONDS,
        check: Callable[[], None] = progress.check,
    ) -> None:
        self.signature, self.patience, self.calls = signature, patience, 0
        self.library: Path | None = None
        self.busy_seconds = 0.0  # of processor time, in the last batch
        self._source, self._check = _portable(source), check
        self._child: subprocess.Popen[bytes] | None = None
        self._files = contextlib.ExitStack()

    def __enter__(self) -> "Oracle":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._child:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
        self._child = None
        with contextlib.suppress(BrokenPipeError):
            self._files.close()

    def call(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """One call. Gives each array as it is afterwards, and "return"."""
        after = self.run(one_call(self.signature, arguments)).after
        return {name: rows[0, 0] if name == RESULT else rows[0] for name, rows in after.items()}

    def run(
        self, arguments: Arguments, sides: Sequence[int] = (0, 1), slack: Sequence[str] = ()
    ) -> Batch:
        """Calls take turns at the `sides` that are guarded: 0 for the end, 1 for the start."""
        parameters, count = self.signature.parameters, count_of(arguments)
        if any(values.nbytes > count * worker.ROOM // 2 for values in arguments.values()):
            raise AtlasError(f"An array takes over {worker.ROOM >> 21} MB. Use smaller sizes.")
        columns = [
            arguments[each.name].tobytes() if each.pointer else arguments[each.name].tolist()
            for each in parameters
        ]
        if self._child is None:
            self._start()
        roomy = [self.signature.names.index(name) for name in slack]
        results, arrays, self.busy_seconds = self._ask((count, columns, sides, roomy), arguments)
        self.calls += count
        after = {
            each.name: np.frombuffer(arrays[place], each.type.dtype).reshape(count, -1)
            for place, each in enumerate(parameters)
            if each.pointer
        }
        if self.signature.returns:
            after[RESULT] = np.array([[r or 0] for r in results], self.signature.returns.dtype)
        return Batch(arguments, after, np.array([r is not None for r in results]), self._printed())

    def explain(self, failure: Failure) -> Failure:
        """Name the array that was overrun, if more room for it is all that the calls need."""
        if failure.arguments is None or not any(w in failure.what for w in ("SIGSEGV", "outside")):
            return failure
        arrays = self.signature.arrays
        for slack in filter(None, [*([name] for name in arrays), arrays]):
            with contextlib.suppress(Failure):
                self.run(failure.arguments, slack=slack)
                length = failure.arguments[slack[0]].shape[1]
                what = f"overran {slack[0]}, which has {length} elements,"
                what = what if len(slack) == 1 else "overran its arrays"
                return Failure(self.signature.name, what, failure.arguments)
        return failure

    def _start(self) -> None:
        (asks, requests), (replies, answers) = os.pipe(), os.pipe()
        self._requests = self._files.enter_context(os.fdopen(requests, "wb"))
        self._replies = self._files.enter_context(os.fdopen(replies, "rb", buffering=0))
        self._output, self._pulse = (
            self._files.enter_context(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
            for _ in range(2)
        )
        self._pulse.truncate(8)
        passed = (asks, answers, self._pulse.fileno())
        bare = ["-I", "-S"] if isinstance(self._source, str) else ["-P"]
        self._child = subprocess.Popen(
            [sys.executable, *bare, worker.__file__, *map(str, passed)],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=passed,
            env=_ONE_THREAD | dict(os.environ),
            start_new_session=True,
        )
        os.close(asks)
        os.close(answers)
        name, returns = self.signature.name, self.signature.returns
        types = [(each.type.dtype.name, each.pointer) for each in self.signature.parameters]
        (file,) = self._ask((self._source, name, returns and returns.dtype.name, types, sys.path))
        self.library = Path(file).absolute() if file else None

    def _ask(self, request: tuple, arguments: Arguments | None = None) -> Any:
        try:
            with contextlib.suppress(BrokenPipeError):
                pickle.dump(request, self._requests)
                self._requests.flush()
            length = int.from_bytes(self._read(8, arguments))
            reply = pickle.loads(self._read(length, arguments))
        except BaseException:
            self.close()
            raise
        if isinstance(reply, str):
            if arguments is None:
                self.close()
            raise Failure(self.signature.name, reply, arguments)
        return reply

    def _read(self, length: int, arguments: Arguments | None) -> bytearray:
        data, pulse, since, worked = bytearray(), b"", time.monotonic(), 0.0
        while len(data) < length:
            if select.select([self._replies], [], [], 0.05)[0]:
                if not (chunk := self._replies.read(min(length - len(data), 1 << 16))):
                    raise Failure(self.signature.name, self._death(), arguments)
                data += chunk
                continue
            child = psutil.Process(self._child.pid if self._child else None)
            busy = sum(child.cpu_times()[:2])
            # One that is only waiting for a processor has not hung.
            starved = child.status() == psutil.STATUS_RUNNING and busy - worked < self.patience / 2
            if (now := os.pread(self._pulse.fileno(), 8, 0)) != pulse:
                pulse, since, worked = now, time.monotonic(), busy
            elif arguments is not None and time.monotonic() - since > self.patience and not starved:
                what = f"hung: it did not return within {self.patience:.2g} s"
                raise OracleError(str(Failure(self.signature.name, what, arguments)))
            if os.fstat(self._output.fileno()).st_size > worker.ROOM:
                self._output.truncate(0)
            self._check()
        return data

    def _death(self) -> str:
        assert self._child
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(self.patience)
        status = self._child.returncode or 0
        said = f', saying "{last}",' if (last := self._printed()) else ""
        if status < 0:
            return f"crashed with {signal.Signals(-status).name}{said}"
        return f"made the process exit with status {status}{said}"

    def _printed(self) -> str:
        """The last line that it printed since this was last asked."""
        size = os.fstat(self._output.fileno()).st_size
        if not size:
            return ""
        text = os.pread(self._output.fileno(), 300, max(0, size - 300)).decode(errors="replace")
        self._output.truncate(0)
        return text.strip().rpartition("\n")[2].strip()


def one_call(signature: Signature, arguments: Mapping[str, Any]) -> Arguments:
    if missing := [name for name in signature.names if name not in arguments]:
        raise AtlasError(
            f"No value was given for {', '.join(missing)}. The signature is {signature}."
        )
    return {
        each.name: np.asarray(arguments[each.name], each.type.dtype).reshape(
            (1, -1) if each.pointer else 1
        )
        for each in signature.parameters
    }


def _portable(source: Source) -> str | bytes:
    """A name for dlopen, or a pickled callable."""
    if not callable(source):
        path = path_from(source)
        return str(path.absolute() if path.exists() or "/" in str(source) else path)
    import cloudpickle

    try:
        return cloudpickle.dumps(source)
    except Exception as error:
        raise AtlasError(
            f"The function cannot be sent to another process: {error}. "
            "Open files, locks and libraries inside it, or give the shared library itself."
        ) from None
