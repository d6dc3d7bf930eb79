"""The user's program with kernels replaced by other code."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

from atlaslab import progress
from atlaslab.errors import AtlasError, path_from, worded
from atlaslab.outlining.building import Part, compile_part, link_flags
from atlaslab.outlining.project import Project, unused, with_macros
from atlaslab.outlining.site import Site
from atlaslab.toolchain import Build, cache
from atlaslab.toolchain.build import compile_units
from atlaslab.toolchain.compiler import choose
from atlaslab.trace.program import Program

_ONLY_CLANG = re.compile(r"-mllvm|-Xclang")


@dataclass(frozen=True, eq=False, repr=False)
class Replacement:
    """`a + b` replaces the kernels of both."""

    project: Project
    sites: tuple[Site, ...]
    parts: tuple[Part, ...]
    link: tuple[str, ...]

    def __add__(self, other: Replacement) -> Replacement:
        if other.project.build.key != self.project.build.key:
            raise AtlasError("These kernels are of different programs. Replace them one by one.")
        sites = self.sites + other.sites
        for a, b in combinations(sites, 2):
            if a.file == b.file and max(a.start, b.start) < min(a.stop, b.stop):
                raise AtlasError(
                    f"Two of the kernels in {a.file.name} overlap. Replace only one of them."
                )
        link = self.link + tuple(flag for flag in other.link if flag not in self.link)
        return Replacement(self.project, sites, self.parts + other.parts, link)

    @cached_property
    def build(self) -> Build:
        """The parts are linked as objects, so they keep their flags and get no probes."""
        objects = progress.parallel("Compiling the replacement", compile_part, self.parts)
        calling = _calling_build(self.project, self.sites)
        flags = (
            *map(str, objects),
            *link_flags(self.parts, self.link),
            *self.project.build.link_flags,
        )
        key = cache.digest(calling.key, flags)
        return replace(calling, name=self.project.build.name, link_flags=flags, key=key)

    @cached_property
    def program(self) -> Program:
        program = Program(
            self.build, {"compiler": self.project.compiler} if self.project.compiler else {}
        )
        program.executable(trace=False)  # so that a link error comes now
        return program

    @cached_property
    def files(self) -> dict[str, bytes]:
        """What `export` writes, by name."""
        files = self.project.files(self.sites)
        commands = {}
        for member in self.project.members():
            compiler = {"c": "$(CC)", "c++": "$(CXX)"}.get(member.unit.language, "clang")
            if member.unit.language != "ir":
                files[member.name] = with_macros(files[member.name], member.macros)
            commands[member.name] = f"{compiler} $(CFLAGS) {_words(member.flags)}"
        for part in self.parts:
            name = unused(Path(part.name).stem, Path(part.name).suffix, files)
            files[name] = part.text.encode()
            commands[name] = f"{'nvcc' if part.is_cuda else '$(CC)'} {_words(part.flags)}"
        libraries = []
        for flag in (*link_flags(self.parts, self.link), *self.project.build.link_flags):
            if flag.endswith(".o") and flag.startswith("/"):
                files[name := unused("prebuilt", ".o", files)] = Path(flag).read_bytes()
                libraries.append(name)
            elif "/libomp.so" in flag:
                libraries.append("-fopenmp")
            else:
                libraries += [flag, *_search_at_run_time(flag)]
        return files | {
            "Makefile": self._makefile(commands, libraries).encode(errors="surrogateescape")
        }

    def _makefile(self, commands: dict[str, str], libraries: list[str]) -> str:
        name = (
            re.sub(r"[^\w-]", "_", Path(self.project.build.name).stem, flags=re.A).lstrip("-")
            or "program"
        )
        linker = "$(CXX)" if any(source.endswith(".cpp") for source in commands) else "$(CC)"
        lines = [
            "MAKEFLAGS += --no-builtin-rules",
            f"CFLAGS = -O{self.project.build.opt or 2}",
            f"OBJECTS = {' '.join(f'{source}.o' for source in commands)}",
            "",
            f"{name}: $(OBJECTS)",
            f"\t{linker} $(LDFLAGS) $(OBJECTS) {_words([*libraries, '-lm', '-pthread'])} -o $@",
        ]
        for source, command in commands.items():
            compiling = f"\t{command.strip()} -idirafter . -c $< -o $@"
            compiling = (
                compiling.replace(" -idirafter .", "") if source.endswith(".cu") else compiling
            )
            lines += ["", f"{source}.o: {source} $(wildcard *.h)", compiling]
        return "\n".join([*lines, ""])

    def export(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write sources and a Makefile that build without AtlasLab."""
        target = path_from(folder)
        try:
            for name, text in self.files.items():
                file = target / name
                if not file.exists() or file.read_bytes() == text:
                    continue
                if any(file.samefile(own) for own in self.project.texts if own.exists()):
                    raise AtlasError(
                        f"{file} is one of the program's sources. Export to another folder."
                    )
                if not overwrite:
                    option = worded("overwrite=True", shell="--overwrite")
                    raise AtlasError(f"{file} exists. Export to another folder, or pass {option}.")
            target.mkdir(parents=True, exist_ok=True)
            for name, text in self.files.items():
                (target / name).write_bytes(text)
        except OSError as error:
            raise AtlasError(
                f"Cannot write to {target}: {error.strerror}. Choose another folder."
            ) from None
        return target

    def __repr__(self) -> str:
        parts = ", ".join(part.name for part in self.parts)
        return f"<Replacement in {self.project.build.name}: {parts}>"


def _calling_build(project: Project, sites: Sequence[Site]) -> Build:
    """The program with calls in place of the kernels, whatever will answer them.

    A unit that has none of them is compiled where it is, since the cache has that already.
    """
    files, intact = project.files(sites), project.intact(sites)

    def make(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_bytes(text)

    folder = cache.entry(cache.digest("calling", *files, *files.values()), make)
    units = []
    for name, unit, macros, flags in project.members():
        if unit not in intact:
            same_name = f"-fmacro-prefix-map={folder / name}={unit.source}"
            flags = (*macros, *flags, same_name, "-idirafter.")
            unit = replace(unit, source=folder / name, flags=flags, directory=folder)
        units.append(replace(unit, optional=False))
    original, clang = project.build, choose(project.compiler)
    return compile_units(units, (folder,), original.opt, clang, name=original.name)


def _search_at_run_time(flag: str) -> list[str]:
    folder = flag[2:] if flag.startswith("-L") else str(Path(flag).parent) if ".so" in flag else ""
    is_unusual = folder.startswith("/") and not folder.startswith(("/usr/lib", "/lib"))
    return [f"-Wl,-rpath,{folder}"] * is_unusual


def _words(flags: Sequence[str]) -> str:
    """For a Makefile that any compiler can follow."""
    kept, rest = [], iter(flags)
    for flag in rest:
        if _ONLY_CLANG.fullmatch(flag):
            next(rest, None)
        else:
            kept.append(flag)
    return shlex.join(kept).replace("$", "$$")
