"""A run's source, with how often each line ran and which blocks stand on it."""

import bisect
import math
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from atlaslab.trace.code import file_name
from atlaslab.trace.flow import ENTRY
from atlaslab.trace.run import Run
from atlaslab.views.panes.syntax import highlight_source
from atlaslab.views.wording import compact, place

PAGE = 64


class Listing:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._lines: dict[str, list[str]] = {}
        self._most = int(run.graph.count.max(initial=1))

    def heat(self, count: int) -> float:
        return round(min(1.0, math.log1p(count) / math.log1p(self._most)) ** 2, 2)

    def lines(self, file: str) -> list[str]:
        if file not in self._lines:
            # Not splitlines, which also breaks at form feeds. Compilers do not count those.
            text = self._run.code.sources.get(file, "").replace("\r\n", "\n").replace("\r", "\n")
            self._lines[file] = text.removesuffix("\n").split("\n") if text else []
        return self._lines[file]

    def text(self, file: str, line: int) -> str:
        return " ".join("".join(self.lines(file)[line - 1 : line]).split())

    @cached_property
    def files(self) -> list[dict[str, Any]]:
        """The files in which something ran, each at its hottest line, the hottest first."""
        hottest: dict[str, int] = {}
        counts = self._run.line_counts
        for file, line in sorted(counts, key=counts.__getitem__, reverse=True):
            if counts[file, line] and file in self._run.code.sources:
                hottest.setdefault(file, line)
        names = Counter(file_name(file) for file in hottest)
        return [
            {
                "file": file,
                "line": line,
                "name": file_name(file) if names[file_name(file)] == 1 else file,
                "length": len(self.lines(file)),
            }
            for file, line in hottest.items()
        ]

    def functions(self) -> list[dict[str, Any]]:
        """The functions that ran, inlined ones too, busiest first, each at its first line."""
        code, graph = self._run.code, self._run.graph
        scopes = sorted((file, line, name) for name, file, line in code.scopes)
        known = {(function.file, function.line): function for function in code.functions}
        found: dict[object, dict[str, Any]] = {}
        for (file, line), count in sorted(self._run.line_counts.items()):
            at = bisect.bisect(scopes, (file, line + 1)) - 1
            if at >= 0 and scopes[at][0] == file:
                function = known.get(scopes[at][:2])
                name, full = function[:2] if function else (scopes[at][2],) * 2
                first = {"name": name, "full": full, "where": place(file, line), "count": 0}
                entry = found.setdefault(at, first | {"at": {"file": file, "line": line}})
                entry["count"] = max(entry["count"], count)
        for node in np.argsort(-graph.count, kind="stable").tolist() if not scopes else ():
            function = code.functions[code.function_of[graph.block[node]]]
            entry = {"name": function.name, "full": function.full_name, "where": "no source"}
            found.setdefault(function, entry | {"count": graph.count[node], "at": {"node": node}})
        return sorted(found.values(), key=lambda entry: -entry["count"])

    def page(self, file: str, page: int) -> list[dict[str, Any]]:
        shown: list[dict[str, Any]] = []
        start = page * PAGE
        for tokens in highlight_source(self.lines(file), start, start + PAGE, file):
            shown.append({"tokens": tokens})
            if count := self._run.line_counts.get((file, start + len(shown))):
                shown[-1] |= {"count": compact(count), "exact": f"{count:,}"}
                shown[-1]["heat"] = self.heat(count)
        return shown

    def place(self, node: int) -> tuple[str, int]:
        return self.place_of_block(self._run.graph.block[node])

    def place_of_block(self, index: int) -> tuple[str, int]:
        """Where a block is written, or failing that the code that leads to it, or its function."""
        code = self._run.code
        block = code.blocks[index]
        function = code.functions[block.function]
        # A block that only jumps, such as a `goto` or a `break`, has no line of its own.
        before = code.numbering.source[code.numbering.arrivals[index]]
        if not block.lines and before != ENTRY and code.blocks[before].lines:
            return code.blocks[before].lines[-1]
        own = [place for place in block.lines if place[0] == function.file]
        return next(iter(own or block.lines), (function.file, function.line))

    def lines_of(self, nodes: np.ndarray, file: str) -> list[int]:
        blocks = self._run.code.blocks
        ran = np.flatnonzero(np.bincount(self._run.graph.block[nodes])).tolist()
        return sorted({line for each in ran for name, line in blocks[each].lines if name == file})

    def busiest_near(self, file: str, line: int) -> int | None:
        """The busiest node on the nearest line that ran."""
        by_line = self.blocks_by_line.get(file)
        if not by_line:
            return None
        if line not in by_line:
            line = min(by_line, key=lambda other: (abs(other - line), other))
        graph = self._run.graph
        nodes = np.flatnonzero(np.isin(graph.block, by_line[line]))
        return int(nodes[graph.count[nodes].argmax()])

    @cached_property
    def blocks_by_line(self) -> dict[str, dict[int, list[int]]]:
        """For each file and line, the blocks there that ran."""
        found: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for block in np.unique(self._run.graph.block).tolist():
            for file, line in self._run.code.blocks[block].lines:
                found[file][line].append(block)
        return found
