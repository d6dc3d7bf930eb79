"""Frames: sequences of paths that are mined from a run, predicted, and run speculatively."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
