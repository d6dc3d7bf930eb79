"""The finished points of an unfinished sweep, as lines of JSON. docs/sweeps.md has the format."""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from atlaslab.errors import AtlasError
from atlaslab.sweeps.inputs import Input
from atlaslab.sweeps.results import Rows
from atlaslab.toolchain import cache

HEADER = {"format": "atlaslab-sweep", "version": 1}
KEPT_SECONDS = 30 * 24 * 3600


class Journal:
    def __init__(self, key: str) -> None:
        self.path = cache.root() / "sweeps" / f"{key}.jsonl"
        self.inputs: set[Input] = set()
        self.points: dict[str, Rows] = {}

    def read(self) -> None:
        """Take in what is stored. A file of any other format or version holds nothing for us."""
        lines = self.path.read_bytes().splitlines() if self.path.is_file() else []
        if lines[:1] != [json.dumps(HEADER).encode()]:
            self.remove()
            return
        for line in lines[1:]:
            # A kill can cut a line short. The later ones rest on the inputs that it listed.
            try:
                entry = json.loads(line)
                inputs = {(str(path), str(stamp)) for path, stamp in entry["inputs"]}
                points = {key: list(map(dict, rows)) for key, rows in entry["points"].items()}
            except (ValueError, LookupError, TypeError, AttributeError):
                self._start()
                return
            self.inputs |= inputs
            self.points |= points

    def add(self, inputs: Iterable[Input], points: dict[str, Rows]) -> None:
        if not self.path.exists():
            self._start()
        new = set(inputs) - self.inputs
        self.inputs |= new
        self.points |= points
        with _disk_errors(), self.path.open("a") as file:
            file.write(_line(new, points))

    def remove(self) -> None:
        self.inputs, self.points = set(), {}
        with _disk_errors():
            self.path.unlink(missing_ok=True)

    def _start(self) -> None:
        with _disk_errors():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            _forget_old(self.path.parent)
            draft = self.path.with_suffix(f".{os.getpid()}")
            draft.write_text(f"{json.dumps(HEADER)}\n{_line(self.inputs, self.points)}")
            draft.replace(self.path)


def _line(inputs: set[Input], points: dict[str, Rows]) -> str:
    return json.dumps({"inputs": sorted(inputs), "points": points}) + "\n"


def _forget_old(folder: Path) -> None:
    for file in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AtlasError(
            f"Cannot save the sweep's progress in {cache.root()}: {error.strerror}. Make room "
            "there, set ATLASLAB_CACHE to another folder, or pass resume=False."
        ) from error
