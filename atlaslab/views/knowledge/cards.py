"""Tables: of a knowledge base, a machine, a prediction and a plan."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from atlaslab.kernels.find import find_kernels
from atlaslab.tune.knowledge.records import format_sizes
from atlaslab.units import counted, format_joules, format_seconds, format_speedup
from atlaslab.views.cards import Bar, Nested, card, folded, note
from atlaslab.views.palette import category_colour
from atlaslab.views.wording import clip, compact

if TYPE_CHECKING:
    from atlaslab.tune.knowledge import KnowledgeBase, Machine, Plan, Prediction

MOST_ROWS = 12
DEVICE_COLOURS = {name: category_colour(n) for n, name in enumerate(("cpu", "gpu", "cgra"))}
_OTHER = "#959da7"
_PARTS = {
    "core": "with perfect prediction and caches",
    "branches": "mispredicted branches",
    "memory": "cache misses",
    "system": "starting, and first touching pages",
}


def show_base(shown: "KnowledgeBase") -> str:
    kernels = shown.summary()
    rows = [
        (
            *(each.kernel, each.measurements, each.variants, clip(each.best, 50)),
            *(format_speedup(each.speedup), format_sizes(each.sizes), each.time[:10]),
        )
        for each in kernels[:MOST_ROWS]
    ]
    columns = ("kernel", "timings", "variants", "fastest", "measured gain", "at", "last timed")
    hint = "See .to_pandas() for every timing, and .graph() for the three layers."
    hint = hint if kernels else "al.autotune and .learn(kernel) add to it."
    subtitle = f"{counted(len(kernels), 'timed kernel')} in {shown.path}"
    return card("Knowledge base", subtitle, columns, rows, note(hint))


def show_machine(shown: "Machine") -> str:
    rows = [
        (name, f"{value:,.0f}" if value >= 100 else f"{value:.3g}", meaning, basis)
        for name, value, meaning, basis in shown.rows()
    ]
    measured = sum(row[-1] == "measured" for row in rows)
    table = card("", "", ("figure", "value", "of", ""), rows)
    subtitle = f"{shown.ghz:.3g} GHz; {measured} of its {len(rows)} figures are measured"
    return card(shown.name, subtitle, (), (), folded("The figures", Markup(table)))


def show_prediction(shown: "Prediction") -> str:
    total = shown.seconds

    def row(name: object, seconds: float, colour: int, joules: str = "") -> tuple[object, ...]:
        share = min(1, max(0, seconds / total))
        return name, format_seconds(max(0, seconds)), Bar(share, category_colour(colour)), joules

    rows = [row("the whole run", total, 0, format_joules(shown.joules))]
    rows += [row(Nested(_PARTS[name], 1), part, 1) for name, part in shown.parts.items()]
    # A kernel has at least the time of any inside it, so the longest make a tree.
    longest = sorted(find_kernels(shown.run), key=shown.seconds_in, reverse=True)[:MOST_ROWS]
    rows += [
        row(Nested(k.name, k.depth), shown.seconds_in(k), 2, format_joules(shown.joules_in(k)))
        for k in sorted(longest, key=lambda kernel: kernel.index)
        if shown.seconds_in(k) > total / 100
    ]
    counts = ", ".join(f"{compact(count)} {name}" for name, count in shown.counts.items() if count)
    columns = ("", "modelled time", "share", "modelled energy")
    remarks = [note(f"From {counts}."), *map(note, shown.notes)]
    return card(
        f"Modelled cost of {shown.run.name}", f"on {shown.machine.name}", columns, rows, *remarks
    )


def show_plan(shown: "Plan") -> str:
    rows = [
        (
            *(what, where, clip(how, 48), format_seconds(seconds)),
            *(
                Bar(min(1, max(0, seconds / shown.seconds)), DEVICE_COLOURS.get(where, _OTHER)),
                basis,
            ),
        )
        for what, where, how, seconds, basis in shown.lines()
    ]
    weighed: list[tuple[object, ...]] = []
    for step in shown.steps:
        weighed.append((step.name, "", "", "", ""))
        weighed += [
            (
                Nested(f"{each.device}{' ✓' * (each is step.chosen)}", 1),
                *(clip(each.variant, 60), format_seconds(each.seconds), each.basis, each.source),
            )
            for each in step.options
        ]
        weighed += [(Nested(name, 1), why, "", "", "") for name, why in step.refusals.items()]
    options = card("", "", ("", "how", "time", "", "from"), weighed)
    remarks = [
        *map(note, shown.notes),
        folded("What was weighed", Markup(options)) if weighed else None,
    ]
    columns = ("", "on", "how", "time", "share", "")
    return card(f"Plan for {shown.name}", shown.summary, columns, rows, *remarks)
