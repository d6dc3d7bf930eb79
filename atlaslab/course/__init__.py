"""The lessons' exercises. Each is judged against the student's own run, so edits are welcome."""

from atlaslab.course import acceleration, analysis, optimisation
from atlaslab.course.exercise import Verdict, check

__all__ = ["Verdict", "acceleration", "analysis", "check", "optimisation"]
