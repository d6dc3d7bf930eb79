"""Writing the files that a user names."""

import os
from pathlib import Path

from atlaslab.errors import AtlasError, path_from


def write_file(path: str | os.PathLike[str], content: bytes) -> Path:
    target = path_from(path)
    try:
        target.write_bytes(content)
    except OSError as error:
        raise AtlasError(
            f"Cannot write {target}: {error.strerror}. Choose another place for the file."
        ) from None
    return target
