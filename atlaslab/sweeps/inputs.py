"""Which files the points read, and whether those have changed since. This runs on the workers."""

import contextlib
import functools
import hashlib
import os
import re
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from atlaslab.sweeps import origin
from atlaslab.toolchain import cache
from atlaslab.toolchain.process import run_tool

SOFTWARE = "the installed software"
LARGEST_HASHED = 64 << 20

Input = tuple[str, str]
"""A path, or SOFTWARE, and its stamp."""

_LINE_MARKER = re.compile(rb'^# \d+ "(.*)"', re.MULTILINE)
_EVENTS = {"open", "os.listdir", "os.scandir", "ctypes.dlopen", "subprocess.Popen"}
_EVENTS |= {"sqlite3.connect", "os.mkdir"}
_watches: list["Watch"] = []
_thread = threading.local()


def changed(inputs: Iterable[Input]) -> str | None:
    """The first of the inputs that is no longer as it was."""
    return next((path for path, before in inputs if stamp(path) != before), None)


def stamp(path: str) -> str:
    if path == SOFTWARE:
        return _software()
    try:
        status = Path(path).stat()
        if stat.S_ISDIR(status.st_mode):
            return cache.digest(*sorted(each.name for each in Path(path).iterdir()))
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_HASHED:
            return str(_version(path))
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return "absent"


def _version(path: str) -> tuple[int, int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.cache
def _software() -> str:
    folders = [Path(folder) for folder in sys.path if origin.is_installed(f"{folder}/")]
    packages = sorted(each.name for folder in folders for each in folder.glob("*.dist-info"))
    ours = sorted(origin.PACKAGE.rglob("*.py"))  # An editable install keeps its version.
    return cache.digest(sys.version, *packages, *(file.read_bytes() for file in ours))


class Watch:
    """Hears, through Python's audit events, of the files that one sweep reads."""

    def __init__(self) -> None:
        self._found = [(SOFTWARE, _software())]
        self._seen: dict[str, object] = {}
        self._written: set[str] = set()
        self._commands: set[tuple[object, ...]] = set()
        self._modules = set(origin.own_modules())
        self._ignored = ("/proc/", "/sys/", "/dev/", f"{cache.root()}/")
        _listen()

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        _watches.append(self)
        imported = len(sys.modules)
        try:
            yield
        finally:
            _watches.remove(self)
            if len(sys.modules) != imported:  # An import may read only the compiled file.
                for name, file in origin.own_modules().items():
                    if name not in self._modules:
                        self._read(file)

    def since(self, start: int) -> list[Input]:
        return self._found[start:]

    def hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            self._command([os.fsdecode(word) for word in args[1]], args[2] or ".")
        elif isinstance(args[0], str | bytes | os.PathLike):
            path = os.path.abspath(os.fsdecode(args[0]))  # noqa: PTH100 (also folds "..")
            if event == "os.mkdir":
                if _version(path) is None:
                    self._written.add(path)
            elif event == "open" and args[2] & (os.O_TRUNC | os.O_EXCL):
                self._written.add(path)
            elif event != "open" or not args[2] & (os.O_WRONLY | os.O_DIRECTORY):
                self._read(path)

    def _command(self, words: list[str], folder: str) -> None:
        names = [*words, *(word.partition("=")[2] for word in words if "=" in word)]
        if "-frewrite-includes" in words and (key := (folder, *words)) not in self._commands:
            # `al.load` is asking the preprocessor, which alone knows the headers.
            self._commands.add(key)
            quoted = set(_LINE_MARKER.findall(run_tool(words, cwd=Path(folder)).stdout))
            names += [os.fsdecode(n.decode("unicode_escape").encode("latin-1")) for n in quoted]
        for name in names:
            path = os.path.abspath(Path(folder, name))  # noqa: PTH100
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a long word)
                self._read(path)

    def _read(self, path: str) -> None:
        if origin.is_installed(f"{path}/") or f"{path}/".startswith(self._ignored):
            return
        if path in self._written or "/__pycache__/" in path:
            return
        # A file that changes during the sweep is listed twice, and then never passes as unchanged.
        if self._seen.get(path, 0) != (version := _version(path)):
            self._seen[path] = version
            self._found.append((path, stamp(path)))


@functools.cache
def _listen() -> None:
    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not _watches or getattr(_thread, "busy", False):
            return
        if "importlib" in str(sys._getframe(1).f_globals.get("__name__")):
            return  # It lists every folder on sys.path.
        _thread.busy = True
        try:
            for watch in set(_watches):
                with contextlib.suppress(ValueError):  # a path that the call itself will refuse
                    watch.hear(event, args)
        finally:
            _thread.busy = False

    sys.addaudithook(hook)
