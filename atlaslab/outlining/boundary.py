"""How each variable that a region uses gets into and out of the outlined function."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from atlaslab.nests.syntax import Node
from atlaslab.outlining import types, uses
from atlaslab.outlining.effects import Effects
from atlaslab.outlining.parameters import Parameter
from atlaslab.outlining.prelude import Prelude
from atlaslab.outlining.region import Region
from atlaslab.outlining.source import NotOutlinable, Source, words
from atlaslab.outlining.text import Edit

_CONDITIONAL = ("IfStmt", "SwitchStmt", "ConditionalOperator")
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
        self.add(
            name,
            types.pointer_to(type_),
            argument,
            written=True,
            single=True,
            extent=f"sizeof *{name}",
        )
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
        """Passes `m->data` and `m->cols` themselves, where nothing in the region changes them."""
        changed = {node.target for node in references if uses.is_stored(node)}
        names: dict[str, str] = {}
        hoisted = set()
        for reference in references:
            declaration = self._declared(reference)
            if reference.target in changed or reference.name in self._prelude.shared:
                continue
            if self.types.shape(declaration.type).is_pointer and self._may_alias(declaration):
                continue
            if not (chain := self._invariant_fields(reference)):
                continue
            field, path, guards = chain[-1], reference.name, []
            for member in chain:
                through = member.get("isArrow") or member.children[0].bare.opcode == "*"
                guards += [path] * bool(through)
                path += ("->" if through else ".") + member.name
            around = self.region.around(field)
            if len(guards) > 1 and any(
                n.kind in _CONDITIONAL or n.opcode in ("&&", "||") for n in around
            ):
                continue
            if path not in names:
                names[path] = self.fresh(re.sub(r"->|\.", "_", path))
            type_ = (
                types.decayed(field.type)
                if uses.decays(field)
                else types.unqualified(self._type(field))
            )
            # The loop may run no iteration, and then its pointers may be null.
            argument = f"{' && '.join(guards)} ? {path} : 0" if guards else path
            self._add_value(names[path], type_, argument, [field])
            self.edits.append(Edit(field.start, field.stop, names[path]))
            hoisted.add(reference)
        return hoisted

    def _invariant_fields(self, reference: Node) -> list[Node]:
        chain: list[Node] = []
        usable = 0
        for node in self.region.around(reference):
            if node.kind in ("ParenExpr", "ImplicitCastExpr") and not _changes_view(node):
                continue
            if (
                node.opcode == "*"
                and node.kind == "UnaryOperator"
                and uses.user(node).kind == "MemberExpr"
            ):
                continue
            if node.kind != "MemberExpr" or not node.name:
                break
            shape = self.types.shape(node.type)
            owner = self.types.shape(node.children[0].type)
            fixed = shape.is_array or not (
                self.effects.may_change(node) or self._is_addressed(node.name)
            )
            if not fixed or owner.base.startswith("union") or owner.is_volatile:
                break
            chain.append(node)
            if uses.decays(node) or (uses.is_loaded(node) and shape.is_scalar):
                usable = len(chain)
        return chain[:usable]

    def _add_value(
        self, name: str, type_: str, argument: str, references: list[Node], extent: str = ""
    ) -> None:
        read = any(map(self.effects.reads_through, references))
        written = any(map(self.effects.writes_through, references))
        is_size = any(map(self.effects.decides_size, references))
        if known := self._parameters.get(name):
            read, written, is_size = (
                read or known.read,
                written or known.written,
                is_size or known.is_size,
            )
        shape = self.types.shape(type_)
        integer = not shape.is_pointer and shape.dtype is not None and shape.dtype.kind != "f"
        written = written and shape.is_pointer
        self.add(
            name,
            type_,
            argument,
            read=read,
            written=written,
            is_size=is_size and integer,
            extent=extent,
        )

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
        spelt = [*(p.type for p in self._parameters.values()), *self.prologue]
        spelt += [edit.text for edit in self.edits]
        spelt += [node.written_type for node in self.region.nodes if node.kind == "VarDecl"]
        spelt += [
            node.text
            for node in self.region.nodes
            if node.kind.endswith(("CStyleCastExpr", "TraitExpr"))
        ]
        own = {node.name for node in self.region.nodes if node.kind == "VarDecl"}
        nodes = list(self.region.function.walk())
        for name in sorted(words(" ".join(map(types.bounds, spelt))) - own):
            named = [
                d
                for d in self._declarations.values()
                if d.name == name and d.start < self.region.start
            ]
            if not named:
                continue
            declaration = named[-1]
            in_signature = [
                p for p in self._parameters.values() if name in words(types.bounds(p.type))
            ]
            arrays = [
                d.stop for d in self._declarations.values() if name in words(types.bounds(d.type))
            ]
            changes = (n.start for n in nodes if n.target == declaration.id and uses.is_stored(n))
            if in_signature and (
                max(changes, default=0) > min(arrays, default=0)
                or not self.types.shape(declaration.type).is_scalar
            ):
                raise NotOutlinable(
                    f"the length of {in_signature[0].name}'s rows is {name}, which may have "
                    "changed since. Keep that length in a plain variable of its own"
                )
            if name not in self._parameters and (
                in_signature or name not in passed or _literal(declaration)
            ):
                self.add(name, types.unqualified(self._type(declaration)), name)


def _changes_view(cast: Node) -> bool:
    return cast.get("castKind") in ("ArrayToPointerDecay", "BitCast")


def _literal(declaration: Node) -> str:
    """The value of a constant such as `const int n = 100`, which the compiler knows too."""
    if not (types.is_constant(declaration.type) and declaration.get("init")):
        return ""
    value = declaration.children[0]
    if value.bare.kind not in _LITERAL or "*" in declaration.type:
        return ""
    type_ = types.unqualified(declaration.type)
    return value.bare.text if value.bare.type == type_ else f"(({type_}){value.bare.text})"
