"""A sweep's table as a figure for print."""

from atlaslab.views.paper.figure import SweepFigure, plot_sweep

__all__ = ["SweepFigure", "plot_sweep"]
