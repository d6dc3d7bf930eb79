"""How each variable that a region uses gets into and out of the outlined function."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from atlaslab.nests.syntax import Node
from atlaslab.outlining import types, uses
from atlaslab.outlining.effects import Effects
from atlaslab.outlining.fields import Field, invariant_field
from atlaslab.outlining.parameters import Parameter
from atlaslab.outlining.prelude import Prelude
from atlaslab.outlining.region import Region
from atlaslab.outlining.source import NotOutlinable, Source, words
from atlaslab.outlining.text import Edit

_LITERAL = ("IntegerLiteral", "FloatingLiteral", "CharacterLiteral")


class Boundary:
    """The parameters, and the statements that go before and after the region on either side."""

    def __init__(
        self, region: Region, line: int, prelude: Prelude, is_addressed: Callable[[str], bool]
    ) -> None:
        assert region.function.parent
        self.region, self._prelude, self._is_addressed = region, prelude, is_addressed
        self.types = types.Types(region.function.parent, region.function)
        self.effects = Effects(region, prelude, self.types)
        self._liveness = uses.Liveness(region)
        self._taken = words(region.function.text) | {node.name for node in prelude.helpers}
        self._declarations = {
            node.id: node
            for node in (*region.function.parent.children, *region.function.walk())
            if node.kind in ("VarDecl", "ParmVarDecl")
        }
        self._inner = {node.id for node in region.nodes}
        self._parameters: dict[str, Parameter] = {}
        self.edits: list[Edit] = []
        self.prologue: list[str] = []
        self.epilogue: list[str] = []
        self.before_call: list[str] = []
        self.after_call: list[str] = []
        #: Lines that some of the user's files need at their ends.
        self.appended: list[tuple[Source, str]] = []
        self.name = self.fresh(f"{region.function.name}_{line}{region.ordinal}")

        outer = [n for n in region.nodes if uses.is_variable(n) and self._is_outer(n)]
        for name, (home, declaration) in prelude.shared.items():
            self._share(name, home, declaration)
        hoisted = self._hoist_fields(outer)
        grouped: dict[str, list[Node]] = {}
        for node in outer:
            if node not in hoisted:
                grouped.setdefault(node.name, []).append(node)
        for references in sorted(grouped.values(), key=lambda r: self._declared(r[0]).start):
            self._pass(self._declared(references[0]), references)
        self._pass_array_bounds(set(grouped))

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        # Scalars come first, since the pointers' types may name them.
        return tuple(sorted(self._parameters.values(), key=lambda each: each.is_pointer))

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def add(self, name: str, type_: str, argument: str, **facts: object) -> None:
        shape = self.types.shape(type_)
        if re.search(r"\((?:unnamed|anonymous)|\btypeof\b", type_):
            raise NotOutlinable(f"the type of {argument.lstrip('&')} has no name. Give it one")
        if shape.is_volatile:
            raise NotOutlinable(
                f"{argument.lstrip('&')} is volatile or atomic, so each access has an effect. "
                "Use a plain variable in the loop"
            )
        indirect = shape.is_pointer and (shape.pointers > 1 or shape.dtype is None)
        found = Parameter(name, type_, argument, shape.is_pointer, shape.dtype, indirect=indirect)
        self._parameters[name] = replace(found, **facts)  # type: ignore[arg-type]

    def add_result(self, variable: str, type_: str, argument: str) -> str:
        """A pointer to one of the caller's variables. Returns its name."""
        name = self.fresh(f"{variable}_ref")
        pointer = types.pointer_to(type_)
        self.add(name, pointer, argument, written=True, single=True, extent=f"sizeof *{name}")
        return name

    def _declared(self, reference: Node) -> Node:
        return self._declarations[reference.target]

    def _is_outer(self, reference: Node) -> bool:
        declaration = self._declarations.get(reference.target)
        if declaration is None or declaration.id in self._inner:
            return False
        return not self.region.source.stretch(declaration.start).header

    @staticmethod
    def _is_local(declaration: Node) -> bool:
        assert declaration.parent
        lasting = declaration.get("storageClass") in ("static", "extern")
        return declaration.parent.kind != "TranslationUnitDecl" and not lasting

    def _type(self, node: Node) -> str:
        return node.type if "typeof" in node.written_type else node.written_type

    def _share(self, name: str, home: Source, declaration: Node) -> None:
        """A global that a helper uses. The helpers' copies find it through a static pointer."""
        named = [d for d in self._declarations.values() if d.name == name]
        is_own = home is self.region.source or declaration.get("storageClass") != "static"
        if not is_own and not all(map(self._is_local, named)):
            raise NotOutlinable(f"it uses two variables named {name}. Rename one")
        shape, type_ = self.types.shape(declaration.type), declaration.written_type
        if any(d.start < self.region.start for d in named) and not any(map(self._is_local, named)):
            pointer = self.add_result(name, type_, f"&{name}")
        else:
            # It cannot be named here, nor perhaps can its type, so its own file gives its address.
            getter = f"{self.name}_{name}"
            self.appended.append((home, f"void *{getter}(void) {{ return (void *)&{name}; }}"))
            self.before_call.append(f"extern void *{getter}(void);")
            is_plain = shape.dtype is not None and declaration.type.startswith(shape.base)
            pointer = self.add_result(name, declaration.type if is_plain else "void", f"{getter}()")
        self._parameters[pointer] = replace(
            self._parameters[pointer],
            single=not shape.is_array,
            extent="" if "[]" in declaration.type else f"sizeof *{name}_at",
        )
        self.prologue.append(f"{name}_at = {pointer};")

    def _hoist_fields(self, references: list[Node]) -> set[Node]:
        """Returns the references that lead to a field which is now a parameter."""

        def may_change(field: Node) -> bool:
            return self.effects.may_change(field) or self._is_addressed(field.name)

        changed = {node.target for node in references if uses.is_stored(node)}
        found: dict[str, dict[Node, Field]] = {}
        for reference in references:
            declaration = self._declared(reference)
            if reference.target in changed or reference.name in self._prelude.shared:
                continue
            if self.types.shape(declaration.type).is_pointer and self._may_alias(declaration):
                continue
            if field := invariant_field(self.region, self.types, reference, may_change):
                found.setdefault(field.path, {})[reference] = field
        for path, fields in found.items():
            name, nodes = self.fresh(re.sub(r"->|\.", "_", path)), [f.node for f in fields.values()]
            first, _, argument = next(iter(fields.values()))
            own = types.unqualified(self._type(first))
            type_ = types.decayed(first.type) if uses.decays(first) else own
            self._add_value(name, type_, argument, nodes)
            self.edits += [Edit(node.start, node.stop, name) for node in nodes]
        return {reference for fields in found.values() for reference in fields}

    def _add_value(
        self, name: str, type_: str, argument: str, references: list[Node], extent: str = ""
    ) -> None:
        shape, effects = self.types.shape(type_), self.effects
        integer = not shape.is_pointer and shape.dtype is not None and shape.dtype.kind != "f"
        read = any(map(effects.reads_through, references))
        written = shape.is_pointer and any(map(effects.writes_through, references))
        is_size = integer and any(map(effects.decides_size, references))
        self.add(name, type_, argument, read=read, written=written, is_size=is_size, extent=extent)

    def _may_alias(self, declaration: Node, *, loads: bool = False) -> bool:
        """Whether the region might also reach this variable through a pointer."""
        if not self.effects.touches(declaration.type, loads=loads):
            return False
        if not self._is_local(declaration):
            return self._is_addressed(declaration.name)
        return self._escapes(declaration)

    def _escapes(self, declaration: Node) -> bool:
        for node in self.region.function.walk():
            if node.target == declaration.id and (taker := uses.user(node)).opcode == "&":
                call = next(
                    n for n in taker.ancestors() if not n.kind.endswith(("CastExpr", "ParenExpr"))
                )
                if call.kind != "CallExpr" or not call.children[0].bare.name.endswith("scanf"):
                    return True
        return False

    def _pass(self, declaration: Node, references: list[Node]) -> None:
        name, type_ = declaration.name, self._type(references[0])
        shape = self.types.shape(type_)
        stored = any(map(uses.is_stored, references))
        if name in self._prelude.shared and not self._is_local(declaration):
            self.edits += [Edit(node.start, node.stop, f"(*{name}_at)") for node in references]
        elif shape.is_array:
            self._pass_array(references)
        elif (value := _literal(declaration)) and all(map(uses.is_loaded, references)):
            self.edits += [Edit(node.start, node.stop, value) for node in references]
        elif (
            not shape.is_scalar
            or any(uses.user(node).opcode == "&" for node in references)
            or self._may_alias(declaration, loads=stored)
        ):
            pointer = self.add_result(name, type_, f"&{name}")
            written = stored or any(map(self.effects.writes_through, references)) or shape.is_scalar
            self._parameters[pointer] = replace(self._parameters[pointer], written=written)
            self.edits += [Edit(node.start, node.stop, f"(*{pointer})") for node in references]
        elif stored and self._flows_out(declaration):
            type_, copy = types.unqualified(type_), self.fresh(f"{name}_copy")
            pointer = self.add_result(name, type_, f"&{copy}")
            self.prologue.append(f"{types.declare(type_, name)} = *{pointer};")
            self.epilogue.append(f"*{pointer} = {name};")
            self.before_call.append(f"{types.declare(type_, copy)} = {name};")
            self.after_call.append(f"{name} = {copy};")
        elif stored and not self._liveness.flows_in(declaration.id):
            self.prologue.append(f"{types.declare(types.unqualified(type_), name)};")
        else:
            kept = type_ if "restrict" in type_ else types.unqualified(type_)
            self._add_value(name, kept, name, references)

    def _flows_out(self, declaration: Node) -> bool:
        if not self._is_local(declaration) or self._escapes(declaration):
            return True
        return self._liveness.flows_out(declaration.id)

    def _pass_array(self, references: list[Node]) -> None:
        name, whole = references[0].name, references[-1].type
        fixed = "[]" not in whole and not words(types.bounds(whole))
        extent = f"sizeof({whole})" if fixed else ""
        self._add_value(name, types.decayed(whole), name, references, extent)
        for node in references:
            if not uses.decays(node):  # Under sizeof or &, an array is not a pointer.
                self.edits.append(
                    Edit(node.start, node.stop, f"(*({types.pointer_to(whole)}){name})")
                )

    def _pass_array_bounds(self, passed: set[str]) -> None:
        """The variables that the types of variable-length arrays name."""
        nodes = self.region.nodes
        spelt = [*(p.type for p in self._parameters.values()), *(e.text for e in self.edits)]
        spelt += [n.written_type for n in nodes if n.kind in ("VarDecl", "CStyleCastExpr")]
        spelt += [*self.prologue, *(n.get("argType", {}).get("qualType", "") for n in nodes)]
        own = {node.name for node in nodes if node.kind == "VarDecl"}
        visible = {d.name: d for d in self._declarations.values() if d.start < self.region.start}
        for name in sorted(words(" ".join(map(types.bounds, spelt))) & visible.keys() - own):
            declaration = visible[name]
            users = [p for p in self._parameters.values() if name in words(types.bounds(p.type))]
            if not self.types.shape(declaration.type).is_scalar or (
                users and self._moves(declaration)
            ):
                raise NotOutlinable(
                    f"the length of an array's rows depends on {name}, which may have changed "
                    "since. Keep that length in a plain variable of its own"
                )
            if name not in self._parameters and (
                users or name not in passed or _literal(declaration)
            ):
                self.add(name, types.unqualified(self._type(declaration)), name)

    def _moves(self, length: Node) -> bool:
        """Whether a variable is assigned after an array has been declared with it."""
        arrays = [
            d for d in self._declarations.values() if length.name in words(types.bounds(d.type))
        ]
        since = min((array.stop for array in arrays), default=0)
        mentions = (node for node in self.region.function.walk() if node.target == length.id)
        return any(node.start > since and uses.is_stored(node) for node in mentions)


def _literal(declaration: Node) -> str:
    """The value of a constant such as `const int n = 100`, which the compiler knows too."""
    if not (types.is_constant(declaration.type) and declaration.get("init")):
        return ""
    value = declaration.children[0]
    if value.bare.kind not in _LITERAL or "*" in declaration.type:
        return ""
    type_ = types.unqualified(declaration.type)
    return value.bare.text if value.bare.type == type_ else f"(({type_}){value.bare.text})"
