"""Matrices that are tables of pointers to rows. A library gets them copied into one block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.outlining import Parameter
from atlaslab.synth.matching.expressions import Expression, fit, product
from atlaslab.synth.matching.probing import Values

#: The length of a row while the real one is being measured.
WIDE = 4099


class Extent(NamedTuple):
    """The part of an array that a kernel uses. A flat array is one row, which starts at `first`."""

    first: Expression
    rows: Expression
    columns: Expression
    is_table: bool
    is_written: bool


def is_table(parameter: Parameter) -> bool:
    return parameter.indirect and not parameter.single and parameter.element is not None


def c_type(element: np.dtype | None) -> str:
    assert element is not None
    whole = f"__{'U' * (element.kind == 'u')}INT{8 * element.itemsize}_TYPE__"
    return {"f4": "float", "f8": "double"}.get(element.str[1:], whole)


def flattened(parameter: Parameter, columns: str) -> Parameter:
    """`a[i][j]` reads the same whether `a` is `double **` or `double (*)[columns]`."""
    if not is_table(parameter):
        return parameter
    return replace(parameter, type=f"{c_type(parameter.element)} (*)[{columns}]", indirect=False)


def measure(
    array: Parameter, integers: Sequence[str], points: Sequence[Values], footprints: NDArray[Any]
) -> Extent | None:
    """None unless a table is used from its first element, and in a whole rectangle."""
    first, last = footprints["first"], footprints["last"]
    rows, columns = np.ones(len(last)), last - first + 1
    if is_table(array):
        rows, columns = last // WIDE + 1, last % WIDE + 1
        if first.any() or (rows * columns != footprints["cells"]).any():
            return None
    start, height, width = (fit(integers, points, each) for each in (first, rows, columns))
    if start is None or height is None or width is None or width == product(0):
        return None
    return Extent(start, height, width, is_table(array), bool(footprints["written"].any()))


def packing_code() -> str:
    return Path(__file__).with_name("rows.c").read_text(encoding="utf-8")
