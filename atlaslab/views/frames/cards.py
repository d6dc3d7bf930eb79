"""Frames and their results as static tables, and as the view's static picture."""

from atlaslab.frames.evaluation import TRAINING_NOTE, Outcome
from atlaslab.frames.extraction import Extracted
from atlaslab.frames.mining import SAMPLE_NOTE, Frame, Frames
from atlaslab.frames.scoring import MODES
from atlaslab.frames.switching import Trial
from atlaslab.units import counted
from atlaslab.views.cards import Bar, card, listing, note
from atlaslab.views.frames.marks import frame_scene
from atlaslab.views.markup import tag
from atlaslab.views.picture import EDGE, MUTED, PANEL, TONES, Figure, graph_figure
from atlaslab.views.wording import clip, excerpt, percent, place

MOST_ROWS = 32
COLOURS = dict(zip(MODES, (TONES["good"], TONES["warning"], TONES["bad"], EDGE), strict=True))
_COLUMNS = ("", "paths", "starts in", "count", "size", "guards", "coverage")


def headline(frames: Frames) -> str:
    return (
        f"{counted(len(frames), 'frame')} of {counted(frames.length, 'path')}, "
        f"covering {percent(frames.coverage)}"
    )


def show_frames(frames: Frames) -> str:
    shown = frames[:MOST_ROWS]
    notes = [f"Frame {each.rank} is never launched. {each.effect}" for each in shown if each.effect]
    notes += [SAMPLE_NOTE] * (not frames.exhaustive)
    notes += [f"to_pandas() lists all {len(frames):,}."] * (len(frames) > len(shown))
    notes += ["al.explore_frames(frames) shows them on the graph."]
    return card(frames.subject, headline(frames), _COLUMNS, map(_row, shown), *map(note, notes))


def show_frame(frame: Frame) -> str:
    guards = "\n".join(
        f"{number:>3}  in path {guard.path + 1}: {guard}"
        for number, guard in enumerate(frame.guards, 1)
    )
    after = [listing("Guards", excerpt(guards, 2000)) if guards else None]
    after += [note(f"It is never launched. {frame.effect}") if frame.effect else None]
    return card(f"Frame {frame.name}", "", _COLUMNS, [_row(frame)], *after)


def show_outcome(outcome: Outcome) -> str:
    given = " ".join([outcome.run.name, *outcome.run.args])
    shares = [[Bar(getattr(outcome, mode), COLOURS[mode]) for mode in MODES]]
    warning = note(TRAINING_NOTE) if outcome.on_training_run else None
    subtitle = f"on {clip(given, 60)}, launching {outcome.policy}"
    rows = zip(outcome.frames[:MOST_ROWS], outcome.invocations, outcome.failures, strict=False)
    launches = [(frame.rank, frame.name, *counts) for frame, *counts in rows]
    return card(f'Predictor "{outcome.predictor.model}"', subtitle, MODES, shares, warning) + card(
        "", "", ("", "frame", "launched", "rolled back"), launches
    )


def show_extracted(extracted: Extracted) -> str:
    code = listing("Its .llvm is a whole module.", excerpt(extracted.function, 6000))
    return card(f"@{extracted.name}", extracted.summary, (), (), code)


def show_trial(trial: Trial) -> str:
    rows = []
    for frame, commits, failed in zip(
        trial.frames, trial.commits, trial.failed_guards, strict=True
    ):
        worst = frame.guards[failed.index(max(failed))] if any(failed) else None
        where = worst and place(worst.file, worst.line)
        rows.append((frame.rank, frame.name, commits, sum(failed), where))
    columns = ("", "frame", "commits", "rollbacks", "mostly at")
    return card(f"{trial.run.name} with frames switched in", trial.verdict, columns, rows)


def poster(frames: Frames, selected: Frame | None) -> str:
    """The ranking above the graph, on which the selected frame is marked."""
    title = f"{clip(frames.subject, 70)}: {headline(frames)}"
    parts = [tag("text", title, x=12, y=22, font_size=14, font_weight="bold")]
    shown = frames[:10]
    for frame in shown:
        y = 46 + 20 * frame.rank
        facts = f"{frame.count:,} × {frame.size} instructions" + ", irreversible" * bool(
            frame.effect
        )
        weight = "bold" if selected and frame.rank == selected.rank else None
        parts += [
            tag("rect", x=12, y=y - 12, width=100, height=16, fill=PANEL),
            tag("rect", x=12, y=y - 12, width=100 * frame.coverage, height=16, fill="#9fd0ee"),
            tag("text", percent(frame.coverage), x=108, y=y, text_anchor="end"),
            tag("text", clip(frame.name, 34), x=124, y=y, font_weight=weight),
            tag("text", clip(frame.place, 34), x=340, y=y, fill=MUTED),
            tag("text", facts, x=550, y=y, fill=MUTED),
        ]
    top = 44 + 20 * len(shown)
    if selected is None:
        return Figure(800, top, parts).document()
    graph = graph_figure(frame_scene(selected)["scene"])
    return Figure(max(800, graph.width), top + graph.height, [*parts, graph.at(0, top)]).document()


def _row(frame: Frame) -> tuple[object, ...]:
    name = frame.name + " ⚠" * bool(frame.effect)
    counts = frame.count, frame.size, len(frame.guards)
    return frame.rank, name, frame.place, *counts, Bar(frame.coverage)
