"""How many bits each integer operation really used."""

from atlaslab.classify.widths.profile import profile_widths
from atlaslab.classify.widths.result import Width, Widths

__all__ = ["Width", "Widths", "profile_widths"]
