"""The source text that goes with a module."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

_LINE_DIRECTIVE = re.compile(r'#[ \t]*(?:line[ \t]+)?(\d+)[ \t]+"([^"]+)"')
_MOST_LINES = 5_000_000


def read_text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def read_texts(files: Iterable[str], stand_ins: Mapping[Path, Path]) -> dict[str, str]:
    """The text of each file that can be had. `stand_ins` gives a listing for a binary file."""
    texts, missing = {}, []
    for file in files:
        path = stand_ins.get(Path(file), Path(file))
        # Debug info is read as UTF-8, and these keys must match what it gives.
        name = os.fsencode(file).decode(errors="replace")
        if os.access(path, os.R_OK) and path.is_file():
            texts[name] = read_text(path)
        else:
            missing.append(name)
    parts = _parts(texts.values()) if missing else {}
    for name in missing:
        if matches := [part for part in parts if f"/{name}".endswith(part)]:
            lines = parts[max(matches, key=len)]
            texts[name] = "".join(f"{lines.get(n, '')}\n" for n in range(1, max(lines) + 1))
    return texts


def _parts(texts: Iterable[str]) -> dict[str, dict[int, str]]:
    """The lines that `#line` credits to other files, by the end of each file's path.

    An amalgamation such as Duktape, a generated parser or a preprocessed file names originals
    that are often not on this machine.
    """
    parts: dict[str, dict[int, str]] = defaultdict(dict)
    for text in filter(_LINE_DIRECTIVE.search, texts):
        part, number = "", 0
        for line in text.split("\n"):
            if found := _LINE_DIRECTIVE.match(line):
                part, number = os.path.normpath(f"/{found[2].lstrip('/')}"), int(found[1])
            elif part and 0 < number < _MOST_LINES:
                parts[part][number] = line
                number += 1
    return parts
