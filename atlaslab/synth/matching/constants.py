"""The numbers that are written in a kernel, and its text with its fixed sizes set free."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from atlaslab.nests import syntax
from atlaslab.nests.syntax import Node
from atlaslab.outlining import Outline, Parameter
from atlaslab.outlining.function import signature
from atlaslab.outlining.region import LOOPS
from atlaslab.outlining.text import Edit, edited

#: A loop bound up to this is left as it is written.
SMALL = 8
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=", "%", "&")
_ROWS = re.compile(r"\(\*[\w ]*\)(?:\[\d+\])+")


class Constants:
    """A product of 1000 by 1000 arrays becomes one of any size, which is quick to call."""

    def __init__(self, outline: Outline) -> None:
        tree = syntax.parse(outline.c, outline.flags)
        function = tree.children[-1]
        assert function.body
        numbers = _numbers(tree)
        whole = {node: value for node, value in numbers.items() if isinstance(value, int)}
        bounds = {whole[node] for node in _bounds(function) if node in whole}
        # The size of a block is also a loop's step, and stays as it is.
        steps = (node.children[3] for node in function.walk() if node.kind == "ForStmt")
        blocks = {whole.get(inner) for step in steps for inner in step.walk()}
        names = {n: f"atlaslab_{n}" for n in sorted(bounds - blocks) if SMALL < n < 1 << 31}
        freed = {n for n in function.body.walk() if whole.get(n) in names and not _is_real(n)}

        #: The parameters that stand for the large bounds, and what those really are.
        self.freed = {name: value for value, name in names.items()}
        self.small = sorted(value for value in bounds if 2 <= value <= SMALL)
        self.magnitudes = sorted({abs(n) for n in numbers.values() if math.isfinite(n)} - {0})
        #: The other large numbers that it compares with, at which its behaviour may change.
        self.thresholds = sorted(
            {v for n, v in whole.items() if SMALL < v < 1 << 31 and n not in freed and _decides(n)}
        )
        added = (
            Parameter(name, "int", "", False, np.dtype("i"), is_size=True) for name in self.freed
        )
        self.parameters = (*added, *outline.parameters)
        edits = [Edit(node.start, node.stop, names[whole[node]]) for node in freed]
        self._body = edited(function.source, function.body.start, function.body.stop, edits)
        self._outline, self._names = outline, names

    def text(self, parameters: Sequence[Parameter]) -> str:
        """The kernel with `parameters`, which may have other types than its own."""

        def with_names(rows: re.Match[str]) -> str:
            return re.sub(r"(?<=\[)\d+", lambda n: self._names.get(int(n[0]), n[0]), rows[0])

        function = f"{signature(self._outline.name, tuple(parameters))} {self._body}"
        return self._outline.prelude + _ROWS.sub(with_names, function)


def _numbers(tree: Node) -> dict[Node, float]:
    """The literals and enumerators that the function and its helpers use."""
    enumerators, value = {}, 0
    for node in tree.walk():
        if node.kind == "EnumDecl":
            value = -1
        elif node.kind == "EnumConstantDecl":
            stated = (inner.value for inner in node.walk() if inner.kind == "ConstantExpr")
            enumerators[node.id] = value = int(next(stated, value + 1))
    found: dict[Node, float] = {}
    for node in (node for top in tree.children if top.source for node in top.walk()):
        if node.kind in ("IntegerLiteral", "FloatingLiteral"):
            found[node] = (int if node.kind == "IntegerLiteral" else float)(node.value)
        elif node.target in enumerators:
            found[node] = enumerators[node.target]
    return found


def _bounds(function: Node) -> Iterator[Node]:
    """All that stands in a loop's start or condition."""
    for node in function.walk():
        if node.kind in LOOPS:
            parts = node.children[1:] if node.kind == "DoStmt" else node.children[:-1][:3]
            yield from (inner for part in parts for inner in part.walk())


def _is_real(number: Node) -> bool:
    return number.parent is not None and number.parent.get("castKind") == "IntegralToFloating"


def _decides(number: Node) -> bool:
    """Unless it only multiplies in a subscript, as a row's length does, or is part of a value."""
    for node in number.ancestors():
        if node.opcode in _COMPARISONS or node.kind in ("CaseStmt", "CallExpr"):
            return not _is_real(number)
        if node.kind == "VarDecl":
            is_local = node.parent is not None and node.parent.kind == "DeclStmt"
            return is_local and not re.search(r"float|double|\*", node.type)
        if node.kind == "ArraySubscriptExpr" or node.kind.endswith("Stmt"):
            break
    return False
