"""A modulo schedule unrolled in time: overlapping iterations, from prologue to epilogue."""

from collections import defaultdict

from atlaslab.cgra import Mapping
from atlaslab.course.figures.drawing import Drawing
from atlaslab.errors import AtlasError
from atlaslab.units import counted
from atlaslab.views.cgra import Animation
from atlaslab.views.cgra.film import named_bounds, short_name
from atlaslab.views.cgra.shapes import box, line, text
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.picture import MUTED, TONES, Figure
from atlaslab.views.wording import clip

MOST_CYCLES = 80
MOST_NAMES = 6  # in one cycle of one iteration
_LEFT, _TOP, _CYCLE, _LINE = 76, 44, 46, 13


def draw_pipeline(mapping: Mapping | Animation) -> Drawing:
    """Draw a few iterations of a loop's mapping against time, with the bounds on its interval."""
    shown = mapping.mapping if isinstance(mapping, Animation) else mapping
    if not isinstance(shown, Mapping) or shown.graph.once:
        raise AtlasError("This needs a loop's mapping. Pass al.map_to_cgra(loop, array).")
    ii, stages = shown.ii, -(-shown.length // shown.ii)
    iterations = stages + 1  # enough for the steady state to come twice
    cycles = max(shown.cycles(iterations), iterations * ii)
    if cycles > MOST_CYCLES:
        raise AtlasError(
            f"Filling and draining this pipeline takes {cycles} cycles, and a figure holds "
            f"{MOST_CYCLES}. See it with al.animate."
        )
    names = defaultdict(list)
    for node, place in zip(shown.graph.nodes, shown.places, strict=True):
        names[place.cycle].append(clip(short_name(node), 6))
    for listed in names.values():
        if len(listed) > MOST_NAMES:
            listed[MOST_NAMES - 1 :] = [f"+{len(listed) - MOST_NAMES + 1}"]
    pitch = _LINE * max(map(len, names.values())) + 12
    height = _TOP + iterations * pitch

    parts = [text("cycle", complex(_LEFT / 2, _TOP - 11), 11, MUTED)]
    parts += [text(str(c), complex(_x(c + 0.5), _TOP - 11), 11, MUTED) for c in range(cycles)]
    for name, start, stop, tone in (
        ("prologue", 0, (stages - 1) * ii, "warning"),
        ("steady state", (stages - 1) * ii, iterations * ii, "good"),
        ("epilogue", iterations * ii, cycles, "accent"),
    ):
        if stop > start:
            middle, ink = _x((start + stop) / 2), TONES[tone]
            size = complex(_CYCLE * (stop - start), height)
            parts.append(box(complex(middle, height / 2), size, 0, fill=ink, opacity=0.09))
            parts.append(text(name, complex(middle, 12), 12, ink, font_weight="bold"))
    for cycle in range(0, cycles + 1, ii):
        ends = [complex(_x(cycle), y) for y in (_TOP - 20, height)]
        parts.append(line(ends, MUTED, stroke_dasharray="2 3"))
    for iteration in range(iterations):
        y, colour = _TOP + (iteration + 0.5) * pitch, category_colour(iteration)
        parts.append(text(f"iteration {iteration}", complex(_LEFT / 2, y), 12))
        centre = complex(_x(iteration * ii + shown.length / 2), y)
        size = complex(_CYCLE * shown.length - 4, pitch - 5)
        parts.append(box(centre, size, 5, fill=colour, fill_opacity=0.3, stroke=colour))
        for cycle, listed in names.items():
            first = complex(_x(iteration * ii + cycle + 0.5), y - _LINE * (len(listed) - 1) / 2)
            parts += [text(name, first + 1j * _LINE * at, 11) for at, name in enumerate(listed)]

    notes = [
        f"II = {ii}. An iteration takes {counted(shown.length, 'cycle')}, "
        f"which is {counted(stages, 'stage')}.",
        *(f"{name} = {bound.ii}: {bound.reason}." for name, bound in named_bounds(shown).items()),
    ]
    figure = Figure(_x(cycles), height, [tag("g", parts, text_anchor="middle")])
    return Drawing.of(f"{clip(shown.graph.name, 60)} on the {shown.cgra}", notes, figure)


def _x(cycle: float) -> float:
    return _LEFT + _CYCLE * cycle
