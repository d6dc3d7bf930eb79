"""From the C of a found function to LLVM IR and to a shared library."""

from pathlib import Path

from llvmlite import binding as llvm

from atlaslab.errors import CompileError
from atlaslab.toolchain import cache
from atlaslab.toolchain.compiler import bundled, zig
from atlaslab.toolchain.process import messages, run_tool

_FLAGS = (
    "-std=c11",
    "-O1",
    "-fPIC",
    "-fno-builtin",
    "-ffp-contract=off",
    "-fno-discard-value-names",
    "-w",
)


def compile_library(c: str) -> Path:
    """A shared library, built from the very IR that `compile_ir` gives."""
    return _built(c) / "found.so"


def compile_ir(c: str) -> str:
    """LLVM IR that has passed LLVM's verifier."""
    ir = (_built(c) / "found.ll").read_text(encoding="utf-8")
    llvm.parse_assembly(ir).verify()
    return ir


def _built(c: str) -> Path:
    clang = [*bundled().c, *_FLAGS]

    def make(folder: Path) -> None:
        (folder / "found.c").write_text(c, encoding="utf-8")
        for command in (
            [*clang, "-S", "-emit-llvm", "found.c"],
            [*clang, "-c", "found.ll"],
            [str(zig()), "ld.lld", "-shared", "-Bsymbolic", "found.o", "-o", "found.so"],
        ):
            if (result := run_tool(command, cwd=folder)).returncode:
                raise CompileError(f"This C does not compile:\n{messages(result)}\n{c}")

    return cache.entry(cache.digest("synthesised", bundled().identity, clang, c), make)
