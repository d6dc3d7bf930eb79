"""What recipes and variants need to know of this processor."""

import functools
import platform
from dataclasses import dataclass
from pathlib import Path

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_USUAL_CACHES = [32 << 10, 256 << 10]


@dataclass(frozen=True)
class Processor:
    vector_bytes: int
    registers: int
    l1_bytes: int
    l2_bytes: int


@functools.cache
def this_processor() -> Processor:
    l1, l2, *_ = sizes if len(sizes := cache_sizes()) > 1 else _USUAL_CACHES
    # Compilers split vectors of 64 bytes unless told not to, so AVX-512 only adds registers.
    many = "avx512vl" in features() or platform.machine() == "aarch64"
    return Processor(32 if "avx" in features() else 16, 32 if many else 16, l1, l2)


@functools.cache
def features() -> frozenset[str]:
    """Its instruction sets, as LLVM names them."""
    from llvmlite import binding as llvm

    return frozenset(name for name, has in llvm.get_host_cpu_features().items() if has)


def cache_sizes() -> list[int]:
    """The bytes of each level of data cache, smallest first. Empty where Linux does not say."""
    return sorted(
        int(size.read_text().strip().removesuffix("K")) << 10
        for size in _CACHES.glob("index*/size")
        if size.with_name("type").read_text().strip() != "Instruction"
    )
