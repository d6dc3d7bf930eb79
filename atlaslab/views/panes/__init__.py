"""The graph and source panes, which the explorer shares with other views."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from atlaslab.trace.run import Run
from atlaslab.views.base import request
from atlaslab.views.panes.chart import Chart, Mark
from atlaslab.views.panes.listing import PAGE

__all__ = ["Mark", "Panes", "marks_payload"]

SAVED_ITEMS = 2500
SAVED_PAGES = 250

Request = tuple[str, dict[str, Any]]


def marks_payload(
    run: Run, marks: Sequence[Mark], edges: Iterable[tuple[int, int]] = ()
) -> dict[str, Any]:
    """The scene that the browser's `Panes` takes. `edges` are pairs of nodes to stress."""
    return Chart.of(run).scene(marks, edges)


class Panes:
    """Mixed into a view that has a `run`, this answers the requests of the panes."""

    run: Run

    @cached_property
    def chart(self) -> Chart:
        return Chart.of(self.run)

    @request
    def level(self, id: str) -> dict[str, Any]:
        return self.chart.level(self.chart.outline.item(id))

    @request
    def detail(self, id: str) -> dict[str, Any]:
        return self.chart.detail(self.chart.outline.item(id))

    @request
    def source(self, file: str, page: int) -> list[dict[str, Any]]:
        return self.chart.listing.page(file, page)

    @request
    def locate(
        self, loop: int | None = None, node: int | None = None, file: str = "", line: int = 0
    ) -> str:
        """The id of a loop's box, of a node's block, or of the code on a line."""
        if loop is not None:
            return self.chart.outline.loop_box(loop).id
        if node is not None:
            return self.chart.outline.block(node).id
        return self.chart.at_line(file, line).id

    def pane_requests(self, ids: Iterable[str] = ()) -> Iterator[Request]:
        """For `offline_requests`: all of a small program, and the hottest part of a big one.

        The items in `ids` are included whatever their heat.
        """
        chart, outline = self.chart, self.chart.outline
        steps = [item_id.split(".") for item_id in ids]
        needed = [".".join(each[:depth]) for each in steps for depth in range(len(each))]
        boxes = dict.fromkeys([*map(outline.item, needed), *chart.boxes_by_share(SAVED_ITEMS)])
        pages: dict[tuple[str, int], None] = {}
        for box in boxes:
            yield "level", {"id": box.id}
            for item in outline.level(box).items:
                yield "detail", {"id": item.id}
                if item.kind == "loop":
                    yield "locate", {"loop": item.loop}
                file, line = chart.place(item)
                for near in (line, max(1, line - PAGE // 2), line + PAGE // 2):
                    pages[file, (near - 1) // PAGE] = None
        for listed in chart.listing.files:
            pages |= {(listed["file"], page): None for page in range(listed["length"] // PAGE + 1)}
        for file, page in list(pages)[:SAVED_PAGES]:
            yield "source", {"file": file, "page": page}
            ran = chart.listing.blocks_by_line.get(file, {})
            for line in range(page * PAGE + 1, (page + 1) * PAGE + 1):
                if line in ran:
                    yield "locate", {"file": file, "line": line}
