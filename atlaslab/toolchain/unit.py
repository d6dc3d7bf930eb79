"""Compiling one source file to LLVM bitcode."""

import codecs
import json
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from atlaslab import progress
from atlaslab.errors import CompileError
from atlaslab.ir.debug import DebugInfo
from atlaslab.toolchain import cache, diagnostics, modules, openmp
from atlaslab.toolchain.compiler import TARGET, Compiler, bundled
from atlaslab.toolchain.listing import with_lines
from atlaslab.toolchain.modules import Symbols
from atlaslab.toolchain.process import messages, run_tool
from atlaslab.toolchain.texts import read_text

INCLUDE = Path(__file__).parents[1] / "include"

# A loop's file, line and column, and the line and column of its end.
Extent = tuple[str, int, int, int, int]

_FORMAT = 2  # Of a cache entry. Raise it when what goes into one changes.
_ALWAYS = ("-D__ATLASLAB__", f"-idirafter{INCLUDE}", "-pthread", "-fno-pic", "-w")
_TO_IR = ("-c", "-emit-llvm", "-fno-discard-value-names", "-gdwarf-4", "-gline-tables-only")
# A loop that is unrolled, vectorised, or replaced by memset or a formula is not the user's loop.
KEEP_LOOPS = ("-disable-loop-idiom-all", "-replexitval=never")
_KEEP_LOOPS = (
    *("-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize"),
    *(word for option in KEEP_LOOPS for word in ("-mllvm", option)),
)
_UNKNOWN_FLAG = re.compile(r"error: (?:unknown argument:?|unsupported option) '([^']+)'")


@dataclass(frozen=True)
class Unit:
    """A source file and how to compile it. `language` is "c", "c++" or "ir"."""

    source: Path
    language: str
    flags: tuple[str, ...]
    directory: Path
    # Found in a folder or a compilation database, so that the program may not need it.
    optional: bool = False
    # The flags were meant for another compiler: drop those that clang does not know.
    foreign: bool = False
    # The build system's name for the executable or library that this belongs to.
    target: str = ""
    link_flags: tuple[str, ...] = ()
    # If that target is known to be a program, the targets that it is made of: empty for any.
    made_of: tuple[str, ...] | None = None
    # Where no link step is known, the file that the project's own build made of this.
    output: Path | None = None


@dataclass(frozen=True)
class Compiled:
    """A unit's bitcode, in the cache."""

    unit: Unit
    key: str
    bitcode: Path
    symbols: Symbols
    # The file to show as its source.
    listing: Path
    loops: tuple[Extent, ...]


def language_of(file: Path, forced: str | None = None) -> str | None:
    """The language that the file's suffix stands for, in any case, unless -x has forced one."""
    suffix = file.suffix.lower()
    if suffix in (".ll", ".bc"):
        return "ir"
    if forced or suffix in (".cpp", ".cc", ".cxx", ".c++", ".cp"):
        return forced or "c++"
    return "c" if suffix == ".c" else None


class _SourceChangedError(Exception):
    """The file was saved again while it was being compiled."""


def compile_unit(unit: Unit, compiler: Compiler, opt: int) -> Compiled:
    """Compile `unit`, unless the cache has the result of this command on this text."""
    while True:
        progress.check()
        try:
            return _compile(unit, compiler, opt)
        except _SourceChangedError:
            continue


def run_front_end(unit: Unit, compiler: Compiler, opt: int, options: list[str]) -> bytes:
    """What clang prints for `unit` with its own flags and `options`, such as -E."""
    return _run(unit, [*_command(unit, compiler, opt), *options])


def _compile(unit: Unit, compiler: Compiler, opt: int) -> Compiled:
    command = _command(unit, compiler, opt)
    key = _fingerprint(unit, command)

    def make(folder: Path) -> None:
        loops = []
        if unit.language == "ir":
            _take_ir(unit, command, folder)
        elif opt == 0:
            _run(unit, [*command, "-o", str(folder / "unit.bc")])
        else:
            loops = _optimise(unit, command, folder)
        if _fingerprint(unit, command) != key:
            raise _SourceChangedError
        facts = [modules.symbols_of(folder / "unit.bc"), loops]
        (folder / "facts.json").write_text(json.dumps(facts))

    name = cache.digest("unit", _FORMAT, compiler.identity, unit.directory, key)
    folder = cache.entry(name, make)
    symbols, loops = json.loads((folder / "facts.json").read_text())
    listing = folder / "listing.ll" if (folder / "listing.ll").exists() else unit.source
    bitcode = folder / "unit.bc"
    return Compiled(unit, name, bitcode, Symbols(*symbols), listing, tuple(map(tuple, loops)))


def _optimise(unit: Unit, command: list[str], folder: Path) -> list[Extent]:
    """Compile in two stages, to see where the loops are written before a pass forgets."""
    raw = folder / "raw.ll"
    _run(unit, [*command, "-S", "-Xclang", "-disable-llvm-passes", "-o", str(raw)])
    loops = list(DebugInfo(read_text(raw)).loop_extents())
    _run(unit, [*command[:-2], "ir", str(raw), "-o", str(folder / "unit.bc")])
    raw.unlink()
    return loops


def _take_ir(unit: Unit, command: list[str], folder: Path) -> None:
    """Check that the user's IR is for this machine, and give it line tables if it has none."""
    source = given = unit.source
    if source.read_bytes().startswith(codecs.BOM_UTF8):
        given = folder / source.name  # LLVM's parser takes no byte order mark.
        given.write_text(read_text(source), encoding="utf-8")
    _run(unit, [*command[:-1], str(given), "-o", str(folder / "unit.bc")])
    triple = modules.target_of(source)
    if triple and not re.match(rf"{platform.machine()}-.*linux", triple):
        raise CompileError(
            f"{source.name} was compiled for {triple}, and this machine is {TARGET}. "
            "Compile it again here, or give AtlasLab the source."
        )
    ir = modules.join([folder / "unit.bc"])
    if "!DICompileUnit(" not in ir:
        if modules.is_bitcode(source):
            (folder / "listing.ll").write_text(ir, encoding="utf-8")
        listing = ir if modules.is_bitcode(source) else read_text(source)
        (folder / "unit.bc").write_bytes(modules.assemble(with_lines(ir, listing, source)))


def _command(unit: Unit, compiler: Compiler, opt: int) -> list[str]:
    if unit.language == "ir":
        # Passing through clang upgrades and verifies the IR where a bad file cannot crash us.
        as_it_is = ["-w", "-Xclang", "-disable-llvm-passes", "-fverify-intermediate-code"]
        return [*bundled().c, *_TO_IR, *as_it_is, "-x", "ir", str(unit.source)]
    # Without this flag, line tables leave out the qualified names of inlined functions.
    clang = [*compiler.cxx, "-fdebug-info-for-profiling"] if unit.language == "c++" else compiler.c
    flags = [*unit.flags, *(openmp.compile_flags() if "-fopenmp" in unit.flags else ())]
    fixed = [*_ALWAYS, f"-O{opt}", *_TO_IR, *_KEEP_LOOPS]
    return [*clang, *flags, *fixed, "-x", unit.language, str(unit.source)]


def _fingerprint(unit: Unit, command: list[str]) -> str:
    """A digest of the command and of all the text that it would read now.

    Asking the preprocessor, and not a list of headers from last time, also notices a new header
    that hides an old one.
    """
    if unit.language == "ir":
        return cache.digest(command, unit.source.read_bytes())
    text = _run(unit, [*command, "-E", "-frewrite-includes"])
    embeds = re.search(rb"#[ \t]*embed\b", text)
    return cache.digest(command, text, _run(unit, [*command, "-E"]) if embeds else b"")


def _run(unit: Unit, command: list[str]) -> bytes:
    """Run clang; and again without them, if it refuses flags that were meant for GCC."""
    # clang crashes on some bad input, and would leave a copy of it in the temporary folder.
    command = [*command, "-fno-crash-diagnostics"]
    result = run_tool(command, cwd=unit.directory)
    if result.returncode and unit.foreign:
        unknown = set(_UNKNOWN_FLAG.findall(messages(result)))
        result = run_tool([word for word in command if word not in unknown], cwd=unit.directory)
    if result.returncode:
        raise CompileError(diagnostics.compile_failure(unit.source, messages(result)))
    return result.stdout
