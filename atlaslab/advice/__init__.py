"""What to tune, replace or accelerate first, from all the other steps."""

from atlaslab.advice.ranking import overview
from atlaslab.advice.result import Overview, Prospect, Way

__all__ = ["Overview", "Prospect", "Way", "overview"]
