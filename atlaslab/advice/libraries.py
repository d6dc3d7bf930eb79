"""The BLAS routine that a nest looks like, and the code that tests whether it is one."""

import ctypes.util
import functools
from collections.abc import Sequence
from typing import NamedTuple

from atlaslab.advice.patterns import CHAIN, PRODUCT, SUM, SWEEP, Pattern
from atlaslab.nests.expressions import Access
from atlaslab.nests.reuse import Band

_PREFIXES = {"float": "s", "double": "d"}
_ROW_MAJOR, _PLAIN, _TRANSPOSED = 101, 111, 112
_X, _Y, _A = "T *x, int incx", "T *y, int incy", "T *a, int lda"
#: Each routine's parameters, with T for the type of its numbers.
_PARAMETERS = {
    "gemm": f"int order, int ta, int tb, int m, int n, int k, T alpha, {_A}, T *b, int ldb, "
    "T beta, T *c, int ldc",
    "gemv": f"int order, int trans, int m, int n, T alpha, {_A}, {_X}, T beta, {_Y}",
    "dot": f"int n, {_X}, {_Y}",
    "axpy": f"int n, T alpha, {_X}, {_Y}",
    "scal": f"int n, T alpha, {_X}",
}
TESTING = """\
matches = al.match(kernels, [model])
al.overview(kernels, matches=matches)"""


class Routine(NamedTuple):
    name: str  # such as "gemm"
    element: str
    fixed: dict[str, int]

    @property
    def symbol(self) -> str:
        return f"cblas_{_PREFIXES[self.element]}{self.name}"

    @property
    def code(self) -> str:
        result = self.element if self.name == "dot" else "void"
        parameters = _PARAMETERS[self.name].replace("T ", f"{self.element} ")
        arguments = [f'"{blas() or "libopenblas.so.0"}"', f'"{result} {self.symbol}({parameters})"']
        arguments += [f"fixed={self.fixed}".replace("'", '"')] * bool(self.fixed)
        lines = "".join(f"    {each},\n" for each in arguments)
        return f"model = al.synthesize(\n{lines})\n{TESTING}"


@functools.cache
def blas() -> str | None:
    """An installed library that has CBLAS."""
    return next(filter(None, map(ctypes.util.find_library, ("openblas", "cblas", "blis"))), None)


def routine_like(found: Sequence[Pattern]) -> Routine | None:
    """By the shape of the largest band alone. Only `al.match` can tell that it is that routine."""
    kind, band = found[0].kind, found[0].band
    target, depth = band.targets[0], len(band.loops)
    if target.type not in _PREFIXES or len(set(band.targets)) > 1:
        return None
    moving = [r for r in band.reads if any(r.depends_on(loop.axis) for loop in band.loops)]
    updates = any(
        use.access == leaf.statement.target for leaf in band.leaves for use in leaf.statement.reads
    )
    if not updates:
        return None
    if kind == PRODUCT and (depth, len(moving)) == (3, 2) and (fixed := _layout(band, moving)):
        return Routine("gemm", target.type, fixed)
    if kind == SUM and (depth, len(moving)) == (2, 2):
        summing = next(filter(band.sums, band.loops))
        if matrices := [r for r in moving if all(r.depends_on(e.axis) for e in band.loops)]:
            trans = _PLAIN if matrices[0].stride(summing.axis) == 1 else _TRANSPOSED
            return Routine("gemv", target.type, {"order": _ROW_MAJOR, "trans": trans})
    names = {(CHAIN, 2): "dot", (SWEEP, 1): "axpy", (SWEEP, 0): "scal"}
    name = names.get((kind, len(moving))) if depth == 1 and not band.outer else None
    return Routine(name, target.type, {}) if name else None


def _layout(band: Band, operands: Sequence[Access]) -> dict[str, int] | None:
    """Which of a product's operands are transposed."""
    depth = next(filter(band.sums, band.loops)).axis
    column = next((e.axis for e in band.loops if band.targets[0].stride(e.axis) == 1), None)
    if column is None:
        return None
    a, b = sorted(operands, key=lambda read: read.depends_on(column))
    plain = {"ta": a.stride(depth) == 1, "tb": b.stride(column) == 1}
    return {"order": _ROW_MAJOR} | {n: _PLAIN if p else _TRANSPOSED for n, p in plain.items()}
