"""The second optimisation, after the probes have gone in, and machine code."""

import re
from pathlib import Path

from atlaslab.errors import CompileError
from atlaslab.toolchain.compiler import bundled
from atlaslab.toolchain.process import messages, run_tool


def generate_code(ir: str, opt: int, work: Path) -> list[Path]:
    """Object files for the module `ir`, written in the folder `work`."""
    module, output = work / "module.ll", work / "module.o"
    module.write_text(_unrestricted(ir), encoding="utf-8")
    options = [f"-O{opt}", "-w", "-fno-pic", "-ffunction-sections", "-fverify-intermediate-code"]
    result = run_tool([*bundled().c, *options, "-c", module, "-o", output])
    if result.returncode:
        raise CompileError(f"LLVM could not generate code:\n{messages(result)[:4000]}")
    return [output]


def _unrestricted(ir: str) -> str:
    """Allow unrolling again, and forget what functions were known not to touch before probes."""
    ir = ir.replace('!{!"llvm.loop.unroll.disable"}', '!{!"atlaslab.loop.kept"}')
    return re.sub(r"\nattributes #.*", _without_effects, ir)


def _without_effects(group: re.Match[str]) -> str:
    kept = re.sub(r" (?:memory\([^)]*\)|speculatable)", "", group[0])
    return kept.replace("{ }", '{ "atlaslab" }')  # LLVM refuses an empty group.
