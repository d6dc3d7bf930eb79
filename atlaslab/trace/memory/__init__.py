"""`run(memory=True)`: who wrote each byte that the program reads. runtime/memory.h says how."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from atlaslab import toolchain
from atlaslab.trace import program as programs
from atlaslab.trace.launch import Invocation
from atlaslab.trace.memory.tables import prepare_tables, read_tables
from atlaslab.trace.probes import instrument
from atlaslab.trace.ragged import Ragged
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    from atlaslab.trace.memory.plan import Plan

_HERE = Path(__file__).parent
_INLINE = _HERE / "runtime" / "inline.c"
_RUNTIME = sorted(set((_HERE / "runtime").glob("*.[ch]")) - {_INLINE})


def record(
    program: programs.Program, invocation: Invocation, timeout: float | None, limit: int
) -> Run:
    """Run the program with memory probes beside its path probes."""
    executable, places, calls = _build(program)
    with open(os.memfd_create("atlaslab-memory"), "rb") as shared:  # noqa: PTH123
        prepare_tables(shared.fileno())
        share = {"ATLASLAB_MEMORY": shared.fileno()}
        run = program.record(executable, invocation, timeout, limit, share)
        tables = read_tables(shared.fileno(), run.exit_code, places, calls)
        return replace(run, memory=tables.arrays())


def _build(program: programs.Program) -> tuple[Path, Ragged, Ragged]:
    """The executable, and for each function the blocks of its places and of its calls."""

    @cache
    def plans() -> dict[str, "Plan"]:
        from atlaslab.trace.memory.plan import make_plans  # which imports networkx

        return make_plans(program.module, program.build.ir, program.pieces)

    def make_ir() -> str:
        from atlaslab.trace.memory.probes import add_probes

        inline = program.build.opt > 0
        module, pieces = add_probes(program.module, program.pieces, plans(), inline)
        return toolchain.with_inline_code(instrument(module, pieces, program.numbering), _INLINE)

    def list_blocks(folder: Path) -> None:
        places, calls = zip(*((plan.places, plan.calls) for plan in plans().values()), strict=True)
        (folder / "blocks.json").write_text(json.dumps([places, calls]))

    makers = (*sorted(_HERE.glob("*.py")), _INLINE, *_RUNTIME)
    key = toolchain.cache.digest("memory", program.key, *(file.read_bytes() for file in makers))
    runtime = [programs.RUNTIME, *_RUNTIME]
    executable = toolchain.build_executable(program.build, key, make_ir, runtime)
    places, calls = json.loads(
        (toolchain.cache.entry(key, list_blocks) / "blocks.json").read_text()
    )
    return executable, _ragged(places), _ragged(calls)


def _ragged(lists: list[list[int]]) -> Ragged:
    values = np.array([value for each in lists for value in each], np.int64)
    return Ragged(np.cumsum([0, *map(len, lists)]), values)
