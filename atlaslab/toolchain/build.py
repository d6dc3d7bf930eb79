"""From what the user named to one LLVM module."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from atlaslab import progress
from atlaslab.errors import AtlasError, CompileError, worded
from atlaslab.ir.debug import source_files
from atlaslab.toolchain import cache, database, modules, openmp
from atlaslab.toolchain.compiler import Compiler, choose
from atlaslab.toolchain.flags import Flags, sort_flags, split_words
from atlaslab.toolchain.inputs import units_of
from atlaslab.toolchain.outputs import Demand
from atlaslab.toolchain.selection import is_called, narrow, select
from atlaslab.toolchain.texts import read_texts
from atlaslab.toolchain.unit import Compiled, Extent, Unit, compile_unit

DEFAULT_OPT = 2
_CXX_RUNTIME = ("_Z", "__cxa_", "__gxx_", "__dynamic_cast")
_NO_FLAGS = Flags()
_STALE = "the project's object files are out of date, as they choose the sources. Build it again."

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Build:
    """A whole program as one verified LLVM module, before any probe."""

    name: str
    opt: int
    # What the user named, and the source files that went into the module.
    sources: tuple[Path, ...]
    files: tuple[Path, ...]
    link_flags: tuple[str, ...]
    key: str
    ir: str = field(repr=False, compare=False)
    # The text of each source and header that debug info names, by absolute path.
    texts: dict[str, str] = field(repr=False, compare=False)
    # Where the front end saw loops, since the optimiser loses some. Empty for IR and at opt=0.
    loops: tuple[Extent, ...] = field(default=(), repr=False)
    # Why files that the program seemed not to need were not compiled, or did not compile.
    left_out: tuple[str, ...] = field(default=(), repr=False)
    units: tuple[Unit, ...] = field(default=(), repr=False, compare=False)  # that went in
    # For a Python function, the IR that goes with it untraced. The two make a shared library.
    plumbing: str = field(default="", repr=False, compare=False)

    @property
    def is_python(self) -> bool:
        return bool(self.plumbing)


def compile_sources(
    sources: PathLike | Iterable[PathLike],
    *,
    flags: str | Iterable[PathLike] = (),
    opt: int = DEFAULT_OPT,
    compiler: str | Path | None = None,
    main: PathLike | None = None,
) -> Build:
    """Compile files, folders or a compile_commands.json, and join them into one module.

    `main` chooses among several programs, by target or by the file that has its main function.
    """
    paths = _paths(sources)
    given = _flags(flags)
    opt = _level(opt, given)
    clang = choose(compiler)
    main = None if main is None else os.fspath(main)
    return compile_units(narrow(units_of(paths, given), main), paths, opt, clang, given, main)


def compile_units(
    units: Sequence[Unit],
    paths: tuple[Path, ...],
    opt: int,
    clang: Compiler,
    given: Flags = _NO_FLAGS,
    main: str | None = None,
    name: str = "",
) -> Build:
    """`paths` are where the units were found, and by default give the `name`."""
    name = name or _name(paths[0])

    def attempt(unit: Unit) -> Compiled | CompileError:
        try:
            return compile_unit(unit, clang, opt)
        except CompileError as error:
            if not unit.optional or len(units) == 1 or (main and is_called(unit, main)):
                raise
            if main:
                return error
            option = worded('main="FILE"', shell="--main FILE")
            hint = f"If the program does not need this file, name the program with {option}."
            raise CompileError(f"{error}\n{hint}") from None

    demand, done = Demand(units, main), dict[Unit, Compiled | CompileError]()
    batch = demand.first
    while batch:
        done |= zip(batch, progress.parallel(f"Compiling {name}", attempt, batch), strict=True)
        results = [done[unit] for unit in units if unit in done]
        failures = [each for each in results if isinstance(each, CompileError)]
        if len(failures) == len(results):
            raise failures[0]
        compiled = [each for each in results if isinstance(each, Compiled)]
        members = select(compiled, main, others_exist=demand.programs > 1)
        batch = demand.more(members)
    with progress.step(f"Joining the files of {name}"):
        ir, files = _joined(members)
    texts = read_texts(files, {each.unit.source: each.listing for each in members})
    link_flags = _link_flags(members, given, clang)
    first = members[0].unit
    if len(paths) > 1 or main:
        is_target = any(each.unit.target == main for each in members)
        name = (is_target and main) or first.target or first.source.name
    key = cache.digest(*(each.key for each in members), opt, link_flags, *texts.values())
    used = tuple(each.unit.source for each in members)
    loops = tuple(sorted({loop for each in members for loop in each.loops}))
    left_out = tuple(map(str, failures)) or (_STALE,) * bool(demand.waiting)
    kept = tuple(each.unit for each in members)
    return Build(name, opt, paths, used, link_flags, key, ir, texts, loops, left_out, kept)


def _paths(sources: PathLike | Iterable[PathLike]) -> tuple[Path, ...]:
    listed = (
        sources if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    )
    paths = []
    for source in listed:
        if not isinstance(source, str | os.PathLike) or not str(source):
            raise AtlasError(f"{source!r} is not a path. Name a source file, a list or a folder.")
        if len(str(source)) > 4000 or re.search(r"[\n\0]|[^/]{256}|\) *\{.*\}$", str(source)):
            raise AtlasError(
                "That looks like source text, not a path. Save it in a file, or use %%atlas."
            )
        path = Path(source).expanduser().absolute()
        paths.append(path.resolve() if ".." in path.parts else path)
    return tuple(paths)


def _flags(flags: str | Iterable[PathLike]) -> Flags:
    words = split_words(flags) if isinstance(flags, str) else map(str, flags or ())
    given = sort_flags(words, Path.cwd())
    if given.others:
        raise AtlasError(
            f"{given.others[0]!r} is not a compiler flag. Flags start with a dash, as in -DN=512; "
            "source files go in the first argument."
        )
    return given


def checked_level(opt: int) -> int:
    if opt not in (0, 1, 2, 3):
        raise AtlasError(f"opt is {opt!r}, but must be 0, 1, 2 or 3.")
    return int(opt)


def _level(opt: int, given: Flags) -> int:
    opt = checked_level(opt)
    if given.opt is not None and opt not in (given.opt, DEFAULT_OPT):
        raise AtlasError(f"opt={opt} and the flag -O{given.opt} disagree. Give only one of them.")
    return opt if given.opt is None else given.opt


def _name(path: Path) -> str:
    if path.name == database.NAME:
        return path.parents[path.parent.name == "build"].name
    return path.name


def _joined(members: Sequence[Compiled]) -> tuple[str, list[str]]:
    def make(folder: Path) -> None:
        ir = modules.join([each.bitcode for each in members])
        (folder / "module.ll").write_text(ir, encoding="utf-8")
        (folder / "files.json").write_text(json.dumps(source_files(ir)))

    folder = cache.entry(cache.digest("module", *(each.key for each in members)), make)
    files = json.loads((folder / "files.json").read_text())
    return (folder / "module.ll").read_text(encoding="utf-8"), files


def _link_flags(members: Sequence[Compiled], given: Flags, clang: Compiler) -> tuple[str, ...]:
    flags = [*given.link, *dict.fromkeys(f for each in members for f in each.unit.link_flags)]
    needed = {symbol for each in members for symbol in each.symbols.needed}
    uses_openmp = any("-fopenmp" in each.unit.flags for each in members)
    if any(s.startswith("__kmpc_") or (uses_openmp and s.startswith("omp_")) for s in needed):
        # GCC's library, which a CMake project names, defines the omp_ functions too.
        flags = [flag for flag in flags if "gomp" not in flag] + [str(openmp.library())]
    if any(symbol.startswith("_ZNSt3__1") for symbol in needed):  # libc++'s namespace
        flags.append("-lc++")
    elif "-lstdc++" in flags or any(symbol.startswith(_CXX_RUNTIME) for symbol in needed):
        flags += clang.cxx_libraries
    return tuple(flag for flag in flags if flag != "-lstdc++")
