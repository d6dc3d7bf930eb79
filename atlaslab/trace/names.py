"""Functions' names as people read them."""

from functools import lru_cache

from atlaslab import ir, toolchain
from atlaslab.ir.module import plain


@lru_cache(maxsize=1 << 14)
def names_of(symbol: str) -> tuple[str, str]:
    """A short name for views, and the whole demangled one."""
    [full] = toolchain.demangle([plain(symbol)])
    return toolchain.shorten(full), full


def name_of(scope: ir.Scope) -> str:
    return names_of(scope.symbol)[0] if scope.symbol else scope.name
