"""What less precision costs and saves, for a kernel and for a network."""

from atlaslab.views.precision.kernel import show_precision
from atlaslab.views.precision.training import show_training

__all__ = ["show_precision", "show_training"]
