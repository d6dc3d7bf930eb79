"""The second optimisation, after the probes have gone in, and machine code."""

import ctypes
import re
from collections.abc import Sequence
from pathlib import Path

from atlaslab import progress
from atlaslab.errors import CompileError
from atlaslab.toolchain.compiler import bundled, zig
from atlaslab.toolchain.process import messages, run_tool

# Past this many lines of IR, the full pipeline on one core takes more than about two seconds.
LARGE_LINES = 50_000
MOST_PARTS = 8

# The module has been inlined and simplified once already. These passes tidy the probes, and do
# the loop transforms that the first optimisation held back.
_LIGHT_PIPELINE = (
    "always-inline,function(sroa,early-cse,simplifycfg,loop-mssa(licm),"
    "loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),loop-vectorize,slp-vectorizer,"
    "instcombine<no-verify-fixpoint>,loop-unroll<O2>,simplifycfg)"
)
# A probe's store must stay inside its loop, or a crash would lose the count.
_KEEP_STORES = ("-mllvm", "-disable-licm-promotion")
# That store is 64 bits wide, and would otherwise limit a vector to two elements of any size.
# Interleaving leaves one such store for every four vectors.
_FULL_VECTORS = ("-mllvm", "-vectorizer-maximize-bandwidth", "-mllvm", "-force-vector-interleave=4")
_FOR_PROBES = (*_KEEP_STORES, *_FULL_VECTORS)


def placement(shared: bool) -> tuple[str, ...]:
    """The flags for code that goes into a shared library, or into an executable."""
    return ("-fPIC", "-ftls-model=initial-exec") if shared else ("-fno-pic",)


def generate_code(ir: str, opt: int, work: Path, shared: bool = False) -> Path:
    """An object file for the module `ir`, written in the folder `work`."""
    module, bitcode, output = (work / f"module.{suffix}" for suffix in ("ll", "bc", "o"))
    clang = [*bundled().c, "-w", *placement(shared), "-fverify-intermediate-code"]
    clang += ["-c", str(module)]
    ir = _unrestricted(ir)
    if shared:
        ir = ir.replace(" thread_local(localexec) ", " thread_local(initialexec) ")
    if opt == 0 or shared or ir.count("\n") < LARGE_LINES:
        module.write_text(ir, encoding="utf-8")
        _run([*clang, f"-O{opt}", *_FOR_PROBES, "-ffunction-sections", "-o", output])
        return output
    module.write_text(_without_libc_names(ir), encoding="utf-8")
    _run([*clang, "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", bitcode])
    # The linker's LTO takes any pipeline, and can split code generation across cores.
    parts = min(progress.cores(), MOST_PARTS)
    options = [f"--lto-newpm-passes={_LIGHT_PIPELINE}", f"--lto-partitions={parts}", "--lto-O2"]
    # clang has just verified the module, and line tables have no variables to follow.
    options += ["--disable-verify", "-mllvm", "-experimental-debug-variable-locations=false"]
    _run([zig(), "ld.lld", "--relocatable", *_FOR_PROBES, *options, bitcode, "-o", output])
    return output


def loop_remarks(ir: str, opt: int, work: Path) -> str:
    """What the second optimisation says that it does to the loops of `ir`, as clang prints it."""
    module = work / "module.ll"
    module.write_text(_unrestricted(ir), encoding="utf-8")
    asked = ["-Rpass=loop-(vectorize|unroll|idiom|delete)", "-c", "-emit-llvm"]
    command = [*bundled().c, f"-O{opt}", *_FOR_PROBES, *asked]
    return messages(run_tool([*command, module, "-o", work / "module.bc"]))


def _run(command: Sequence[str | Path]) -> None:
    result = run_tool(command)
    if result.returncode:
        raise CompileError(f"LLVM could not generate code:\n{messages(result)[:4000]}")


def _unrestricted(ir: str) -> str:
    """Allow unrolling again, and forget what functions were known not to touch before probes."""
    ir = ir.replace('!{!"llvm.loop.unroll.disable"}', '!{!"atlaslab.loop.kept"}')
    return re.sub(r"\nattributes #.*", _without_effects, ir)


def _without_effects(group: re.Match[str]) -> str:
    kept = re.sub(r" (?:memory\([^)]*\)|speculatable)", "", group[0])
    return kept.replace("{ }", '{ "atlaslab" }')  # LLVM refuses an empty group.


def _without_libc_names(ir: str) -> str:
    """Rename each static that is called like a function of the C library.

    Splitting a module makes its statics visible to the link, where a static `write` would take
    the calls that the runtime means for the C library.
    """
    statics = re.findall(r"\n(?:define internal [^@\n]*@(\w+)\(|@(\w+) = internal )", ir)
    libc = ctypes.CDLL("libm.so.6")  # Looking in it looks in libc too.
    clashes = [name for pair in statics if (name := "".join(pair)) and hasattr(libc, name)]
    if not clashes:
        return ir
    uses = rf'"[^"\n]*"|(@(?:{"|".join(clashes)}))(?![-\w$.])'
    return re.sub(uses, lambda use: f"{use[1]}.static" if use[1] else use[0], ir)
