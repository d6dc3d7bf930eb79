"""What an outlined function needs before it: headers, types, tables and copies of helpers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from atlaslab.nests.syntax import Node
from atlaslab.outlining import library
from atlaslab.outlining.region import Region
from atlaslab.outlining.source import NotOutlinable, Source, definition, words
from atlaslab.outlining.text import Edit, edited, tidy
from atlaslab.outlining.types import declare, is_constant, pointer_to
from atlaslab.outlining.uses import decays, is_loaded, is_variable, user

MOST_HELPERS = 200
BY_POINTER = "it uses a pointer to a function. Choose a loop that calls by name"
_TYPES = ("TypedefDecl", "RecordDecl", "EnumDecl")


@dataclass(eq=False)
class _File:
    """The declarations taken from one translation unit, by their offsets."""

    source: Source
    tree: Node
    taken: dict[int, str] = field(default_factory=dict)
    declared: dict[str, list[Node]] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for top in (node for node in self.tree.children if node.source):
            inner = top.walk() if top.kind in _TYPES else [top]
            for node in inner:
                if node.name and (node is top or node.kind in (*_TYPES, "EnumConstantDecl")):
                    self.declared.setdefault(node.name, []).append(top)

    def header_of(self, name: str) -> str:
        headers = (self.source.stretch(node.start).header for node in self.declared.get(name, ()))
        return next(filter(None, headers), "")


class Prelude:
    """Helpers are copied, so the variables that they share with the program come by pointer."""

    def __init__(self, region: Region, find: Callable[[str], Source | None]) -> None:
        self._region, self._find = region, find
        called = {node.name for node in region.nodes if _is_function(node)}
        own = called & region.source.bodies.keys()
        tree = region.source.tree(_callees(region.source, own) or [region.function.name])
        self._files = [_File(region.source, tree)]
        self._headers: dict[str, None] = {}
        self._prototypes: list[str] = []
        self._homes: dict[str, Source] = {}
        #: The definitions of the user's functions that the region calls, however indirectly.
        self.helpers: list[Node] = []
        #: The declarations of the globals that they use, by name.
        self.shared: dict[str, tuple[Source, Node]] = {}
        self.library_calls: list[Node] = []
        pending = [(self._files[0], region.nodes)]
        while pending:
            file, nodes = pending.pop()
            try:
                pending += self._follow_calls(file, nodes)
            except NotOutlinable as reason:
                who = "it" if nodes is region.nodes else f"it calls {nodes[0].name}, which"
                raise NotOutlinable(re.sub("^it", who, str(reason))) from None
        names = {call.children[0].bare.name for call in self.library_calls}
        if ("free" in names) != bool(names & library.ALLOCATORS):
            raise NotOutlinable(
                "it allocates or frees memory that outlives it, so a call cannot be repeated. "
                "Choose a loop inside it"
            )

    def _follow_calls(self, file: _File, nodes: list[Node]) -> Iterator[tuple[_File, list[Node]]]:
        for node in nodes:
            _check_is_copyable(node)
            if node.kind != "CallExpr":
                continue
            name = node.children[0].bare.name
            source = self._home_of(file, name)
            if source is None:
                _check_library_call(node, name)
                self.library_calls.append(node)
            elif name not in self._homes:
                self._homes[name] = source
                home = file
                if source is not file.source:
                    self._files.append(home := _File(source, source.tree(_callees(source, [name]))))
                helper = definition(home.tree, name)
                assert helper
                self.helpers.append(helper)
                self._copy(home, helper)
                yield home, list(helper.walk())
            elif _text_of(self._homes[name], name) != _text_of(source, name):
                raise NotOutlinable(f"it calls two functions named {name}. Rename one")

    def _home_of(self, file: _File, name: str) -> Source | None:
        """Where the user's program defines the function, if it does."""
        declared = (node for node in file.declared.get(name, ()) if node.kind == "FunctionDecl")
        if own := next((node for node in declared if node.body), None):
            return None if file.source.stretch(own.start).header else file.source
        return None if file.header_of(name) or name.startswith("__builtin") else self._find(name)

    def _copy(self, file: _File, helper: Node) -> None:
        assert helper.body
        nodes = list(helper.walk())
        own = {node.id for node in nodes if node.get("storageClass") != "extern"}
        edits = file.source.indentation(helper.start, helper.stop)
        for node in nodes:
            if is_variable(node) and node.target not in own and self._shares(file, node.name):
                edits.append(Edit(node.start, node.stop, f"(*{node.name}_at)"))
        head = helper.source[helper.start : helper.body.start].decode(errors="replace")
        head = "static " + re.sub(r"\b(?:static|extern)\s+", "", head).strip()
        body = edited(helper.source, helper.body.start, helper.body.stop, edits)
        # Old C declares its parameters after the parenthesis, and has no prototype.
        prototype = head if head.endswith(")") else head.partition("(")[0] + "()"
        self._prototypes.append(f"{prototype};")
        file.taken[helper.start] = tidy(f"{head} {body}")
        self._take_types(file, head + body)

    def _shares(self, file: _File, name: str) -> bool:
        """Copies a constant. Any other global is shared with the program."""
        if file.header_of(name):
            return False
        variables = [node for node in file.declared.get(name, ()) if node.kind == "VarDecl"]
        if not variables:
            raise NotOutlinable(f"a helper declares {name} by itself. Declare it before the helper")
        last = next((node for node in variables if node.get("init")), variables[-1])
        if is_constant(last.type) and last.get("init") and not any(map(_is_address, last.walk())):
            value = last.children[0].text
            file.taken[last.start] = tidy(f"static {declare(last.written_type, name)} = {value};")
            self._take_types(file, f"{last.written_type} {value}")
            return False
        if (known := self.shared.get(name)) and known[0] is not file.source:
            if "static" in (last.get("storageClass"), known[1].get("storageClass")):
                raise NotOutlinable(f"it uses two variables named {name}. Rename one")
        else:
            self.shared[name] = file.source, last
        self._take_types(file, last.written_type)
        return True

    def _take_types(self, file: _File, text: str) -> None:
        pending = sorted(words(text))
        while pending:
            name = pending.pop()
            if name in file.seen:
                continue
            file.seen.add(name)
            if header := file.header_of(name):
                self._headers[header] = None
                continue
            for top in file.declared.get(name, ()):
                if top.kind in _TYPES:
                    start, declaration = _whole_declaration(top)
                    file.taken[start] = tidy(declaration)
                    pending += sorted(words(declaration))
                    for variable in _measured(file, top):
                        line = f"extern {declare(variable.written_type, variable.name)};"
                        file.taken.setdefault(variable.start, line)
                        pending += sorted(words(variable.written_type))

    def text(self, function: str) -> str:
        """All that must stand before `function`."""
        home = self._files[0]
        self._take_types(home, function)
        local = list(_local_types(self._region, function))
        self._take_types(home, " ".join(local))
        types, code = [], []
        for file in self._files:
            definitions = {h.start for h in self.helpers if h.parent is file.tree}
            packing = re.finditer(rb"(?m)^#pragma pack.*", file.source.text) if file.taken else ()
            pragmas = {m.start(): m[0].decode() for m in packing}
            for start, text in sorted((file.taken | pragmas).items()):
                if start in definitions:
                    code.append(text)
                elif start in pragmas or text not in types:
                    types.append(text)
        includes = [f"#include <{header}>" for header in sorted(self._headers)]
        if includes and _wants_gnu(home.source):
            includes[:0] = ["#ifndef _GNU_SOURCE", "#define _GNU_SOURCE", "#endif"]
        pointers = [
            f"static {'_Thread_local ' * bool(node.get('tls'))}"
            f"{declare(pointer_to(node.written_type), f'{name}_at')};"
            for name, (_, node) in self.shared.items()
        ]
        prototypes = self._prototypes if len(self._prototypes) > 1 else []
        groups = [includes, [*types, *local], pointers, prototypes, *([text] for text in code)]
        return "".join("\n".join(group) + "\n\n" for group in groups if group)


def _callees(source: Source, functions: Iterable[str]) -> list[str]:
    if len(found := source.callees(functions)) > MOST_HELPERS:
        raise NotOutlinable(f"it leads to over {MOST_HELPERS} functions. Choose a loop inside it")
    return found


def _measured(file: _File, top: Node) -> Iterator[Node]:
    """The globals that a type names, as in `enum { N = sizeof table / sizeof *table }`."""
    for use in filter(is_variable, top.walk()):
        yield from (node for node in file.declared.get(use.name, ()) if node.id == use.target)


def _text_of(source: Source, function: str) -> list[bytes]:
    return [word for a, b in source.bodies[function] for word in source.text[a:b].split()]


def _wants_gnu(source: Source) -> bool:
    # Without the macro, glibc's headers declare neither of these.
    return bool(re.search(rb"\b(?:sincos|mempcpy) \(", source.text))


def _whole_declaration(top: Node) -> tuple[int, str]:
    """A struct comes with the typedefs that it is part of, but without any variable."""
    assert top.parent
    typedefs = (node for node in top.parent.children if node.kind == "TypedefDecl" and node.source)
    whole = next((n for n in typedefs if n.start <= top.start and top.stop <= n.stop), top)
    stop = whole.source.index(b";", whole.stop)
    rest = whole.source[whole.stop : stop].strip()
    if whole.kind != "TypedefDecl" and not rest.startswith(b"__attribute__"):
        stop = whole.stop
    return whole.start, whole.source[whole.start : stop].decode(errors="replace") + ";"


def _local_types(region: Region, function: str) -> Iterable[str]:
    """The types that the kernel's function declares before it, as far as they are needed."""
    needed, found = words(function), []
    blocks = list(region.statements[0].ancestors())
    for statement in reversed([n for n in region.function.walk() if n.kind == "DeclStmt"]):
        if statement.parent not in blocks or statement.start >= region.start:
            continue
        types = [node for node in statement.children if node.kind in _TYPES]
        if needed & {
            inner.name for node in types for inner in node.walk() if "Field" not in inner.kind
        }:
            if any(map(is_variable, (inner for node in types for inner in node.walk()))):
                raise NotOutlinable(
                    f"the type at {region.where(statement)} has a variable size. "
                    "Write that type out in the declarations that use it"
                )
            is_typedef = types[-1].kind == "TypedefDecl"
            found.append(tidy(statement.text if is_typedef else f"{types[0].text};"))
            needed |= words(found[-1])
    return reversed(found)


def _is_function(node: Node) -> bool:
    return node.get("referencedDecl", {}).get("kind") == "FunctionDecl"


def _is_address(node: Node) -> bool:
    return is_variable(node) or _is_function(node)


def _may_change(static: Node) -> bool:
    """Unless it is const, or its block only ever loads it or its elements."""
    assert static.parent and static.parent.parent
    for place in (node for node in static.parent.parent.walk() if node.target == static.id):
        while decays(place) and user(user(place)).kind == "ArraySubscriptExpr":
            place = user(user(place))
        if not is_loaded(place) and user(place).kind != "UnaryExprOrTypeTraitExpr":
            return not is_constant(static.type)
    return False


def _check_is_copyable(node: Node) -> None:
    called = node.kind == "CallExpr" and not _is_function(node.children[0].bare)
    if called or (_is_function(node) and user(user(node)).kind != "CallExpr"):
        raise NotOutlinable(BY_POINTER)
    if node.kind == "VarDecl" and node.get("storageClass") == "static" and _may_change(node):
        raise NotOutlinable(
            f"it keeps state in the static variable {node.name}. Move that out of its function"
        )
    if node.kind.startswith("OMP"):
        raise NotOutlinable("it holds an OpenMP directive. Load the program without -fopenmp")
    unusual = {
        "GCCAsmStmt": "assembly",
        "IndirectGotoStmt": "a computed goto",
        "VAArgExpr": "va_arg",
        "AtomicExpr": "an atomic operation",
    }
    if node.kind in unusual:
        raise NotOutlinable(f"it holds {unusual[node.kind]}. Choose a loop without one")


def _check_library_call(call: Node, name: str) -> None:
    if library.is_replayable(name) or name in (*library.ALLOCATORS, "free"):
        return
    # A last message before the program gives up.
    following = call.parent.children if call.parent and call.parent.kind == "CompoundStmt" else []
    calls = [node.children[0].bare.name for node in following if node.kind == "CallExpr"]
    if name in ("printf", "fprintf", "puts", "fputs") and calls and calls[-1] in library.FAILURES:
        return
    raise NotOutlinable(
        f"it calls {name}, whose effects cannot be captured and repeated. "
        "Choose a loop inside it, or move the call out"
    )
