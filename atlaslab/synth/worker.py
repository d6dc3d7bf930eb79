"""The child process that calls an oracle. It is run as a script, and imports little.

Each array lies between two unreadable regions and touches one of them, so that an overrun on
that side faults. A pattern on the other side shows a stray write there.
"""

import ctypes
import mmap
import os
import pickle
import resource
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

GUARD = 1 << 28  # Addresses only: it takes no memory.
ROOM = 1 << 24
PATTERN = b"\xa5" * 64
PR_SET_PDEATHSIG = 1

_TYPES: dict[str, Any] = {"float32": ctypes.c_float, "float64": ctypes.c_double}
_TYPES |= {
    f"{u}int{n}": getattr(ctypes, f"c_{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)
}
_libc = ctypes.CDLL(None)


class Refusal(Exception):
    """What the oracle did wrong, in words that follow its name."""


class Buffer:
    def __init__(self) -> None:
        _libc.mmap.restype = ctypes.c_void_p
        size, flags = ctypes.c_size_t, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        self.address = _libc.mmap(None, size(2 * GUARD + ROOM), 0, flags, -1, size(0)) + GUARD
        _libc.mprotect(ctypes.c_void_p(self.address), size(ROOM), mmap.PROT_READ | mmap.PROT_WRITE)
        self.memory = memoryview((ctypes.c_char * ROOM).from_address(self.address)).cast("B")


def open_library(path: str, symbol: str, returns: str | None, types: list) -> tuple[Callable, str]:
    ctypes.CDLL("libm.so.6", os.RTLD_GLOBAL)
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise Refusal(f"cannot be loaded: {error}. Give the path of a shared library") from None
    try:
        function = library[symbol]
    except AttributeError:
        raise Refusal(f'is not in {path}. Check its name; C++ needs extern "C"') from None
    function.restype = _TYPES[returns] if returns else None
    function.argtypes = [ctypes.c_void_p if pointer else _TYPES[name] for name, pointer in types]
    place = (ctypes.c_char_p * 4)()
    _libc.dladdr(function, place)
    return function, os.fsdecode(place[0] or b"")


def open_callable(pickled: bytes, path: list[str], returns: str | None) -> Callable:
    sys.path[:] = path
    import numpy as np

    np.seterr(all="ignore")
    try:
        function = pickle.loads(pickled)
    except Exception as error:
        raise Refusal(f"cannot be loaded in another process: {error!r}") from None

    def call(*arguments: Any) -> float | None:
        try:
            result = function(*arguments)
        except Exception as error:
            if isinstance(error, ArithmeticError) or "math domain" in str(error):
                raise ArithmeticError(error) from None
            raise Refusal(f"raised {type(error).__name__}: {error}") from None
        if returns is None:
            return 0
        if np.ndim(result) or not isinstance(result, int | float | np.generic | np.ndarray):
            raise Refusal(f"returned {type(result).__name__} where its signature has a number")
        if "int" in returns and float(result) % 1:
            raise Refusal(f"returned {result} where its signature has an integer")
        return _TYPES[returns](int(result) if "int" in returns else float(result)).value

    return call


def serve(function: Callable, types: list, native: bool, request: tuple, state: dict) -> tuple:
    """Make a batch of calls. An array's column is the bytes of all its calls."""
    count, columns, sides, slack = request
    arrays = [place for place, (_, pointer) in enumerate(types) if pointer]
    after: dict[int, list[bytes]] = {place: [] for place in arrays}
    layouts: dict[int, list] = {0: [], 1: []}
    for place in arrays:
        buffer, size = state["buffers"][place], len(columns[place]) // count
        gap = ROOM // 4 if place in slack else 0
        for side, start in enumerate((ROOM - size - gap, gap)):
            edge = start + size if side else start - len(PATTERN)
            body, fence = buffer.memory[start : start + size], buffer.memory[edge:][: len(PATTERN)]
            given = buffer.address + start if native else _as_array(body, types[place][0])
            layouts[side].append((place, size, body, None if gap else fence, given))
    scalars = [[0] * count if place in after else column for place, column in enumerate(columns)]
    results: list[float | None] = []
    pulse, began = state["pulse"], time.process_time()
    for call in range(count):
        arguments, layout = [column[call] for column in scalars], layouts[sides[call % len(sides)]]
        for place, size, body, fence, given in layout:
            body[:] = columns[place][call * size : call * size + size]
            arguments[place] = given
            if fence:
                fence[:] = PATTERN
        pulse[0] += 1
        try:
            results.append(function(*arguments) or 0)
        except ArithmeticError:
            results.append(None)
        for place, _, body, fence, _ in layout:
            after[place].append(body.tobytes())
            if fence and fence.tobytes() != PATTERN:
                raise Refusal("wrote outside an array")
    _libc.fflush(None)
    sys.stdout.flush()
    contents = {place: b"".join(parts) for place, parts in after.items()}
    return results, contents, time.process_time() - began


def _as_array(body: memoryview, dtype: str) -> Any:
    import numpy as np

    return np.frombuffer(body, dtype)


def main() -> None:
    _libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    asks, answers, pulse = map(int, sys.argv[1:])
    requests, replies = os.fdopen(asks, "rb"), os.fdopen(answers, "wb")

    def reply(message: object) -> None:
        data = pickle.dumps(message)
        replies.write(len(data).to_bytes(8) + data)
        replies.flush()

    try:
        source, symbol, returns, types, path = pickle.load(requests)
        native = isinstance(source, str)
        if native:
            function, file = open_library(source, symbol, returns, types)
        else:
            function, file = open_callable(source, path, returns), ""
        buffers = {place: Buffer() for place, (_, pointer) in enumerate(types) if pointer}
        state = {"buffers": buffers, "pulse": memoryview(mmap.mmap(pulse, 8)).cast("Q")}
        reply((file,))
        while True:
            try:
                reply(serve(function, types, native, pickle.load(requests), state))
            except Refusal as refusal:
                reply(str(refusal))
    except Refusal as refusal:
        reply(str(refusal))
    except EOFError:
        pass


if __name__ == "__main__":
    main()
