"""C as a tree, from the JSON that clang prints."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from atlaslab.errors import AtlasError, CompileError
from atlaslab.garbage import without_collections
from atlaslab.toolchain import diagnostics
from atlaslab.toolchain.compiler import bundled
from atlaslab.toolchain.process import messages, run_tool

DUMP = ("-fsyntax-only", "-w", "-Xclang", "-ast-dump=json")
_WRAPPERS = ("ParenExpr", "ImplicitCastExpr", "ConstantExpr")


class Node:
    """A declaration, statement or expression. A part that a `for` leaves out has the kind ""."""

    __slots__ = ("children", "fields", "file", "in_macro", "kind", "parent", "source", "span")

    def __init__(self, fields: dict[str, Any], parent: Node | None, source: bytes) -> None:
        self.fields, self.parent, self.source = fields, parent, source
        self.kind: str = fields.get("kind", "")
        self.children: list[Node] = []
        self.file, self.span, self.in_macro = "", (0, 0), False

    def get(self, field: str, default: Any = None) -> Any:
        return self.fields.get(field, default)

    @property
    def id(self) -> str:
        return self.get("id", "")

    @property
    def name(self) -> str:
        """What it declares, or refers to."""
        return self.get("referencedDecl", self.fields).get("name", "")

    @property
    def target(self) -> str:
        """The id of the declaration that it refers to."""
        return self.get("referencedDecl", {}).get("id") or self.get("referencedMemberDecl", "")

    @property
    def opcode(self) -> str:
        return self.get("opcode", "")

    @property
    def value(self) -> Any:
        return self.get("value")

    @property
    def written_type(self) -> str:
        return self.get("type", {}).get("qualType", "")

    @property
    def type(self) -> str:
        """With its outermost typedefs resolved: `size_t` is, and `size_t *` is not."""
        return self.get("type", {}).get("desugaredQualType") or self.written_type

    @property
    def start(self) -> int:
        """An offset in bytes. What a macro made stands where the macro's name does."""
        return self.span[0]

    @property
    def stop(self) -> int:
        return self.span[1]

    @property
    def line(self) -> int:
        return self.source.count(b"\n", 0, self.start) + 1

    @property
    def text(self) -> str:
        return self.source[self.start : self.stop].decode(errors="replace")

    @property
    def bare(self) -> Node:
        """The expression inside any parentheses and implicit casts."""
        node = self
        while node.kind in _WRAPPERS:
            node = node.children[0]
        return node

    @property
    def body(self) -> Node | None:
        """A function's statements, if this is its definition."""
        return next((child for child in self.children if child.kind == "CompoundStmt"), None)

    def walk(self) -> Iterator[Node]:
        """Itself and all below it, in the order that they are written."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def __repr__(self) -> str:
        return f"<{self.kind or 'nothing'} {self.name or self.opcode}".rstrip() + ">"


def parse(text: str | bytes, flags: Sequence[str] = (), only: str = "") -> Node:
    """The tree of a C file's text, or only of the declarations with `only` in their names."""
    source = text.encode() if isinstance(text, str) else text
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "kernel.c")
        file.write_bytes(source)
        result = run_tool([*bundled().c, *flags, *dump_flags(only), file])
    if result.returncode:
        raise CompileError(diagnostics.compile_failure(file, messages(result)))
    return read_dump(result.stdout, source, str(file))


def function(text: str | bytes, name: str | None = None, flags: Sequence[str] = ()) -> Node:
    """The definition of the function `name`, or of the last one in the text."""
    for node in reversed(parse(text, flags, name or "").children):
        if node.kind == "FunctionDecl" and node.body and node.source and name in (None, node.name):
            return node
    raise AtlasError(f"This C text defines no function{f' {name}' if name else ''}. Add one.")


def dump_flags(only: str = "") -> list[str]:
    return [*DUMP, *(("-Xclang", f"-ast-dump-filter={only}") if only else ())]


@without_collections()
def read_dump(dump: bytes, source: bytes = b"", file: str = "") -> Node:
    """The tree that clang printed. Nodes that are written in `file` get `source` for their text."""
    root = Node({"kind": "TranslationUnitDecl"}, None, source)
    pending = [(fields, root) for fields in reversed(_declarations(dump))]
    current = ""

    def place(location: dict[str, Any]) -> dict[str, Any]:
        # clang names a file only where it differs from the one that it printed last.
        nonlocal current
        for part in (location.get("spellingLoc", {}), location.get("expansionLoc", location)):
            current = part.get("file", current)
        return part

    while pending:
        fields, parent = pending.pop()
        node = Node(fields, parent, b"")
        parent.children.append(node)
        place(fields.get("loc", {}))
        if ends := fields.get("range"):
            begin = place(ends["begin"])
            node.file = current
            end = place(ends["end"])
            node.in_macro = begin is not ends["begin"] or end is not ends["end"]
            if "offset" in begin and "offset" in end:
                node.span = begin["offset"], end["offset"] + end["tokLen"]
                node.source = source if node.file == file else b""
        inner = [*fields.pop("array_filler", ()), *fields.pop("inner", ())]
        pending += [(child, node) for child in reversed(inner)]
    return root


def _declarations(dump: bytes) -> list[dict[str, Any]]:
    """A filtered dump is one JSON value after another, each closed at the start of a line."""
    try:
        found = json.loads(b"[" + dump.replace(b"\n}\n{", b"\n},{") + b"]")
    except RecursionError:
        raise AtlasError(
            "This C nests several hundred levels deep, which is too deep to read. "
            "Split its longest expression or chain of else-ifs."
        ) from None
    whole = len(found) == 1 and found[0]["kind"] == "TranslationUnitDecl"
    return found[0].get("inner", []) if whole else found
