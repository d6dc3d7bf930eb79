"""A program's own sources and headers, gathered into one folder that builds by itself."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from atlaslab import progress
from atlaslab.outlining.site import Site
from atlaslab.outlining.source import NotOutlinable, Source, is_library
from atlaslab.outlining.text import read_source
from atlaslab.toolchain import Build
from atlaslab.toolchain.compiler import choose
from atlaslab.toolchain.texts import read_text
from atlaslab.toolchain.unit import INCLUDE, Unit
from atlaslab.trace.program import Program

if TYPE_CHECKING:
    from atlaslab.nests import Nest

_INCLUDE = re.compile(rb'(?m)^((?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*)([<"])([^>"\n]+)[>"]')
_SEARCH = re.compile(r"-(?:I|iquote|isystem|idirafter)(.*)")
_WITH_VALUE = re.compile(r"-(?:[DUI]|iquote|isystem|idirafter|include|imacros)")
_ADDRESS = re.compile(rb"(?<!&)&(?![&=])[\s(*]*((?:\w++|\.|->|\[[^]\n]*\]|\)(?=\.|->))+)")
_projects = WeakKeyDictionary[Program, "Project"]()


class Member(NamedTuple):
    """A file to compile in the folder."""

    name: str
    unit: Unit
    #: The -D, -U and -include flags, and the rest.
    macros: tuple[str, ...]
    flags: tuple[str, ...]


def project_of(program: Program) -> Project:
    if program not in _projects:
        _projects[program] = Project(program.build, program.options.get("compiler"))
    return _projects[program]


class Project:
    def __init__(self, build: Build, compiler: object) -> None:
        self.build, self.compiler = build, str(compiler) if compiler else None
        clang, units = choose(self.compiler), [u for u in build.units if u.language != "ir"]
        title = f"Reading the sources of {build.name}"
        self.sources = progress.parallel(title, lambda unit: Source(unit, clang, build.opt), units)
        paths = [*(file for each in self.sources for file in each.files), *build.files]
        #: Each of the user's files as it is now, so that later edits do not reach an outline.
        self.texts = {path: read_source(path) for path in dict.fromkeys(paths)}
        #: For each region that has been tried, its outline's fields or why it has none.
        self.outlined: dict[tuple[object, ...], list[Any] | str] = {}
        #: For each outline's C, its affine model or why it has none.
        self.nests: dict[str, Nest | str] = {}
        for path in self.texts:
            if (
                (was := build.texts.get(str(path)))
                and path.suffix != ".bc"
                and was != read_text(path)
            ):
                raise NotOutlinable(f"{path.name} has changed since it was loaded. Load it again")

    def read_ahead(self, functions: Iterable[str]) -> None:
        """One parse for all of these costs little more than one for each."""
        wanted = set(functions)
        for source in self.sources:
            if source.unit.language == "c" and len(own := wanted & source.bodies.keys()) > 1:
                source.tree(own)

    def defining(self, function: str) -> Source | None:
        """The C file that defines a function for others to call."""
        for source in self.sources:
            if source.unit.language == "c" and function in source.bodies:
                declarations = [n for n in source.tree(()).children if n.name == function]
                is_static = any(node.get("storageClass") == "static" for node in declarations)
                if not is_static and any(node.body for node in declarations):
                    return source
        return None

    def is_addressed(self, name: str) -> bool:
        """Whether the address of a global or a field of this name may be taken anywhere."""
        return name in self._addressed

    @cached_property
    def _addressed(self) -> set[str]:
        found = set()
        for source in self.sources:
            # scanf keeps no pointer. A bitwise "and" is taken for an address, which does no harm.
            text = re.sub(rb"scanf\s*\([^;]*", b"", source.text)
            for path in _ADDRESS.findall(text):
                found.add(re.split(rb"\.|->", path)[-1].strip(b")").decode(errors="replace"))
        return found

    @cached_property
    def names(self) -> dict[Path, str]:
        """Each file's name in the folder. Only those that are compiled end as sources do."""
        names: dict[Path, str] = {}
        for path in self.texts:
            suffix = path.suffix
            if unit := next((unit for unit in self.build.units if unit.source == path), None):
                suffix = {"c": ".c", "c++": ".cpp"}.get(unit.language, suffix.lower())
            elif suffix.lower() in (".c", ".cpp", ".cc", ".cxx"):
                suffix += ".h"
            names[path] = unused(
                re.sub(r"[^\w.+-]", "_", path.stem, flags=re.A).lstrip("-."), suffix, names.values()
            )
        return names

    def members(self) -> Iterator[Member]:
        used = list(self.names.values())
        seen = set()
        for unit in self.build.units:
            name = self.names[unit.source]
            if name in seen:  # The same file again, with other flags.
                used.append(name := unused(Path(name).stem, Path(name).suffix, used))
            seen.add(name)
            macros, flags = [], []
            for flag in _joined(unit.flags):
                if flag.startswith(("-D", "-U")):
                    macros.append(flag)
                elif forced := re.fullmatch(r"-(?:include|imacros)(.+)", flag):
                    macros.append(
                        f"-include{self._resolve(forced[1], unit.directory) or forced[1]}"
                    )
                elif not (folder := _SEARCH.fullmatch(flag)) or is_library(folder[1]):
                    flags.append(flag)
            yield Member(name, unit, tuple(macros), tuple(flags))

    def files(self, sites: Iterable[Site]) -> dict[str, bytes]:
        """The folder's files, with the sites rewritten, and each include naming a neighbour."""
        texts = dict(self.texts)
        for file, start, stop, text in sorted(sites, reverse=True):
            texts[file] = texts[file][:start] + text + texts[file][stop:]
        found = {self.names[path]: self._with_includes(path, text) for path, text in texts.items()}
        return found | {each.name: found[self.names[each.unit.source]] for each in self.members()}

    def intact(self, sites: Iterable[Site]) -> set[Unit]:
        """The units whose files have none of the sites, and have not been edited since."""
        same = {p for p, text in self.texts.items() if p.is_file() and read_source(p) == text}
        same -= {site.file for site in sites}
        return {source.unit for source in self.sources if same.issuperset(source.files)}

    def _with_includes(self, path: Path, text: bytes) -> bytes:
        def flattened(line: re.Match[bytes]) -> bytes:
            name = self._resolve(
                os.fsdecode(line[3]), path.parent if line[2] == b'"' else None, path
            )
            return line[1] + f'"{name}"'.encode() if name else line[0]

        return text if path.suffix == ".bc" else _INCLUDE.sub(flattened, text)

    def _resolve(
        self, header: str, beside: Path | None, includer: Path | None = None
    ) -> str | None:
        folders = [beside] if beside else []
        for source in self.sources:
            if includer is None or includer in source.files:
                folders += _search_path(source.unit, quoted=beside is not None)
        found = (Path(os.path.normpath(folder / header)) for folder in folders)
        first = next((path for path in found if path in self.names or path.is_file()), None)
        return self.names.get(first) if first else None


def unused(stem: str, suffix: str, taken: Iterable[str]) -> str:
    taken = set(taken)
    names = (f"{stem}{f'_{n}' * (n > 1)}{suffix}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def with_macros(text: bytes, macros: Iterable[str]) -> bytes:
    """The source with its -D, -U and -include flags written at the top."""
    lines = []
    for flag in macros:
        name, assigns, value = flag[2:].partition("=")
        if flag.startswith("-include"):
            lines.append(f'#include "{flag.removeprefix("-include")}"')
        else:
            lines.append(f"#undef {name.partition('(')[0]}")
            lines += [f"#define {name} {value if assigns else 1}"] * flag.startswith("-D")
    if not lines:
        return text
    return os.fsencode("\n".join([*lines, "#line 1\n"])) + text.removeprefix(codecs.BOM_UTF8)


def _search_path(unit: Unit, quoted: bool) -> list[Path]:
    flags = [*_joined(unit.flags), "-isystem/usr/include", f"-idirafter{INCLUDE}"]
    kinds = ("-iquote", "-I", "-isystem", "-idirafter")[not quoted :]
    return [
        unit.directory / f.removeprefix(kind) for kind in kinds for f in flags if f.startswith(kind)
    ]


def library_folders(unit: Unit) -> list[str]:
    """Its flags that say where the headers of installed libraries are."""
    return [
        f for f in _joined(unit.flags) if (found := _SEARCH.fullmatch(f)) and is_library(found[1])
    ]


def _joined(flags: Iterable[str]) -> Iterator[str]:
    rest = iter(flags)
    for flag in rest:
        yield flag + next(rest, "") if _WITH_VALUE.fullmatch(flag) else flag
