"""What a region and its helpers do to memory, as far as the syntax shows."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from atlaslab.nests.syntax import Node
from atlaslab.outlining import library, uses
from atlaslab.outlining.prelude import Prelude
from atlaslab.outlining.region import LOOPS, Region
from atlaslab.outlining.types import Types


class Effects:
    def __init__(self, region: Region, prelude: Prelude, types: Types) -> None:
        self._region, self._types = region, types
        self._nodes = [*region.nodes, *(node for h in prelude.helpers for node in h.walk())]
        self._places = uses.stored_places(self._nodes)
        self._stores = [place for place in self._places if place.kind != "DeclRefExpr"]
        writers = [
            c for c in prelude.library_calls if library.writes_memory(c.children[0].bare.name)
        ]
        #: The pointers that library functions write through.
        self._filled = [
            argument.bare
            for call in writers
            for argument in call.children[1:]
            if "*" in argument.type and "const " not in argument.type
        ]
        paths = [list(uses.bases(place)) for place in (*self._stores, *self._filled)]
        self._written = {node for path in paths for node in path}
        self._only_written = {
            node for path in paths if uses.is_overwritten(path[0]) for node in path
        }
        # A store through a pointer that was copied could go to whatever it was copied from.
        copies = {
            n.id
            for n in self._nodes
            if n.kind.endswith("VarDecl") and types.shape(n.type).is_pointer
        }
        copies |= {place.target for place in self._places if place.kind == "DeclRefExpr"}
        self._writes_elsewhere = any(
            not uses.is_variable(p[-1]) or p[-1].target in copies for p in paths
        )
        self._accessed = {
            base
            for node in self._nodes
            if node.get("castKind") == "LValueToRValue" and self._is_number(node)
            for base in uses.bases(node)
        }

    def _is_number(self, node: Node) -> bool:
        shape = self._types.shape(node.type)
        return shape.dtype is not None and not shape.pointers

    def reads_through(self, pointer: Node) -> bool:
        return pointer not in self._only_written

    def writes_through(self, pointer: Node) -> bool:
        if pointer in self._written:
            return True
        constant = pointer.type.startswith("const ") and pointer.type.count("*") <= 1
        return self._writes_elsewhere and pointer not in self._accessed and not constant

    def touches(self, type_: str, *, loads: bool) -> bool:
        """Whether there is a store of this type through a pointer, or with `loads` any access."""
        places = self._stores
        if loads:
            loaded = (n.bare for n in self._nodes if n.get("castKind") == "LValueToRValue")
            places = [*places, *(place for place in loaded if place.kind != "DeclRefExpr")]
        kinds = {self._kind(place.type) for place in places}
        return bool(self._filled) or bool(kinds & {self._kind(type_), "1"})

    def _kind(self, type_: str) -> str:
        """Types of one kind may alias, and a byte may alias anything."""
        shape = self._types.shape(type_)
        if shape.pointers or shape.dtype is None:
            return "pointer" if shape.pointers else shape.base
        return f"{shape.dtype.itemsize}{'f' * (shape.dtype.kind == 'f')}"

    def may_change(self, field: Node) -> bool:
        return self._copies_structs or any(place.name == field.name for place in self._stores)

    @cached_property
    def _copies_structs(self) -> bool:
        owners = {
            self._types.shape(n.children[0].type).base
            for n in self._nodes
            if n.kind == "MemberExpr"
        }
        whole = [self._types.shape(place.type) for place in self._places]
        filled = [self._types.shape(pointer.type) for pointer in self._filled]
        return any(s.base in owners and not s.pointers for s in whole) or any(
            s.dtype is None for s in filled
        )

    @cached_property
    def stored_floats(self) -> tuple[np.dtype, ...]:
        """The floating-point types that it stores in memory, the widest first."""
        shapes = (self._types.shape(place.type) for place in self._places)
        found = {
            np.finfo(s.dtype).dtype for s in shapes if s.dtype is not None and s.dtype.kind in "fc"
        }
        return tuple(sorted(found, key=lambda dtype: -dtype.itemsize))

    @property
    def set_before(self) -> frozenset[str]:
        first = self._region.statements[0]
        assert first.parent
        block = first.parent.children if first.parent.kind == "CompoundStmt" else [first]
        nodes = [node for each in block[: block.index(first)][-1:] for node in each.walk()]
        places = [place for place in uses.stored_places(nodes) if not uses.is_variable(place)]
        calls = (node.children for node in nodes if node.kind == "CallExpr")
        places += [call[1] for call in calls if call[0].bare.name == "memset"]
        return frozenset(base.name for place in places for base in uses.bases(place))

    def decides_size(self, reference: Node) -> bool:
        return reference in self._sizing

    @cached_property
    def _sizing(self) -> set[Node]:
        """The expressions that reach a loop's bounds, or a helper that has loops."""
        region, found = self._region, set[Node]()
        has_helper_loops = any(n.kind in LOOPS and n not in region for n in self._nodes)
        pending = []
        for node in region.nodes:
            if node.kind in LOOPS:
                pending += node.children[1:] if node.kind == "DoStmt" else node.children[:-1]
            elif node.kind == "CallExpr" and (has_helper_loops or region.loop is None):
                pending += node.children[1:]
        sources: dict[str, list[Node]] = {}
        for node in region.nodes:
            if node.kind == "VarDecl":
                sources.setdefault(node.id, []).extend(node.children)
            elif node.opcode == "=" and (variable := node.children[0].bare.target):
                sources.setdefault(variable, []).append(node.children[1])
        while pending:
            node = pending.pop()
            # What indexes a bound, as i does in rows[i], is a place and not a size.
            if node not in found and node.kind != "ArraySubscriptExpr":
                found.add(node)
                pending += [*node.children, *sources.pop(node.target, ())]
        return found
