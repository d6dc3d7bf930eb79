"""Phases on a timeline, one phase, and a program's domain."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from atlaslab.units import counted
from atlaslab.views.cards import Bar, Nested, card, note
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.panel import drawing, text
from atlaslab.views.wording import clip, compact, percent

if TYPE_CHECKING:
    from atlaslab.classify.domain import Domain
    from atlaslab.classify.phases import Phase, Phases
    from atlaslab.kernels.kernel import Kernel

_LEFT, _SPAN = 200, 640
_BAND, _CURVE, _LANE = 28, 64, 20
_MOST_LANES, _MOST_ROWS = 12, 40
_LEAST_MIX = 0.01


def show_phases(shown: Phases) -> str:
    if not shown:
        return card(shown.run.name, "ran no traced code, so it has no phases")
    rows = [
        (
            phase.name,
            Bar(phase.share, category_colour(phase.cluster)),
            _span(phase.start, phase.stop),
            phase.main_kernel.name if phase.main_kernel else "no kernel",
            ", ".join(f"{kind} {share:.0%}" for kind, share in _commonest(phase)[:3]),
        )
        for phase in shown[:_MOST_ROWS]
    ]
    columns = ("phase", "share", "instructions", "main kernel", "commonest operations")
    kinds = f" of {shown.clusters} kinds" * (shown.clusters < len(shown))
    score = f", silhouette {shown.silhouette:.2f}" * (len(shown) > 1)
    about = f"{counted(len(shown), 'phase')}{kinds} in {counted(len(shown.windows), 'window')}"
    more = note("The rest are in to_pandas().") if len(shown) > len(rows) else None
    return card(shown.run.name, about + score, columns, rows, more, timeline(shown))


def timeline(phases: Phases) -> str:
    """The phases, the signal that they were found in, and when each of their kernels ran."""
    total, kernels = phases.run.instructions, _lanes(phases)
    xs = _LEFT + _SPAN * phases.edges / total
    top = 10 + _BAND + 8
    lanes = top + _CURVE + 12
    bottom = lanes + _LANE * len(kernels)
    parts = [text("phase", _LEFT - 8, 10 + _BAND / 2 + 4, "end")]
    for phase in phases:
        parts += _band(phase, bottom)
    middles, signal = (xs[:-1] + xs[1:]) / 2, phases.components[:, 0]
    # A floor on the range keeps a steady run's rounding from being drawn as a storm.
    scaled = (signal - (signal.max() + signal.min()) / 2) / max(np.ptp(signal), 0.5)
    ys = top + _CURVE * (0.5 - scaled)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(middles, ys, strict=True))
    parts.append(tag("polyline", points=points, fill="none", stroke="currentColor"))
    parts.append(text("first principal component", _LEFT - 8, top + _CURVE / 2 + 4, "end"))
    for row, kernel in enumerate(kernels, 1):
        base = lanes + _LANE * row - 2
        heights = base - (_LANE - 5) * phases.activity(kernel)
        steps = "".join(f"V{y:.1f}H{x:.1f}" for y, x in zip(heights, xs[1:], strict=True))
        path = f"M{_LEFT} {base}{steps}V{base}z"
        parts.append(
            tag("path", tag("title", kernel.name), d=path, fill="currentColor", opacity=0.5)
        )
        parts.append(text(clip(kernel.name, 32), _LEFT - 8, base - 3, "end"))
    for quarter in range(5):
        label = compact(total * quarter / 4)
        parts.append(text(label, _LEFT + _SPAN * quarter / 4, bottom + 15))
    parts.append(text("instructions", _LEFT - 20, bottom + 15, "end"))
    legend = "▼ marks each phase's representative window."
    about = f"Timeline of the phases of {phases.run.name}"
    return tag("div", drawing(_LEFT + _SPAN + 24, bottom + 22, parts, about), note(legend))


def _band(phase: Phase, bottom: float) -> Iterator[str]:
    scale, colour = _SPAN / phase.run.instructions, category_colour(phase.cluster)
    left, width = _LEFT + scale * phase.start, scale * (phase.stop - phase.start)
    box = {"x": left, "y": 10, "width": max(width - 1, 0.5), "fill": colour}
    yield tag("rect", height=bottom - 10, opacity=0.13, **box)
    yield tag("rect", tag("title", str(phase)), height=_BAND, rx=3, opacity=0.6, **box)
    if width > 14:
        yield text(phase.name, left + width / 2, 10 + _BAND / 2 + 4, opacity=1, font_weight="bold")
    start, stop = phase.representative
    tip = tag("title", f"Representative window: instructions {start:,} to {stop:,}")
    at = _LEFT + scale * (start + stop) / 2
    yield tag("path", tip, d=f"M{at - 4:.1f} 1h8l-4 8z", fill="currentColor")


def _lanes(phases: Phases) -> list[Kernel]:
    """Each phase's main kernel, and then the others that are not just one of those again."""
    chosen = [phase.main_kernel for phase in phases if phase.main_kernel]
    for phase in phases:
        for kernel in phase.kernels:
            parent = kernel.parent
            if parent is None or kernel.share < 0.8 * parent.share:
                chosen.append(kernel)
    return sorted(list(dict.fromkeys(chosen))[:_MOST_LANES], key=lambda kernel: kernel.index)


def show_phase(shown: Phase) -> str:
    colour = category_colour(shown.cluster)
    pairs = sorted(zip(shown.kernels, shown.kernel_shares, strict=True), key=lambda p: p[0].index)
    rows = [(k.index, Nested(k.name, k.depth), Bar(share, colour)) for k, share in pairs]
    start, stop = shown.representative
    mix = ", ".join(f"{kind} {percent(share)}" for kind, share in _commonest(shown))
    return card(
        f"Phase {shown.name} of {shown.run.name}",
        f"instructions {_span(shown.start, shown.stop)}, {percent(shown.share)} of the run",
        ("", "kernel", "share of the phase"),
        rows[:_MOST_ROWS],
        note(f"Representative window: instructions {start:,} to {stop:,}."),
        note(f"Operations: {mix}."),
    )


def _span(start: int, stop: int) -> str:
    return f"{compact(start)} to {compact(stop)}"


def _commonest(phase: Phase) -> list[tuple[str, float]]:
    common = (pair for pair in phase.mix.items() if pair[1] >= _LEAST_MIX)
    return sorted(common, key=lambda pair: -pair[1])


def show_domain(shown: Domain) -> str:
    rows = [(name, Bar(probability)) for name, probability in shown.probabilities.items()]
    caveat = note("A model's guess among PolyBench's six classes. Any program gets one of them.")
    return card(
        shown.program, f"is most like {shown.name}", ("domain", "probability"), rows, caveat
    )
