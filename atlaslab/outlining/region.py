"""Which statements of the source a kernel is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from atlaslab.kernels.kernel import Kernel
from atlaslab.nests.syntax import Node
from atlaslab.outlining.library import is_mathematics
from atlaslab.outlining.source import NotOutlinable, Source, definition

LOOPS = ("ForStmt", "WhileStmt", "DoStmt")


@dataclass(frozen=True, eq=False)
class Region:
    """Consecutive statements of one function."""

    source: Source
    function: Node
    statements: tuple[Node, ...]
    #: The kernel's own loop. Recursion, or a cycle of gotos, takes the whole function and has none.
    loop: Node | None

    @property
    def start(self) -> int:
        return self.statements[0].start

    @cached_property
    def stop(self) -> int:
        return end_of(self.statements[-1])

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for statement in self.statements for node in statement.walk()]

    @cached_property
    def _members(self) -> set[Node]:
        return set(self.nodes)

    @property
    def ordinal(self) -> str:
        """What tells its loop from earlier ones on the same line: "", "_2" and so on."""
        place = self.loop and self.source.place(self.loop.start)
        loops = filter(_is_loop, self.function.walk())
        earlier = takewhile(lambda node: node is not self.loop, loops)
        count = sum(self.source.place(node.start) == place for node in earlier)
        return f"_{count + 1}" if count else ""

    def __contains__(self, node: Node) -> bool:
        return node in self._members

    def around(self, node: Node) -> Iterator[Node]:
        """The node's ancestors inside the region."""
        return takewhile(self.__contains__, node.ancestors())

    def where(self, node: Node) -> str:
        file, line = self.source.place(node.start)
        return f"{Path(file).name}:{line}"


def takes_semicolon(statement: Node) -> bool:
    """Whether a semicolon follows, which clang leaves out of a statement's range."""
    last = statement
    while last.kind in (
        "ForStmt",
        "WhileStmt",
        "IfStmt",
        "SwitchStmt",
        "LabelStmt",
        "AttributedStmt",
    ):
        last = last.children[-1]
    return last.kind not in ("CompoundStmt", "NullStmt", "DeclStmt")


def end_of(statement: Node) -> int:
    if takes_semicolon(statement):
        return statement.source.index(b";", statement.stop) + 1
    return statement.stop


def find_region(
    sources: Sequence[Source], kernel: Kernel, leading: int, trailing: int, siblings: bool
) -> Region:
    if kernel.kind == "callback":
        raise NotOutlinable("its loop is inside a library. Choose a loop of the program's own")
    holders = [s for s in sources if any(each.file == kernel.file for each in s.stretches)]
    in_c = [source for source in holders if source.unit.language == "c"]
    regions = [r for source in in_c if (r := _region(source, kernel, leading, trailing, siblings))]
    if len(in_c) < len(holders):
        raise NotOutlinable("it is C++, and only C is outlined. Move the loop into a C file")
    if not regions:
        raise NotOutlinable("the program has no C source for it. Load the sources, not their IR")
    versions = {tuple(each.function.text.split()) for each in regions}
    if len(versions) > 1 or _is_included_twice(regions[0]):
        raise NotOutlinable(
            f"{Path(kernel.file).name} is compiled more than once, with other macros. "
            "Give this version of the function a file of its own"
        )
    return regions[0]


def _is_included_twice(region: Region) -> bool:
    source, body = region.source, region.function.body
    assert body
    own = source.place(body.start)
    starts = {start - 1 for spans in source.bodies.values() for start, _ in spans}
    rivals = [start for start in starts if source.stretch(start).file == own[0]]
    return len({source.stretch(start) for start in rivals if source.place(start) == own}) > 1


def _region(
    source: Source, kernel: Kernel, leading: int, trailing: int, siblings: bool
) -> Region | None:
    """None if the kernel is not written in this source."""
    if kernel.function not in source.bodies:
        return None
    function = definition(source.tree([kernel.function]), kernel.function)
    if not (function and function.body):
        return None
    if kernel.file not in (source.place(node.start)[0] for node in function.body.walk()):
        return None
    loop = _loop(source, function, kernel) if kernel.kind == "loop" else None
    if loop is None:
        return Region(source, function, tuple(function.body.children), None)
    assert loop.parent
    if loop.parent.kind == "CapturedDecl":
        raise NotOutlinable("OpenMP shares it among threads. Load the program without -fopenmp")
    block = loop.parent.children if loop.parent.kind == "CompoundStmt" else [loop]
    at = block.index(loop)
    if siblings:
        leading = max(leading, _plain_loops(block[:at][::-1]))
        trailing = max(trailing, _plain_loops(block[at + 1 :]))
    if leading > at or at + trailing >= len(block):
        raise NotOutlinable("its block has fewer statements around it than were asked for")
    return Region(source, function, tuple(block[at - leading : at + trailing + 1]), loop)


def _plain_loops(statements: Sequence[Node]) -> int:
    def is_plain(statement: Node) -> bool:
        nodes = list(statement.walk())
        calls = (node.children[0].bare.name for node in nodes if node.kind == "CallExpr")
        jumps = any(node.kind in ("ReturnStmt", "GotoStmt", "LabelStmt") for node in nodes)
        return statement.kind == "ForStmt" and not jumps and all(map(is_mathematics, calls))

    return len(list(takewhile(is_plain, statements)))


def _is_loop(node: Node) -> bool:
    return node.kind in LOOPS and not (node.kind == "DoStmt" and node.children[1].bare.value == "0")


def _loop(source: Source, function: Node, kernel: Kernel) -> Node | None:
    nodes = list(function.walk())
    place = kernel.file, kernel.line
    found = [node for node in nodes if _is_loop(node) and source.place(node.start) == place]
    if len(found) > 1:
        written = source.as_written(function)
        found = [node for node in found if _column(written[node]) == kernel.column] or found
    loops = list({node.start: node for node in found}.values())
    loops = [n for n in loops if source.place(n.stop)[1] == kernel.end_line] or loops
    if len(loops) > 1:
        return _by_nesting(loops, kernel)
    if loops:
        return loops[0]
    # The optimiser lost the loop's own place, and the kernel has that of a statement in it.
    around = [
        node
        for node in filter(_is_loop, nodes)
        if source.place(node.start)[1] <= kernel.line <= source.place(node.stop)[1]
    ]
    return around[-1] if around else None


def _column(node: Node) -> int:
    begin = node.get("range", {}).get("begin", {})
    return begin.get("expansionLoc", begin).get("col", 0)


def _by_nesting(loops: list[Node], kernel: Kernel) -> Node:
    """Loops from one macro all have its place, but they nest and follow as their kernels do."""

    def place(each: Kernel) -> tuple[str, int, int]:
        return each.file, each.line, each.column

    chain = [kernel]
    while (parent := chain[-1].parent) and place(parent) == place(kernel):
        chain.append(parent)
    chosen = None
    for each in reversed(chain):
        rivals = each.parent.children if each.parent else each.kernels.roots
        peers = [other for other in rivals if place(other) == place(kernel)]
        level = [n for n in loops if next((a for a in n.ancestors() if a in loops), None) is chosen]
        if len(level) != 1 and len(level) != len(peers):
            raise NotOutlinable(
                "one macro makes several loops here, and it is not clear which this is. "
                "Write the loop out"
            )
        chosen = level[peers.index(each) % len(level)]
    assert chosen
    return chosen
