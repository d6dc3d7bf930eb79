"""A network's training: its score and its widths by epoch, and the score against the cost."""

from __future__ import annotations

import math
from itertools import groupby
from typing import TYPE_CHECKING

from atlaslab.classify.precision.history import FULL, Epoch
from atlaslab.units import counted
from atlaslab.views.axes import Axis, linear, logarithmic
from atlaslab.views.cards import Bar, card, note
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.panel import Panel, drawing, legend, text
from atlaslab.views.wording import clip

if TYPE_CHECKING:
    from atlaslab.classify.precision.history import Training

_MOST_LAYERS, _CELL_HEIGHT = 16, 20
_GRID_LEFT, _GRID_SPAN = 110, 530


def show_training(shown: Training) -> str:
    own = "chosen" if shown.candidates else "by hand"
    trainings = {own: shown} | {f"{bits} bits": each for bits, each in shown.compared.items()}
    colours = {name: category_colour(index) for index, name in enumerate(trainings)}
    rows = [
        (name, each.score, Bar(each.memory, colours[name]), Bar(each.compute, colours[name]))
        for name, each in trainings.items()
    ]
    about = counted(len(shown.kept), "epoch")
    if shown.candidates:
        about += f", {counted(len(shown.candidates), 'candidate')}"
        about += f", {counted(shown.rollbacks, 'return')} to a checkpoint"
    search = f" Trying candidates took {shown.search_compute:.1%} more." * bool(shown.candidates)
    return card(
        f"Training of {shown.name}",
        about,
        ("widths", "validation", "modelled memory", "modelled arithmetic"),
        rows,
        note(f"Costs are modelled, as shares of training at {FULL} bits.{search}"),
        tag(
            "div",
            _curves(trainings, colours),
            _trade_off(trainings, colours),
            style="margin-top: 8px",
        ),
        legend(colours.items()),
        tag("div", _grid(shown), style="margin-top: 8px"),
    )


def _score(epoch: Epoch) -> float:
    return epoch.loss if epoch.accuracy is None else epoch.accuracy


def _score_axis(epochs: list[Epoch]) -> tuple[str, Axis]:
    if epochs[0].accuracy is None:
        return "loss", logarithmic(map(_score, epochs), lambda value: f"{value:g}")
    return "accuracy", linear(map(_score, epochs), lambda value: f"{value:.0%}")


def _curves(trainings: dict[str, Training], colours: dict[str, str]) -> str:
    every = [epoch for each in trainings.values() for epoch in each.epochs]
    name, up = _score_axis(every)
    across = linear((epoch.number for epoch in every), lambda value: f"{value:g}", finest=1)
    panel = Panel(f"Validation {name}", across, up, ("epoch", ""))
    for label, each in reversed(trainings.items()):
        panel.line([(epoch.number, _score(epoch)) for epoch in each.kept], colours[label])
        for epoch in (epoch for epoch in each.epochs if epoch.undone):
            tip = f"Epoch {epoch.number} was undone"
            panel.dot(epoch.number, _score(epoch), colours[label], tip, "undone", 3)
    return panel.svg()


def _trade_off(trainings: dict[str, Training], colours: dict[str, str]) -> str:
    name, up = _score_axis([each.epochs[-1] for each in trainings.values()])
    costs = [each.compute for each in trainings.values()]
    across = logarithmic([*costs, 1], lambda value: f"{100 * value:g}%")
    panel = Panel(f"Final {name} against cost", across, up, ("modelled arithmetic", ""))
    for label, each in reversed(trainings.items()):
        tip = f"{label}: {each.score}, {each.compute:.1%} of the arithmetic (modelled)"
        size = 6 if label == next(iter(trainings)) else 4
        panel.dot(each.compute, _score(each.epochs[-1]), colours[label], tip, size=size)
    return panel.svg()


def _grid(shown: Training) -> str:
    """Each layer's width in each epoch that was kept. Wider is darker."""
    epochs, names = shown.kept, list(shown.layers)[:_MOST_LAYERS]
    step = _GRID_SPAN / len(epochs)
    parts = [text("Bits by layer and epoch", 48, 12, "start", font_weight="bold", opacity=1)]
    for row, name in enumerate(names, 1):
        y = _CELL_HEIGHT * row
        parts.append(text(clip(f"layer {name}", 18), _GRID_LEFT - 6, y + 14, "end"))
        for bits, same in groupby(((e.bits[name], e.number) for e in epochs), lambda pair: pair[0]):
            numbers = [number for _, number in same]
            x, width = _GRID_LEFT + step * (numbers[0] - 1), step * len(numbers)
            tip = tag("title", f"{name}: {bits} bits in epochs {numbers[0]} to {numbers[-1]}")
            box = {"x": x, "y": y, "width": max(width - 1, 0.5), "height": _CELL_HEIGHT - 1}
            shade = round(0.16 * math.log2(bits) - 0.05, 2)
            parts.append(tag("rect", tip, fill=category_colour(0), opacity=shade, **box))
            parts += [text(str(bits), x + width / 2, y + 14, opacity=1)] * (width > 15)
    bottom = _CELL_HEIGHT * (len(names) + 1) + 13
    for number in range(1, len(epochs) + 1, len(epochs) // 21 + 1):
        parts.append(text(str(number), _GRID_LEFT + step * (number - 0.5), bottom))
    hidden = len(shown.layers) - len(names)
    more = note(f"{counted(hidden, 'more layer')} in to_pandas().") if hidden else None
    picture = drawing(_GRID_LEFT + _GRID_SPAN + 20, bottom + 4, parts, "Bits by layer and epoch")
    return tag("div", picture, more)
