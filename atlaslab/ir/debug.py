"""Source positions, from a module's debug metadata."""

import os
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from atlaslab.ir.module import Function, Instruction

_NODE = re.compile(r"^!(\d+) = (?:distinct )?([^\n]*)", re.M)
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|!?([^,)]*))')
_DEBUG = re.compile(r" !dbg !(\d+)")
_LOOP = re.compile(r" !llvm\.loop !(\d+)")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")


def unescape(text: str) -> str:
    """The text of an LLVM string, whose odd bytes are written `\\XX`."""
    return _bytes_of(text).decode(errors="replace")


def source_files(ir: str) -> list[str]:
    """The absolute, normalised path of each file that debug info names, as the system spells it."""
    found = re.findall(r'!DIFile\(filename: "([^"]*)", directory: "([^"]*)"', ir)
    paths = (os.path.join(_bytes_of(folder), _bytes_of(name)) for name, folder in found)  # noqa: PTH118
    return sorted({os.fsdecode(os.path.normpath(path)) for path in paths})


def _bytes_of(text: str) -> bytes:
    return _ESCAPE.sub(
        lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1], 16)]), text.encode()
    )


class Scope(NamedTuple):
    """A function as it is written in the source."""

    name: str
    symbol: str  # the mangled name, or "" where the compiler gave none
    file: str
    line: int


class Location(NamedTuple):
    """Where code is written. For inlined code, that is inside the inlined function."""

    file: str
    line: int
    column: int
    scope: Scope


class DebugInfo:
    """Reads metadata nodes as they are asked for: most never are."""

    def __init__(self, text: str) -> None:
        self._nodes: dict[str, str] = dict(_NODE.findall(text))
        self._location = cache(self._read_location)
        self._scope = cache(self._read_scope)
        self.scopes_seen: set[Scope] = set()

    def location(self, instruction: "Instruction") -> Location | None:
        """None for code that the compiler made up or merged from several lines."""
        found = _DEBUG.search(instruction.text)
        return self._location(found[1]) if found else None

    def loop_range(self, latch: "Instruction") -> list[Location]:
        """The start and the end of the loop that this branch closes, as far as they are known."""
        found = _LOOP.search(latch.text)
        return self._range(found[1]) if found else []

    def loop_extents(self) -> list[tuple[str, int, int, int, int]]:
        """The file, line, column, end line and end column of every loop that has metadata."""
        looping = (node for node, text in self._nodes.items() if text.startswith(f"!{{!{node}, "))
        ranges = (found for found in map(self._range, looping) if len(found) == 2)
        return sorted({(*start[:3], end.line, end.column) for start, end in ranges})

    def frames(self, instruction: "Instruction") -> list[tuple[str, Location | None]]:
        """Where an instruction is in each inlined function around it, outermost first. Each comes
        with a key that is the same for all that one call inlined."""
        found = _DEBUG.search(instruction.text)
        frames, node = [], found[1] if found else ""
        while node:
            call = self._fields(node).get("inlinedAt", "")
            frames.append((call, self._location(node)))
            node = call
        return frames[::-1]

    def scope(self, function: "Function") -> Scope | None:
        found = _DEBUG.search(function.header)
        return self._scope(found[1])[1] if found else None

    def _range(self, loop: str) -> list[Location]:
        members = re.findall(r"!(\d+)", self._nodes[loop])
        located = (self._location(m) for m in members if self._nodes[m].startswith("!DILocation"))
        return [location for location in located if location]

    def _fields(self, node: str) -> dict[str, str]:
        return {key: text or value for key, text, value in _FIELD.findall(self._nodes[node])}

    def _read_location(self, node: str) -> Location | None:
        fields = self._fields(node)
        if fields["line"] == "0":
            return None
        file, scope = self._scope(fields["scope"])
        return Location(file, int(fields["line"]), int(fields.get("column", 0)), scope)

    def _read_scope(self, node: str) -> tuple[str, Scope]:
        """The file of a lexical scope, and the function around it."""
        fields = self._fields(node)
        file = self._file(fields)
        while not self._nodes[node].startswith("!DISubprogram"):
            node = fields["scope"]
            fields = self._fields(node)
        name, symbol = (unescape(fields.get(key, "")) for key in ("name", "linkageName"))
        scope = Scope(name, symbol, self._file(fields), int(fields.get("line", 0)))
        self.scopes_seen.add(scope)
        return file, scope

    def _file(self, scope: dict[str, str]) -> str:
        if scope.get("file") not in self._nodes:
            return ""
        fields = self._fields(scope["file"])
        directory, name = unescape(fields["directory"]), unescape(fields["filename"])
        return os.path.normpath(os.path.join(directory, name))  # noqa: PTH118
