"""From a module, with or without probes, to an executable."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from atlaslab import progress
from atlaslab.errors import CompileError
from atlaslab.toolchain import cache, codegen, diagnostics, modules
from atlaslab.toolchain.build import Build
from atlaslab.toolchain.compiler import SYSTEM_LIBRARY_FOLDERS, bundled, zig
from atlaslab.toolchain.process import messages, run_tool
from atlaslab.toolchain.unit import INCLUDE


def build_executable(
    build: Build, variant: str, make_ir: Callable[[], str], runtime: Sequence[Path] = ()
) -> Path:
    """Optimise the module that `make_ir` returns, and link it with the C files of `runtime`.

    The result is cached on the build, `variant` and the content of `runtime`, where headers may
    be listed too. `make_ir` is called only on a miss; `lambda: build.ir` gives the plain program.
    A Python function gives a shared library.
    """
    runtime_key = cache.digest(bundled().identity, *(file.read_bytes() for file in runtime))
    name = re.sub(r"[^\w-]", "_", Path(build.name).stem) or "program"

    def make(folder: Path) -> None:
        work = folder / "work.tmp"
        work.mkdir()
        with progress.step(f"Building {build.name}"):
            shared, sources = build.is_python, [file for file in runtime if file.suffix == ".c"]
            objects = [codegen.generate_code(make_ir(), build.opt, work, shared)]
            objects += [_runtime_object(file, runtime_key, shared) for file in sources]
            objects += [_plumbing_object(build)] if shared else []
        with progress.step(f"Linking {build.name}"):
            _link(build, objects, folder / name, work)
        shutil.rmtree(work)

    recipe = Path(codegen.__file__).read_bytes(), bundled().c_libraries
    key = cache.digest(
        "executable", build.key, name, variant, runtime_key, *recipe, _library_stamps(build)
    )
    return cache.entry(key, make) / name


def with_inline_code(ir: str, file: Path) -> str:
    """The module `ir` joined with a C file of the runtime, whose functions it can then inline."""
    return modules.join_text(ir, _compile_runtime(file, "-emit-llvm", "-fno-pic"))


def _compile_runtime(file: Path, *options: str) -> bytes:
    options += ("-O2", "-pthread", f"-I{INCLUDE}", "-D__ATLASLAB__")
    result = run_tool([*bundled().c, *options, "-c", file, "-o", "-"])
    if result.returncode:
        raise CompileError(diagnostics.compile_failure(file, messages(result)))
    return result.stdout


def _runtime_object(file: Path, runtime_key: str, shared: bool) -> Path:
    def make(folder: Path) -> None:
        (folder / "runtime.o").write_bytes(_compile_runtime(file, *codegen.placement(shared)))

    return cache.entry(cache.digest("runtime", file, runtime_key, shared), make) / "runtime.o"


def _plumbing_object(build: Build) -> Path:
    def make(folder: Path) -> None:
        codegen.generate_code(build.plumbing, 0, folder, shared=True)

    return cache.entry(cache.digest("plumbing", build.key), make) / "module.o"


def link(arguments: Sequence[str | Path], work: Path) -> CompletedProcess[bytes]:
    """Link with the C library, in the folder `work`."""
    # zig builds its support libraries once for each set of these options, so they never differ.
    command = [zig(), "cc", "-O2", "-g", "-mcpu=baseline", *arguments]
    env = {"ZIG_LOCAL_CACHE_DIR": work / "zig"}
    # Its arithmetic helpers take five seconds to build, and few programs lack any of them.
    result = run_tool([*command, "-rtlib=none"], cwd=work, env=env)
    if result.returncode and "undefined symbol: __" in messages(result):
        return run_tool(command, cwd=work, env=env)
    return result


def _link(build: Build, objects: Sequence[Path], output: Path, work: Path) -> None:
    command: list[str | Path] = ["-o", output]
    command += ["-shared", "-Wl,-Bsymbolic"] if build.is_python else []
    # So that a shared library outside the system's folders is found at run time too.
    search = [f"-Wl,-rpath,{folder}" for folder in _named_folders(build)]
    command += [*objects, *build.link_flags, *search, "-lm", *bundled().c_libraries]
    result = link(command, work)
    if result.returncode:
        raise CompileError(diagnostics.link_failure(build.name, messages(result), build.left_out))


def _named_folders(build: Build) -> list[Path]:
    folders = [Path(flag[2:]) for flag in build.link_flags if flag.startswith("-L")]
    folders += [Path(f).parent for f in build.link_flags if f.startswith("/") and ".so" in f]
    return list(dict.fromkeys(folders))


def _library_stamps(build: Build) -> list[tuple[Path, int, int]]:
    """The size and date of each library that could be linked, to notice one that was rebuilt."""
    folders = [*_named_folders(build), *SYSTEM_LIBRARY_FOLDERS]
    files = [Path(flag) for flag in build.link_flags if flag.startswith("/")]
    for name in (flag[2:] for flag in build.link_flags if flag.startswith("-l")):
        files += [folder / f"lib{name}{kind}" for folder in folders for kind in (".a", ".so")]
    return [(f, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.exists()]
