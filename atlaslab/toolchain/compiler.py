"""Which clang compiles, and how to call it."""

import functools
import importlib.util
import json
import os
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
SYSTEM_LIBRARY_FOLDERS = tuple(
    Path("/usr", folder)
    for folder in ("local/lib", f"lib/{platform.machine()}-linux-gnu", "lib64", "lib")
)
# What changes below /usr when a C or C++ development package comes or goes.
_INSTALLED = ("include/stdio.h", "include/c++/*", "lib*/gcc/*/*")
_RECIPE = 2  # Raise it when what is asked of the system changes.


@dataclass(frozen=True)
class Compiler:
    """A clang. Add "-x c" or "-x c++" and a file to its command for that language."""

    identity: str
    c: tuple[str, ...]
    cxx: tuple[str, ...]
    # The system's arithmetic helpers. Taking one of zig's brings in zig's sin and memcpy too.
    c_libraries: tuple[str, ...]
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
    """The clang inside zig, called directly, since `zig cc` changes many of clang's defaults.

    It uses the system's C and C++ headers, as the user's own builds do, or else zig's.
    """
    identity = _identity(zig())
    clang = (
        *(str(zig()), "clang", "--no-default-config", f"--target={TARGET}"),
        *("-resource-dir", str(zig().with_name("lib"))),
        *("-gno-key-instructions", "-gno-call-site-info"),
    )

    def has(language: str, header: str, folder: Path) -> bool:
        (folder / "probe").write_text(f"#if !__has_include(<{header}>)\n#error\n#endif\n")
        return not run_tool([*clang, "-E", "-x", language, folder / "probe"]).returncode

    def probe(folder: Path) -> None:
        c = [] if has("c", "stdio.h", folder) else _zig_header_flags("cc", folder / "empty.c")
        native_cxx = not c and has("c++", "vector", folder)
        cxx = [] if native_cxx else _zig_header_flags("c++", folder / "empty.cpp")
        # Only the archive has what __builtin_cpu_supports reads, and zig's copy says no to all.
        libgcc = [*_system_library(clang, "libgcc_s.so.1"), *_system_library(clang, "libgcc.a")]
        libstdcxx = _system_library(clang, "libstdc++.so.6")
        (folder / "flags.json").write_text(json.dumps([c, cxx, libgcc, libstdcxx]))

    installed = [sorted(Path("/usr").glob(pattern)) for pattern in _INSTALLED]
    folder = cache.entry(cache.digest("system", identity, installed, _RECIPE), probe)
    c, cxx, libgcc, libstdcxx = json.loads((folder / "flags.json").read_text())
    cxx_libraries = ("-lc++",) if cxx else tuple(libstdcxx)
    return Compiler(identity, (*clang, *c), (*clang, *cxx), tuple(libgcc), cxx_libraries)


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


def _system_library(clang: tuple[str, ...], name: str) -> tuple[str, ...]:
    """A library by its path, if it is there, because zig answers -lstdc++ with its own libc++."""
    path = os.fsdecode(run_tool([*clang, f"-print-file-name={name}"]).stdout).strip()
    return (path,) if Path(path).is_absolute() else ()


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
    libstdcxx = _system_library(clang, "libstdc++.so.6")
    return Compiler(identity, clang, clang, bundled().c_libraries, libstdcxx)


def _identity(executable: Path) -> str:
    status = executable.stat()
    return f"{executable.resolve()} {status.st_size} {status.st_mtime_ns}"
