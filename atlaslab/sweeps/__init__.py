"""Parameter sweeps on Dask."""

from atlaslab.sweeps.session import sweep

__all__ = ["sweep"]
