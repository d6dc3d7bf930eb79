"""Compiling C that stands for an outlined function, to an object and to a library."""

from __future__ import annotations

import functools
import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from atlaslab.errors import AtlasError, CompileError
from atlaslab.outlining.parameters import Parameter
from atlaslab.toolchain import cache, diagnostics, openmp
from atlaslab.toolchain.compiler import SYSTEM_LIBRARY_FOLDERS, bundled, choose, zig
from atlaslab.toolchain.process import messages, run_tool

NATIVE = ("-O3", "-march=native" if platform.machine() == "x86_64" else "-mcpu=native")
#: Short loops gain or lose a tenth by where they lie, so code lies alike wherever it is linked.
ALIGNED = "-falign-functions=64"


@dataclass(frozen=True)
class Part:
    """A translation unit with flags of its own. A name that ends in .cu is compiled by nvcc."""

    name: str
    text: str
    flags: Sequence[str] = NATIVE

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*\.cu?", self.name):
            raise AtlasError(f"{self.name!r} cannot name a part. Give a plain name such as fast.c.")

    @property
    def is_cuda(self) -> bool:
        return self.name.endswith(".cu")


@dataclass(frozen=True)
class Built:
    """Code of an outline's signature, ready for the harness."""

    library: Path
    objects: tuple[Path, ...]

    @property
    def object(self) -> Path:
        return self.objects[0]


def compile_part(part: Part, compiler: str | Path | None = None) -> Path:
    """Its object file, in the cache."""
    if part.is_cuda:
        command = [str(nvcc()), *part.flags, "-Xcompiler", "-fPIC"]
        identity = str(nvcc().stat().st_mtime_ns)
    else:
        clang = choose(compiler)
        headers = openmp.compile_flags() if "-fopenmp" in part.flags else []
        command, identity = [*clang.c, "-w", *part.flags, *headers, "-fPIC"], clang.identity

    def make(folder: Path) -> None:
        (folder / part.name).write_text(part.text, encoding="utf-8")
        result = run_tool([*command, "-c", part.name, "-o", "part.o"], cwd=folder)
        if result.returncode:
            raise CompileError(diagnostics.compile_failure(Path(part.name), messages(result)))

    key = cache.digest("part", identity, _processor(), command, part.name, part.text)
    return cache.entry(key, make) / "part.o"


def link_flags(parts: Sequence[Part], link: Sequence[str | Path]) -> list[str]:
    """`link`, and the libraries that the parts' flags call for."""
    flags = [str(flag) for flag in link]
    flags = [flag if flag.startswith("-") else str(Path(flag).absolute()) for flag in flags]
    if "-fopenmp" in flags or any("-fopenmp" in part.flags for part in parts):
        flags = [*(flag for flag in flags if flag != "-fopenmp"), str(openmp.library())]
    if any(part.is_cuda for part in parts):
        flags += [*_cuda_folders(nvcc()), "-lcudart", *bundled().cxx_libraries]
    return flags


def build_library(
    parts: Sequence[Part], link: Sequence[str | Path], compiler: str | Path | None
) -> Built:
    objects = tuple(compile_part(part, compiler) for part in parts)
    flags = link_flags(parts, link)
    files = [Path(flag) for flag in flags if flag.startswith("/")]
    folders = [*(flag[2:] for flag in flags if flag.startswith("-L")), *(f.parent for f in files)]
    # zig's own driver takes ten times as long as the linker does.
    command: list[str | Path] = [
        zig(),
        "ld.lld",
        "-shared",
        "-Bsymbolic",
        "--no-undefined",
        *objects,
    ]
    command += [word for flag in flags for word in _for_linker(flag)]
    command += [*(f"-L{folder}" for folder in SYSTEM_LIBRARY_FOLDERS), *_system_libraries()]
    command += [f"-rpath={folder}" for folder in folders]

    def make(folder: Path) -> None:
        result = run_tool([*command, "--threads=1", "-o", folder / "variant.so"])
        if result.returncode:
            raise CompileError(diagnostics.link_failure(parts[0].name, messages(result), ()))

    stamps = [(file, file.stat().st_mtime_ns) for file in files if file.exists()]
    return Built(
        cache.entry(cache.digest("variant", command, stamps), make) / "variant.so", objects
    )


def entry_point(name: str, parameters: Sequence[Parameter]) -> str:
    """The function that the harness calls, which knows each argument only as a machine word."""
    arguments = ", ".join(from_word(each, index) for index, each in enumerate(parameters))
    return f"""
union atlaslab_word {{ long integer; double real; void *pointer; }};
void atlaslab_enter(const union atlaslab_word *words) {{ {name}({arguments}); }}

// The library is linked without the start-up files that define these. nvcc's code needs them.
__attribute__((visibility("hidden"))) void *__dso_handle = &__dso_handle;
int __cxa_atexit(void (*)(void *), void *, void *);
int atexit(void (*function)(void)) {{ return __cxa_atexit((void (*)(void *))function, 0, 0); }}
"""


def from_word(parameter: Parameter, index: int) -> str:
    member = "pointer" if parameter.is_pointer else "real" if parameter.is_float else "integer"
    return f"words[{index}].{member}"


def nvcc() -> Path:
    found = shutil.which("nvcc")
    if found is None:
        raise AtlasError(
            "CUDA code needs nvcc, which is not on the PATH. Install the CUDA toolkit."
        )
    return Path(found)


@functools.cache
def _cuda_folders(compiler: Path) -> list[str]:
    """nvcc may be a script that calls another, so it is asked where its libraries are."""
    said = messages(run_tool([compiler, "-dryrun", "x.cu"]))
    folders = dict.fromkeys(re.findall(r'"-L([^"]+)"', said))
    return [f"-L{Path(folder).resolve()}" for folder in folders if not folder.endswith("stubs")]


def _for_linker(flag: str) -> list[str]:
    return flag.split(",")[1:] if flag.startswith("-Wl,") else [] if flag == "-pthread" else [flag]


@functools.cache
def _system_libraries() -> list[str]:
    """This process has the C library open, which tells where it is."""
    mapped = re.findall(
        r"(?m) (/.*/(?:lib[cm]\.so\.6|ld-linux.*))$", Path("/proc/self/maps").read_text()
    )
    return [*bundled().c_libraries, *dict.fromkeys(mapped)]


@functools.cache
def _processor() -> str:
    """What `native` means here, since machines may share a cache."""
    from llvmlite import binding as llvm

    return f"{llvm.get_host_cpu_name()} {llvm.get_host_cpu_features().flatten()}"
