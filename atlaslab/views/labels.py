"""Labels in a notebook: the class, how sure the model is, and which features decided."""

from atlaslab.classify.labels.model import UNKNOWN
from atlaslab.classify.labels.results import SURE, Label, Labels
from atlaslab.units import counted
from atlaslab.views.cards import Bar, Nested, card, note
from atlaslab.views.display import MOST_ROWS
from atlaslab.views.palette import category_colour
from atlaslab.views.wording import percent

MOST_CLASSES = 3
MOST_PARTS = 5
_CREDIT = "Predicted from the IR and the counts, by a model trained on model-labelled code."


def show_label(shown: Label) -> str:
    likely = list(shown.probabilities.items())[:MOST_CLASSES]
    rows = [(name, _bar(shown, name, chance)) for name, chance in likely if chance >= 0.005]
    subtitle = f"{percent(shown.probability)} likely, for {shown.kernel.name}"
    if shown.probability < SURE:
        subtitle = f"no class is as likely as not, for {shown.kernel.name}"
    tables = [card(shown.name, subtitle, ("class", "probability"), rows)]
    if len(shown.parts) > 1:
        parts = [
            (p.loop.name, _bar(shown, p.name, p.share), p.name) for p in shown.parts[:MOST_PARTS]
        ]
        tables.append(
            card(
                "Its loops",
                "vote by the instructions that they ran",
                ("loop", "vote", "label"),
                parts,
            )
        )
    return "".join([*tables, _reasons(shown)])


def _reasons(shown: Label) -> str:
    if not shown.deciding or not shown.reasons:
        text = "It has too much code, or its work is spread over too many loops, to be one class."
        return card("What decided", "", (), (), note(text))
    total = sum(reason.weight for reason in shown.reasons)
    rows = [
        (each.text, f"{each.value:.2g}", _bar(shown, shown.name, each.weight / total))
        for each in shown.reasons
    ]
    where = f"in {shown.deciding.loop.name}"
    return card(
        "What decided", where, ("feature", "value", "share of this evidence"), rows, note(_CREDIT)
    )


def show_labels(shown: Labels) -> str:
    if not shown:
        return card("Labels", repr(shown))
    rows = [
        (
            each.kernel.index,
            Nested(each.kernel.name, each.kernel.depth),
            percent(each.kernel.share),
            each.name,
            _bar(each, each.name, each.probability),
            each.reasons[0].text if each.reasons and each.name != UNKNOWN else "",
        )
        for each in shown.largest(MOST_ROWS)
    ]
    named = sum(each.name != UNKNOWN for each in shown)
    rest = f"{len(shown) - len(rows):,} smaller kernels are left to to_pandas(). " * (
        len(shown) > len(rows)
    )
    columns = ("", "kernel", "share", "label", "probability", "strongest reason")
    subtitle = f"{named:,} of {counted(len(shown), 'kernel')} have a class"
    return card(shown[0].kernel.run.name, subtitle, columns, rows, note(rest + _CREDIT))


def _bar(label: Label, name: str, share: float) -> Bar:
    return Bar(
        share, "#888888" if name == UNKNOWN else category_colour(label.model.classes.index(name))
    )
