"""AtlasLab finds, shows and accelerates the kernels of real programs."""

import lazy_loader

# The public names stand in __init__.pyi and load on first use, which keeps the import quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
