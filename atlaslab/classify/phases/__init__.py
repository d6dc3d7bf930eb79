"""The stretches of a run in which it behaves steadily."""

from atlaslab.classify.phases.find import find_phases
from atlaslab.classify.phases.result import Phase, Phases, Window

__all__ = ["Phase", "Phases", "Window", "find_phases"]
