"""A source file as the compiler sees it: preprocessed, with a map back to where it was written."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from atlaslab.errors import AtlasError
from atlaslab.ir.bodies import reach
from atlaslab.nests import syntax
from atlaslab.nests.syntax import Node
from atlaslab.outlining.text import Edit, read_source
from atlaslab.toolchain.compiler import Compiler, bundled, zig
from atlaslab.toolchain.process import messages, run_tool
from atlaslab.toolchain.unit import INCLUDE, Unit, run_front_end

LITERAL = rb"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_MARKER = re.compile(rb'(?m)^# (\d+) "((?:\\.|[^"\\])*)"(.*)$')
_PUNCTUATION = re.compile(LITERAL + rb"|[{};]")
_NOT_A_FUNCTION = re.compile(rb"=|\b(?:struct|union|enum)\s*__attribute__\s*\(\(.*\)\)$", re.S)
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\b\d[\w.]*|([^\W\d][\w$]*)""")
_INITIALISED = re.compile(rb"(?<![\w$])([A-Za-z_$][\w$]*)\s*(?:\[[^][]*\]\s*)*=\s*$")
_CALLED = re.compile(rb"\b(\w+)\s*\(")
_ATTRIBUTE = re.compile(
    rb"\b(?:__attribute__|__asm__|__asm|asm)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
)
_MORE_THAN_A_FUNCTION = re.compile(rb"[{=#]|\btypedef\b")
_LARGE_TABLE = 2000  # bytes of C
_SYSTEM = ("/usr/include/", "/usr/local/include/", "/usr/lib")


class NotOutlinable(AtlasError):
    """The kernel cannot be made a function of its parameters. The message says why."""

    @property
    def reason(self) -> str:
        """Without the kernel's name and the advice."""
        return str(self).partition("outlined: ")[2].partition(". ")[0].rstrip(".")


class Stretch(NamedTuple):
    """Consecutive lines of one file in the preprocessed text."""

    offset: int
    file: str
    line: int
    #: In a library's header, the name by which the user's code included it or its includer.
    header: str


def words(text: str) -> set[str]:
    """The identifiers and keywords in C that has no comments."""
    return set(_WORD.findall(text)) - {""}


class Source:
    """One translation unit."""

    def __init__(self, unit: Unit, compiler: Compiler, opt: int) -> None:
        self.unit, self.compiler, self.opt = unit, compiler, opt
        self.stretches: list[Stretch] = []
        #: The source and the headers that are the user's own.
        self.files: dict[Path, None] = {unit.source: None}
        printed = run_front_end(unit, compiler, opt, ["-E", "-dI"])
        self._follow_markers(printed)
        other_directives = rb"(?m)^#(?!pragma (?:pack|omp)\b).*"
        self.text = re.sub(other_directives, lambda line: b" " * len(line[0]), printed)
        self._lines: dict[str, list[bytes]] = {}
        self._written: dict[Node, dict[Node, Node]] = {}
        self._trees: dict[frozenset[str], Node] = {}

    def _follow_markers(self, printed: bytes) -> None:
        headers, previous = [""], 0
        for marker in _MARKER.finditer(printed):
            name = os.fsdecode(marker[2].decode("unicode_escape").encode("latin-1"))
            file, flags = os.path.normpath(self.unit.directory / name), marker[3].split()
            if b"1" in flags:
                header = headers[-1]
                if not header and self._is_library(file):
                    named = re.findall(
                        rb'#include\w* [<"](.*?)[>"]', printed[previous : marker.end()]
                    )
                    header = os.fsdecode(named[-1]) if named else file
                elif not header and not name.startswith("<"):
                    self.files[Path(file)] = None
                headers.append(header)
            elif b"2" in flags and len(headers) > 1:
                headers.pop()
            if b"1" in flags or b"2" in flags:
                previous = marker.end()
            # As debug information gives it, which is read as UTF-8.
            file = os.fsencode(file).decode(errors="replace")
            self.stretches.append(Stretch(marker.end() + 1, file, int(marker[1]), headers[-1]))

    def _is_library(self, file: str) -> bool:
        # An exported program takes our own header along, wherever that is installed.
        return Path(file).parent != INCLUDE and (is_library(file) or Path(file).name == "omp.h")

    def stretch(self, offset: int) -> Stretch:
        return self.stretches[bisect_right(self.stretches, offset, key=lambda s: s.offset) - 1]

    def place(self, offset: int) -> tuple[str, int]:
        """The file and line that a byte of `text` came from."""
        start, file, line, _ = self.stretch(offset)
        return file, line + self.text.count(b"\n", start, offset)

    def indent(self, offset: int) -> str:
        """The indentation that the user gave this line."""
        file, line = self.place(offset)
        if file not in self._lines:
            known = Path(file) in self.files
            self._lines[file] = read_source(Path(file)).expandtabs().split(b"\n") if known else []
        text = b"".join(self._lines[file][line - 1 : line])
        return " " * (len(text) - len(text.lstrip(b" ")))

    def indentation(self, start: int, stop: int) -> list[Edit]:
        """Edits that bring it back, since the preprocessor makes one space of a tab."""
        lines = re.compile(rb"\n *(?=[^\s#])").finditer(self.text, start, stop)
        return [Edit(*line.span(), "\n" + self.indent(line.end())) for line in lines]

    @cached_property
    def bodies(self) -> dict[str, list[tuple[int, int]]]:
        """Where the braces of each function are, under every name that it might have."""
        found: dict[str, list[tuple[int, int]]] = {}
        depth = head = opened = declaration = 0
        names: list[bytes] = []
        for token in _PUNCTUATION.finditer(self.text):
            if token[0] == b"{":
                depth += 1
                if depth == 1:
                    opened, before = token.end(), self.text[head : token.start()].strip()
                    # Old C declares the parameters between the parenthesis and the brace.
                    before = (
                        before or self.text[declaration : token.start()].rpartition(b")")[0] + b")"
                    )
                    is_function = before.endswith(b")") and not _NOT_A_FUNCTION.search(before)
                    names = re.findall(rb"([\w$\x80-\xff]+)\s*\)?\s*\(", before) * is_function
            elif token[0] == b"}":
                depth -= 1
                if depth == 0 and names:
                    head = declaration = token.end()
                    for name in names:
                        found.setdefault(name.decode(), []).append((opened, token.start()))
            elif token[0] == b";" and depth == 0:
                if b"(" in self.text[head : token.start()]:
                    declaration = head
                head = token.end()
        found.pop("__attribute__", None)
        return found

    @cached_property
    def _tables(self) -> list[tuple[bytes, int, int]]:
        """Each global with a large initialiser, and where that is, inside its braces."""
        found, depth, opened = [], 0, 0
        for token in _PUNCTUATION.finditer(self.text):
            depth += (token[0] == b"{") - (token[0] == b"}")
            if (token[0], depth) == (b"{", 1):
                opened = token.start()
            elif (token[0], depth) == (b"}", 0) and token.start() - opened > _LARGE_TABLE:
                name = _INITIALISED.search(self.text, max(opened - 500, 0), opened)
                found += [(name[1], opened + 1, token.start())] if name else []
        return found

    @cached_property
    def _library_functions(self) -> list[tuple[set[str], int, int, int]]:
        """For each that a header has: its possible names, and where it starts, opens and ends."""
        closing = {stop: start for spans in self.bodies.values() for start, stop in spans}
        found, depth, start = [], 0, 0
        for token in _PUNCTUATION.finditer(self.text):
            depth += (token[0] == b"{") - (token[0] == b"}")
            if depth or not (token[0] == b";" or token.start() in closing):
                continue
            head_end = closing[token.start()] - 1 if token[0] == b"}" else token.start()
            head = self.text[start:head_end]
            names = {name.decode() for name in _CALLED.findall(_ATTRIBUTE.sub(b" ", head))}
            is_plain = names and not _MORE_THAN_A_FUNCTION.search(head)
            if is_plain and self.stretch(token.start()).header:
                found.append((names, start, head_end, token.end()))
            start = token.end()
        return found

    def _without_unused(self, text: bytearray, wanted: frozenset[str]) -> None:
        """Blank the library functions that the text never names, which are most of its tree."""
        rest = text.copy()
        for _, start, head_end, _ in self._library_functions:
            rest[start:head_end] = b" " * (head_end - start)
        named = wanted | {word.decode() for word in set(re.findall(rb"\w+", bytes(rest)))}
        for names, start, _, stop in self._library_functions:
            if names.isdisjoint(named):
                text[start:stop] = b" " * (stop - start)

    def callees(self, names: Iterable[str]) -> list[str]:
        """These functions, and all of the user's that they may name in turn."""

        def named(name: str) -> set[str]:
            spans = [s for s in self.bodies.get(name, ()) if not self.stretch(s[0]).header]
            text = b" ".join(self.text[start:stop] for start, stop in spans)
            return words(text.decode(errors="replace")) & self.bodies.keys()

        return reach(list(names), named)

    def tree(self, functions: Iterable[str]) -> Node:
        """The syntax tree with all other functions emptied, since whole it can take gigabytes.

        So are the large tables that nothing else names. An earlier tree serves if it has them.
        """
        wanted = frozenset(functions)
        wanted = next((known for known in self._trees if known >= wanted), wanted)
        if wanted not in self._trees:
            kept = {span for name in wanted for span in self.bodies.get(name, ())}
            text = bytearray(self.text)
            for start, stop in {span for spans in self.bodies.values() for span in spans} - kept:
                text[start:stop] = b" " * (stop - start)
            for name, start, stop in self._tables:
                uses = re.finditer(rb"%s\b" % re.escape(name), text)
                if sum(not text[use.start() - 1 : use.start()].isalnum() for use in uses) == 1:
                    text[start:stop] = b"0".ljust(stop - start)
            self._without_unused(text, wanted)
            self._trees[wanted] = syntax.parse(bytes(text), ["-x", "cpp-output", *self.dialect])
        return self._trees[wanted]

    @cached_property
    def dialect(self) -> list[str]:
        """The flags that say what the preprocessed text means, without any that only GCC knows."""
        flags = [f for f in self.unit.flags if re.match(r"-(f|m(?!llvm)|std=|ansi|Wno-)", f)]
        if not self.unit.foreign:
            return flags
        said = messages(run_tool([*bundled().c, *flags, "-fsyntax-only", "-x", "c", "-"]))
        return [flag for flag in flags if f"'{flag}'" not in said]

    def as_written(self, function: Node) -> dict[Node, Node]:
        """For each node of a function, the same one with its place in the user's files."""
        if function not in self._written:
            flags = syntax.dump_flags(function.name)
            dump = run_front_end(self.unit, self.compiler, self.opt, flags)
            ours, theirs = (
                _plain(function),
                _plain(definition(syntax.read_dump(dump), function.name)),
            )
            if [node.kind for node in ours] != [node.kind for node in theirs]:
                name = self.unit.source.name
                raise NotOutlinable(f"{name} has changed since it was loaded. Load it again")
            self._written[function] = dict(zip(ours, theirs, strict=True))
        return self._written[function]


def _plain(function: Node | None) -> list[Node]:
    """Its nodes, without those that pragmas, attributes and comments make."""
    nodes = list(function.walk()) if function else []
    hints = {
        inner
        for node in nodes
        if node.kind.endswith(("Attr", "FullComment"))
        for inner in node.walk()
    }
    return [node for node in nodes if node not in hints and node.kind != "AttributedStmt"]


def is_library(path: str) -> bool:
    return f"{path}/".startswith((*_SYSTEM, str(zig().parent)))


def definition(tree: Node, name: str) -> Node | None:
    found = (n for n in tree.children if n.kind == "FunctionDecl" and n.name == name and n.body)
    return next(found, None)
