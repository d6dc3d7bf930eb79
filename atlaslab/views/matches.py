"""How matches look in a notebook."""

from typing import TYPE_CHECKING

from atlaslab.units import counted, format_seconds, format_speedup
from atlaslab.views.cards import Bar, card, folded, listing, note
from atlaslab.views.markup import Content, tag

if TYPE_CHECKING:
    from atlaslab.synth.matching import Match, Matches

MOST_REASONS = 12
_COLUMNS = ("kernel", "share", "before", "after", "speedup", "library call")


def show_matches(shown: "Matches") -> str:
    tried = counted(len(shown) + len(shown.unmatched), "kernel")
    reasons = [f"{kernel.name}: {why}" for kernel, why in shown.unmatched.items()]
    if len(reasons) > MOST_REASONS:
        reasons[MOST_REASONS:] = [f"and {len(reasons) - MOST_REASONS} more, in .unmatched"]
    misses = [tag("div", reason) for reason in reasons]
    if not shown:
        return card("No kernel matched", f"of {tried} tried", (), (), *misses)
    return card(
        f"{len(shown)} of {tried} matched",
        "tested, not proved",
        _COLUMNS,
        map(_row, shown),
        tag("div", shown.trial.summary) if shown.trial else None,
        tag("div", shown.note) if shown.note else None,
        note(
            "Times are for one captured call. The new program is .program, and .export() saves it."
        ),
        [
            folded(f"The code for {each.kernel.name}", _evidence(each), listing("", each.c))
            for each in shown
        ],
        folded("Why the others did not match", *misses) if misses else None,
    )


def show_match(shown: "Match") -> str:
    title = f"{shown.kernel.name} is {shown.model.symbol}"
    code = listing("What takes its place", shown.c)
    return card(title, "tested, not proved", _COLUMNS, [_row(shown)], _evidence(shown), code)


def _row(each: "Match") -> tuple[object, ...]:
    times = map(format_seconds, (each.original_seconds, each.seconds))
    speedup = format_speedup(each.speedup) + ", not used" * (not each.is_used)
    return each.kernel.name, Bar(each.kernel.share), *times, speedup, each.call


def _evidence(each: "Match") -> Content:
    exactly = f"within a relative {each.error:.1g}" if each.error else "bit for bit"
    previous = " The call also replaces the statement before the loop." * each.with_previous
    return note(
        f"It agrees with the model on {counted(each.tests, 'random call')}, and with the library "
        f"{exactly} on {counted(each.captured, 'captured call')}.{previous}"
    )
