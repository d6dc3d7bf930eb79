"""Struct fields that a region does not change, so that `m->cols` can be passed by itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from atlaslab.nests.syntax import Node
from atlaslab.outlining import uses
from atlaslab.outlining.region import Region
from atlaslab.outlining.types import Types

_CONDITIONAL = ("IfStmt", "SwitchStmt", "ConditionalOperator")


class Field(NamedTuple):
    node: Node
    #: Such as `m->cols`, and C that reads it before the loop.
    path: str
    argument: str


def invariant_field(
    region: Region, types: Types, variable: Node, may_change: Callable[[Node], bool]
) -> Field | None:
    """The longest chain of fields from this use of a variable that ends in a scalar or array."""
    chain = _chain(region, types, variable, may_change)
    if not chain:
        return None
    path, pointers = variable.name, []
    for member in chain:
        through = member.get("isArrow") or member.children[0].bare.opcode == "*"
        pointers += [path] * bool(through)
        path += ("->" if through else ".") + member.name
    around = region.around(chain[-1])
    is_conditional = any(n.kind in _CONDITIONAL or n.opcode in ("&&", "||") for n in around)
    if len(pointers) > 1 and is_conditional:
        return None  # The condition may be what says that the inner pointer is valid.
    # The loop may run no iteration, and then its pointers may be null.
    return Field(chain[-1], path, f"{' && '.join(pointers)} ? {path} : 0" if pointers else path)


def _chain(
    region: Region, types: Types, variable: Node, may_change: Callable[[Node], bool]
) -> list[Node]:
    chain: list[Node] = []
    usable = 0
    for node in filter(_is_a_step, region.around(variable)):
        if node.kind != "MemberExpr" or not node.name:
            break
        shape, owner = types.shape(node.type), types.shape(node.children[0].type)
        is_fixed = shape.is_array or not may_change(node)
        if not is_fixed or owner.base.startswith("union") or owner.is_volatile:
            break
        chain.append(node)
        if uses.decays(node) or (uses.is_loaded(node) and shape.is_scalar):
            usable = len(chain)
    return chain[:usable]


def _is_a_step(node: Node) -> bool:
    """Parentheses and loads are not, nor is the star in `(*m).cols`."""
    if node.kind in ("ParenExpr", "ImplicitCastExpr"):
        return node.get("castKind") in ("ArrayToPointerDecay", "BitCast")
    is_star = node.kind == "UnaryOperator" and node.opcode == "*"
    return not (is_star and uses.user(node).kind == "MemberExpr")
