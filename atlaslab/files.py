"""Writing the files that a user names."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from atlaslab.errors import AtlasError, path_from


def write_file(path: str | os.PathLike[str], content: bytes) -> Path:
    with writing(path) as file:
        file.write(content)
    return path_from(path)


@contextlib.contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. Until then, what was there stays."""
    target = path_from(path)
    try:
        # A device or a pipe, such as /dev/stdout, cannot be replaced.
        is_special = target.exists() and not target.is_file()
        with target.open("wb") if is_special else _replacing(target.resolve()) as file:
            yield file
    except OSError as error:
        raise AtlasError(
            f"Cannot write {target}: {error.strerror}. Choose another place for the file."
        ) from None


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{secrets.token_hex(8)}.atlaslab-draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # A read-only file is refused, as it would be in place.
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
