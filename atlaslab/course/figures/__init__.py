"""The textbook's figures, drawn from a program of your own."""

from atlaslab.course.figures.dominators import draw_dominators
from atlaslab.course.figures.drawing import Drawing
from atlaslab.course.figures.paths import draw_paths
from atlaslab.course.figures.pipeline import draw_pipeline

__all__ = ["Drawing", "draw_dominators", "draw_paths", "draw_pipeline"]
