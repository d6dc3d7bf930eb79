"""What the user named, as units to compile: files, folders and compilation databases."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from atlaslab.errors import AtlasError, worded
from atlaslab.toolchain import database
from atlaslab.toolchain.flags import Flags
from atlaslab.toolchain.unit import Unit, language_of

MOST_FILES = 5000
_HEADERS = (".h", ".hh", ".hpp", ".hxx")


def units_of(paths: Sequence[Path], flags: Flags) -> list[Unit]:
    """The units that `paths` hold, each with the user's `flags` last."""
    units: list[Unit] = []
    for path in paths:
        if not path.exists():
            raise AtlasError(f"There is no file or folder {path}. Check the name.")
        if not os.access(path, os.R_OK):
            raise AtlasError(f"{path} cannot be read. Check its permissions.")
        if path.is_dir():
            units += _folder(path, flags)
        elif path.suffix.lower() == ".json":
            units += database.read(path, flags)
        elif path.suffix.lower() == ".atlas":
            advice = worded("Open it with al.open.", shell="Give the program's sources.")
            raise AtlasError(f"{path.name} is a saved run, not a program. {advice}")
        elif language := language_of(path, flags.language):
            units.append(Unit(path, language, flags.compile, _directory(path, flags)))
        elif path.suffix.lower() not in _HEADERS:
            raise AtlasError(
                f"{path.name} is not a kind of file that AtlasLab builds. Give C (.c), C++ (.cpp, "
                ".cc, .cxx), LLVM IR (.ll, .bc), a folder or a compile_commands.json."
            )
    if not units:
        names = ", ".join(map(str, paths)) or "an empty list"
        raise AtlasError(f"There is no C or C++ source file in {names}. Name the program's files.")
    return list(dict.fromkeys(units))


def _directory(source: Path, flags: Flags) -> Path:
    # Only flags can hold relative paths. Without any, one cache entry serves every folder.
    return Path.cwd() if flags.compile else source.parent


def _folder(folder: Path, flags: Flags) -> list[Unit]:
    for known in (folder / database.NAME, folder / "build" / database.NAME):
        if known.is_file():
            return database.read(known, flags)
    files = list(_walk(folder))
    headers = sorted({file.parent for file in files if file.suffix.lower() in _HEADERS})
    roots = [p for header in headers for p in (header, *header.parents) if p.name == "include"]
    roots = [root for root in roots if root.is_relative_to(folder)]
    # Searched last, so that a project's own time.h or string.h hides nothing of the system's.
    search = [f"-iquote{root}" for root in dict.fromkeys([*roots, folder])]
    search += [f"-idirafter{root}" for root in dict.fromkeys([*roots, folder, *headers])]
    return [
        Unit(file, language, (*flags.compile, *search), _directory(file, flags), optional=True)
        for file in files
        if (language := language_of(file)) in ("c", "c++")
    ]


def _walk(folder: Path) -> Iterator[Path]:
    """Sources and headers below `folder`, outside hidden folders, build trees and environments."""
    sources = 0
    for parent, children, names in os.walk(folder):
        if parent != str(folder) and {"CMakeCache.txt", "pyvenv.cfg"} & set(names):
            children.clear()
            continue
        children[:] = sorted(c for c in children if c[0] != "." and c != "CMakeFiles")
        for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            sources += bool(language_of(file))
            if sources > MOST_FILES:
                raise AtlasError(
                    f"{folder} holds more than {MOST_FILES:,} source files. "
                    "Name the folder of one program, or its compile_commands.json."
                )
            if language_of(file) or file.suffix.lower() in _HEADERS:
                yield file
