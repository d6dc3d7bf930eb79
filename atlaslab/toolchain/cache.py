"""The build cache: folders that are made once, appear whole, and go when least recently used."""

import contextlib
import errno
import functools
import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import platformdirs

from atlaslab import progress
from atlaslab.errors import AtlasError

DEFAULT_LIMIT_MB = 2000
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
    with _disk_errors(), _locked(folder.name):
        _presence(root(), os.getpid())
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
    return int(chosen) * 10**6


def size() -> int:
    """In bytes."""
    return sum(size for _, size, _ in _entries())


def trim(limit_bytes: int) -> None:
    """Remove the least recently used entries until the rest fit, and all abandoned drafts."""
    _shrink(limit_bytes, time.time() - IN_USE_SECONDS)


def clear() -> int:
    """Remove every entry that no running process may be using. Gives the bytes freed."""
    with _disk_errors():
        now = time.time()
        return _shrink(-1, now - IN_USE_SECONDS if _has_other_users() else now)


def _shrink(limit_bytes: int, spared_since: float) -> int:
    found, freed = _entries(), 0
    excess = sum(size for _, size, _ in found) - limit_bytes
    for _, size, folder in sorted(found):
        if (freed < excess or folder.suffix) and _remove(folder, spared_since):
            freed += size
    for lock in (root() / "locks").glob("*"):
        if not (root() / "entries" / lock.name).exists():
            _discard(lock)
    return freed


def _entries() -> list[tuple[float, int, Path]]:
    """Each with its last use and its size."""
    found = []
    for folder in (root() / "entries").glob("*"):
        with contextlib.suppress(FileNotFoundError):  # Others trim and rename meanwhile.
            size = sum(file.stat().st_size for file in folder.rglob("*"))
            found.append((folder.stat().st_mtime, size, folder))
    return found


def _remove(folder: Path, spared_since: float) -> bool:
    with contextlib.suppress(filelock.Timeout, FileNotFoundError), _lock(folder.stem).acquire(0):
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        if folder != draft:
            if folder.stat().st_mtime > spared_since:
                return False
            folder.rename(draft)  # So that nobody finds it half removed.
            shutil.rmtree(draft, ignore_errors=True)
        return True
    return False


@functools.cache
def _presence(folder: Path, pid: int) -> filelock.BaseFileLock:
    """A lock that this process holds for as long as it lives, so that `clear` can tell."""
    return _acquired(f"user-{secrets.token_hex(8)}")


def _has_other_users() -> bool:
    own = _presence(root(), os.getpid()).lock_file
    return not all(str(lock) == own or _discard(lock) for lock in (root() / "locks").glob("user-*"))


def _discard(lock: Path) -> bool:
    """Delete a lock's file, unless it is held."""
    with contextlib.suppress(filelock.Timeout), _lock(lock.name).acquire(0):
        lock.unlink(missing_ok=True)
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
    return filelock.FileLock(root() / "locks" / name, thread_local=False)


def _acquired(name: str) -> filelock.BaseFileLock:
    lock = _lock(name)
    while not lock.is_locked:
        progress.check()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=0.2, poll_interval=0.02)
            if not Path(lock.lock_file).exists():  # It was discarded as we opened it.
                lock.release()
    return lock


@contextlib.contextmanager
def _locked(name: str) -> Iterator[None]:
    lock = _acquired(name)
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
