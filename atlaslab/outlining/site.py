"""Where a region stands in the user's own file, and what is written there in its place."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from atlaslab.nests.syntax import Node
from atlaslab.outlining.region import Region, end_of, takes_semicolon
from atlaslab.outlining.source import LITERAL, NotOutlinable
from atlaslab.outlining.text import Edit, edited, read_source, tidy

_COMMENT = rb"/\*.*?\*/|//(?:\\\r?\n|[^\n])*"
_GAP = re.compile(rb"(?:\s|\\\r?\n|" + _COMMENT + rb")*+", re.S)
_PARENTHESIS = re.compile(LITERAL + b"|" + _COMMENT + rb"|[()]", re.S)
# The text around the region still needs these.
_KEPT_DIRECTIVE = re.compile(rb"[ \t]*#[ \t]*(?:if|el|endif|define|undef)")


class Site(NamedTuple):
    file: Path
    start: int
    stop: int
    #: As many lines as were there, so that the rest of the file keeps its line numbers.
    text: bytes


def find_site(region: Region, call: Sequence[str], texts: Mapping[Path, bytes]) -> Site:
    """If the region is only part of what a macro makes, the macro's use is written out."""
    twin = region.source.as_written(region.function)
    # It stays a loop, since a pragma before it may ask for one.
    pieces = ["do {", *(f"  {line}" for line in call), "} while (0);"]
    change = [Edit(region.start, region.stop, " ".join(map(str.strip, pieces)))]
    statements: Sequence[Node] = region.statements
    for outer in region.statements[0].ancestors():
        if outer.kind == "AttributedStmt":
            continue
        first, last = twin[statements[0]], twin[statements[-1]]
        file = Path(os.path.normpath(region.source.unit.directory / first.file))
        if not (text := texts.get(file, b"")):
            raise NotOutlinable(f"it is in a library's header, {file}. Copy that into the program")
        if text != read_source(file):
            raise NotOutlinable(f"{file.name} has changed since it was loaded. Load it again")
        stop = _end(text, last)
        if first.file == last.file and _stands_alone(list(twin.values()), first, last, stop):
            break
        if outer.kind == "TranslationUnitDecl":
            raise NotOutlinable("it is spread over several files or macros. Write the loop out")
        if outer.kind == "FunctionDecl":
            return _whole_line(region, twin[outer], change, file, text)
        statements = [outer]
        if outer.kind.endswith("Stmt"):
            whole = edited(outer.source, outer.start, end_of(outer), change)
            pieces = [line.strip() for line in tidy(whole).split("\n")]
    gap = _skip(text, stop)
    if takes_semicolon(last) and text[gap : gap + 1] == b";":
        stop = gap + 1
    return Site(file, first.start, stop, _fitted(pieces, text, first.start, stop))


def at_end(file: Path, line: str, texts: Mapping[Path, bytes]) -> Site:
    return Site(file, len(texts[file]), len(texts[file]), f"\n{line}\n".encode())


def _whole_line(
    region: Region, function: Node, change: list[Edit], file: Path, text: bytes
) -> Site:
    """A macro makes the function, and perhaps others. They all come out on one line."""
    expanded, stop = region.source.text, _end(text, function)
    alone = not text[text.rfind(b"\n", 0, function.start) + 1 : function.start].strip()
    rest = text[stop:].partition(b"\n")[0]
    if not alone or _GAP.sub(b"", rest) not in (b"", b";"):
        raise NotOutlinable("a macro makes its function. Put that macro on a line of its own")
    ends = expanded.rfind(b"\n", 0, region.start) + 1, expanded.index(b"\n", region.stop)
    line = edited(expanded, *ends, change).strip()
    line = line.removesuffix(";") if b";" in _GAP.sub(b"", rest) else line
    return Site(file, function.start, stop, _fitted([line], text, function.start, stop))


def _skip(text: bytes, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _end(text: bytes, node: Node) -> int:
    """clang gives the end of a macro's name, and its arguments follow."""
    after = _skip(text, node.stop)
    if "expansionLoc" not in node.get("range")["end"] or text[after : after + 1] != b"(":
        return node.stop
    depth = 0
    for token in _PARENTHESIS.finditer(text, after):
        depth += (token[0] == b"(") - (token[0] == b")")
        if depth == 0:
            return token.end()
    return node.stop


def _stands_alone(nodes: list[Node], first: Node, last: Node, stop: int) -> bool:
    """Whether the text of these statements holds no part of any other."""
    if not first.kind.endswith("Stmt"):
        return False
    inside = set(nodes[nodes.index(first) : nodes.index(last)]) | set(last.walk())
    around = set(first.ancestors())
    for node in nodes:
        if node.in_macro and node not in inside and node.file == first.file:
            has_own_end = node not in around or node.kind in ("CompoundStmt", "DoStmt")
            if first.start <= node.start < stop or (
                has_own_end and first.start < node.stop <= stop
            ):
                return False
    return True


def _fitted(pieces: Sequence[str], text: bytes, start: int, stop: int) -> bytes:
    old = text[start:stop].split(b"\n")
    before = text[text.rfind(b"\n", 0, start) + 1 : start]
    indent = before[: len(before) - len(before.lstrip())]
    lines, continued = [], False
    for line in old:
        kept: bool = continued or bool(_KEPT_DIRECTIVE.match(line))
        continued = kept and line.rstrip().endswith(b"\\")
        lines.append(line.rstrip(b"\r") if kept else b"")
    room = next((index for index, line in enumerate(lines) if line), len(lines))
    new = [piece.encode() for piece in pieces]
    new[room - 1 :] = [b" ".join(map(bytes.strip, new[room - 1 :]))] * (room <= len(new))
    lines[: len(new)] = [new[0], *(indent + line for line in new[1:])]
    return (b"\r\n" if b"\r\n" in text else b"\n").join(lines)
