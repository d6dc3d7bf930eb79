"""A film as a file for slides: an animated SVG or a GIF."""

import io
from itertools import product

import numpy as np
from PIL import Image

from atlaslab import progress
from atlaslab.views.cgra.stage import DEPARTURE, HEIGHT, REST, WIDTH, Stage
from atlaslab.views.export import svg_to_png
from atlaslab.views.markup import tag
from atlaslab.views.picture import Figure

SECONDS = {"execution": 0.8, "search": 0.3}  # for a cycle, and for a moment of the search
LONGEST = 40.0  # seconds; a longer film is played faster
MOST_STEPS = 240  # of more, an even selection is shown
STRIP = 10
MOST_PICTURES = 150  # in a GIF, which gives a cycle several only while they fit


def still(stage: Stage, mode: str, position: int) -> str:
    return stage.figure(
        stage.backdrop(mode == "execution"), _step(stage, mode, position)
    ).document()


def animated_svg(stage: Stage, mode: str) -> str:
    steps, beat = _steps(stage, mode)
    layers = []
    for at, step in enumerate(steps):
        switch = tag(
            "animate",
            attributeName="display",
            values="none;inline;none",
            keyTimes=f"0;{at / len(steps):.5f};{(at + 1) / len(steps):.5f}",
            calcMode="discrete",
            dur=f"{beat * len(steps):.2f}s",
            repeatCount="indefinite",
        )
        # A viewer that does not animate shows the middle of the film.
        hidden = None if at == len(steps) // 2 else "none"
        layers.append(tag("g", switch, _step(stage, mode, step, REST, beat), display=hidden))
    return stage.figure(stage.backdrop(mode == "execution"), layers).document()


def gif(stage: Stage, mode: str) -> bytes:
    steps, beat = _steps(stage, mode)
    parts = min(max(MOST_PICTURES // len(steps), 1), 6) if mode == "execution" else 1
    along = np.linspace(0, 1, parts).tolist() if parts > 2 else [REST]
    # The first picture of a cycle stays up while its operations are seen.
    shares = [(1 - DEPARTURE) / len(along) + DEPARTURE * (at == 0) for at in range(len(along))]
    pictures = _pictures(stage, mode, list(product(steps, along)))
    # With one palette for all, a picture stores only the pixels that changed.
    samples = [np.asarray(p) for p in pictures[:: max(len(pictures) // 8, 1)]]
    palette = Image.fromarray(np.vstack(samples)).quantize(128, Image.Quantize.MAXCOVERAGE)
    palette.putpalette([255, 255, 255, *(palette.getpalette() or [])])
    first, *rest = (p.quantize(palette=palette, dither=Image.Dither.NONE) for p in pictures)
    durations = [max(round(1000 * beat * share, -1), 20) for _ in steps for share in shares]
    durations[-1] += 1500
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def _pictures(stage: Stage, mode: str, instants: list[tuple[int, float]]) -> list[Image.Image]:
    backdrop, pictures = stage.backdrop(mode == "execution"), []
    with progress.step("Drawing the GIF", len(instants)) as drawing:
        # The renderer loads the fonts anew for each call, so it is given a strip of pictures.
        for start in range(0, len(instants), STRIP):
            layers = [[backdrop, _step(stage, mode, *at)] for at in instants[start : start + STRIP]]
            tops = range(0, len(layers) * HEIGHT, HEIGHT)
            stacked = [
                stage.figure(each).at(0, top) for each, top in zip(layers, tops, strict=True)
            ]
            strip = Image.open(
                io.BytesIO(svg_to_png(Figure(WIDTH, tops.stop, stacked).document(), 1))
            )
            pictures += [strip.crop((0, top, WIDTH, top + HEIGHT)).convert("RGB") for top in tops]
            drawing.advance(len(layers))
    return pictures


def length(stage: Stage, mode: str) -> int:
    return stage.cycles if mode == "execution" else len(stage.film.moments)


def _steps(stage: Stage, mode: str) -> tuple[list[int], float]:
    count = length(stage, mode)
    steps = np.linspace(0, count - 1, min(count, MOST_STEPS)).round().astype(int).tolist()
    return steps, round(min(SECONDS[mode], LONGEST / len(steps)), 2)


def _step(stage: Stage, mode: str, at: int, along: float = REST, beat: float | None = None) -> str:
    return stage.cycle(at, along, beat) if mode == "execution" else stage.moment(at)
