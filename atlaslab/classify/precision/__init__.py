"""How little precision will do: floats for a kernel's doubles, or bits for a network's layers."""

from atlaslab.classify.precision.tuning import tune_precision

__all__ = ["tune_precision"]
