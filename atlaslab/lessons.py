"""The notebooks that come with AtlasLab, and the real program that the first of them explores."""

import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from atlaslab import progress
from atlaslab.errors import AtlasError

FOLDER = "atlaslab-lessons"
"""The name of the folder that holds a user's copies."""
WELCOME = "welcome.ipynb"

_INSTALLED = Path(__file__).parent / "notebooks"
_SHIPPED = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[1] / "notebooks"

_ZLIB_PACKAGE = "zlib1g-dev"
_ENOUGH = Path("/usr/share/doc") / _ZLIB_PACKAGE / "examples" / "enough.c"
_APT_SECONDS = 45


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    path: Path

    @property
    def numbered(self) -> str:
        """The title after the number by which the manual knows the lesson."""
        number = self.path.name.partition("_")[0]
        return f"{int(number)}. {self.title}" if number.isdigit() else self.title


def catalog() -> list[Lesson]:
    """Each notebook with its heading and first sentence, the welcome first."""
    files = sorted(_SHIPPED.glob("*.ipynb"), key=lambda file: (file.name != WELCOME, file.name))
    return [_describe(file) for file in files]


def _describe(file: Path) -> Lesson:
    opening = "".join(json.loads(file.read_bytes())["cells"][0]["source"])
    heading, _, body = opening.partition("\n")
    sentence = re.split(r"(?<=[.?]) ", " ".join(body.split()))[0]
    return Lesson(heading.lstrip("# "), re.sub(r"[*`]", "", sentence), file)


def copy_to(folder: Path) -> None:
    """Copy in the notebooks that `folder` lacks. Those that it has may hold the user's work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for lesson in catalog():
            if not (folder / lesson.path.name).exists():
                shutil.copyfile(lesson.path, folder / lesson.path.name)
    except OSError as error:
        raise AtlasError(
            f"Cannot copy the notebooks to {folder}: {error.strerror}. "
            "Choose a folder that you can write to, with --dir."
        ) from None


def fetch_enough(folder: str | os.PathLike[str] = ".") -> bool:
    """Put zlib's example program enough.c in `folder`, and tell whether it is there.

    It comes from Debian's zlib1g-dev: the installed package, or else a download that needs no root.
    """
    target = Path(folder) / _ENOUGH.name
    # Without apt, or without a network, there is simply no enough.c.
    with suppress(OSError, KeyError, subprocess.SubprocessError):
        if not target.exists():
            target.write_bytes(_ENOUGH.read_bytes() if _ENOUGH.exists() else _download_enough())
    return target.exists()


def _download_enough() -> bytes:
    with progress.step(f"Fetching {_ZLIB_PACKAGE}"), tempfile.TemporaryDirectory() as scratch:

        def run(*command: str | Path) -> bytes:
            return subprocess.run(
                command, cwd=scratch, capture_output=True, check=True, timeout=_APT_SECONDS
            ).stdout

        try:
            run("apt-get", "download", _ZLIB_PACKAGE)
        except subprocess.CalledProcessError:
            # The machine's package lists are missing or stale, and only root may renew those.
            own_lists = [f"-oDir::State::Lists={scratch}", f"-oDir::Cache={scratch}"]
            run("apt-get", *own_lists, "update")
            run("apt-get", *own_lists, "download", _ZLIB_PACKAGE)
        archive = run("dpkg-deb", "--fsys-tarfile", *Path(scratch).glob("*.deb"))
        with tarfile.open(fileobj=io.BytesIO(archive)) as package:
            member = package.extractfile(f".{_ENOUGH}")
            assert member is not None
            return member.read()
