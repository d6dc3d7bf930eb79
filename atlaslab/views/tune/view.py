"""The views of tuning. Their other half is extension/src/widgets/tune/."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import Any

import traitlets

import atlaslab as al
from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.toolchain.flags import split_words
from atlaslab.tune.bench import Trial
from atlaslab.tune.result import Tuning
from atlaslab.units import counted, format_seconds, format_speedup
from atlaslab.views.base import View, request, slow_request
from atlaslab.views.panes.syntax import Tokens, highlight_source
from atlaslab.views.tune import charts
from atlaslab.views.tune.poster import poster
from atlaslab.views.wording import percent

MOST_LINES = 3000
_FIRST_SECONDS = 10  # that the chart of a running search spans


class TuningView(View):
    bundle = "tune"

    # Counts changes, so that the browser knows to ask again.
    revision = traitlets.Int().tag(sync=True)

    def __init__(self, tuning: Tuning | None) -> None:
        self.tuning = tuning
        super().__init__(title=f"Tuning of {tuning.kernel.name}" if tuning else "Tuning")

    @request
    def scene(self, revision: int) -> dict[str, Any]:
        tuning = self.tuning
        if tuning is None:
            return {"heading": "", "charts": []}
        colours = charts.colours_of(tuning)
        search = charts.search_chart(tuning.trials, tuning.seconds)
        calls = [
            [
                s.label,
                f"{s.count:,}",
                format_seconds(s.original),
                format_seconds(s.tuned),
                format_speedup(s.speedup),
                s.winner,
            ]
            for s in tuning.sizes
            if s.count
        ]
        return {
            "heading": f"{tuning.kernel.name}: {tuning.headline}",
            "charts": [search, charts.size_chart(tuning, colours)],
            "result": {
                "notes": tuning.notes,
                "calls": calls,
                "rules": list(tuning.tree.rules()),
                "variants": {
                    name: {"colour": colour, "description": tuning.variants[name].description}
                    for name, colour in colours.items()
                },
                "files": self._files(),
            },
        }

    @slow_request
    def code(self, revision: int, file: str) -> list[Tokens]:
        """One of the tuned files, or with no name the kernel as it was."""
        if self.tuning is None:
            return []
        texts = (part.text for part in self.tuning.parts if part.name == file)
        lines = next(texts, self.tuning.outline.function).splitlines()
        rest = [f"/* and {counted(len(lines) - MOST_LINES, 'line')} more */"]
        lines = lines[:MOST_LINES] + rest * (len(lines) > MOST_LINES)
        return highlight_source(lines, 0, len(lines))

    @slow_request
    def export_c(self, folder: str) -> str:
        if self.tuning is None or not folder.strip():
            raise AtlasError("Name a folder to write the tuned program in.")
        return f"Wrote {self.tuning.export(folder.strip())}"

    def _files(self) -> list[tuple[str, str]]:
        """Each file's name, and what it is: the dispatcher, a variant or a feature."""
        assert self.tuning
        prefix = f"{self.tuning.outline.name}_"
        first, *others = (part.name for part in self.tuning.parts)
        named = [(name, name.removeprefix(prefix).rpartition(".")[0]) for name in others]
        return [(first, "dispatcher"), *named]

    def to_svg(self) -> str:
        return poster(self.scene(self.revision)).document()

    def offline_requests(self) -> Iterator[tuple[str, dict[str, Any]]]:
        yield "scene", {"revision": self.revision}
        for file, _ in [("", ""), *self._files()] if self.tuning else ():
            yield "code", {"revision": self.revision, "file": file}

    def release(self) -> None:
        self.tuning = None


class TuneTab(TuningView):
    """It tunes only when asked, since that runs the program again. Each kernel keeps its result."""

    def __init__(self, kernels: Kernels, selection: Kernel | None) -> None:
        self._results: dict[tuple[Any, int], tuple[Tuning, dict[str, Any]]] = {}
        self._trials: list[Trial] | None = None  # of the search that is running
        self._asked: dict[str, Any] = {}
        self._running = ""
        super().__init__(None)
        self.follow(kernels, selection)

    def follow(self, kernels: Kernels, selection: Kernel | None) -> None:
        self._kernel = selection or max(kernels.roots, key=lambda each: each.share, default=None)
        self._show_kernel()

    def _show_kernel(self) -> None:
        if self._trials is None:
            kernel = self._kernel
            known = self._results.get((kernel.run, kernel.header)) if kernel else None
            self.tuning, self._asked = known or (None, {})
            self.title = f"Tuning of {kernel.name}" if kernel else "Tuning"
        self.revision += 1

    @request
    def start(self, inputs: str, seconds: float | None, reassociate: bool) -> None:
        """`inputs` has the arguments of one run on each line."""
        kernel = self._kernel
        if kernel is None or self._trials is not None:
            return
        lines = [split_words(line) for line in inputs.splitlines() if line.strip()]
        own = not lines or lines == [list(kernel.run.args)]
        asked: dict[str, Any] = {} if own else {"inputs": lines}
        asked |= {"seconds": seconds} | ({"reassociate": True} if reassociate else {})
        trials = self._trials = []
        self.tuning, self._asked, self._running = None, asked, kernel.name

        def hear(trial: Trial) -> None:
            trials.append(trial)
            self.revision += 1

        def work() -> None:
            try:
                tuning = al.autotune(kernel, **asked, on_trial=hear)
                self._results[kernel.run, kernel.header] = tuning, asked
            finally:
                self._trials = None
                self._show_kernel()

        self.revision += 1
        self.background(work)

    @request
    def scene(self, revision: int) -> dict[str, Any]:
        kernel, trials = self._kernel, self._trials
        scene = super().scene(revision)
        if trials is not None:
            chart = charts.search_chart(list(trials), _FIRST_SECONDS)
            heading = f"Tuning {self._running}. Cancel keeps what has been found."
            scene = {"heading": heading, "charts": [chart]}
        if kernel is None:
            return scene | {"hint": "There is no kernel to tune. Lower the hot threshold."}
        if kernel.run.program is None:
            return scene | {"hint": "A saved run is never run again. Open its sources to tune it."}
        form = {
            "kernel": f"{kernel.name}, {percent(kernel.share)} of the run",
            "inputs": shlex.join(kernel.run.args),
            "running": trials is not None,
        }
        return scene | {"form": form}

    def as_code(self) -> str:
        if self._kernel is None or not self._asked:
            return ""
        options = "".join(f", {name}={value!r}" for name, value in self._asked.items())
        return f"tuning = al.autotune(kernels[{self._kernel.index}]{options})"

    def release(self) -> None:
        super().release()
        self._results, self._kernel = {}, None
