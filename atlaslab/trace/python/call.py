"""One call of a compiled function, made in a fork so that a crash ends only that."""

import ctypes
import gc
import os
import pickle
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import cloudpickle
from numba import typed
from numba.core.compiler_lock import global_compiler_lock

from atlaslab.toolchain.python import Linkage
from atlaslab.trace.python.values import copied, is_unchanged

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


@dataclass(frozen=True, eq=False)
class Call:
    linkage: Linkage
    addresses: dict[str, int]
    values: tuple[Any, ...]  # a copy that nothing changes, so that the call can be repeated
    written: tuple[str, ...]  # each value as code: itself if it is short, or its parameter's name

    #: Turning a result into a Python object may compile, so no other thread may be compiling.
    forking = global_compiler_lock

    def make(self, library: Path, env: Mapping[str, str], kept: list[int], answer: int) -> NoReturn:
        """In the fork, whose standard files are in place. The result goes to the file `answer`."""
        status = 1
        try:
            gc.disable()  # The parent's garbage, such as a temporary file, is not ours to collect.
            _close_all_but(kept)
            os.environ.update(env)
            _keep_freed_memory()
            # The parent's streams may lead to a notebook. Unbuffered lines survive a crash.
            sys.stdout, sys.stderr = (
                open(number, "w", 1, "utf-8", closefd=False)  # noqa: SIM115
                for number in (1, 2)
            )
            self._answer(library, answer)
            status = 0
        except BaseException as error:
            sys.stderr.writelines(traceback.format_exception_only(error))
        finally:
            sys.stdout.flush()
            os._exit(status)

    def _answer(self, library: Path, answer: int) -> None:
        values = copied(self.values)
        result = self.linkage.call(library, self.addresses, values)
        pairs = enumerate(zip(self.values, values, strict=True))
        changed = {at: after for at, (before, after) in pairs if not is_unchanged(before, after)}
        with open(answer, "wb", closefd=False) as file:
            _Pickler(file, protocol=5).dump((result, changed))

    def outcome(self, answer: bytes) -> tuple[Any, tuple[Any, ...]]:
        """The result, and the arguments as the call left them."""
        result, changed = pickle.loads(answer)
        unchanged = copied(self.values)
        return result, tuple(changed.get(at, value) for at, value in enumerate(unchanged))


class _Pickler(cloudpickle.Pickler):
    """Numba's containers live in this process's memory, so they leave it as Python's."""

    def reducer_override(self, value: object) -> object:
        if isinstance(value, typed.Dict):
            return dict, (list(value.items()),)
        for own, plain in ((typed.List, list), (typed.Set, set)):
            if isinstance(value, own):
                return plain, (list(value),)
        return super().reducer_override(value)


def _keep_freed_memory() -> None:
    """As a process that has used NumPy for a while does, or each temporary costs page faults."""
    for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(option, 32 << 20)


def _close_all_but(kept: list[int]) -> None:
    start = 3
    for number in [*sorted(kept), os.sysconf("SC_OPEN_MAX")]:
        os.closerange(start, number)
        start = number + 1
