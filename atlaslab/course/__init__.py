"""The lessons' exercises and figures. Both follow the student's own run, so edits are welcome."""

from atlaslab.course import acceleration, analysis, optimisation
from atlaslab.course.exercise import Verdict, check
from atlaslab.course.figures import Drawing, draw_dominators, draw_paths, draw_pipeline

__all__ = [
    "Drawing",
    "Verdict",
    "acceleration",
    "analysis",
    "check",
    "draw_dominators",
    "draw_paths",
    "draw_pipeline",
    "optimisation",
]
