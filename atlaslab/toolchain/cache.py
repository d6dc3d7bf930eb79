"""The build cache: folders that are made once, appear whole, and go when least recently used."""

import contextlib
import errno
import hashlib
import math
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import platformdirs

from atlaslab import progress
from atlaslab.errors import AtlasError

DEFAULT_LIMIT_MB = 2048
# Whoever asked for an entry this recently may still be reading it.
IN_USE_SECONDS = 600
TRIM_EVERY_SECONDS = 60


def root() -> Path:
    """The cache's folder: $ATLASLAB_CACHE, or else the user's cache folder."""
    chosen = os.environ.get("ATLASLAB_CACHE") or platformdirs.user_cache_dir("atlaslab")
    return Path(chosen).expanduser().absolute()


def digest(*parts: object) -> str:
    """A key for `parts`: bytes, strings, or values whose repr tells them apart."""
    summary = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode(errors="surrogatepass")
        summary.update(len(data).to_bytes(8) + data)
    return summary.hexdigest()[:32]


def entry(key: str, make: Callable[[Path], object]) -> Path:
    """The folder for `key`. On a miss, `make` fills an empty folder, which then moves into place.

    Threads and processes that want the same key wait for the one that is making it.
    """
    folder = root() / "entries" / digest(key)
    if _touch(folder):
        return folder
    with _disk_errors(), _locked(folder.name):
        if _touch(folder):
            return folder
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)  # Left by a process that was killed.
        try:
            draft.mkdir(parents=True)
            make(draft)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _touch(folder)
    _trim_if_due()
    return folder


def limit() -> int:
    """In bytes."""
    chosen = os.environ.get("ATLASLAB_CACHE_MB", str(DEFAULT_LIMIT_MB))
    if not chosen.isdecimal():
        raise AtlasError(f"ATLASLAB_CACHE_MB is {chosen!r}. Set it to a whole number of megabytes.")
    return int(chosen) << 20


def size() -> int:
    """In bytes."""
    return sum(size for _, size, _ in _entries())


def trim(limit_bytes: int) -> None:
    """Remove the least recently used entries until the rest fit, and all abandoned drafts."""
    found = _entries()
    excess = sum(size for _, size, _ in found) - limit_bytes
    for _, size, folder in sorted(found):
        if (excess > 0 or folder.suffix) and _remove(folder, IN_USE_SECONDS):
            excess -= size


def clear() -> None:
    """Remove every entry but those being made at this moment."""
    with _disk_errors():
        for _, _, folder in _entries():
            _remove(folder, -math.inf)


def _entries() -> list[tuple[float, int, Path]]:
    """Each with its last use and its size."""
    found = []
    for folder in (root() / "entries").glob("*"):
        with contextlib.suppress(FileNotFoundError):  # Others trim and rename meanwhile.
            size = sum(file.stat().st_size for file in folder.rglob("*"))
            found.append((folder.stat().st_mtime, size, folder))
    return found


def _remove(folder: Path, spared_seconds: float) -> bool:
    with contextlib.suppress(filelock.Timeout, FileNotFoundError), _lock(folder.stem).acquire(0):
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        if folder != draft:
            if time.time() - folder.stat().st_mtime < spared_seconds:
                return False
            folder.rename(draft)  # So that nobody finds it half removed.
            shutil.rmtree(draft, ignore_errors=True)
        return True
    return False


def _trim_if_due() -> None:
    stamp = root() / "trimmed"
    if stamp.exists() and time.time() - stamp.stat().st_mtime < TRIM_EVERY_SECONDS:
        return
    most = limit()
    stamp.touch()
    trim(most)


def _touch(folder: Path) -> bool:
    try:
        os.utime(folder)
    except OSError:
        return False
    return True


def _lock(name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(root() / "locks" / name)


@contextlib.contextmanager
def _locked(name: str) -> Iterator[None]:
    lock = _lock(name)
    while not lock.is_locked:
        progress.check()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=0.2, poll_interval=0.02)
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        ours = str(root()) in str(error.filename) or root().is_relative_to(str(error.filename))
        if not ours and error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise AtlasError(
            f"Cannot write to the build cache in {root()}: {error.strerror}. "
            "Make room there, or set ATLASLAB_CACHE to another folder."
        ) from error
