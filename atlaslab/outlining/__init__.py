"""A kernel as a C function of its own, to be called on real data, timed and replaced."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
