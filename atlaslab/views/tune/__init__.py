"""A tuning: the search as it goes, the winner by size, the tree and the code."""

from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.tune.result import Tuning
from atlaslab.views.tune.view import TuneTab, TuningView

__all__ = ["TuneTab", "TuningView", "display", "tab"]


def display(tuning: Tuning) -> TuningView:
    return TuningView(tuning)


def tab(kernels: Kernels, selection: Kernel | None) -> TuneTab:
    return TuneTab(kernels, selection)
