"""How results look in a notebook. `atlaslab.displayed.Displayed` comes here."""

import pkgutil
from itertools import groupby
from typing import TYPE_CHECKING, Any

from atlaslab.units import counted
from atlaslab.views.cards import Bar, Nested, card, fitted, listing, note
from atlaslab.views.wording import compact, excerpt, headline, percent, place

if TYPE_CHECKING:
    from atlaslab.kernels.kernel import Kernel, Kernels
    from atlaslab.kernels.regions import Regions
    from atlaslab.trace.program import Program
    from atlaslab.trace.run import Run

# For each class, a function that takes one and returns HTML or a view.
DISPLAYS = {
    "atlaslab.trace.program.Program": "atlaslab.views.display:program",
    "atlaslab.trace.run.Run": "atlaslab.views.display:run",
    "atlaslab.kernels.kernel.Kernels": "atlaslab.views.display:kernels",
    "atlaslab.kernels.kernel.Kernel": "atlaslab.views.display:kernel",
    "atlaslab.kernels.regions.Regions": "atlaslab.views.display:regions",
    "atlaslab.frames.mining.Frames": "atlaslab.views.frames.cards:show_frames",
    "atlaslab.frames.mining.Frame": "atlaslab.views.frames.cards:show_frame",
    "atlaslab.frames.evaluation.Outcome": "atlaslab.views.frames.cards:show_outcome",
    "atlaslab.frames.extraction.Extracted": "atlaslab.views.frames.cards:show_extracted",
    "atlaslab.frames.switching.Trial": "atlaslab.views.frames.cards:show_trial",
    "atlaslab.kernels.dataflow.Dataflow": "atlaslab.views.dataflow:display",
    "atlaslab.kernels.compare.Comparison": "atlaslab.views.compare:display",
    "atlaslab.cgra.mapping.Mapping": "atlaslab.views.cgra:display",
    "atlaslab.cgra.simulation.Simulation": "atlaslab.views.cost:show_simulation",
    "atlaslab.cgra.cost.model.CostModel": "atlaslab.views.cost:show_model",
    "atlaslab.cgra.cost.estimates.Estimate": "atlaslab.views.cost:show_estimate",
    "atlaslab.cgra.cost.lengths.Scaling": "atlaslab.views.cost:show_scaling",
    "atlaslab.classify.phases.result.Phases": "atlaslab.views.phases:show_phases",
    "atlaslab.classify.phases.result.Phase": "atlaslab.views.phases:show_phase",
    "atlaslab.classify.domain.result.Domain": "atlaslab.views.phases:show_domain",
    "atlaslab.classify.widths.result.Widths": "atlaslab.views.widths:show_widths",
    "atlaslab.classify.precision.result.Precision": "atlaslab.views.precision:show_precision",
    "atlaslab.classify.precision.history.Training": "atlaslab.views.precision:show_training",
    "atlaslab.classify.labels.results.Label": "atlaslab.views.labels:show_label",
    "atlaslab.classify.labels.results.Labels": "atlaslab.views.labels:show_labels",
    "atlaslab.synth.model.Model": "atlaslab.views.synthesis:model_card",
    "atlaslab.arrays.explanation.Explanation": "atlaslab.views.arrays:show_explanation",
    "atlaslab.tune.result.Tuning": "atlaslab.views.tune:display",
    "atlaslab.synth.matching.results.Matches": "atlaslab.views.matches:show_matches",
    "atlaslab.synth.matching.results.Match": "atlaslab.views.matches:show_match",
    "atlaslab.nests.nest.Nest": "atlaslab.views.recipes:show_nest",
    "atlaslab.nests.nest.Variant": "atlaslab.views.recipes:show_variant",
    "atlaslab.nests.recipe.Recipe": "atlaslab.views.recipes:show_recipe",
    "atlaslab.tune.knowledge.base.KnowledgeBase": "atlaslab.views.knowledge:show_base",
    "atlaslab.tune.knowledge.pipelines.Layers": "atlaslab.views.knowledge:show_layers",
    "atlaslab.tune.knowledge.size_model.SizeModel": "atlaslab.views.knowledge:show_size_model",
    "atlaslab.tune.knowledge.surrogate.machine.Machine": "atlaslab.views.knowledge:show_machine",
    "atlaslab.tune.knowledge.surrogate.prediction.Prediction": (
        "atlaslab.views.knowledge:show_prediction"
    ),
    "atlaslab.tune.knowledge.planning.result.Plan": "atlaslab.views.knowledge:show_plan",
    "atlaslab.advice.result.Overview": "atlaslab.views.overview:display",
    "atlaslab.outlining.outlined.Outline": "atlaslab.views.outline:show_outline",
}

MOST_ROWS = 40
MOST_FILES = 8
MOST_LINES = 24
SHOWN_OUTPUT = 1200


def mimebundle(result: object) -> dict[str, Any]:
    name = f"{type(result).__module__}.{type(result).__qualname__}"
    shown = pkgutil.resolve_name(DISPLAYS[name])(result) if name in DISPLAYS else {}
    if isinstance(shown, str):
        shown = {"text/html": shown}
    elif not isinstance(shown, dict):
        shown = shown._repr_mimebundle_()
    elif shown.keys() == {"image/svg+xml"}:
        shown |= {"text/html": fitted(shown["image/svg+xml"], repr(result))}
    return shown | {"text/plain": repr(result)}


def program(shown: "Program") -> str:
    if shown.is_python:
        hint = note("Numba compiles it for the types of the values that you give to .run().")
        return card(shown.name, "a Python function", (), (), hint)
    code, files = shown.code, [file.name for file in shown.build.files]
    named = ", ".join(files[:MOST_FILES]) + _more(len(files) - MOST_FILES, ", and {} more")
    sizes = [len(code.functions), len(code.blocks), sum(block.size for block in code.blocks)]
    columns = ("functions", "blocks", "instructions")
    hint = note(f"From {named}. Run it with .run(), or see it with al.explore().")
    return card(shown.name, f"built at opt={shown.build.opt}", columns, [sizes], hint)


def run(shown: "Run") -> str:
    """It makes no pass over the trace, unless to say where a program stopped."""
    calls = [(str(each), len(list(same))) for each, same in groupby(reversed(shown.stack))]
    stack = "\n".join(
        where + _more(times - 1, " (and {} more times)") for where, times in calls[:10]
    )
    texts = [
        ("Where it was, innermost call first", stack),
        ("Result", repr(shown.result) if shown.ending.result else ""),
        ("Standard output", shown.stdout),
        ("Standard error", shown.stderr),
    ]
    listings = [listing(name, excerpt(text, SHOWN_OUTPUT)) for name, text in texts if text]
    given = f"Arguments: {' '.join(shown.args)}" if shown.args else ""
    return card(shown.outcome, given, (), (), *listings)


def kernels(shown: "Kernels") -> str:
    biggest = sorted((-shown.instructions).argsort(kind="stable")[:MOST_ROWS].tolist())
    rows = [_row(shown[index], 0) for index in biggest]
    rest = _more(len(shown) - len(rows), "{} smaller kernels are left to to_pandas(). ")
    baseline = note(f"{rest}Hot code alone covers {percent(shown.hot_coverage)}.")
    return card(shown.run.name, headline(shown), _COLUMNS, rows, baseline)


def kernel(shown: "Kernel") -> str:
    from atlaslab.views.panes.listing import Listing

    children = sorted(shown.children, key=lambda child: -child.share)[:MOST_FILES]
    rows = [_row(each, shown.depth) for each in (shown, *children)]
    source, counts = Listing(shown.run).lines(shown.file), shown.run.line_counts
    last = min(max(shown.line, shown.end_line), shown.line + MOST_LINES - 1, len(source))
    lines = [
        f"{line:>5} {compact(count) if (count := counts.get((shown.file, line))) else '':>6} │ "
        + source[line - 1][:160].expandtabs(4)
        for line in range(max(1, shown.line), last + 1)
    ]
    caption = f"{place(shown.file, shown.line)}, with each line's count in the whole run"
    inside = f"inside {shown.parent.name}" if shown.parent else "outermost"
    subtitle = f"{counted(len(shown.nodes), 'block')}, {inside}"
    code = listing(caption, "\n".join(lines)) if lines else None
    return card(shown.name, subtitle, _COLUMNS, rows, code)


def regions(shown: "Regions") -> str:
    if not shown:
        return card("Marked regions", repr(shown))
    rows = [
        (each.name, place(each.file, each.line), Bar(each.share), each.entries, each.unmatched)
        for each in shown
    ]
    return card("Marked regions", "", ("region", "at", "share", "entries", "unmatched marks"), rows)


_COLUMNS = ("", "kernel", "kind", "share", "entries", "iterations")


def _row(each: "Kernel", outer_depth: int) -> tuple[object, ...]:
    name, share = Nested(each.name, each.depth - outer_depth), Bar(each.share)
    return each.index, name, each.kind, share, each.entries, each.iterations


def _more(count: int, template: str) -> str:
    return template.format(f"{count:,}") if count > 0 else ""
