"""What the explorer tells of the run itself: how it ended, what it printed, what it marked."""

from itertools import groupby
from typing import Any

from atlaslab.kernels.regions import find_regions
from atlaslab.trace.run import Run
from atlaslab.units import counted
from atlaslab.views.panes.chart import Chart
from atlaslab.views.wording import clip, excerpt, place

DEEPEST_CALLS = 6
SHOWN_OUTPUT = 100_000


def describe(chart: Chart) -> dict[str, Any]:
    run = chart.run
    # A deep recursion is one caller many times over.
    callers = [each for each, _ in groupby(reversed(run.stack))][:DEEPEST_CALLS]
    return {
        "outcome": run.outcome.removeprefix(f"{run.name} "),
        "failed": bool(run.exit_code or run.truncated),
        "stack": [
            _landmark(each.function, each.file, each.line, each.node) | {"lines": [each.line]}
            for each in callers
        ],
        "regions": [
            _landmark(region.name, region.file, region.line, -1)
            | {"share": region.share, "entries": region.entries}
            | {"lines": chart.listing.lines_of(region.nodes, region.file)}
            for region in find_regions(run)
        ],
    }


def _landmark(name: str, file: str, line: int, node: int) -> dict[str, Any]:
    where = {"file": file, "line": line}
    at = {"node": int(node)} if node >= 0 else where
    return where | {"name": clip(name, 80), "where": place(file, line), "at": at}


def streams(run: Run) -> list[dict[str, str]]:
    return [
        {
            "name": name,
            "text": excerpt(text, SHOWN_OUTPUT),
            "note": counted(text.count("\n") + (text[-1] != "\n"), "line") if text else "empty",
        }
        for name, text in (("Standard output", run.stdout), ("Standard error", run.stderr))
    ]
