"""A search for a program, as it goes. Its other half is extension/src/widgets/synthesis."""

import textwrap
from concurrent.futures import CancelledError, Future, wait
from typing import Any

import numpy as np
import traitlets

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.synth.journal import Influence, Journal, NotFound
from atlaslab.synth.model import Model
from atlaslab.synth.oracle import Source
from atlaslab.synth.signature import parse_signature
from atlaslab.synth.synthesis import synthesize
from atlaslab.synth.terms import RESULT
from atlaslab.views.base import View, in_words
from atlaslab.views.cards import card, listing, note
from atlaslab.views.markup import tag
from atlaslab.views.panes.syntax import Tokens, highlight_ir, highlight_source
from atlaslab.views.picture import MONO, MUTED, TONES, Figure
from atlaslab.views.wording import clip

MOST_STEPS = 200
LINE, COLUMNS = 15, 118


def explore_synthesis(
    oracle: Source | Model, signature: str = "", *args: Any, **options: Any
) -> "SynthesisView":
    """Start `synthesize` with these arguments and watch it, or look back at a model's search.

    It returns at once. The view's `model` waits for the result.
    """
    if isinstance(oracle, Model):
        view = SynthesisView(oracle.symbol)
        view.finish(oracle)
        return view
    view = SynthesisView(parse_signature(signature).name)
    view.start(oracle, signature, *args, **options)
    return view


def model_card(model: Model) -> str:
    rows = [
        (name, size, "written" if name in model.outputs else "read")
        for name, size in model.sizes.items()
    ]
    verdict = f"learned in {model.seconds:.1f} s; tested on {model.tests:,} fresh calls, not proved"
    hint = note("Its LLVM IR is .llvm. al.explore_synthesis() shows how it was found.")
    return card(model.symbol, verdict, ("array", "elements", ""), rows, listing("C", model.c), hint)


class SynthesisView(View):
    bundle = "synthesis"

    search = traitlets.Dict().tag(sync=True)

    def __init__(self, name: str) -> None:
        self._journal, self._future = Journal(0), Future[Model]()
        self._outcome, self._message = "running", ""
        self._listings: dict[str, str] = {}
        self._coloured: dict[str, list[Tokens]] = {"": []}
        super().__init__(title=f"Synthesis of {name}")
        self._show(self._journal)

    @property
    def model(self) -> Model:
        """Waits for the search to end, and raises what `synthesize` would."""
        while not wait([self._future], progress.TICK_SECONDS).done and not self._future.cancelled():
            progress.check()
        try:
            return self._future.result()
        except CancelledError:
            raise AtlasError("The search was cancelled. Start it again to get a model.") from None

    def start(self, *args: Any, **options: Any) -> None:
        def work() -> None:
            try:
                self.finish(synthesize(*args, **options, watch=self._show))
            except Exception as error:
                miss = error.nearest if isinstance(error, NotFound) else None
                self._listings = {"Nearest miss": miss.c} if miss else {}
                self._end("failed", in_words(error).partition("\n\n")[0])
                self._future.set_exception(error)
            except KeyboardInterrupt:
                self._end("cancelled", "Cancelled.")
                self._future.cancel()

        self.background(work)

    def finish(self, model: Model) -> None:
        self._journal = model.journal or self._journal
        self._listings = {"C": model.c, "LLVM IR": model.llvm}
        verdict = (
            f"Found in {model.seconds:.1f} s. Tested on {model.tests:,} fresh calls, not proved."
        )
        self._end("found", verdict)
        self._future.set_result(model)

    def _end(self, outcome: str, message: str) -> None:
        self._outcome, self._message = outcome, message
        self._show(self._journal)

    def _colour(self, code: str, ir: bool = False) -> list[Tokens]:
        if code not in self._coloured:
            lines = code.splitlines()
            self._coloured[code] = (
                highlight_ir(code) if ir else highlight_source(lines, 0, len(lines))
            )
        return self._coloured[code]

    def _show(self, journal: Journal) -> None:
        self._journal = journal
        self.search = {
            "outcome": self._outcome,
            "message": self._message or journal.stage,
            "spent": min(1, journal.seconds / journal.limit) if journal.limit else 0,
            "calls": journal.calls,
            "expressions": journal.expressions,
            "influences": [_influence(each) for each in journal.influences],
            "steps": [
                {
                    "seconds": step.seconds,
                    "kind": step.kind,
                    "text": step.text,
                    "formula": step.formula,
                    "code": self._colour(step.c),
                }
                for step in journal.steps[-MOST_STEPS:]
            ],
            "listings": {
                name: self._colour(code, name == "LLVM IR") for name, code in self._listings.items()
            },
        }

    def to_svg(self) -> str:
        tone = {"found": TONES["good"], "failed": TONES["bad"]}.get(self._outcome, MUTED)
        lines = [(self.title, {"font_weight": "bold", "font_size": 13})]
        lines += [(text, {"fill": tone}) for text in textwrap.wrap(self.search["message"], COLUMNS)]
        for step in self._journal.steps[-14:]:
            text = f"{step.seconds:.2f} s  {step.kind}: {step.formula or step.text}"
            lines.append((clip(text.replace("\n", "; "), COLUMNS), {"fill": MUTED}))
        code = next(iter(self._listings.values()), "").splitlines()
        lines += [(clip(text, COLUMNS), {"font_family": MONO}) for text in ("", *code)]
        texts = [
            tag("text", text.replace(" ", "\N{NO-BREAK SPACE}"), x=12, y=22 + LINE * row, **style)
            for row, (text, style) in enumerate(lines)
        ]
        return Figure(24 + 6.7 * COLUMNS, 22 + LINE * len(lines), texts).document()


def _influence(influence: Influence) -> dict[str, Any]:
    """Each matrix as an SVG path, with a unit square for each element that matters to a cell."""
    return {
        "output": "result" if influence.output == RESULT else influence.output,
        "shape": influence.shape,
        "inputs": [
            {
                "name": name,
                "rows": matters.shape[0],
                "columns": matters.shape[1],
                "path": "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(matters)),
            }
            for name, matters in influence.inputs.items()
            if matters.any()
        ],
    }
