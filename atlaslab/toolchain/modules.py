"""LLVM modules: what each defines and needs, and several joined into one."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from llvmlite import binding as llvm

from atlaslab import progress
from atlaslab.errors import CompileError


class Symbols(NamedTuple):
    """A module's global names, as a linker sees them."""

    strong: list[str]
    # Definitions that give way to another: inline functions, templates and weak symbols.
    weak: list[str]
    needed: list[str]
    has_constructors: bool


def symbols_of(bitcode: Path) -> Symbols:
    strong, weak, needed, has_constructors = [], [], [], False
    with llvm.create_context() as context, _read(bitcode, context) as module:
        for value in (*module.functions, *module.global_variables):
            if value.name.startswith("llvm."):
                has_constructors |= value.name in ("llvm.global_ctors", "llvm.global_dtors")
            elif value.is_declaration or value.linkage == llvm.Linkage.available_externally:
                needed.append(value.name)
            elif value.linkage == llvm.Linkage.external:
                strong.append(value.name)
            elif value.linkage not in (llvm.Linkage.internal, llvm.Linkage.private):
                weak.append(value.name)
    return Symbols(strong, weak, needed, has_constructors)


def join(bitcodes: Sequence[Path]) -> str:
    """The text of one verified module that holds them all."""
    with llvm.create_context() as context:
        modules = [_read(bitcode, context) for bitcode in bitcodes]
        try:
            # Each link walks the whole destination, so join in pairs to stay near linear.
            while len(modules) > 1:
                for first, second in zip(modules[::2], modules[1::2], strict=False):
                    progress.check()
                    first.link_in(second)
                modules = modules[::2]
            modules[0].verify()
            text = str(modules[0])
        except RuntimeError as error:
            raise CompileError(f"The files do not link into one program: {error}") from None
        finally:
            for module in modules:
                module.close()
    # Records of variables' values come with full debug info, and are not instructions.
    text = re.sub(r"\n +#dbg_.*", "", text)
    # This does nothing on a CPU, and OpenMP libraries before LLVM 19's do not have it.
    return re.sub(r"\n  (?:tail )?call void @__kmpc_dispatch_deinit\(.*", "", text)


def join_text(ir: str, bitcode: bytes) -> str:
    with llvm.create_context() as context, llvm.parse_assembly(ir, context) as module:
        module.link_in(llvm.parse_bitcode(bitcode, context))
        return str(module)


def assemble(ir: str) -> bytes:
    with llvm.create_context() as context, llvm.parse_assembly(ir, context) as module:
        return module.as_bitcode()


def is_bitcode(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) in (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def target_of(file: Path) -> str:
    """The target triple of a valid .ll or .bc file, or "" if it has none."""
    if not is_bitcode(file):
        found = re.search(rb'(?m)^\W*target triple = "([^"]*)"', file.read_bytes())
        return found[1].decode(errors="replace") if found else ""
    with llvm.create_context() as context, _read(file, context) as module:
        return module.triple


def _read(bitcode: Path, context: llvm.ContextRef) -> llvm.ModuleRef:
    return llvm.parse_bitcode(bitcode.read_bytes(), context)
