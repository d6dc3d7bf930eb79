"""Modelled time and energy of offloading to the array. Nothing here is measured."""

from atlaslab.cgra.cost.estimates import Estimate, estimate
from atlaslab.cgra.cost.lengths import Scaling, speedup_by_length
from atlaslab.cgra.cost.model import CostModel

__all__ = ["CostModel", "Estimate", "Scaling", "estimate", "speedup_by_length"]
