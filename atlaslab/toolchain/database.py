"""Reading compile_commands.json, as CMake, Bear and Meson write it."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from atlaslab.errors import AtlasError
from atlaslab.toolchain import ninja
from atlaslab.toolchain.flags import Flags, sort_flags, split_words
from atlaslab.toolchain.targets import SYSTEM_LIBRARY, Script, programs, script_of
from atlaslab.toolchain.unit import Unit, language_of

NAME = "compile_commands.json"

# The project builds with its own compiler, and GCC 13 and older only warn about these.
_LENIENT = {
    "c": (
        *("-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion"),
        *("-Wno-incompatible-pointer-types", "-Wno-return-mismatch"),
    ),
    "c++": ("-Wno-return-mismatch", "-Wno-narrowing", "-Wno-register"),
}
_AGAIN = "Write it again with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON` or `bear -- make`."


def read(path: Path, extra: Flags) -> list[Unit]:
    """A unit for each C or C++ entry. The commands are read for their flags, and never run."""
    try:
        entries = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise AtlasError(f"{path} is not valid JSON: {error}. {_AGAIN}") from None
    if not isinstance(entries, list) or not all(map(_is_entry, entries)):
        raise AtlasError(
            f"{path} is not a compilation database, which is a list of entries that each have "
            f'"directory", "file", and "command" or "arguments". {_AGAIN}'
        )
    # The database is often a link, or a copy, outside the build folder.
    scripts = ninja.link_scripts(path.parent / entries[0]["directory"]) if entries else {}
    units = [unit for entry in entries if (unit := _unit(entry, path, extra, scripts))]
    if not units:
        raise AtlasError(f"{path} lists no C or C++ file that exists. After a clean: {_AGAIN}")
    if not scripts and not extra.compile:  # Other flags may make the files define other things.
        return units
    made_of = programs(scripts)
    return [replace(unit, made_of=made_of.get(unit.target), output=None) for unit in units]


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"directory": str(), "file": str(), "arguments": [*words]}:
            return all(isinstance(word, str) for word in words)
        case {"directory": str(), "file": str(), "command": str()}:
            return "arguments" not in entry
    return False


def _unit(
    entry: dict[str, Any], path: Path, extra: Flags, scripts: dict[str, Script]
) -> Unit | None:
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
    target = _target(directory / output, scripts) if output else ""
    link_flags = scripts[target].link if target in scripts else ()
    return Unit(
        source,
        language,
        (*_LENIENT[language], *flags.compile, *_from_here(extra.compile)),
        directory if directory.is_dir() else source.parent,
        optional=True,
        foreign=True,
        target=target,
        link_flags=_of_the_system(flags.link + link_flags),
        output=directory / output if output else None,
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


def _target(output: Path, scripts: dict[str, Script]) -> str:
    """The target that an output belongs to. Its link script, if it has one, joins `scripts`."""
    for folder in output.parents:
        if folder.parent.name == "CMakeFiles" and folder.suffix == ".dir":
            script, directory = folder / "link.txt", folder.parents[1]
            if folder.stem not in scripts and script.is_file():
                words = list(_expanded(split_words(os.fsdecode(script.read_bytes())), directory))
                link = sort_flags(words, directory).link
                scripts[folder.stem] = script_of(words, link, directory)
            return folder.stem
        if folder.suffix == ".p":  # Meson
            return folder.stem
    return "" if output.suffix in (".o", ".obj", ".lo") else output.name


def _of_the_system(link_flags: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out the project's own objects and libraries, which we build from source."""
    return tuple(
        flag
        for flag in link_flags
        if flag.startswith(("-l", "-L")) or SYSTEM_LIBRARY.fullmatch(flag)
    )
