"""From a Python function and its arguments' types to one LLVM module, through Numba."""

from atlaslab.toolchain.python.build import build_function
from atlaslab.toolchain.python.freezing import Frozen, freeze
from atlaslab.toolchain.python.linkage import Linkage

__all__ = ["Frozen", "Linkage", "build_function", "freeze"]
