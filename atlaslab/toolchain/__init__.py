"""From sources to one LLVM module, and from a module to an executable, through a cache."""

from atlaslab.toolchain import cache
from atlaslab.toolchain.build import Build, compile_sources
from atlaslab.toolchain.executable import build_executable, with_inline_code
from atlaslab.toolchain.names import demangle, shorten

__all__ = [
    "Build",
    "build_executable",
    "cache",
    "compile_sources",
    "demangle",
    "shorten",
    "with_inline_code",
]
