"""What the final build does to each loop, by the compiler's own account."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from atlaslab import progress
from atlaslab.toolchain import cache, codegen
from atlaslab.trace.code import Loop
from atlaslab.trace.program import Program

_REMARK = re.compile(r"^remark: (?:.*/)?(.*?):(\d+):(\d+): (.*)$", re.M)
_VECTORS = re.compile(r"vectorization width: (\d+), interleaved count: (\d+)")
_FACTOR = re.compile(r"(?:by a factor of|interleaved count:) (\d+)")
_HAS_AVX = re.compile(r'"target-features"="[^"]*\+avx')
#: A call of memset or memcpy moves about this many elements at once.
_LIBRARY_LANES = 8


class Fate(NamedTuple):
    """`lanes` iterations become one, of which `copies` share a counter and a branch."""

    lanes: int = 1
    copies: int = 1
    #: No counter or branch is left.
    flat: bool = False
    #: The loop changed nothing that is used, and has gone with all that was in it.
    deleted: bool = False


class Fates:
    def __init__(self, program: Program) -> None:
        self.vector_bits = vector_bits(program)
        self._said: dict[tuple[str, int], list[tuple[int, str]]] = {}
        for file, line, column, text in _REMARK.findall(_remarks(program)):
            self._said.setdefault((file, int(line)), []).append((int(column), text))

    def of(self, loop: Loop | None) -> Fate:
        """Inlined copies of a loop share its place, so they all get the best of their fates."""
        return max(self._all(loop), default=Fate()) if loop else Fate()

    def _all(self, loop: Loop) -> Iterator[Fate]:
        file = Path(loop.file).name
        for column, text in self._said.get((file, loop.line), ()):
            if column != loop.column:
                continue
            if found := _VECTORS.search(text):
                yield Fate(int(found[1]), int(found[2]))
            elif found := _FACTOR.search(text):
                yield Fate(copies=int(found[1]))
            elif "completely unrolled" in text:
                yield Fate(flat=True)
            elif "deleted because it is invariant" in text:
                yield Fate(deleted=True)
        # These are placed at the store, which is somewhere in the loop.
        for line in range(loop.line, min(loop.end_line, loop.line + 3) + 1):
            if any("call to" in text for _, text in self._said.get((file, line), ())):
                yield Fate(_LIBRARY_LANES, flat=True)


def vector_bits(program: Program) -> int:
    return 256 if _HAS_AVX.search(program.build.ir) else 128


def _remarks(program: Program) -> str:
    def make(folder: Path) -> None:
        with progress.step(f"Asking the compiler about the loops of {program.name}"):
            said = codegen.loop_remarks(program.build.ir, program.build.opt, folder)
        for file in folder.iterdir():
            file.unlink()
        (folder / "remarks").write_text(said, encoding="utf-8")

    key = cache.digest("remarks", program.build.key, Path(codegen.__file__).read_bytes())
    return (cache.entry(key, make) / "remarks").read_text(encoding="utf-8")
