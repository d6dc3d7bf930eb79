"""Small changes to C text."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    stop: int
    text: str


def read_source(file: Path) -> bytes:
    """Its bytes, at the offsets that clang gives, with a line feed at the end of every line."""
    data = file.read_bytes()
    return data if file.suffix.lower() == ".bc" else re.sub(rb"\r(?!\n)", b"\n", data)


def edited(source: bytes, start: int, stop: int, edits: Iterable[Edit]) -> str:
    """A range of `source` with the edits made. One that lies within another is dropped."""
    pieces = []
    for edit in sorted(edits, key=lambda e: (e.start, e.start != e.stop, -e.stop)):
        if edit.start >= start:
            pieces += [source[start : edit.start].decode(errors="replace"), edit.text]
            start = edit.stop
    return "".join(pieces) + source[start:stop].decode(errors="replace")


def tidy(text: str, indent: str = "") -> str:
    """Without the blank lines and the directives that preprocessing left."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()[:1] not in ("", "#")]
    return textwrap.indent(textwrap.dedent("\n".join(lines)), indent)
