"""A sweep's table as a heat map, parallel coordinates and a Pareto front."""

from atlaslab.views.sweep.view import SweepView, explore_sweep, live

__all__ = ["SweepView", "explore_sweep", "live"]
