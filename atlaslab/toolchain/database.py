"""Reading compile_commands.json, as CMake, Bear and Meson write it."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from atlaslab.errors import AtlasError
from atlaslab.toolchain.flags import Flags, sort_flags, split_words
from atlaslab.toolchain.unit import Unit, language_of

NAME = "compile_commands.json"

# The project builds with its own compiler, and GCC 13 and older only warn about these.
_LENIENT = (
    *("-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion"),
    *("-Wno-incompatible-pointer-types", "-Wno-return-mismatch", "-Wno-narrowing", "-Wno-register"),
)
_AGAIN = "Write it again with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON` or `bear -- make`."


def read(path: Path, extra: Flags) -> list[Unit]:
    """A unit for each C or C++ entry. The commands are read for their flags, and never run."""
    try:
        entries = json.loads(path.read_bytes())
    except ValueError as error:
        raise AtlasError(f"{path} is not valid JSON: {error}. {_AGAIN}") from None
    if not isinstance(entries, list) or not all(map(_is_entry, entries)):
        raise AtlasError(
            f"{path} is not a compilation database, which is a list of entries that each have "
            f'"directory", "file", and "command" or "arguments". {_AGAIN}'
        )
    units = [unit for entry in entries if (unit := _unit(entry, path, extra))]
    if not units:
        raise AtlasError(f"{path} lists no C or C++ file that exists. After a clean: {_AGAIN}")
    return units


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"directory": str(), "file": str(), "arguments": [*words]}:
            return all(isinstance(word, str) for word in words)
        case {"directory": str(), "file": str(), "command": str()}:
            return "arguments" not in entry
    return False


def _unit(entry: dict[str, Any], path: Path, extra: Flags) -> Unit | None:
    directory = Path(os.path.normpath(path.parent / entry["directory"]))
    source = Path(os.path.normpath(directory / entry["file"]))
    words = entry["arguments"] if "arguments" in entry else split_words(entry["command"])
    words = list(_expanded(words, directory))
    flags = sort_flags(words, directory)
    # g++ compiles even a .c file as C++. Bear also lists the driver's inner call to clang.
    driven = "c++" if any(word.endswith("++") for word in flags.others[:2]) else None
    language = language_of(source) and language_of(source, flags.language or driven)
    if language not in ("c", "c++") or "-cc1" in words or not source.is_file():
        return None
    output = words[words.index("-o") + 1] if "-o" in words[:-1] else str(entry.get("output", ""))
    target, link_flags = _target(directory / output) if output else ("", ())
    return Unit(
        source,
        language,
        (*_LENIENT, *flags.compile, *_from_here(extra.compile)),
        directory if directory.is_dir() else source.parent,
        optional=True,
        foreign=True,
        target=target,
        link_flags=_of_the_system(flags.link) + link_flags,
    )


def _expanded(words: list[str], directory: Path) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and (file := directory / word[1:]).is_file():
            yield from split_words(os.fsdecode(file.read_bytes()))
        else:
            yield word


def _from_here(flags: tuple[str, ...]) -> Iterator[str]:
    """The user's own flags, whose paths start from the current folder and not the entry's."""
    before = ""
    for flag in flags:
        if before in ("-I", "-isystem", "-iquote", "-idirafter", "-include"):
            yield str(Path(flag).absolute()) if Path(flag).exists() else flag
        else:
            yield f"-I{Path(flag[2:]).absolute()}" if re.fullmatch("-I.+", flag) else flag
        before = flag


def _target(output: Path) -> tuple[str, tuple[str, ...]]:
    """The target that an output belongs to, and the libraries that CMake links it with."""
    for folder in output.parents:
        if folder.parent.name == "CMakeFiles" and folder.suffix == ".dir":
            script = folder / "link.txt"
            words = split_words(os.fsdecode(script.read_bytes())) if script.is_file() else []
            return folder.stem, _of_the_system(sort_flags(words, folder.parents[1]).link)
        if folder.suffix == ".p":  # Meson
            return folder.stem, ()
    return ("" if output.suffix in (".o", ".obj", ".lo") else output.name), ()


def _of_the_system(link_flags: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out the project's own objects and libraries, which we build from source."""
    return tuple(
        flag
        for flag in link_flags
        if flag.startswith(("-l", "-L"))
        or re.fullmatch(r"/(usr|opt|lib\w*)/.*\.(a|so[.\d]*)", flag)
    )
