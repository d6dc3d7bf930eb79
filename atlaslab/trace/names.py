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
    """The function as it is written. An OpenMP region has been moved out into one of its own."""
    symbol, name = (text.partition(".omp_outlined")[0] for text in (scope.symbol, scope.name))
    return names_of(symbol or name)[0] if symbol or name.startswith("_Z") else name
