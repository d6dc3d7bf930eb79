"""The Frames view. Its other half is extension/src/widgets/frames/."""

import importlib.util
import shlex
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import traitlets

from atlaslab.checks import share
from atlaslab.errors import AtlasError
from atlaslab.frames.evaluation import TRAINING_NOTE, Outcome, check_run
from atlaslab.frames.extraction import extract
from atlaslab.frames.miner import TOGETHER
from atlaslab.frames.mining import SAMPLE_NOTE, Frame, Frames, mine_frames
from atlaslab.frames.prediction import MODELS, check_model, train_predictor
from atlaslab.frames.regions import regions_of
from atlaslab.frames.scoring import MODES
from atlaslab.frames.switching import run_with_frames
from atlaslab.frames.tiling import LANES
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.toolchain.flags import split_words
from atlaslab.trace.run import Run
from atlaslab.views.base import View, latest_request, slow_request
from atlaslab.views.frames.cards import poster
from atlaslab.views.frames.marks import frame_scene
from atlaslab.views.markup import tag
from atlaslab.views.panes import Panes, Request
from atlaslab.views.picture import Figure

PAGE = 400  # decisions
SAVED_SCENES = 5  # of each length but the one showing
_MINING = ("length", "top", "max_operations", "reversible")

#: The traits named in `_MINING` or `_PREDICTING`, as a request brings them.
Settings = dict[str, Any]
_PREDICTING = ("model", "confidence")


class FramesView(Panes, View):
    """Frames on the graph and the source, and a predictor at work along a run."""

    bundle = "frames"

    length = traitlets.Int(2).tag(sync=True)
    top = traitlets.Int(5).tag(sync=True)
    max_operations = traitlets.Int(None, allow_none=True).tag(sync=True)
    reversible = traitlets.Bool(False).tag(sync=True)
    rank = traitlets.Int(0).tag(sync=True)
    model = traitlets.Unicode("table").tag(sync=True)
    #: None leaves it to the model.
    confidence = traitlets.Float(None, allow_none=True).tag(sync=True)
    # What is not a setting. A new revision makes the browser ask again.
    _about = traitlets.Dict().tag(sync=True)

    def __init__(
        self, source: Run | Kernel | Frames, test: Run | None = None, **settings: Any
    ) -> None:
        self.run = source if isinstance(source, Run) else source.run
        self._mined = source if isinstance(source, Frames) else None
        self._source = (source.kernel or self.run) if isinstance(source, Frames) else source
        self._test, self._revision = test or self.run, 0
        self._evaluated: tuple[object, Outcome] | None = None
        self._evaluating = threading.Lock()
        super().__init__(title=f"Frames of {self.run.name}", **settings)
        self._publish()

    # For Python

    @property
    def frames(self) -> Frames:
        """The frames that are showing."""
        return self._frames(self._settings(_MINING))

    @property
    def selection(self) -> Frame | None:
        frames = self.frames
        return frames[min(self.rank, len(frames) - 1)] if frames else None

    @property
    def outcome(self) -> Outcome:
        """Of the chosen predictor on the test run."""
        return self._outcome(self._settings(_MINING), self._settings(_PREDICTING))

    def follow(self, kernels: Kernels, selection: Kernel | None) -> None:
        before, source = self._source, selection or self.run
        self._source = source
        both = isinstance(before, Kernel) and isinstance(source, Kernel)
        if not (before is source or (both and np.array_equal(before.nodes, source.nodes))):  # type: ignore[union-attr]
            self._mined, self.rank = None, 0
            self._publish()

    def as_code(self) -> str:
        def listed(names: tuple[str, ...]) -> str:
            given = self._settings(names).items()
            return "".join(f", {k}={v!r}" for k, v in given if v is not None and v is not False)

        source = "kernel" if isinstance(self._source, Kernel) else "run"
        arguments = ", ".join(map(repr, self._test.args))
        test = "run" if self._test is self.run else f"run.program.run({arguments})"
        return (
            f"frames = al.mine_frames({source}{listed(_MINING)})\n"
            f"outcome = al.train_predictor(frames{listed(_PREDICTING)}).evaluate({test})"
        )

    # For the browser

    @slow_request
    def overview(self, mining: Settings, revision: int = 0) -> dict[str, Any]:
        frames = self._frames(mining)
        lengths = [frames.replace(length=length) for length in range(1, TOGETHER + 1)]
        return {
            "subject": frames.subject,
            "coverage": frames.coverage,
            "note": "" if frames.exhaustive else SAMPLE_NOTE,
            "frames": [
                frame.to_dict() | {"paths": _names(frames, frame.paths)} for frame in frames
            ],
            "curve": [each.coverage for each in lengths],
            "first": self.marked(mining, 0),  # which saves a slider a second round trip
        }

    @slow_request
    def marked(self, mining: Settings, rank: int, revision: int = 0) -> dict[str, Any]:
        frames = self._frames(mining)
        if rank >= len(frames):
            return {"scene": self.chart.scene(), "guards": []}
        return frame_scene(frames[rank])

    @latest_request
    def replay(self, mining: Settings, predicting: Settings, revision: int = 0) -> dict[str, Any]:
        outcome = self._outcome(mining, predicting)
        return {
            "shares": [getattr(outcome, mode) for mode in MODES],
            "policy": str(outcome.policy),
            "note": TRAINING_NOTE if outcome.on_training_run else "",
            "paths": outcome.paths,
            "failures": sum(outcome.failures),
            "timeline": outcome.timeline,
        }

    @latest_request
    def decisions(
        self, mining: Settings, predicting: Settings, start: int, miss: bool, revision: int = 0
    ) -> list[dict[str, Any]]:
        """A page of them from `start`, or from the first miss there or after it."""
        outcome = self._outcome(mining, predicting)
        frames = outcome.frames
        if miss:
            found = outcome.decisions(start, 1, misses=True)
            if not found:
                return []
            start = found[0].position
        return [
            each._asdict()
            | {
                "context": _names(frames, each.context),
                "actual": _names(frames, each.actual),
                "predicted": [] if each.frame is None else _names(frames, frames[each.frame].paths),
                "reason": outcome.explain(each),
            }
            for each in outcome.decisions(start, PAGE)
        ]

    @latest_request
    def plots(self, mining: Settings, predicting: Settings, revision: int = 0) -> dict[str, Any]:
        predictor = self._outcome(mining, predicting).predictor
        table, vectors = predictor.by_confidence(self._test), predictor.embeddings()
        points = vectors.reset_index()[["name", "place", "count", "x", "y"]]
        return {
            "confidences": table.index.tolist(),
            "shares": table.to_numpy().T.tolist(),
            "points": points.to_dict("records"),
        }

    @latest_request
    def regions(self, mining: Settings, revision: int = 0) -> list[dict[str, Any]]:
        return [region._asdict() for region in regions_of(self._frames(mining))]

    @latest_request
    def function(self, mining: Settings, rank: int, revision: int = 0) -> dict[str, str]:
        frames = self._frames(mining)
        try:
            extracted = extract(frames[rank]) if rank < len(frames) else None
        except AtlasError as error:
            return {"summary": str(error), "text": ""}
        if extracted is None:
            return {"summary": "There is no frame.", "text": ""}
        return {"summary": extracted.summary, "text": extracted.function}

    @slow_request
    def prove(self, mining: Settings) -> dict[str, Any]:
        trial = run_with_frames(self._frames(mining), self._test)
        return {"matches": trial.matches, "verdict": trial.verdict}

    @slow_request
    def test_on(self, arguments: str) -> None:
        """Run the program with these arguments, and otherwise as the mined run was."""
        given, program = self.run.invocation, program_of(self.run)
        values = program.values_from(split_words(arguments))
        test = program.run(*values, stdin=given.stdin, cwd=given.cwd, env=given.env)
        if test.interrupted:
            raise KeyboardInterrupt
        if test.exit_code != self.run.exit_code and not test.timed_out:
            self.error = f"{test.outcome} {test.stderr[-300:]}"
        self._test = test
        self._publish()

    # Export

    def to_svg(self) -> str:
        if self._mined is None:
            return Figure(400, 40, [tag("text", "Mining frames…", x=12, y=24)]).document()
        return poster(self.frames, self.selection)

    def offline_requests(self) -> Iterator[Request]:
        mining, revision = self._settings(_MINING), {"revision": self._revision}
        marked = []
        asked: dict[str, Any]
        for length in {*range(1, TOGETHER + 1), self.length}:
            asked = {"mining": mining | {"length": length}} | revision
            yield "overview", asked
            count = len(self._frames(asked["mining"]))
            for rank in range(max(1, count if length == self.length else min(count, SAVED_SCENES))):
                if rank:
                    yield "marked", asked | {"rank": rank}
                marked += [mark["id"] for mark in self.marked(**asked, rank=rank)["scene"]["marks"]]
        asked = {"mining": mining} | revision
        yield "regions", asked
        yield from (("function", asked | {"rank": r}) for r in range(max(1, len(self.frames))))
        asked |= {"predicting": self._settings(_PREDICTING)}
        yield from (("replay", asked), ("plots", asked))
        yield from (("decisions", asked | {"start": 0, "miss": miss}) for miss in (False, True))
        yield from self.pane_requests(marked)

    def release(self) -> None:
        del self.run, self._source, self._test
        self._evaluated = self._mined = None
        self.__dict__.pop("chart", None)

    def _publish(self) -> None:
        self._revision += 1
        self._about = {
            "revision": self._revision,
            "arguments": shlex.join(self._test.args),
            "runnable": self.run.program is not None,
            "models": list(MODELS),
            "torch": importlib.util.find_spec("torch") is not None,
            "lengths": TOGETHER,
            "tops": LANES,
        }

    def _settings(self, names: tuple[str, ...]) -> Settings:
        return {name: getattr(self, name) for name in names}

    def _frames(self, mining: Settings) -> Frames:
        source, mined = self._source, self._mined
        frames = mine_frames(source, **mining) if mined is None else mined.replace(**mining)
        if source is self._source:  # the explorer's selection may have moved on meanwhile
            self._mined = frames
        return frames

    def _outcome(self, mining: Settings, predicting: Settings) -> Outcome:
        with self._evaluating:
            key = self._revision, mining, predicting
            if self._evaluated is None or self._evaluated[0] != key:
                predictor = train_predictor(self._frames(mining), **predicting)
                self._evaluated = key, predictor.evaluate(self._test)
            return self._evaluated[1]


def explore_frames(
    source: Run | Kernel | Frames,
    test: Run | None = None,
    *,
    model: str = "table",
    confidence: float | None = None,
    **mining: Any,
) -> FramesView:
    """See the frames of a run or a kernel, and watch a predictor along the run `test`.

    `mining` are the options of `mine_frames`. Without `test`, the mined run is replayed.
    """
    frames = (
        source.replace(**mining) if isinstance(source, Frames) else mine_frames(source, **mining)
    )
    if test is not None:
        check_run(frames.run, test)
    settings = {name: getattr(frames, name) for name in _MINING}
    settings |= {
        "model": check_model(model),
        "confidence": None if confidence is None else share("confidence", confidence),
    }
    return FramesView(frames, test, **settings)


def tab(kernels: Kernels, selection: Kernel | None) -> FramesView:
    return FramesView(selection or kernels.run)


def _names(frames: Frames, ids: tuple[int | None, ...]) -> list[str]:
    return [frames.scope.name_of(each) for each in ids]
