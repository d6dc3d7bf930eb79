"""Which clang compiles, and how to call it."""

import functools
import importlib.util
import json
import platform
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from llvmlite import binding as llvm

from atlaslab.errors import AtlasError
from atlaslab.toolchain import cache
from atlaslab.toolchain.process import messages, run_tool

TARGET = f"{platform.machine()}-unknown-linux-gnu"


@dataclass(frozen=True)
class Compiler:
    """A clang. Add "-x c" or "-x c++" and a file to its command for that language."""

    identity: str
    c: tuple[str, ...]
    cxx: tuple[str, ...]
    # What to add to a link for the C++ standard library whose headers `cxx` uses.
    cxx_libraries: tuple[str, ...]


@functools.cache
def zig() -> Path:
    """The executable of the ziglang package, which holds clang and a linker."""
    if platform.system() != "Linux":
        raise AtlasError("AtlasLab builds programs on Linux only. Use WSL or a Linux container.")
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise AtlasError("The compiler is missing. Install it with: pip install ziglang")
    return Path(spec.origin).with_name("zig")


def choose(compiler: str | Path | None) -> Compiler:
    """The bundled clang, or the user's own by name or path."""
    return bundled() if compiler is None else _own(compiler)


@functools.cache
def bundled() -> Compiler:
    """The clang inside zig, called directly, since `zig cc` changes many of clang's defaults."""
    identity = _identity(zig())
    clang = (
        *(str(zig()), "clang", "--no-default-config", f"--target={TARGET}"),
        *("-resource-dir", str(zig().with_name("lib")), "-gno-key-instructions"),
        "-gno-call-site-info",
    )
    installed = [Path("/usr/include/stdio.h").exists(), *Path("/usr/include/c++").glob("*")]

    def probe(folder: Path) -> None:
        c = [] if installed[0] else _zig_header_flags("cc", folder / "empty.c")
        libraries = _system_cxx_libraries(clang) if installed[0] and installed[1:] else ()
        cxx = [] if libraries else _zig_header_flags("c++", folder / "empty.cpp")
        (folder / "flags.json").write_text(json.dumps([c, cxx, libraries or ["-lc++"]]))

    folder = cache.entry(cache.digest("headers", identity, installed), probe)
    c, cxx, libraries = json.loads((folder / "flags.json").read_text())
    return Compiler(identity, (*clang, *c), (*clang, *cxx), tuple(libraries))


def _zig_header_flags(driver: str, empty: Path) -> list[str]:
    """Ask zig for its own C and C++ libraries' headers, on a machine that has none installed."""
    empty.touch()
    command = [str(zig()), driver, "-O2", "-c", str(empty), "-o", f"{empty}.o"]
    result = run_tool(command, env={"ZIG_VERBOSE_CC": "1", "ZIG_LOCAL_CACHE_DIR": empty.parent})
    line = messages(result).partition("\n")[0]
    if result.returncode or "-isystem" not in line:
        raise AtlasError(f"The bundled compiler does not work here:\n{messages(result)}")
    # The line is not quoted, so a folder's name runs up to the next flag.
    folders = re.findall(r" -isystem (.+?)(?= -)", line)
    macros = re.findall(r" (-D_\S+)", line)
    return ["-nostdinc", *macros, *(f"-isystem{folder}" for folder in folders)]


def _system_cxx_libraries(clang: tuple[str, ...]) -> tuple[str, ...]:
    """libstdc++ by path, because zig answers -lstdc++ with its own libc++."""
    names = ("libstdc++.so.6", "libgcc_s.so.1")
    paths = [
        run_tool([*clang, f"-print-file-name={name}"]).stdout.decode().strip() for name in names
    ]
    return tuple(paths) if all(Path(path).is_absolute() for path in paths) else ()


def _own(compiler: str | Path) -> Compiler:
    found = shutil.which(Path(compiler).expanduser())
    if found is None:
        raise AtlasError(
            f"There is no compiler {shlex.quote(str(compiler))}. "
            "Give the name or path of a clang, or leave it out to use the bundled one."
        )
    clang = (str(Path(found).absolute()),)
    macros = run_tool([*clang, "-x", "c", "-dM", "-E", "-"]).stdout.decode(errors="replace")
    major = re.search(r"__clang_major__ (\d+)", macros)
    if major is None:
        raise AtlasError(
            f"{found} is not clang, and AtlasLab needs the LLVM IR that clang writes. "
            "Leave `compiler` out to use the bundled one."
        )
    newest = llvm.llvm_version_info[0]
    if int(major[1]) > newest:
        raise AtlasError(
            f"{found} is clang {major[1]}, and AtlasLab reads the IR of clang {newest} and older. "
            "Name an older clang, or leave `compiler` out to use the bundled one."
        )
    identity = cache.digest(_identity(Path(found)), macros)
    return Compiler(identity, clang, clang, _system_cxx_libraries(clang) or ("-lc++",))


def _identity(executable: Path) -> str:
    status = executable.stat()
    return f"{executable.resolve()} {status.st_size} {status.st_mtime_ns}"
