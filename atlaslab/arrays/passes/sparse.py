"""Fusion through sparse operands: only the stored elements are computed.

    v = s.multiply(1 / (a @ b))
    x = v @ c                     ->      x = (stored(s) * (1 / sampled(a @ b))) @ c

As in SciPy, a place where nothing is stored stays zero, even if the dense side has NaN there.

    entries           a matrix's stored values; data: the matrix, for printing
    flip              a transpose that is not in memory
    sparse_product    parts, an expression of entries, a dense array; data: the format, whether
                      it is transposed, and whether stored zeros are skipped, as SciPy does in
                      the product of a COO matrix and a dense one
    sparse_values     parts, an expression of entries; data: the same
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from atlaslab.arrays import runtime
from atlaslab.arrays.kinds import DTYPES, INT, Scalar, Tuple, UnsupportedError, fresh
from atlaslab.arrays.nodes import (
    Call,
    Node,
    Statement,
    const,
    has_effect,
    names_read,
    nodes,
    nodes_in,
)
from atlaslab.arrays.passes import costs
from atlaslab.arrays.passes.liveness import Liveness, blocks
from atlaslab.arrays.reading import elementwise, indexing

_FLIPS = (".T", ".transpose")
_CONVERSIONS = (".tocsr", ".tocsc", ".tocoo")
_DENSE = ("map", "matmul", "transpose", "var")
_FORMATS = ("csr", "csc", "coo")


class Chain(NamedTuple):
    """A sparse matrix as new `values` in the places of `base`, or of its transpose."""

    base: Node
    values: Node
    flipped: bool = False
    sampled: bool = False

    @property
    def layout(self) -> str:
        return next((each for each in _FORMATS if each == self.base.kind.traits.format), "csr")

    def node(self, op: str, kind: Any, *more: Node) -> Node:
        traits = self.base.kind.traits
        index = fresh(traits.index_dtype, (None,))
        parts = Tuple((fresh(traits.dtype, (None,)), index, index, INT, INT))
        args = (const(runtime.parts), self.base, const(self.layout), const(traits.index_dtype))
        opened = Node("call", parts, args, Call("parts", aliases=True))
        return Node(op, kind, (opened, self.values, *more), (self.layout, self.flipped, False))


def fuse_sparse(body: list[Statement]) -> None:
    if not any(_traits(node) for node in nodes_in(body)):
        return
    live = Liveness(body)
    for block in list(blocks(body)):
        for statement in block[::-1]:
            while statement in block and _pull(block, statement, live):
                pass
            statement.args = tuple(map(_rewritten, statement.args))


def sampled_nodes(found: Iterable[Node]) -> set[Node]:
    """The full-size values that are only computed where a sparse matrix has elements."""
    pending = [node.args[1] for node in found if node.op.startswith("sparse_")]
    sampled = set()
    while pending:
        node = pending.pop()
        if node.op in ("map", "flip", "entries") or (node.op == "matmul" and node.data):
            sampled.add(node)
        if node.op in ("map", "flip"):
            pending += [arg for arg in node.args if arg.kind.ndim == 2 and 1 not in arg.kind.dims]
    return sampled


def _traits(node: Node) -> Any:
    return getattr(node.kind, "traits", None)


def _operation(node: Node) -> tuple[str, Node, Node | None] | None:
    """A call on one sparse matrix: what it does, the matrix, and the other operand."""
    if node.op != "call" or not 2 <= len(node.args) <= 3:
        return None
    label, args = node.data.label, node.args[1:]
    matrices = [arg for arg in args if _traits(arg)]
    if len(matrices) != 1 or (node.data.keywords and label != ".sum"):
        return None
    matrix = matrices[0]
    other = next((arg for arg in args if arg is not matrix), None)
    if label == "*" and other is not None:
        is_product = other.is_array and matrix.kind.cls.__name__.endswith("_matrix")
        label = "@" if is_product else ".multiply"
    label = "@" if label == ".dot" else label
    if args[0] is not matrix and label != ".multiply":
        label = f"r{label}"
    return label, matrix, other


def _wanted(statement: Statement) -> Iterable[tuple[Node, bool]]:
    """Variables whose definitions would fuse here, and whether each is sparse."""
    for node in nodes(statement.args):
        label, matrix, other = _operation(node) or ("", node, None)
        if label in ("@", "r@", ".sum", ".multiply", "/", *_FLIPS, *_CONVERSIONS):
            yield matrix, True
        pending = [other] if other and label in (".multiply", "/") else []
        while pending:
            if (each := pending.pop()).is_array and each.kind.ndim == 2:
                yield each, False
                pending += each.args if each.op in ("map", "transpose") else ()


def _pull(block: list[Statement], user: Statement, live: Liveness) -> bool:
    """Move one definition into `user`, which is its only use."""
    end = block.index(user)
    for variable, is_sparse in _wanted(user):
        name = variable.data
        if variable.op != "var" or user.blocks:
            continue
        count = sum(node.op == "var" and node.data == name for node in nodes(user.args))
        if count > 1 or (name in live.after[user] and (user.op, user.name) != ("assign", name)):
            continue
        start = end - 1
        while start >= 0 and _is_passable(block[start], name):
            start -= 1
        if start < 0 or (block[start].op, block[start].name) != ("assign", name):
            continue
        value = block[start].args[0]
        fuses = value.op == "var" or _operation(value) if is_sparse else value.op in _DENSE
        replaced = {each.name for each in block[start + 1 : end]}
        if fuses and not replaced & names_read([value]):
            user.args = tuple(_replaced(arg, variable, value) for arg in user.args)
            del block[start]
            return True
    return False


def _is_passable(statement: Statement, name: str) -> bool:
    if statement.op != "assign" or name in {statement.name, *names_read(statement.args)}:
        return False
    return not any(map(has_effect, nodes(statement.args)))


def _replaced(node: Node, old: Node, new: Node) -> Node:
    return new if node is old else node.but(args=tuple(_replaced(a, old, new) for a in node.args))


def _rewritten(node: Node) -> Node:
    if not any(each.op == "call" for each in nodes([node])):
        return node
    try:
        fused = _consumed(node) or _stored(node)
    except UnsupportedError:
        fused = None
    return fused or _below(node)


def _is_plain(matrix: Node) -> bool:
    traits = _traits(matrix)
    return not traits.thin and traits.dtype in DTYPES


def _chain(matrix: Node) -> Chain:
    label, inner, other = _operation(matrix) or ("", matrix, None)
    if label and _is_plain(inner):
        if other is None and label in (*_FLIPS, *_CONVERSIONS):
            chain = _chain(inner)
            if chain.sampled or label in _FLIPS:
                return chain._replace(flipped=chain.flipped ^ (label in _FLIPS))
        elif other is not None and label in (".multiply", "/") and _is_factor(other):
            chain, factor = _chain(inner), _rewritten(other)
            if label == "/":
                factor = elementwise.operate("divide", const(1), factor)
            values = elementwise.apply("multiply", chain.values, _sampled(factor, chain))
            if values.kind.dtype == _traits(matrix).dtype:
                return chain._replace(values=values, sampled=chain.sampled or other.is_array)
    base = _below(matrix)
    return Chain(base, Node("entries", fresh(_traits(matrix).dtype, (None, None)), data=base))


def _below(node: Node) -> Node:
    return node.but(args=tuple(map(_rewritten, node.args)))


def _is_factor(node: Node) -> bool:
    return isinstance(node.kind, Scalar) or (node.is_array and node.kind.ndim <= 2)


def _sampled(dense: Node, chain: Chain) -> Node:
    """`dense` as the chain's base sees it."""
    if not dense.is_array:
        return dense
    dense = _on_demand(dense, _traits(chain.base).crowded)
    if dense.kind.ndim == 1:
        return indexing.with_new_axis(dense, int(chain.flipped))
    return _flip(dense) if chain.flipped else dense


def _flip(node: Node) -> Node:
    return Node("flip", fresh(node.kind.dtype, node.kind.dims[::-1]), (node,))


def _on_demand(node: Node, crowded: bool) -> Node:
    if not node.is_array or node.kind.ndim != 2:
        return node
    if node.op == "transpose" and node.data == (1, 0) and node.args[0].op in ("map", "matmul"):
        return _flip(_on_demand(node.args[0], crowded))
    if node.op == "matmul" and not crowded:
        rows, columns = _laid_out(node.args[0], False), _laid_out(node.args[1], True)
        return node.but(args=(rows, columns), data=True)
    if node.op != "map":
        return node
    args = [
        arg if not arg.is_array or costs.is_stretched(arg, node) else _on_demand(arg, crowded)
        for arg in node.args
    ]
    return node.but(args=tuple(args))


def _laid_out(matrix: Node, by_columns: bool) -> Node:
    """The matrix with its rows, or its columns, adjacent in memory."""
    if matrix.kind.ndim == 1 or matrix.kind.unit == int(not by_columns):
        return matrix
    kind = fresh(matrix.kind.dtype, matrix.kind.dims, by_columns)
    copy = matrix if matrix.op == "map" else elementwise.cast(matrix, matrix.kind.dtype)
    return copy.but(kind=kind)


def _consumed(node: Node) -> Node | None:
    """A product with a dense array, or a sum."""
    label, matrix, other = _operation(node) or ("", node, None)
    if label not in ("@", "r@", ".sum") or not _is_plain(matrix) or _traits(node):
        return None
    chain, dtype = _chain(matrix), node.kind.dtype
    if dtype.kind not in "ifc" or not (chain.sampled or _traits(chain.base).format in _FORMATS):
        return None
    if label == ".sum":
        return _summed(node, chain, other) if chain.sampled else None
    if other is None or not other.is_array or not other.kind.ndim == node.kind.ndim <= 2:
        return None
    dense = _rewritten(other)
    if label == "r@":
        chain, dense = chain._replace(flipped=not chain.flipped), indexing.transposed(dense)
    kind = fresh(dtype, (None, *dense.kind.dims[1:]))
    product = chain.node("sparse_product", kind, _laid_out(dense, False))
    if _traits(matrix).format == "coo" and kind.ndim == 2:
        product = product.but(data=(*product.data[:2], True))
    product = indexing.transposed(product) if label == "r@" else product
    if product.kind.unit != node.kind.unit:
        return elementwise.cast(product, dtype).but(kind=node.kind)
    return product


def _summed(node: Node, chain: Chain, axis: Node | None) -> Node | None:
    if node.data.keywords not in ((), ("axis",)) or (axis is not None and axis.op != "const"):
        return None
    if axis is None or axis.kind.value is None:
        values = chain.node("sparse_values", fresh(chain.values.kind.dtype, (None,)))
        return Node("reduce", node.kind, (values,), ("sum", (0,), False))
    if not node.is_array or axis.kind.value not in (0, 1, -1, -2):
        return None
    chain = chain._replace(flipped=chain.flipped ^ (axis.kind.value % 2 == 0))
    return chain.node("sparse_product", node.kind)


def _stored(node: Node) -> Node | None:
    """A sparse result that is kept, which SciPy then holds."""
    if node.op != "call" or not _traits(node) or not _operation(node):
        return None
    chain = _chain(node)
    if not chain.sampled:
        return None
    values = chain.node("sparse_values", fresh(chain.values.kind.dtype, (None,)))
    args = (const(runtime.rebuilt), chain.base, const(chain.layout), values, const(chain.flipped))
    args += (const(node.kind.cls),)  # type: ignore[assignment]
    return replace(node, args=args, data=Call("rebuilt"))
