"""What the graph and source panes show of a run, as plain values: see panes/types.ts."""

import functools
import heapq
import math
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from atlaslab.kernels.find import loops
from atlaslab.kernels.kernel import Kernels
from atlaslab.trace.code import Function
from atlaslab.trace.run import Run
from atlaslab.units import counted
from atlaslab.views.palette import category_colour
from atlaslab.views.panes.forest import TOP
from atlaslab.views.panes.listing import PAGE, Listing
from atlaslab.views.panes.outline import Item, Outline
from atlaslab.views.panes.syntax import highlight_ir
from atlaslab.views.wording import clip, compact, percent, place

FIRST_ITEMS = 30  # At first, boxes open until about this many items show.
OPEN_SHARE = 0.08  # A smaller box starts closed.
LONGEST_WAY = 150  # in items
MOST_MARKED_ITEMS = 300
LONGEST_IR = 400
TEXT_WIDTH = 29
MOST_PIPS = 6

_charts: "weakref.WeakValueDictionary[int, Chart]" = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Mark:
    """A badge on a block of the graph and on its line of source."""

    node: int
    label: str
    tone: Literal["accent", "good", "warning", "bad"] = "accent"
    note: str = ""


class Chart:
    """All views of one run share its chart, which lives as long as any of them."""

    @classmethod
    def of(cls, run: Run) -> "Chart":
        return _charts.get(id(run)) or _charts.setdefault(id(run), cls(run))

    def __init__(self, run: Run) -> None:
        self.run, self.graph = run, run.graph
        self.loops = loops(run)
        self.outline = Outline(self.loops)
        self.listing = Listing(run)
        self.hues = _hues(self.loops)
        self._levels: dict[str, dict[str, Any]] = {}
        self._heaviest = math.log1p(self.graph.weight.max(initial=1))

    def share(self, item: Item) -> float:
        return int(self.graph.instructions[item.nodes].sum()) / (self.run.instructions or 1)

    def function(self, node: int) -> Function:
        code = self.run.code
        return code.functions[code.blocks[self.graph.block[node]].function]

    def place(self, item: Item) -> tuple[str, int]:
        if item.kind == "loop":
            return self.loops[item.loop].file, self.loops[item.loop].line
        if item.kind == "call":
            return self.function(item.node).file, self.function(item.node).line
        if item.loop != TOP:
            # A line of the loop's own says more than one of a helper that was inlined into it.
            loop = self.loops[item.loop]
            for file, line in self.run.code.blocks[self.graph.block[item.node]].lines:
                if file == loop.file and loop.line <= line <= loop.end_line:
                    return file, line
        return self.listing.place(item.node)

    def level(self, box: Item) -> dict[str, Any]:
        """It is kept, since each move of a frame's slider sends much the same boxes."""
        if box.id not in self._levels:
            self._levels[box.id] = self._describe(box)
        return self._levels[box.id]

    def _describe(self, box: Item) -> dict[str, Any]:
        level = self.outline.level(box)
        edges = [
            {"from": source, "to": target, "count": compact(count), "width": self._width(count)}
            for source, target, count in level.edges
        ]
        return {"items": [self.caption(item) for item in level.items], "edges": edges}

    def _width(self, count: int) -> float:
        return round(1 + 2.4 * (math.log1p(count) / self._heaviest) ** 2, 1)

    def caption(self, item: Item) -> dict[str, Any]:
        file, line = self.place(item)
        function, share = self.function(item.node), percent(self.share(item))
        count, size = int(self.graph.count[item.node]), counted(len(item.nodes), "block")
        text, figure, extra = self.listing.text(file, line), share, {}
        match item.kind:
            case "block":
                block = self.run.code.blocks[self.graph.block[item.node]]
                title = block.label + (f" (part {block.part + 1})" if block.part else "")
                figure = f"×{compact(count)}"
                tip = f"Block {title} of {function.name}"
                facts = f"{counted(block.size, 'instruction')}, run {counted(count, 'time')}"
            case "loop":
                loop = self.loops[item.loop]
                title = f"{loop.function}:{line}"
                tip = f"{loop.kind.capitalize()} in {loop.function}"
                facts = f"{size}, entered {counted(loop.entries, 'time')}, "
                facts += counted(loop.iterations, "iteration")
                extra = {"loop": item.loop, "hue": self.hues[item.loop]}
            case "call":
                title, tip = f"{function.name}()", f"Call of {function.full_name}"
                text = facts = f"{size}, {compact(count)} call{'' if count == 1 else 's'}"
            case "fold":
                title, tip = size, f"Folded code of {function.name}"
                text, facts = f"from {place(file, line)}", size
        return {
            "id": item.id,
            "kind": item.kind,
            "node": item.node,
            "title": clip(title, 80),
            "text": clip(text, TEXT_WIDTH),
            "figure": figure,
            "tip": f"{clip(tip, 200)}, {place(file, line)}\n{facts}\n{share} of the run",
            "heat": self.listing.heat(count),
            "holds": [(loop, self.hues[loop]) for loop in self._biggest_loops_in(item)],
        } | extra

    def _biggest_loops_in(self, item: Item) -> list[int]:
        inside = np.flatnonzero(np.bincount(self.loops.owner[item.nodes] - TOP)) + TOP
        inside = inside[inside > item.loop]
        return inside[np.argsort(-self.loops.shares[inside], kind="stable")[:MOST_PIPS]].tolist()

    def detail(self, item: Item) -> dict[str, Any]:
        file, line = self.place(item)
        lines = self.listing.lines_of(item.nodes, file)
        detail = {"id": item.id, "file": file, "line": line, "lines": lines or [line]}
        if item.kind == "block":
            ir = self.run.code.blocks[self.graph.block[item.node]].ir.splitlines()
            if len(ir) > LONGEST_IR:
                ir[LONGEST_IR:] = [f"; and {counted(len(ir) - LONGEST_IR, 'more line')}"]
            detail["ir"] = highlight_ir("\n".join(ir))
        return detail

    def at_line(self, file: str, line: int) -> Item:
        """The biggest loop that starts on a line, or else the line's busiest block."""
        here = [loop for loop in self.loops if loop.line == line and loop.file == file]
        if here:
            return self.outline.loop_box(max(here, key=lambda loop: loop.share).index)
        node = self.listing.busiest_near(file, line)
        return self.outline.top if node is None else self.outline.block(node)

    def hottest_loop(self) -> Item:
        """The loop that does the most work itself, or a box on the way if that is too long."""
        if not len(self.loops):
            return self.outline.top
        work = np.bincount(self.loops.owner - TOP, self.graph.instructions)[1:]
        loop, shown = int(work.argmax()), 0
        for box in self.outline.descend(self.loops.headers[loop]):
            shown += len(self.outline.level(box).items)
            if box.loop == loop or shown > LONGEST_WAY:
                break
        return box

    def boxes_by_share(self, budget: int, least: float = 0, around: str = "") -> list[Item]:
        """The boxes round an item, then the biggest others that show `budget` items in all."""
        opened = []
        pending = [(0.0, "", self.outline.top)]
        while pending:
            _, _, box = heapq.heappop(pending)
            needed = not box.id or around.startswith(f"{box.id}.")
            if not needed and (budget <= 0 or len(self.outline.level(box).items) > budget):
                continue
            opened.append(box)
            for item in self.outline.level(box).items:
                budget -= 1
                if around.startswith(f"{item.id}."):
                    heapq.heappush(pending, (-2.0, item.id, item))
                elif item.kind != "block" and (share := self.share(item)) >= least:
                    heapq.heappush(pending, (-share, item.id, item))
        return opened

    def scene(
        self, marks: Sequence[Mark] = (), edges: Iterable[tuple[int, int]] = ()
    ) -> dict[str, Any]:
        """The panes' first state: open on the marks if there are any, or else on what is hot."""
        block = functools.cache(self.outline.block)
        marked = [block(mark.node) for mark in marks]
        if marks:
            target, boxes = marked[0], self._boxes_round(marks)
        else:
            target = self.hottest_loop()
            boxes = self.boxes_by_share(FIRST_ITEMS, OPEN_SHARE, target.id)
        file, line = self.place(target) if len(target.nodes) else ("", 1)
        nodes = np.array([mark.node for mark in marks], dtype=int)
        return {
            "levels": {box.id: self.level(box) for box in boxes},
            "marks": [
                {"id": item.id, "label": mark.label, "tone": mark.tone, "note": mark.note}
                | dict(zip(("file", "line"), self.place(item), strict=True))
                for mark, item in zip(marks, marked, strict=True)
            ],
            "edges": [[block(node).id for node in edge] for edge in edges],
            "target": target.id,
            "file": file,
            "line": line,
            "lines": self.listing.lines_of(nodes, file),
            "files": self.listing.files,
            "page": PAGE,
        }

    def _boxes_round(self, marks: Sequence[Mark]) -> list[Item]:
        """Once the picture is full, later marks stay on the closed boxes that hold them."""
        boxes = {self.outline.top: len(self.outline.level(self.outline.top).items)}
        for mark in marks:
            if sum(boxes.values()) > MOST_MARKED_ITEMS:
                break
            for box in [*self.outline.descend(mark.node)][:-1]:
                boxes[box] = len(self.outline.level(box).items)
        return list(boxes)


def _hues(loops: Kernels) -> list[int]:
    """A colour for each loop, which no threshold changes.

    The biggest differ, copies of one source loop agree, and none is that of the loop round it.
    """
    blocks, numbers = loops.run.code.blocks, dict[object, int]()
    headers = loops.run.graph.block[loops.headers].tolist()
    places = [blocks[header].loop or header for header in headers]
    written = np.array([numbers.setdefault(each, len(numbers)) for each in places], dtype=int)
    rank = np.argsort(np.argsort(-np.bincount(written, loops.shares), kind="stable"))
    hues: list[int] = []
    for hue, parent in zip(rank[written].tolist(), loops.parents.tolist(), strict=True):
        hues.append(hue + (parent >= 0 and category_colour(hue) == category_colour(hues[parent])))
    return hues
